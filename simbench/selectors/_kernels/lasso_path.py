"""The exact Lasso path.

On large and wide data it goes in stages. Each follows the path among the active features and those
nearest to entering. One product with all the data then proves that no other would have entered; if
one would, the stage is repeated.
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsm
from sklearn.exceptions import ConvergenceWarning

from simbench.selectors._kernels import lasso_kinks as kinks
from simbench.selectors.base import Codes, Matrix, Scores, Values

_KINKS_PER_FEATURE = 50  # Real paths have about two.
_GRAM_WIDTH = 2  # With more columns a row than this, most of the Gram matrix is never used.
_CACHED_CELLS = 2**17  # Smaller data stays in the processor's cache, and stages gain nothing.
# A stage spans a share of the path, within these bounds. Longer ones must often be repeated.
_STAGES_PER_PATH = 8
_KINKS_PER_STAGE = (24, 96)
_CANDIDATES_PER_KINK = 3
_SLACK = 1e-9  # The copy of an active column exceeds the penalty by rounding.
_NONE = np.empty((0, 0))


class Path(NamedTuple):
    """Coefficients by alpha and feature, and when each feature first became non-zero."""

    coefs: Matrix
    #: The largest alpha at which the feature is active; 0 if it never is.
    entry: Scores
    #: For a feature that never entered, its covariance with the last residual; else `entry`.
    priority: Scores


class _Request(NamedTuple):
    """One path to follow. Penalties are alphas times n."""

    covariances: Values
    penalties: Values
    max_entries: int
    forget: bool = False

    def start(self) -> tuple[float, int]:
        """Return the penalty of the first entry, and how many penalties keep no feature."""
        first = np.abs(self.covariances).max()
        return first, int(np.count_nonzero(self.penalties >= first * (1 - kinks.PARALLEL)))

    def most_kinks(self, rank: int) -> int:
        return _KINKS_PER_FEATURE * (rank + 1) + len(self.covariances)


class LassoProblem:
    """Minimise |t - b - Xw|^2 / (2 n) + alpha |w|_1, for one centred X and any target t."""

    def __init__(self, X: Matrix, share_gram: bool = True) -> None:
        self._X = X = np.ascontiguousarray(X)
        self._gram = X.T @ X if share_gram and X.shape[1] <= _GRAM_WIDTH * len(X) else _NONE

    def largest_alpha(self, target: Values) -> float:
        """Return the alpha below which some coefficient is not zero."""
        return float(np.abs(self._covariances(target)).max()) / len(target)

    def coefs(self, target: Values, alphas: Values) -> Matrix:
        """Solve at these falling alphas, which is quicker than their whole path."""
        request = _Request(self._covariances(target), len(target) * alphas, self._X.shape[1] + 1)
        return self._follow(request, check_kinks=False).coefs

    def path(
        self, target: Values, alphas: Values, max_entries: int | None = None, forget: bool = False
    ) -> Path:
        """Solve at these falling alphas. Stop early once `max_entries` features have entered.

        With `forget`, a feature that leaves again counts as one that never entered.
        """
        n, p = self._X.shape
        request = _Request(self._covariances(target), n * alphas, max_entries or p + 1, forget)
        coefs, entry, priority = self._follow(request, check_kinks=True)
        return Path(coefs, entry / n, priority / n)

    def _covariances(self, target: Values) -> Values:
        return (target - target.mean()) @ self._X

    def _follow(self, request: _Request, check_kinks: bool) -> Path:
        if len(self._gram) or self._X.size <= _CACHED_CELLS:
            return _at_once(self._X, self._gram, min(self._X.shape), request)
        return _Stages(self._X, request, check_kinks).run()


def entry_points(gram: Matrix, covariances: Values, max_entries: int) -> Scores:
    """Return each feature's `Path.priority` from the Gram matrix alone, with alpha times n."""
    request = _Request(covariances, np.array([np.abs(covariances).max() * 1e-3]), max_entries)
    return _at_once(_NONE, gram, len(gram), request).priority


def _at_once(X: Matrix, gram: Matrix, rank: int, request: _Request) -> Path:
    covariances, penalties, max_entries, forget = request
    p, (penalty, done), most_kinks = len(covariances), request.start(), request.most_kinks(rank)
    state, features = np.zeros((kinks.N_STATES, p)), np.arange(p)
    state[kinks.COVARIANCE] = covariances
    factor, coefs = np.empty((min(rank, max_entries), p)), np.zeros((len(penalties), p))
    goal = penalties[done:], coefs[done:], max_entries, forget, most_kinks
    _, penalty, _, n_kinks = kinks.follow(
        X, gram, factor, state, features, 0, penalty, *goal, _NONE
    )
    if n_kinks == most_kinks:
        _warn_of_circling()
    entry, covariances = np.empty((2, p))
    entry[features], covariances[features] = state[kinks.ENTRY], state[kinks.COVARIANCE]
    return _path(coefs, entry, covariances, penalty)


def _path(coefs: Matrix, entry: Scores, covariances: Values, penalty: float) -> Path:
    return Path(coefs, entry, np.where(entry > 0, entry, np.minimum(np.abs(covariances), penalty)))


def _warn_of_circling() -> None:
    warnings.warn(
        "The Lasso path circles among tied features and was cut short, so its smaller "
        "penalties were not tried. Remove duplicated or collinear features.",
        ConvergenceWarning,
        stacklevel=5,
    )


class _Point(NamedTuple):
    """Where a stage starts or ends."""

    penalty: float
    n_solved: int
    #: Of all features.
    covariances: Values
    slopes: Values
    entry: Scores
    #: The active features, and what the kernel needs of them. A row of `columns` is a feature.
    active: Codes
    columns: Matrix
    gram: Matrix
    factor: Matrix
    state: Matrix


class _Stages:
    """One path, in stages. Without `check_kinks`, only its solutions are sure to be right."""

    def __init__(self, X: Matrix, request: _Request, check_kinks: bool) -> None:
        self._X, self._request, self._check_kinks = X, request, check_kinks
        self._coefs = np.zeros((len(request.penalties), X.shape[1]))
        fewest, most = _KINKS_PER_STAGE
        self._n_kinks = min(max(len(X) // _STAGES_PER_PATH, fewest), most)

    def run(self) -> Path:
        (n, p), request, fall = self._X.shape, self._request, 0.0
        none = np.empty(0, np.intp), np.empty((0, n)), _NONE, _NONE, np.empty((kinks.N_STATES, 0))
        penalty, n_solved = request.start()
        at = _Point(penalty, n_solved, request.covariances, np.zeros(p), np.zeros(p), *none)
        for _ in range(request.most_kinks(min(n, p)) // self._n_kinks + 2):
            if at.n_solved == len(request.penalties) or not self._entries_left(at):
                break
            candidates = self._candidates(at, fall)
            end, missed = self._stage(at, candidates)
            while len(missed):
                candidates = np.union1d(candidates, missed)
                end, missed = self._stage(at, candidates)
            at, fall = end, 1 - end.penalty / at.penalty
        else:
            _warn_of_circling()
        return _path(self._coefs, at.entry, at.covariances, at.penalty)

    def _entries_left(self, at: _Point) -> int:
        return self._request.max_entries - int(np.count_nonzero(at.entry))

    def _candidates(self, at: _Point, fall: float) -> Codes:
        """Return the features that are nearest to entering, now or after a fall like the last."""
        later = np.abs(at.covariances - fall * at.penalty * at.slopes) / (1 - fall)
        nearness = np.maximum(np.abs(at.covariances), later)
        nearness[at.active] = -1
        # The first stage has no slopes to go by.
        count = _CANDIDATES_PER_KINK * self._n_kinks * (1 if fall else 2)
        if len(nearness) - len(at.active) <= count:
            return np.flatnonzero(nearness >= 0)
        return np.sort(np.argpartition(nearness, -count)[-count:])

    def _stage(self, at: _Point, candidates: Codes) -> tuple[_Point, Codes]:
        """Return where the stage ends, and the features that it was wrong to leave out."""
        working = np.concatenate([at.active, candidates])
        columns = np.concatenate([at.columns, self._X.take(candidates, axis=1).T])
        gram, factor, state = _widen(at, working, columns)
        order, penalties = np.arange(len(working)), self._request.penalties[at.n_solved :]
        coefs = np.zeros((len(penalties), len(working)))
        noted = np.empty((self._n_kinks, len(working) + 1))
        goal = penalties, coefs, self._entries_left(at), self._request.forget, self._n_kinks
        m, penalty, n_solved, n_kinks = kinks.follow(
            _NONE, gram, factor, state, order, len(at.active), at.penalty, *goal, noted
        )
        active, coefs, noted = order[:m], coefs[:n_solved], noted[:n_kinks]

        # Covariances are linear between kinks, so those that are in bounds at each always were.
        if not self._check_kinks:
            noted = np.vstack([np.column_stack([coefs, penalties[:n_solved]]), noted[-1]])
        direction = np.zeros(len(working))
        direction[active] = state[kinks.DIRECTION, :m]
        products = np.vstack([noted[:, :-1], direction]) @ columns @ self._X
        covariances = np.subtract(self._request.covariances, products[:-1], out=products[:-1])
        bounds = noted[:, -1:] * (1 + _SLACK)
        missed = ((covariances > bounds) | (covariances < -bounds)).any(axis=0)
        missed[working] = False
        if not missed.any():
            self._coefs[at.n_solved :][:n_solved, working] = coefs

        entry = at.entry.copy()
        entry[working[order]] = state[kinks.ENTRY]
        own = columns[active], gram[active].take(active, axis=1), factor[:m, :m], state[:, :m]
        of_all = covariances[-1], products[-1], entry
        end = _Point(penalty, at.n_solved + n_solved, *of_all, working[active], *own)
        return end, np.flatnonzero(missed)


def _widen(at: _Point, working: Codes, columns: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """Return the Gram matrix, the factor and the state of the whole working set."""
    m, width = len(at.active), len(working)
    gram, factor = np.empty((width, width)), np.empty((min(columns.shape), width))
    across = columns[:m] @ columns[m:].T
    gram[:m, :m], gram[m:, m:] = at.gram, columns[m:] @ columns[m:].T
    gram[:m, m:], gram[m:, :m] = across, across.T
    factor[:m, :m] = at.factor
    factor[:m, m:] = dtrsm(1.0, at.factor.T, across.T, side=1, lower=1, trans_a=1).T
    state = np.zeros((kinks.N_STATES, width))
    state[:, :m] = at.state
    state[kinks.COVARIANCE], state[kinks.ENTRY] = at.covariances[working], at.entry[working]
    state[kinks.SLOPE, m:] = at.state[kinks.HALF] @ factor[:m, m:]
    return gram, factor, state
