"""The cross-validated accuracy of the linear SVM on many subsets of the features."""

from collections.abc import Sequence

import numpy as np

from simbench.selectors._helpers.folds import Fold
from simbench.selectors._kernels.svm.machine import Machine, suits_gram, warn_of_failures
from simbench.selectors._kernels.svm.primal import solve_primal
from simbench.selectors._kernels.svm.problems import pair_problems, settle_planes, vote_by_fold
from simbench.selectors.ranking import Floats, Indices


class SubsetAccuracy:
    """Called with some columns, it gives the mean of `cross_val_score(SVC(kernel="linear"))`.

    `y` holds class codes from 0, and every training set must hold every class.
    """

    def __init__(self, X: Floats, y: Indices, folds: Sequence[Fold], C: float) -> None:
        self._columns, self._y, self._C = np.ascontiguousarray(X.T), y, float(C)
        self._n_classes, self._trains = int(y.max()) + 1, [train for train, _ in folds]
        self._problems = pair_problems(y, self._n_classes, self._trains)
        self._tested = np.concatenate([test for _, test in folds])
        self._truth = self._y[self._tested]
        self._sizes = np.array([len(test) for _, test in folds])
        self._bounds = np.append(0, self._sizes.cumsum())

    def __call__(self, subset: Sequence[int]) -> float:
        tested = self._columns.take(subset, axis=0).take(self._tested, axis=1)
        predicted = vote_by_fold(tested, self.planes(subset), self._bounds, self._n_classes)
        n_right = np.add.reduceat(predicted == self._truth, self._bounds[:-1], dtype=np.intp)
        return sum((n_right / self._sizes).tolist()) / len(n_right)

    def planes(self, subset: Sequence[int]) -> Floats:
        """Return (w, b) for each fold and pair of classes."""
        columns = self._columns.take(subset, axis=0)
        y, n_classes, C = self._y, self._n_classes, self._C
        if suits_gram(len(y), len(columns)):
            fits = (Machine(columns.T[train], y[train], n_classes, C) for train in self._trains)
            return np.array([fit.planes for fit in fits])
        n_pairs = n_classes * (n_classes - 1) // 2
        planes = np.zeros((len(self._trains) * n_pairs, len(columns) + 1))
        on_margin, dual = (
            np.zeros((n_pairs, len(y)), dtype=bool),
            np.empty_like(self._problems.signs),
        )
        warn_of_failures(solve_primal(columns, *self._problems, C, planes, on_margin, dual))
        settle_planes(columns, *self._problems, C, dual, planes)
        return planes.reshape(len(self._trains), n_pairs, -1)
