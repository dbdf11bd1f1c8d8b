"""What can be told of a plug-in before it is fitted: its steps, size, outcomes and promise."""

from collections.abc import Iterator
from typing import Any

from sklearn import feature_selection
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from simbench.errors import InputError, suggest
from simbench.outcomes import OUTCOMES
from simbench.seeds import seeded
from simbench.selectors._plugin_reading.values import declared, name_of
from simbench.selectors.base import Promise, RankingSelector

# The names under which selectors take the number of features to keep.
SIZE_PARAMETERS = ("k", "n_features_to_select")
# The predictive model gets imputed, standardised columns, so these make no difference to it.
_RESCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler, SimpleImputer)
# Given another outcome, some of these return nonsense and no error.
_FOR_CLASSES = ("f_classif", "chi2", "mutual_info_classif")
_FOR_NUMBERS = ("f_regression", "r_regression", "mutual_info_regression")


def steps_of(pipeline: Pipeline, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each step that acts on columns, within nested pipelines too, by its parameter name."""
    for name, step in pipeline.steps:
        if isinstance(step, Pipeline):
            yield from steps_of(step, f"{prefix}{name}__")
        elif hasattr(step, "fit") and not hasattr(step, "fit_resample"):
            yield prefix + name, step


def deciding_step(pipeline: Pipeline) -> tuple[str, Any]:
    """Return the last selector of a pipeline, or else its final estimator."""
    steps = list(steps_of(pipeline))
    selectors = [(name, step) for name, step in steps if _selects(step)]
    return selectors[-1] if selectors else steps[-1]


def earlier_steps(pipeline: Pipeline) -> list[tuple[str, Any]]:
    """Return the steps before the deciding one."""
    steps = list(steps_of(pipeline))
    names = [name for name, _ in steps]
    return steps[: names.index(deciding_step(pipeline)[0])]


def _selects(step: Any) -> bool:
    """Say whether a pipeline's step is a selector, or a pipeline or search around one."""
    if isinstance(step, Pipeline):
        return _selects(deciding_step(step)[1])
    if _search_grids(step):
        return _selects(step.estimator)
    # VarianceThreshold before a model only cleans up; the model does the ranking.
    return not isinstance(step, VarianceThreshold) and (
        hasattr(step, "get_support") or _selects_without_get_support(step)
    )


def _selects_without_get_support(step: Any) -> bool:
    """Say whether it is a selector that lacks `get_support`, as skrebate's and BorutaPy do."""
    if hasattr(step, "get_support") or not hasattr(step, "transform"):
        return False
    return hasattr(step, "n_features_to_select") or type(step).__name__ == "BorutaPy"


def _search_grids(estimator: Any) -> list[dict[str, Any]]:
    """Return the candidates of a search such as GridSearchCV, and nothing for anything else."""
    for name in ("param_grid", "param_distributions", "search_spaces"):
        if (grid := getattr(estimator, name, None)) is not None and hasattr(estimator, "estimator"):
            grids = grid if isinstance(grid, list) else [grid]
            return [each if isinstance(each, dict) else {} for each in grids]
    return []


def size_parameter(estimator: Any) -> str | None:
    """Return the parameter that says how many features are kept in the end, if there is one."""
    if isinstance(estimator, Pipeline):
        name, step = deciding_step(estimator)
        inner = size_parameter(step)
        return inner and f"{name}__{inner}"
    if grids := _search_grids(estimator):
        inner = size_parameter(estimator.estimator)
        # A search that tunes the size chooses it itself, which makes it a natural subset.
        return f"estimator__{inner}" if inner and all(inner not in g for g in grids) else None
    if not hasattr(estimator, "get_params"):
        return None
    if not (hasattr(estimator, "get_support") or _selects_without_get_support(estimator)):
        return None
    return next((name for name in SIZE_PARAMETERS if name in estimator.get_params()), None)


def configured(method: Any, k: int, seed: int) -> Any:
    """Return an unfitted copy that keeps k features, with every `random_state` in it set."""
    estimator = seeded(clone(method, safe=False), seed, with_prefixed=False)
    size = size_parameter(estimator)
    if size is None:
        return estimator
    for grid in _search_grids(
        estimator
    ):  # A search may try other selectors in the deciding step's place.
        for name, options in grid.items():
            if size.startswith(f"estimator__{name}__"):
                grid[name] = [configured(option, k, seed) for option in options]
    return estimator.set_params(**{size: k})


def transforms_columns(method: Any) -> bool:
    """Say whether a step before the deciding one may change values by more than their units."""
    if grids := _search_grids(method):
        swapped_in = _transformers_tried(grids)
        return transforms_columns(method.estimator) or any(map(_changes_values, swapped_in))
    if not isinstance(method, Pipeline):
        return False
    earlier = (step for _, step in earlier_steps(method))
    return any(map(_changes_values, earlier)) or transforms_columns(deciding_step(method)[1])


def _transformers_tried(grids: list[dict[str, Any]]) -> Iterator[Any]:
    """Yield the transformers that a search tries in the place of a pipeline's steps."""
    for grid in grids:
        for options in grid.values():
            if isinstance(options, list):
                yield from (option for option in options if hasattr(option, "transform"))


def _changes_values(step: Any) -> bool:
    return not (type(step) in _RESCALERS or hasattr(step, "get_support"))


def was_misread(method: Any) -> bool:
    """Say whether version 0.1 could get its selection, natural subset or accuracy wrong."""
    if transforms_columns(method):
        return True
    if _search_grids(method):
        return size_parameter(method) is not None or was_misread(method.estimator)
    if isinstance(method, Pipeline):
        name, step = deciding_step(method)
        return "__" in name or _selects_without_get_support(step) or was_misread(step)
    return _selects_without_get_support(method) and size_parameter(method) is None


def takes(method: Any, outcome: str) -> bool:
    """Say whether a plug-in takes an outcome.

    Its attribute `outcomes` decides. Without one, it takes every outcome but those that one of its
    parts is known not to.
    """
    if isinstance(method, RankingSelector):
        return method.takes(outcome)
    if (listed := _declared_outcomes(method)) is not None:
        return outcome in listed
    if isinstance(method, Pipeline):
        return takes(deciding_step(method)[1], outcome)
    if outcome == "classes":  # Regression on two classes' codes is common practice.
        return True
    function, is_estimator = getattr(method, "func", method), isinstance(method, BaseEstimator)
    if _is_among(function, _FOR_CLASSES) or (is_estimator and is_classifier(method)):
        return False
    if _is_among(function, _FOR_NUMBERS) or (is_estimator and is_regressor(method)):
        return outcome == "continuous"
    parts = (getattr(method, name, None) for name in ("score_func", "estimator"))
    return all(takes(part, outcome) for part in parts if part is not None)


def _declared_outcomes(method: Any) -> list[str] | None:
    """Return a plug-in's attribute `outcomes` as a list, if it has one. Raise on a wrong name."""
    listed = declared(method, "outcomes")
    if listed is None:
        return None
    names = [listed] if isinstance(listed, str) else list(listed)
    if unknown := [name for name in names if name not in OUTCOMES]:
        raise InputError(
            f"{name_of(method)}.outcomes holds {unknown[0]!r}. {suggest(unknown[0], OUTCOMES)}"
        )
    return names


def _is_among(function: Any, names: tuple[str, ...]) -> bool:
    return any(function is getattr(feature_selection, name) for name in names)


def promise_of(method: Any) -> Promise:
    """Read the arguments or attributes `target_fdr` and `target_fp`, which are ipss's names."""
    return Promise(declared(method, "target_fdr"), declared(method, "target_fp"))
