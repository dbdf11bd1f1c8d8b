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

from simbench.arrays import Floats, Indices, Matrix
from simbench.selectors._kernels import lasso_kinks as kinks

_KINKS_PER_FEATURE = 50  # Real paths have about two.
_GRAM_WIDTH = 2  # With more columns a row than this, most of the Gram matrix is never used.
_CACHED_CELLS = 2**17  # Smaller data stays in the processor's cache, and stages gain nothing.
# A stage spans a share of the path, within these bounds. Longer ones must often be repeated.
_STAGES_PER_PATH = 8
_KINKS_PER_STAGE = (24, 96)
_CANDIDATES_PER_KINK = 3
_SLACK = 1e-9  # The copy of an active column exceeds the penalty by rounding.
_EMPTY = np.empty((0, 0))


class Path(NamedTuple):
    """Coefficients by alpha and feature, and when each feature first became non-zero."""

    coefs: Matrix
    #: The largest alpha at which the feature is active; 0 if it never is.
    entry: Floats
    #: For a feature that never entered, its covariance with the last residual; else `entry`.
    priority: Floats


class _Request(NamedTuple):
    """One path to follow. Penalties are alphas times n."""

    covariances: Floats
    penalties: Floats
    max_entries: int
    forget: bool = False

    def start(self) -> tuple[float, int]:
        """Return the penalty of the first entry, and how many penalties keep no feature."""
        first = np.abs(self.covariances).max()
        return first, int(np.count_nonzero(self.penalties >= first * (1 - kinks.PARALLEL)))

    def most_kinks(self, rank: int) -> int:
        """Return the number of kinks beyond which the path must be cycling."""
        return _KINKS_PER_FEATURE * (rank + 1) + len(self.covariances)


class LassoProblem:
    """Minimise |t - b - Xw|^2 / (2 n) + alpha |w|_1, for one centred X and any target t."""

    def __init__(self, X: Matrix, share_gram: bool = True) -> None:
        self._X = X = np.ascontiguousarray(X)
        self._gram = X.T @ X if share_gram and X.shape[1] <= _GRAM_WIDTH * len(X) else _EMPTY

    def largest_alpha(self, target: Floats) -> float:
        """Return the alpha below which some coefficient is not zero."""
        return float(np.abs(self._covariances(target)).max()) / len(target)

    def coefs(self, target: Floats, alphas: Floats) -> Matrix:
        """Solve at these falling alphas, which is quicker than their whole path."""
        request = _Request(self._covariances(target), len(target) * alphas, self._X.shape[1] + 1)
        return self._follow(request, check_kinks=False).coefs

    def path(
        self, target: Floats, alphas: Floats, max_entries: int | None = None, forget: bool = False
    ) -> Path:
        """Solve at these falling alphas. Stop early once `max_entries` features have entered.

        With `forget`, a feature that leaves again counts as one that never entered.
        """
        n, p = self._X.shape
        request = _Request(self._covariances(target), n * alphas, max_entries or p + 1, forget)
        coefs, entry, priority = self._follow(request, check_kinks=True)
        return Path(coefs, entry / n, priority / n)

    def _covariances(self, target: Floats) -> Floats:
        return (target - target.mean()) @ self._X

    def _follow(self, request: _Request, check_kinks: bool) -> Path:
        if len(self._gram) or self._X.size <= _CACHED_CELLS:
            return _follow_at_once(self._X, self._gram, min(self._X.shape), request)
        return _StagedPath(self._X, request, check_kinks).run()


def entry_points(gram: Matrix, covariances: Floats, max_entries: int) -> Floats:
    """Return each feature's `Path.priority` from the Gram matrix alone, with alpha times n."""
    request = _Request(covariances, np.array([np.abs(covariances).max() * 1e-3]), max_entries)
    return _follow_at_once(_EMPTY, gram, len(gram), request).priority


def _follow_at_once(X: Matrix, gram: Matrix, rank: int, request: _Request) -> Path:
    """Follow the whole path among all features, from `gram` or, if that is empty, from X."""
    p, most_kinks = len(request.covariances), request.most_kinks(rank)
    penalty, n_solved = request.start()
    state, features = np.zeros((kinks.N_STATES, p)), np.arange(p)
    state[kinks.COVARIANCE] = request.covariances
    coefs = np.zeros((len(request.penalties), p))
    _, penalty, _, n_kinks = kinks.follow(
        X=X,
        gram=gram,
        factor=np.empty((min(rank, request.max_entries), p)),
        state=state,
        features=features,
        m=0,
        penalty=penalty,
        penalties=request.penalties[n_solved:],
        coefs=coefs[n_solved:],
        max_entries=request.max_entries,
        forget=request.forget,
        max_kinks=most_kinks,
        kinks=_EMPTY,
    )
    if n_kinks == most_kinks:
        _warn_of_cycling()
    entry, covariances = np.empty((2, p))
    entry[features], covariances[features] = state[kinks.ENTRY], state[kinks.COVARIANCE]
    return _path(coefs, entry, covariances, penalty)


def _path(coefs: Matrix, entry: Floats, covariances: Floats, penalty: float) -> Path:
    """Return a `Path` that ended at this penalty, with these covariances."""
    return Path(coefs, entry, np.where(entry > 0, entry, np.minimum(np.abs(covariances), penalty)))


def _warn_of_cycling() -> None:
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
    covariances: Floats
    slopes: Floats
    entry: Floats
    #: The active features, and what the kernel needs of them. A row of `columns` is a feature.
    active: Indices
    columns: Matrix
    gram: Matrix
    factor: Matrix
    state: Matrix


class _StagedPath:
    """One path, in stages. Without `check_kinks`, only its solutions are sure to be right."""

    def __init__(self, X: Matrix, request: _Request, check_kinks: bool) -> None:
        self._X, self._request, self._check_kinks = X, request, check_kinks
        self._coefs = np.zeros((len(request.penalties), X.shape[1]))
        fewest, most = _KINKS_PER_STAGE
        self._n_kinks = min(max(len(X) // _STAGES_PER_PATH, fewest), most)

    def run(self) -> Path:
        """Follow the path to its end, and repeat each stage until it has missed no feature."""
        (n, p), request = self._X.shape, self._request
        penalty, n_solved = request.start()
        at = _Point(
            penalty=penalty,
            n_solved=n_solved,
            covariances=request.covariances,
            slopes=np.zeros(p),
            entry=np.zeros(p),
            active=np.empty(0, np.intp),
            columns=np.empty((0, n)),
            gram=_EMPTY,
            factor=_EMPTY,
            state=np.empty((kinks.N_STATES, 0)),
        )
        fall = 0.0  # The share by which the last stage lowered the penalty.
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
            _warn_of_cycling()
        return _path(self._coefs, at.entry, at.covariances, at.penalty)

    def _entries_left(self, at: _Point) -> int:
        return self._request.max_entries - int(np.count_nonzero(at.entry))

    def _candidates(self, at: _Point, fall: float) -> Indices:
        """Return the features that are nearest to entering, now or after a fall like the last."""
        later = np.abs(at.covariances - fall * at.penalty * at.slopes) / (1 - fall)
        nearness = np.maximum(np.abs(at.covariances), later)
        nearness[at.active] = -1
        # The first stage has no slopes to go by.
        count = _CANDIDATES_PER_KINK * self._n_kinks * (1 if fall else 2)
        if len(nearness) - len(at.active) <= count:
            return np.flatnonzero(nearness >= 0)
        return np.sort(np.argpartition(nearness, -count)[-count:])

    def _stage(self, at: _Point, candidates: Indices) -> tuple[_Point, Indices]:
        """Return where the stage ends, and the features that it was wrong to leave out."""
        working = np.concatenate([at.active, candidates])
        columns = np.concatenate([at.columns, self._X.take(candidates, axis=1).T])
        gram, factor, state = _widen(at, working, columns)
        order, penalties = np.arange(len(working)), self._request.penalties[at.n_solved :]
        coefs = np.zeros((len(penalties), len(working)))
        kink_rows = np.empty((self._n_kinks, len(working) + 1))
        m, penalty, n_solved, n_kinks = kinks.follow(
            X=_EMPTY,
            gram=gram,
            factor=factor,
            state=state,
            features=order,
            m=len(at.active),
            penalty=at.penalty,
            penalties=penalties,
            coefs=coefs,
            max_entries=self._entries_left(at),
            forget=self._request.forget,
            max_kinks=self._n_kinks,
            kinks=kink_rows,
        )
        active, coefs, kink_rows = order[:m], coefs[:n_solved], kink_rows[:n_kinks]

        # Covariances are linear between kinks, so those that are in bounds at each always were.
        if not self._check_kinks:
            kink_rows = np.vstack([np.column_stack([coefs, penalties[:n_solved]]), kink_rows[-1]])
        direction = np.zeros(len(working))
        direction[active] = state[kinks.DIRECTION, :m]
        products = np.vstack([kink_rows[:, :-1], direction]) @ columns @ self._X
        covariances = np.subtract(self._request.covariances, products[:-1], out=products[:-1])
        bounds = kink_rows[:, -1:] * (1 + _SLACK)
        missed = ((covariances > bounds) | (covariances < -bounds)).any(axis=0)
        missed[working] = False
        if not missed.any():
            self._coefs[at.n_solved :][:n_solved, working] = coefs

        entry = at.entry.copy()
        entry[working[order]] = state[kinks.ENTRY]
        end = _Point(
            penalty=penalty,
            n_solved=at.n_solved + n_solved,
            covariances=covariances[-1],
            slopes=products[-1],
            entry=entry,
            active=working[active],
            columns=columns[active],
            gram=gram[active].take(active, axis=1),
            factor=factor[:m, :m],
            state=state[:, :m],
        )
        return end, np.flatnonzero(missed)


def _widen(at: _Point, working: Indices, columns: Matrix) -> tuple[Matrix, Matrix, Matrix]:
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
