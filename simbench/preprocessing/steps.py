"""Fit the preprocessing steps on the rows that a selector sees, and apply them to test rows."""

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simbench import preprocessing as transformers
from simbench.arrays import Indices, Matrix
from simbench.errors import InputError
from simbench.parameters import Count, OpenShare, Positive, Share

IMPUTATION = (
    "Inside each resample, a missing cell takes the median of its feature, unless an imputer "
    "among preprocess.steps fills it. Use one if values are missing for a reason, such as lying "
    "below a detection limit."
)


@dataclass(frozen=True)
class Preprocessing:
    """The settings under `preprocess`, and `data.scale`. `apply` gives their order."""

    log: bool = False
    log_floor: Positive | None = None
    prefilter: Count | OpenShare | None = None
    scale: Literal["raw", "standard"] = "raw"
    normalize: Literal["cpm", "tmm", "clr", "quantile"] | None = None
    min_count: Positive | None = None
    min_prevalence: Share | None = None
    adjust: bool = False
    #: The config nodes of the user's transformers.
    steps: tuple[dict[str, Any], ...] = ()
    #: Thin counts to this depth, or if True to that of the shallowest sample.
    rarefy: bool | Count = False

    @property
    def changes_values(self) -> bool:
        """Whether any step other than the scaling is on."""
        return replace(self, scale="raw", log_floor=None) != Preprocessing()

    @property
    def normalizes_to_logs(self) -> bool:
        return self.normalize in ("cpm", "tmm", "clr")

    def n_kept(self, n_features: int) -> int:
        """Return how many columns pass the variance prefilter."""
        if self.prefilter is None:
            return n_features
        if self.prefilter < 1:
            return max(1, round(self.prefilter * n_features))
        return min(int(self.prefilter), n_features)

    def apply(
        self,
        train: Matrix,
        test: Matrix,
        rng: np.random.Generator,
        y: NDArray[Any] | None = None,
        nuisance: tuple[Matrix, Matrix] | None = None,
        user_steps: Sequence[Any] = (),
    ) -> tuple[Matrix, Matrix, Indices | None]:
        """Fit the steps on `train`, and return both matrices transformed, with the kept columns.

        The kept columns are None if all are kept. `nuisance` has the batches and covariates of both
        matrices, and `user_steps` are the transformers built from `steps`. `rng` breaks the
        prefilter's ties.
        """
        n_features = train.shape[1]
        both = _TrainAndTest(train, test, np.arange(n_features))
        if self.rarefy:
            depth = None if self.rarefy is True else self.rarefy
            both = both.transformed(transformers.Rarefier(depth), keeps_gaps=True)
        if self.min_count is not None or self.min_prevalence is not None:
            prevalent = transformers.PrevalenceFilter(self.min_count, self.min_prevalence)
            filtered = both.imputed().transformed(prevalent, y)
            both = both.restricted_to(filtered.kept) if user_steps else filtered
        both = both._replace(train=self.take_log(both.train), test=self.take_log(both.test))
        both, user_steps = _run_imputers(
            both, user_steps, y, are_next=self.normalize is None and not self.adjust
        )
        both = both.imputed()
        if self.normalize is not None:
            both = both.transformed(_normaliser(self.normalize))
        if self.adjust and nuisance is not None:
            both = both.transformed(transformers.LinearAdjuster(), covariates=nuisance)
        for step in user_steps:
            both = both.transformed(step, y)
        train, test, kept = both
        if (n_kept := self.n_kept(len(kept))) < len(kept):
            tie_breakers = rng.permutation(len(kept))
            widest = np.sort(np.lexsort((tie_breakers, -train.var(axis=0)))[:n_kept])
            train, test, kept = train.take(widest, axis=1), test.take(widest, axis=1), kept[widest]
        if self.scale == "standard":
            train, test = standardise(train, test)
        return train, test, None if len(kept) == n_features else kept

    def take_log(self, X: Matrix) -> Matrix:
        """Return log2(1 + x), or log2(max(x, log_floor)), if asked to."""
        if not self.log or self.normalizes_to_logs:
            return X
        if self.log_floor is not None:
            return np.log2(np.maximum(X, self.log_floor))
        if (X < 0).any():
            raise InputError(
                f"preprocess.log is on, but the data goes down to {np.nanmin(X):g}. If it is "
                "logged already, leave preprocess.log off; if not, set preprocess.log_floor to "
                "the least value that you trust, such as 20."
            )
        return np.log2(1 + X)


def _normaliser(name: str) -> Any:
    """Return the transformer that `preprocess.normalize` names."""
    if name in ("cpm", "tmm"):
        return transformers.LogCPM("tmm" if name == "tmm" else "none")
    return transformers.CLR() if name == "clr" else transformers.QuantileNormalizer()


class _TrainAndTest(NamedTuple):
    """Both matrices between two steps. `kept` has their columns in the dataset, in rising order."""

    train: Matrix
    test: Matrix
    kept: Indices

    def imputed(self) -> "_TrainAndTest":
        return _TrainAndTest(*impute(self.train, self.test), self.kept)

    def n_gaps(self) -> int:
        return int(np.isnan(self.train).sum() + np.isnan(self.test).sum())

    def restricted_to(self, kept: Indices) -> "_TrainAndTest":
        """Return only these columns of the dataset."""
        places = np.searchsorted(self.kept, kept)
        return _TrainAndTest(self.train.take(places, axis=1), self.test.take(places, axis=1), kept)

    def transformed(
        self,
        step: Any,
        y: Any = None,
        covariates: tuple[Matrix, Matrix] | None = None,
        keeps_gaps: bool = False,
    ) -> "_TrainAndTest":
        """Fit a transformer on the training rows, and apply it to both.

        It may leave missing values only if it `keeps_gaps`.
        """
        given = [{"covariates": each} for each in covariates] if covariates else [{}, {}]
        train = np.asarray(step.fit_transform(self.train.copy(), y, **given[0]), np.float64)
        places, name = (
            _source_columns(step, self.train.shape[1], train.shape[1]),
            type(step).__name__,
        )
        if not len(places):
            raise InputError(f"{name} kept no feature. Lower its threshold, or leave it out.")
        test = train[:0]
        if len(self.test):
            test = np.asarray(step.transform(self.test.copy(), **given[1]), np.float64)
        if not (keeps_gaps or (np.isfinite(train).all() and np.isfinite(test).all())):
            raise InputError(f"The step {name} made missing or infinite values. Check its input.")
        order = np.argsort(places)
        return _TrainAndTest(
            train.take(order, axis=1), test.take(order, axis=1), self.kept[places[order]]
        )


def _run_imputers(
    both: _TrainAndTest, steps: Sequence[Any], y: Any, are_next: bool
) -> tuple[_TrainAndTest, list[Any]]:
    """Run those of the user's steps that fill gaps. Return the result, and the other steps.

    An imputer is known by what it does to the gaps, since a function declares nothing. If the steps
    `are_next` anyway, those that hand the gaps on to an imputer, such as a scaler, stay before it.
    """
    later: list[Any] = []
    ahead, n_ahead = both, 0  # The data after the last `n_ahead` of the later steps.
    for step in steps:
        tried = _tried_on_gaps(ahead, step, y)
        if tried is not None and tried.n_gaps() < ahead.restricted_to(tried.kept).n_gaps():
            both = ahead = tried
            later, n_ahead = later[: len(later) - n_ahead], 0
            continue
        later.append(step)
        ahead, n_ahead = (tried, n_ahead + 1) if are_next and tried is not None else (both, 0)
    return both, later


def _tried_on_gaps(both: _TrainAndTest, step: Any, y: Any) -> _TrainAndTest | None:
    """Return what a copy of a step makes of data with gaps; None if there are none, or it fails."""
    if not both.n_gaps():
        return None
    try:
        tried = both.transformed(deepcopy(step), y, keeps_gaps=True)
    except Exception:  # Each library has its own way to refuse a missing value.
        if hasattr(step, "__sklearn_tags__") and step.__sklearn_tags__().input_tags.allow_nan:
            raise
        return None
    is_spoilt = np.isinf(tried.train).any() or np.isinf(tried.test).any()
    return None if is_spoilt or tried.n_gaps() > both.restricted_to(tried.kept).n_gaps() else tried


def _source_columns(step: Any, n_before: int, n_after: int) -> Indices:
    """Return the column that each of a fitted step's outputs comes from."""
    if hasattr(step, "get_support"):
        return np.flatnonzero(step.get_support())
    places = {f"x{column}": column for column in range(n_before)}
    names = list(places)
    with suppress(AttributeError):  # Without names, only the number of outputs is checked.
        names = [name.rpartition("__")[2] for name in step.get_feature_names_out(names)]
    if len(names) != n_after or len(set(names)) != n_after or not places.keys() >= set(names):
        raise InputError(
            f"The step {type(step).__name__} makes new features, so a selection would name none of "
            "yours. A step may transform or drop features, but not mix them into others."
        )
    return np.array([places[name] for name in names], dtype=np.intp)


def impute(train: Matrix, test: Matrix) -> tuple[Matrix, Matrix]:
    """Fill missing values with the column's median in `train`, or 0 if it has none there."""
    train_gaps, test_gaps = np.isnan(train), np.isnan(test)
    if not (train_gaps.any() or test_gaps.any()):
        return train, test
    # One sort, which puts NaN last, is several times quicker than nanmedian on a wide matrix.
    ordered, columns = np.sort(train, axis=0), np.arange(train.shape[1])
    n_known = len(train) - train_gaps.sum(axis=0)
    middle = ordered[(n_known - 1) // 2, columns] + ordered[n_known // 2, columns]
    medians = np.nan_to_num(middle / 2)
    return np.where(train_gaps, medians, train), np.where(test_gaps, medians, test)


def standardise(train: Matrix, test: Matrix) -> tuple[Matrix, Matrix]:
    """Give each column of `train` mean 0 and variance 1. A constant column becomes 0."""
    # Rounding leaves a constant column a tiny variance, which must not be blown up.
    constant = (train == train[0]).all(axis=0)
    centre = np.where(constant, train[0], train.mean(axis=0))
    spread = np.where(constant, 1, train.std(axis=0))
    return (train - centre) / spread, (test - centre) / spread
