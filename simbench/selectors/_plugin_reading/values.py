"""Interpret the numbers that a plug-in gives: scores, ranks, an order, p-values or a subset."""

import math
import warnings
from collections.abc import Mapping, Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simbench.arrays import Floats, Indices, Mask, Matrix, as_pandas
from simbench.errors import InputError, SimbenchWarning
from simbench.selectors._plugin_reading.declarations import declared, declared_kind, name_of
from simbench.selectors.anova import AnovaSelector
from simbench.selectors.base import Target


class PluginResult(NamedTuple):
    """What a plug-in says of each column. A higher score is better."""

    scores: Floats
    #: The columns that it kept, if it selects.
    kept: Mask | None = None
    #: The fitted steps before the one that decided, and the columns that came through them.
    steps: tuple[Any, ...] = ()
    reaching: Indices | None = None
    p_values: Floats | None = None


def read_returned(function: Any, returned: Any, X: Matrix, y: Target) -> PluginResult:
    """Interpret a function's result, and warn if it does not look like scores."""
    kind, p_values = declared_kind(function), None
    if isinstance(returned, Mapping) and "efp_scores" in returned:
        return _read_ipss(function, returned, X.shape[1])
    # As in scikit-learn, a function may return (scores, p-values).
    if isinstance(returned, tuple) and returned and np.ndim(returned[0]) == 1:
        p_values = as_p_values(function, returned[-1], X.shape[1]) if len(returned) == 2 else None
        returned = returned[-1 if kind == "p_values" else 0]
    scores, subset = read_values(function, returned, X.shape[1], kind)
    if kind == "p_values":
        p_values = _as_array(function, in_column_order(function, returned, X.shape[1])).astype(
            float
        )
    if kind is None and subset is None and not warn_if_like_ranks(function, scores):
        warn_of_direction(function, scores, X, y)
    return PluginResult(scores, subset, p_values=p_values)


def _read_ipss(function: Any, returned: Mapping[str, Any], n_features: int) -> PluginResult:
    """Read the result of `ipss.ipss`, where fewer expected false positives are better.

    It has a subset only if it was given a target or selected something.
    """
    scores = read_values(function, returned["efp_scores"], n_features, "ranks")[0]
    has_target = declared(function, "target_fdr") or declared(function, "target_fp")
    if not has_target and not returned["selected_features"]:
        return PluginResult(scores)
    return PluginResult(scores, np.isin(np.arange(n_features), returned["selected_features"]))


def as_p_values(method: Any, given: Any, n_features: int) -> Floats | None:
    """Return a p-value per column, or None if these cannot be any."""
    given = in_column_order(method, given, n_features)
    if np.shape(given) != (n_features,) or (values := np.asarray(given)).dtype.kind != "f":
        return None
    return None if ((values < 0) | (values > 1)).any() else values.astype(np.float64)


def read_values(
    method: Any, given: Any, n_features: int, kind: str | None
) -> tuple[Floats, Mask | None]:
    """Return values as scores, and as a mask too if they stand for a subset.

    `kind` says what they are. Without it, a set or a mask is a subset, and all else is scores.
    """
    if isinstance(given, Set):
        given, kind = sorted(given), "subset"
    given = as_pandas(given)
    if kind not in ("order", "subset") or _is_keyed_mask(given):
        given = in_column_order(method, given, n_features)
    values = _as_array(method, given)
    is_per_feature = values.shape == (n_features,)
    is_mask = is_per_feature and np.isin(values, (0, 1)).all()
    if is_mask and (kind == "subset" or (kind is None and values.dtype.kind != "f")):
        return values.astype(np.float64), values.astype(bool)
    if kind in ("order", "subset"):
        columns = _as_columns(method, values, n_features)
        scores = np.zeros(n_features)
        if kind == "subset":
            scores[columns] = 1
            return scores, scores > 0
        scores[columns] = np.arange(len(columns), 0, -1)
        return scores, None
    if not is_per_feature:
        raise InputError(
            f"{name_of(method)} gave values of shape {values.shape} for {n_features} features. It "
            "must give one number per feature, higher for a better one. If these are column "
            f"numbers, {_how_to_declare(method, 'order', 'subset')}."
        )
    scores = values.astype(np.float64)
    if kind == "p_values":
        if ((scores < 0) | (scores > 1)).any():
            raise InputError(f"{name_of(method)} declares p-values, but some lie outside 0 to 1.")
        # The store's float32 would round the smallest to 0.
        with np.errstate(divide="ignore"):
            return -np.log10(scores), None
    return (-scores if kind == "ranks" else scores), None


def _is_keyed_mask(given: Any) -> bool:
    if isinstance(given, Mapping):
        return all(isinstance(each, bool | np.bool_) for each in given.values())
    return bool(getattr(given, "dtype", None) == np.dtype(bool))


def in_column_order(method: Any, given: Any, n_features: int) -> Any:
    """Return a dict or a Series as a list by column, and anything else as it is.

    Libraries often sort these by their values. A column that is not listed gets NaN.
    """
    if not (isinstance(given, Mapping) or (hasattr(given, "iloc") and given.ndim == 1)):
        return given
    pairs = dict(given.items())
    if len(pairs) == len(given) and (keys := _column_keys(method, set(pairs), n_features)):
        return [pairs.get(key, np.nan) for key in keys]
    if not isinstance(given, Mapping) and _seems_sorted(given):
        raise InputError(
            f"{name_of(method)} gave a Series that is sorted by its values, and whose index "
            f"({given.index[0]!r}, ...) does not say which column each is. Index it by the column "
            "numbers from 0, or leave it unsorted."
        )
    return given


def _column_keys(method: Any, used: set[Any], n_features: int) -> list[Any] | None:
    """Return each column's key, in the naming that these keys are of, if it is a known one."""
    numbers = list(range(n_features))
    usual = [f"x{j}" for j in numbers]
    # Its own names come first: behind a step that reorders a frame, x0 need not be column 0.
    names = list(getattr(method, "feature_names_in_", usual))
    if used and len(names) == n_features and used <= set(names):
        return names
    namings: list[list[Any]] = [numbers, list(map(str, numbers)), usual]
    return next((keys for keys in namings if used == set(keys)), None)


def _seems_sorted(series: Any) -> bool:
    """Say whether the values rise or fall, where under 1 in 10,000 of their orders would."""
    known = series.dropna()
    if not (known.is_monotonic_increasing or known.is_monotonic_decreasing):
        return False
    repeats = sum(math.lgamma(count + 1) for count in known.value_counts())
    return math.lgamma(len(known) + 1) - repeats > math.log(20_000)


def _as_array(method: Any, given: Any) -> NDArray[Any]:
    """Return a plug-in's values as a numeric array."""
    try:
        if np.ma.is_masked(given):
            given = given.astype(np.float64).filled(np.nan)
        values = np.asarray(given)
        return values if values.dtype.kind in "biuf" else values.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"{name_of(method)} gave {given!r:.60}. It must give one number per feature, higher "
            "for a better one."
        ) from None


def _as_columns(method: Any, values: NDArray[Any], n_features: int) -> Indices:
    """Return the values as column numbers. Raise unless they are valid and distinct."""
    is_valid = values.ndim == 1 and np.isin(values, np.arange(n_features)).all()
    if not is_valid or values.dtype == bool or len(np.unique(values)) < len(values):
        raise InputError(
            f"{name_of(method)} gave {values.tolist()!r:.60}, but an order or a subset lists "
            f"column numbers from 0 to {n_features - 1}, each at most once."
        )
    return values.astype(np.intp)


def warn_if_like_ranks(method: Any, values: Floats, taken_for: str = "scores") -> bool:
    """Warn and return True if the values count up from 0 or 1, as an order or ranks do."""
    from scipy.stats import rankdata

    distinct = np.unique(values)
    if len(distinct) < 3 or np.isnan(distinct[-1]) or (distinct % 0.5).any():
        return False
    is_dense = distinct[0] == 1 and (np.diff(distinct) == 1).all()
    shared = (rankdata(values, how) - 1 for how in ("min", "average", "max"))
    if not is_dense and not any((values == r).all() or (values == r + 1).all() for r in shared):
        return False
    warn(
        f"{name_of(method)} gave a permutation of the column numbers, or the like, which may be "
        f"an order or ranks but was taken for {taken_for}. To say which it is, "
        f"{_how_to_declare(method, 'order', 'ranks', 'scores')}."
    )
    return True


def warn_of_direction(function: Any, scores: Floats, X: Matrix, y: Target) -> None:
    """Warn if, compared with the F-test, the scores look like p-values or signed statistics."""
    from scipy.stats import spearmanr

    known = np.isfinite(scores)
    if known.sum() < 5 or not (scores[known].min() < 0 or scores[known].max() <= 1):
        return
    F, scores = AnovaSelector(1, random_state=0).fit(X, y).scores_[known], scores[known]
    if np.ptp(np.abs(scores)) == 0 or (F[0] == F).all():
        return
    plain, absolute = spearmanr(scores, F), spearmanr(np.abs(scores), F)
    if plain.statistic < -0.5 and plain.pvalue < 1e-4 and scores.min() >= 0:
        warn(
            f"{name_of(function)} gave its lowest values to the features that differ most, as "
            "p-values do, but they were taken for scores. To say which they are, "
            f"{_how_to_declare(function, 'p_values', 'scores')}."
        )
    elif absolute.statistic > max(0.9, plain.statistic + 0.2) and absolute.pvalue < 1e-4:
        warn(
            f"{name_of(function)} seems to give signed statistics, and the strongly negative ones "
            f"ranked last. Return their absolute values, or {_how_to_declare(function, 'scores')}."
        )


def _how_to_declare(method: Any, *kinds: str) -> str:
    others = "".join(f' or "{kind}"' for kind in kinds[1:])
    return f'set the attribute {name_of(method)}.returns = "{kinds[0]}"{others}'


def warn(message: str) -> None:
    warnings.warn(message, SimbenchWarning, stacklevel=2)
