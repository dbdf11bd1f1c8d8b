"""Choose a solver for the data, and keep its state while features are dropped."""

import warnings

import numpy as np
from scipy.linalg.blas import dgemm
from sklearn.exceptions import ConvergenceWarning

from simbench.selectors._kernels.svm.dual import recover_weights, solve_dual
from simbench.selectors._kernels.svm.primal import solve_primal
from simbench.selectors._kernels.svm.problems import Problems, pair_problems, settle_planes
from simbench.selectors.ranking import Floats, Indices

MOST_PRIMAL_FEATURES = 16
# The Gram matrix is worth it up to this many rows per feature,
GRAM_ROWS_PER_FEATURE = 10
# and beyond this many rows (800 MB) only if it is at most twice the size of the data.
MOST_GRAM_ROWS = 10_000


def suits_gram(n_rows: int, n_features: int) -> bool:
    """Whether the dual solver is the better one for data of this shape."""
    most_rows = max(2 * n_features, min(GRAM_ROWS_PER_FEATURE * n_features, MOST_GRAM_ROWS))
    return n_features > MOST_PRIMAL_FEATURES and n_rows <= most_rows


def warn_of_failures(n_failed: int) -> None:
    if n_failed:
        warnings.warn(
            "The linear SVM did not reach its optimum, so its weights may be inexact. The usual "
            "cause is columns of extreme scale: standardise them, or lower C.",
            ConvergenceWarning,
            stacklevel=2,
        )


class Machine:
    """A one-vs-one linear SVM that refits from its last solution when features are dropped.

    `planes` has a row (w, b) per pair of classes, positive for the first of the two. `features`
    gives the column of X for each weight: dropping features reorders the rest.
    """

    def __init__(self, X: Floats, y: Indices, n_classes: int, C: float) -> None:
        by_class = np.argsort(y, kind="stable")
        columns = np.empty(X.T.shape)
        columns[:, by_class.argsort()] = X.T
        self._origin = columns[:, 0].copy()
        columns -= self._origin[:, None]  # Unlike the mean, this leaves a constant at exactly 0.
        mean = columns.mean(axis=1)
        columns -= mean[:, None]
        self._origin += mean
        self._columns: Floats = columns
        self._C = float(C)
        self._problems = pair_problems(y[by_class], n_classes, [np.arange(len(y))])
        n_pairs = len(self._problems.offsets) - 1
        self._dual = np.zeros(len(self._problems.rows))
        self._centred = np.zeros((n_pairs, len(columns) + 1))
        self._on_margin = np.zeros((n_pairs, len(y)), dtype=bool)
        self._gram: _GramSolver | None = None
        self.features = np.arange(len(columns))
        self._solve(columns[:0])

    @property
    def weights(self) -> Floats:
        return self._centred[:, :-1]

    @property
    def planes(self) -> Floats:
        planes = self._centred.copy()
        planes[:, -1] -= self.weights @ self._origin[self.features]
        return planes

    def drop(self, positions: Indices) -> None:
        """Refit without features[positions]."""
        dropped = self._columns[positions]
        # The last features fill the gaps, so that the data is not copied at every step.
        n_left = len(self.features) - len(positions)
        stays = np.ones(len(self.features), dtype=bool)
        stays[positions] = False
        gaps, fillers = positions[positions < n_left], n_left + stays[n_left:].nonzero()[0]
        source = np.arange(n_left + 1)
        source[gaps], source[-1] = fillers, -1
        self._columns[gaps] = self._columns[fillers]
        self._columns = self._columns[:n_left]
        self.features = self.features[source[:-1]]
        self._centred = self._centred.take(source, axis=1)
        self._solve(dropped)

    def _solve(self, dropped: Floats) -> None:
        columns, problems, C = self._columns, self._problems, self._C
        if not (suits_gram(*columns.T.shape) and self._solve_dual(dropped)):
            if self._gram is not None:
                between = (self._dual != 0) & (np.abs(self._dual) < C)
                pairs = np.repeat(np.arange(len(self._centred)), np.diff(problems.offsets))
                self._on_margin[pairs, problems.rows] = between
                self._gram = None
            self._solve_primal()
        settle_planes(columns, *problems, C, self._dual, self._centred)

    def _solve_dual(self, dropped: Floats) -> bool:
        if self._gram is None:
            self._gram = _GramSolver(self._problems, self._C, self._dual)
        intercepts = self._gram.solve(self._columns, dropped)
        if intercepts is None:
            return False
        recover_weights(self._columns, *self._problems, self._dual, self._centred)
        self._centred[:, -1] = intercepts
        return True

    def _solve_primal(self) -> None:
        columns, planes, basis = self._columns, self._centred, None
        if len(columns) > max(columns.shape[1], MOST_PRIMAL_FEATURES):
            # w lies in the span of the rows. Large features go first, to keep small ones accurate.
            order = np.argsort(-np.abs(columns).max(axis=1))
            basis, columns = np.linalg.qr(columns[order])
            basis, columns = basis[order.argsort()], np.ascontiguousarray(columns)
            planes = np.ascontiguousarray(np.column_stack([self.weights @ basis, planes[:, -1]]))
        warn_of_failures(
            solve_primal(columns, *self._problems, self._C, planes, self._on_margin, self._dual)
        )
        if basis is not None:
            self._centred[:, :-1], self._centred[:, -1] = planes[:, :-1] @ basis.T, planes[:, -1]


class _GramSolver:
    """The Gram matrix and the factors that the dual solver carries from one fit to the next."""

    def __init__(self, problems: Problems, C: float, dual: Floats) -> None:
        n_pairs, longest = len(problems.offsets) - 1, np.diff(problems.offsets).max()
        self._problems, self._C, self._dual = problems, C, dual
        self._factors = np.empty((n_pairs, longest, longest))
        self._free = np.zeros((n_pairs, longest), dtype=np.intp)
        self._n_free = np.ones(n_pairs, dtype=np.intp)
        self._gram, self._work = np.empty((0, 0)), np.empty((5, longest))
        self._scale = self._fresh_trace = np.inf
        dual[:] = 0.0

    def solve(self, columns: Floats, dropped: Floats) -> Floats | None:
        """Update the dual coefficients and return the intercepts, or None if that fails."""
        if len(self._gram):
            self._gram = dgemm(
                -1, dropped.T, dropped.T, 1, self._gram.T, trans_b=1, overwrite_c=1
            ).T
        # Subtraction keeps the rounding errors of the larger matrix, so start afresh in time.
        refactor = bool(self._gram.trace() < self._fresh_trace / 4)
        if refactor:
            del self._gram  # Never hold two at once.
            self._gram = columns.T @ columns
            self._scale, self._fresh_trace = self._gram.diagonal().max(), self._gram.trace()
        if not 0 < self._scale < np.inf:
            return None
        intercepts = np.empty(len(self._n_free))
        state = (self._factors, self._free, self._n_free, self._dual, intercepts, self._work)
        converged = solve_dual(
            self._gram, self._scale, *self._problems, self._C, dropped, refactor, *state
        )
        return intercepts if converged else None
