"""Steps that are fitted on the sample that a selector sees, and on nothing else."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from simbench.errors import InputError
from simbench.parameters import Count, OpenShare, Positive

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Preprocessing:
    """In order: take logarithms, fill missing values, keep the most variable columns, scale."""

    log: bool = False
    log_floor: Positive | None = None
    prefilter: Count | OpenShare | None = None
    scale: Literal["raw", "standard"] = "raw"

    def n_kept(self, n_features: int) -> int:
        """How many columns pass the variance prefilter."""
        if self.prefilter is None:
            return n_features
        if self.prefilter < 1:
            return max(1, round(self.prefilter * n_features))
        return min(int(self.prefilter), n_features)

    def apply(
        self, train: Matrix, test: Matrix, rng: np.random.Generator
    ) -> tuple[Matrix, Matrix, NDArray[np.intp] | None]:
        """Return both matrices, treated as `train` dictates, and the columns kept if not all."""
        train, test = self.take_log(train), self.take_log(test)
        train, test = impute(train, test)
        kept = None
        if (n_kept := self.n_kept(train.shape[1])) < train.shape[1]:
            tie_breakers = rng.permutation(train.shape[1])
            kept = np.sort(np.lexsort((tie_breakers, -train.var(axis=0)))[:n_kept])
            train, test = train.take(kept, axis=1), test.take(kept, axis=1)
        if self.scale == "standard":
            train, test = standardise(train, test)
        return train, test, kept

    def take_log(self, X: Matrix) -> Matrix:
        """Return log2(1 + x), or log2(max(x, log_floor)), if asked to."""
        if not self.log:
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
