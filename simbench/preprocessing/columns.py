"""Training and test rows on their way through the steps."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simbench.errors import InputError

Matrix = NDArray[np.float64]

IMPUTATION = (
    "Inside each resample, a missing cell takes the median of its feature. If values are missing "
    "for a reason, such as lying below a detection limit, fill them in first."
)


class Columns(NamedTuple):
    """`kept` says which of the dataset's features these are, in rising order."""

    train: Matrix
    test: Matrix
    kept: NDArray[np.intp]

    def imputed(self) -> "Columns":
        return Columns(*impute(self.train, self.test), self.kept)

    def through(
        self, step: Any, y: Any = None, covariates: tuple[Matrix, Matrix] | None = None
    ) -> "Columns":
        """Fit a transformer on the training rows, and apply it to both."""
        given = [{"covariates": each} for each in covariates] if covariates else [{}, {}]
        train = np.asarray(step.fit_transform(self.train.copy(), y, **given[0]), np.float64)
        places, name = _origins(step, self.train.shape[1], train.shape[1]), type(step).__name__
        if not len(places):
            raise InputError(f"{name} kept no feature. Lower its threshold, or leave it out.")
        test = train[:0]
        if len(self.test):
            test = np.asarray(step.transform(self.test.copy(), **given[1]), np.float64)
        if not (np.isfinite(train).all() and np.isfinite(test).all()):
            raise InputError(f"The step {name} made missing or infinite values. Check its input.")
        order = np.argsort(places)
        return Columns(
            train.take(order, axis=1), test.take(order, axis=1), self.kept[places[order]]
        )


def _origins(step: Any, n_before: int, n_after: int) -> NDArray[np.intp]:
    """Return the column that each of a fitted step's outputs comes from."""
    if hasattr(step, "get_support"):
        return np.flatnonzero(step.get_support())
    places = {f"x{column}": column for column in range(n_before)}
    names = list(places)
    with suppress(AttributeError):  # It names none, so their number is all that can be checked.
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
