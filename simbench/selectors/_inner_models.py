"""The models that RFECV and the GA fit in place of the SVM: a user's estimator, or a ridge.

The ridge regressions are updated in closed form, or solved for all folds at once.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg.blas import dger
from sklearn.base import BaseEstimator, clone, is_classifier

from simbench.arrays import Codes, Floats, Matrix
from simbench.errors import InputError
from simbench.seeds import seed_parameters
from simbench.selectors._rows import Fold

# When less than this share of the features is left, starting afresh on smaller arrays is quicker.
_LEAST_SHARE = 0.5


def seeded_copy(estimator: Any, rng: np.random.Generator) -> Any:
    """Return an unfitted copy in which every unset `random_state` has a seed from `rng`."""
    if isinstance(estimator, type) or not all(
        hasattr(estimator, method) for method in ("fit", "score", "get_params")
    ):
        raise InputError(
            f"estimator is {estimator!r}, but it should be a scikit-learn estimator with `fit` "
            "and `score`, such as LogisticRegression(), or None for the linear SVM."
        )
    unset = [name for name, seed in seed_parameters(estimator).items() if seed is None]
    return clone(estimator).set_params(**{name: int(rng.integers(2**31)) for name in unset})


def fits_outcome(estimator: Any, outcome: str) -> bool:
    """Say whether an estimator suits an outcome.

    A classifier takes only classes. A regressor also takes classes that are numbers.
    """
    return outcome == "classes" or not (
        isinstance(estimator, BaseEstimator) and is_classifier(estimator)
    )


def standardised(response: Floats) -> Floats:
    """Return the response with mean 0 and variance 1.

    On this scale, 1 less the mean squared error is an R squared that is defined for tiny folds too.
    """
    return (response - response.mean()) / response.std()


class ShrinkingRidge:
    """A ridge regression from which features are dropped.

    It keeps the inverse of a Gram matrix: of the rows while the features outnumber them, and then
    of the features. A drop corrects that inverse in place.
    """

    def __init__(self, X: Matrix, y: Floats, penalty: float) -> None:
        self.features: Codes = np.arange(X.shape[1])
        self._means, self._y_mean, self._penalty = X.mean(axis=0), y.mean(), penalty
        self._columns, self._y = (X - self._means).T.copy(), y - self._y_mean
        self._places = self.features
        self._refit()

    def _refit(self) -> None:
        """Compute the inverse afresh, for the features that are left."""
        self._columns = columns = self._columns[self._places]
        self._places = np.arange(len(columns))
        self._is_wide = len(columns) > len(self._y)
        gram = columns.T @ columns if self._is_wide else columns @ columns.T
        # Against a Gram matrix this large, a smaller penalty would be lost in rounding.
        gram.flat[:: len(gram) + 1] += max(self._penalty, 1e-11 * gram.trace())
        self._inverse = np.linalg.inv(gram)
        #: A coefficient for each row or each feature.
        self._solution = self._inverse @ (self._y if self._is_wide else columns @ self._y)
        self._update_weights()

    def _update_weights(self) -> None:
        weights = self._columns @ self._solution if self._is_wide else self._solution
        self._weights = weights[self._places]

    def importances(self) -> Floats:
        return self._weights**2

    def score(self, columns: Matrix, y: Floats) -> float:
        """Return 1 less the mean squared error. `columns` has a row for each original feature."""
        intercept = self._y_mean - self._weights @ self._means[self.features]
        errors = self._weights @ columns.take(self.features, axis=0) + intercept - y
        return float(1 - errors @ errors / len(y))

    def drop(self, positions: Codes) -> None:
        """Remove the features at these positions in `features`, and update the fit."""
        gone, stays = self._places[positions], np.ones(len(self._places), dtype=bool)
        stays[positions] = False
        self.features, self._places = self.features[stays], self._places[stays]
        is_small = len(self._places) < _LEAST_SHARE * len(self._columns)
        if is_small or not all(map(self._downdate, gone)):
            self._refit()
        else:
            self._update_weights()

    def _downdate(self, place: int) -> bool:
        """Take one feature out of the inverse. Return False if that would cost too many digits."""
        if self._is_wide:  # By Sherman and Morrison's formula.
            column = self._columns[place]
            row = self._inverse @ column
            pivot, weight = column @ row - 1, column @ self._solution
            if pivot > -1e-3:
                return False
        else:  # By the Schur complement.
            row = self._inverse[place].copy()
            pivot, weight = row[place], self._solution[place]
            if not pivot > 0:
                return False
        dger(-1 / pivot, row, row, a=self._inverse.T, overwrite_a=True)
        self._solution -= weight / pivot * row
        return True


class SubsetRidge:
    """The mean score of a ridge regression over the folds, for any subset of the features."""

    def __init__(self, X: Matrix, y: Floats, folds: Sequence[Fold], penalty: float) -> None:
        self._columns, self._y, self._penalty = (X - X.mean(axis=0)).T.copy(), y, penalty
        self._trains, self._tests = np.zeros((2, len(folds), len(y)))
        for number, (train, test) in enumerate(folds):
            self._trains[number, train], self._tests[number, test] = 1, 1 / len(test)

    def __call__(self, subset: tuple[int, ...]) -> float:
        """Return 1 less the mean squared error on the test rows, averaged over the folds."""
        # The intercept is a last column, without a penalty. All folds are solved at once.
        design = np.ones((len(subset) + 1, len(self._y)))
        design[:-1] = self._columns[list(subset)]
        training = self._trains[:, None] * design
        grams, diagonal = training @ design.T, np.arange(len(subset))
        grams[:, diagonal, diagonal] += self._penalty
        weights = np.linalg.solve(grams, (training @ self._y)[..., None])[..., 0]
        return float(1 - np.sum(self._tests * (weights @ design - self._y) ** 2) / len(grams))
