"""The cross-validated accuracy of the linear SVM on many subsets of the features."""

from collections.abc import Sequence

import numpy as np

from simbench.selectors._helpers.folds import Fold
from simbench.selectors._kernels.svm.machine import Machine, suits_gram, warn_of_failures
from simbench.selectors._kernels.svm.primal import solve_primal
from simbench.selectors._kernels.svm.problems import pair_problems, settle_planes, vote
from simbench.selectors.ranking import Floats, Indices


class SubsetAccuracy:
    """Called with some columns, it gives the mean of `cross_val_score(SVC(kernel="linear"))`.

    `y` holds class codes from 0, and every training set must hold every class.
    """

    def __init__(self, X: Floats, y: Indices, folds: Sequence[Fold], C: float) -> None:
        self._columns = np.ascontiguousarray(X.T)
        self._y, self._folds, self._C = y, folds, float(C)
        self._n_classes = int(y.max()) + 1
        self._problems = pair_problems(y, self._n_classes, [train for train, _ in folds])
        self._tests = [(test, y[test]) for _, test in folds]

    def __call__(self, subset: Sequence[int]) -> float:
        columns = self._columns.take(subset, axis=0)
        total = 0.0
        for planes, (test, truth) in zip(self.planes(columns), self._tests, strict=True):
            predicted = vote(columns.take(test, axis=1), planes, self._n_classes)
            total += np.count_nonzero(predicted == truth) / len(test)
        return total / len(self._tests)

    def planes(self, columns: Floats) -> Floats:
        """Return (w, b) for each fold and pair of classes."""
        y, n_classes, C = self._y, self._n_classes, self._C
        if suits_gram(len(y), len(columns)):
            fits = (Machine(columns.T[train], y[train], n_classes, C) for train, _ in self._folds)
            return np.array([fit.planes for fit in fits])
        n_pairs = n_classes * (n_classes - 1) // 2
        planes = np.zeros((len(self._folds) * n_pairs, len(columns) + 1))
        on_margin, dual = (
            np.zeros((n_pairs, len(y)), dtype=bool),
            np.empty_like(self._problems.signs),
        )
        warn_of_failures(solve_primal(columns, *self._problems, C, planes, on_margin, dual))
        settle_planes(columns, *self._problems, C, dual, planes)
        return planes.reshape(len(self._folds), n_pairs, -1)
