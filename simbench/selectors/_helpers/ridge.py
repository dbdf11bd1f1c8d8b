"""Ridge regression for the wrappers, which is updated in closed form and not fitted again."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve

from simbench.selectors._helpers.folds import Fold
from simbench.selectors.base import Codes, Matrix, Scores, Values


def standardised(response: Values) -> Values:
    """On this scale, 1 less the mean squared error is an R squared that tiny folds have too."""
    return (response - response.mean()) / response.std()


class ShrinkingRidge:
    """A ridge regression from which features are dropped.

    While they outnumber the rows, it subtracts them from the rows' Gram matrix. From then on it
    keeps the inverse of the features' Gram matrix, which a Schur complement shrinks.
    """

    def __init__(self, X: Matrix, y: Values, penalty: float) -> None:
        self.features: Codes = np.arange(X.shape[1])
        self._means, self._level, self._penalty = X.mean(axis=0), y.mean(), penalty
        self._columns, self._y = (X - self._means).T.copy(), y - self._level
        self._start()

    def _start(self) -> None:
        columns = self._columns[self.features]
        self._is_wide = len(columns) > len(self._y)
        gram = columns.T @ columns if self._is_wide else columns @ columns.T
        # Against a Gram matrix this large, a smaller penalty would be lost in rounding.
        gram += max(self._penalty, 1e-11 * gram.trace()) * np.eye(len(gram))
        self._matrix = gram if self._is_wide else np.linalg.inv(gram)
        self._solve()

    def _solve(self) -> None:
        columns = self._columns[self.features]
        if self._is_wide:
            self._weights = columns @ solve(
                self._matrix, self._y, assume_a="pos", check_finite=False
            )
        else:
            self._weights = self._matrix @ (columns @ self._y)

    def importances(self) -> Scores:
        return self._weights**2

    def score(self, columns: Matrix, y: Values) -> float:
        offsets = columns[self.features] - self._means[self.features, None]
        return float(1 - np.mean((y - self._level - self._weights @ offsets) ** 2))

    def drop(self, positions: Codes) -> None:
        gone, kept = self.features[positions], np.delete(np.arange(len(self.features)), positions)
        self.features = self.features[kept]
        if self._is_wide and len(kept) <= len(self._y):
            return self._start()
        if self._is_wide:
            self._matrix -= self._columns[gone].T @ self._columns[gone]
        else:
            across, among = (self._matrix[np.ix_(positions, each)] for each in (kept, positions))
            self._matrix = self._matrix[np.ix_(kept, kept)] - across.T @ np.linalg.solve(
                among, across
            )
        self._solve()


class SubsetRidge:
    """The mean score of a ridge regression over the folds, for any subset of the features."""

    def __init__(self, X: Matrix, y: Values, folds: Sequence[Fold], penalty: float) -> None:
        self._columns, self._y, self._penalty = (X - X.mean(axis=0)).T.copy(), y, penalty
        self._trains, self._tests = np.zeros((2, len(folds), len(y)))
        for number, (train, test) in enumerate(folds):
            self._trains[number, train], self._tests[number, test] = 1, 1 / len(test)

    def __call__(self, subset: tuple[int, ...]) -> float:
        # The intercept is a last column, without a penalty. All folds are solved at once.
        design = np.ones((len(subset) + 1, len(self._y)))
        design[:-1] = self._columns[list(subset)]
        training = self._trains[:, None] * design
        grams, diagonal = training @ design.T, np.arange(len(subset))
        grams[:, diagonal, diagonal] += self._penalty
        weights = np.linalg.solve(grams, (training @ self._y)[..., None])[..., 0]
        return float(1 - np.sum(self._tests * (weights @ design - self._y) ** 2) / len(grams))
