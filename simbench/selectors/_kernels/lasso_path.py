"""The exact Lasso path, by following its straight pieces from one kink to the next.

Between kinks the active coefficients move along G_AA^-1 s, for the Gram matrix G and the signs s.
The kernel keeps the rows of a Cholesky factor of G that belong to the active features, over all
columns, so that a kink costs one pass over that factor. No tolerance limits the accuracy.
"""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from simbench.jit import kernel
from simbench.selectors._kernels.moments import centred
from simbench.selectors.base import Codes, Matrix, Scores, Values

_COLLINEAR = 1e-11  # A column with less of its square outside the active span cannot enter.
_PARALLEL = 1e-10  # A covariance that falls as fast as the penalty never meets it.
_KINKS_PER_FEATURE = 50  # Real paths have about two.
_GRAM_WIDTH = 3  # With more columns a row than this, most of the Gram matrix is never used.
_REORDER = {"reassoc", "contract"}  # Lets sums use vector instructions.
_SIGN, _COEF, _COVARIANCE, _SLOPE = range(4)


class Path(NamedTuple):
    """Coefficients by alpha and feature, and when each feature first became non-zero."""

    coefs: Matrix
    #: The largest alpha at which the feature is active; 0 if it never is.
    entry: Scores
    #: For a feature that never entered, its covariance with the last residual; else `entry`.
    priority: Scores


class LassoProblem:
    """Minimise |t - b - Xw|^2 / (2 n) + alpha |w|_1, for one X and any target t."""

    def __init__(self, X: Matrix, share_gram: bool = True) -> None:
        self._X = centred(np.ascontiguousarray(X))
        n, p = X.shape
        self._gram = (
            self._X.T @ self._X if share_gram and p <= _GRAM_WIDTH * n else np.empty((0, 0))
        )
        self._factor = np.empty((min(n, p), p))

    def largest_alpha(self, target: Values) -> float:
        """Return the alpha below which some coefficient is not zero."""
        return float(np.abs(self._covariances(target)).max()) / len(target)

    def path(
        self, target: Values, alphas: Values, max_entries: int | None = None, forget: bool = False
    ) -> Path:
        """Solve at these falling alphas. Stop early once `max_entries` features have entered.

        With `forget`, a feature that leaves again counts as one that never entered.
        """
        n, p = self._X.shape
        path = Path(np.zeros((len(alphas), p)), np.zeros(p), np.zeros(p))
        covariances, limit = self._covariances(target), max_entries or p + 1
        if not _follow(
            self._X, self._gram, self._factor, covariances, n * alphas, limit, forget, *path
        ):
            warnings.warn(
                "The Lasso path circles among tied features and was cut short, so its smaller "
                "penalties were not tried. Remove duplicated or collinear features.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return Path(path.coefs, path.entry / n, path.priority / n)

    def _covariances(self, target: Values) -> Values:
        return (target - target.mean()) @ self._X


@kernel
def _follow(
    X: Matrix,
    gram: Matrix,
    factor: Matrix,
    covariances: Values,
    penalties: Values,
    max_entries: int,
    forget: bool,
    coefs: Matrix,
    entry: Scores,
    priority: Scores,
) -> bool:
    """Fill in the path, and say whether its end was reached.

    `features` lists the m active features first; the columns of `factor` and `state` follow it.
    With R = factor[:m, :m], `half` solves R' half = s, and `direction` solves R direction = half.
    """
    p = X.shape[1]
    features, state = np.arange(p), np.zeros((4, p))
    coef, covariance, slope = state[_COEF], state[_COVARIANCE], state[_SLOPE]
    covariance[:] = covariances
    half, direction, steps, products = np.zeros(p), np.zeros(p), np.empty(p), np.empty(p)
    barred = np.zeros(p, np.bool_)
    penalty, m, n_solved, n_entered = np.abs(covariance).max(), 0, 0, 0
    while n_solved < len(penalties) and penalties[n_solved] >= penalty * (1 - _PARALLEL):
        n_solved += 1
    for _ in range(_KINKS_PER_FEATURE * (len(factor) + 1) + p):
        if n_solved == len(penalties) or n_entered == max_entries:
            break
        _back_substitute(factor, half, m, direction)
        _steps_to_kinks(state, direction, m, penalty, steps)
        place, step = -1, penalty - penalties[-1]
        for j in range(p):
            if steps[j] < step and not barred[features[j]]:
                place, step = j, steps[j]
        reached = penalty - step if place >= 0 else penalties[-1]
        while n_solved < len(penalties) and penalties[n_solved] >= reached:
            for j in range(m):
                coefs[n_solved, features[j]] = (
                    coef[j] + (penalty - penalties[n_solved]) * direction[j]
                )
            n_solved += 1
        for j in range(m):
            coef[j] += step * direction[j]
        for j in range(p):
            covariance[j] -= step * slope[j]
        penalty = reached
        if place >= m:
            feature = features[place]
            row = gram[feature] if len(gram) else _products(X, feature, products)
            if m < len(factor) and _enter(factor, state, features, half, m, place, row):
                m += 1
                n_entered += entry[feature] == 0
                entry[feature] = max(entry[feature], penalty)
            else:
                barred[feature] = True
        elif place >= 0:
            if forget:
                entry[features[place]], n_entered = 0.0, n_entered - 1
            _leave(factor, state, features, half, m, place)
            m -= 1
            barred[:] = False
    for j in range(p):
        priority[features[j]] = entry[features[j]] or min(abs(covariance[j]), penalty)
    return n_solved == len(penalties) or n_entered == max_entries


@kernel
def _steps_to_kinks(
    state: Matrix, direction: Values, m: int, penalty: float, steps: Values
) -> None:
    """Find how far the penalty can fall before each feature leaves or enters."""
    for j in range(m):
        shrinks = state[_SIGN, j] * direction[j] < 0
        steps[j] = max(-state[_COEF, j] / direction[j], 0.0) if shrinks else np.inf
    covariance, slope, waiting = state[_COVARIANCE, m:], state[_SLOPE, m:], steps[m:]
    for j in range(len(waiting)):
        up = (penalty - covariance[j]) / (1 - slope[j]) if 1 - slope[j] > _PARALLEL else np.inf
        down = (penalty + covariance[j]) / (1 + slope[j]) if 1 + slope[j] > _PARALLEL else np.inf
        waiting[j] = max(min(up, down), 0.0)


@kernel(fastmath=_REORDER)
def _back_substitute(factor: Matrix, half: Values, m: int, direction: Values) -> None:
    for i in range(m - 1, -1, -1):
        total = 0.0
        for j in range(np.uintp(i + 1), np.uintp(m)):
            total += factor[i, j] * direction[j]
        direction[i] = (half[i] - total) / factor[i, i]


@kernel(fastmath=_REORDER)
def _subtract_products(rows: Matrix, n_rows: int, column: int, start: int, out: Values) -> None:
    """Subtract rows[:n_rows, column] @ rows[:n_rows] from `out`, from column `start` on."""
    first, end = np.uintp(start), np.uintp(len(out))
    for i in range(0, n_rows - 3, 4):  # Four rows at a time spare loads and stores of `out`.
        a, b, c, d = rows[i, column], rows[i + 1, column], rows[i + 2, column], rows[i + 3, column]
        for j in range(first, end):
            out[j] -= a * rows[i, j] + b * rows[i + 1, j] + c * rows[i + 2, j] + d * rows[i + 3, j]
    for i in range(n_rows - n_rows % 4, n_rows):
        a = rows[i, column]
        for j in range(first, end):
            out[j] -= a * rows[i, j]


@kernel
def _products(X: Matrix, feature: int, out: Values) -> Values:
    """Return one row of the Gram matrix."""
    out[:] = 0.0
    _subtract_products(X, len(X), feature, 0, out)
    out *= -1
    return out


@kernel
def _enter(
    factor: Matrix, state: Matrix, features: Codes, half: Values, m: int, place: int, gram: Values
) -> bool:
    """Make the feature at `place` the last active one, unless the active ones span it."""
    for rows in (factor[:m], state):
        for i in range(len(rows)):
            rows[i, m], rows[i, place] = rows[i, place], rows[i, m]
    features[m], features[place] = features[place], features[m]
    row, slope = factor[m], state[_SLOPE]
    for j in range(m, len(row)):
        row[j] = gram[features[j]]
    _subtract_products(factor, m, m, m, row)
    if row[m] <= _COLLINEAR * gram[features[m]]:
        return False
    scale = 1 / np.sqrt(row[m])
    state[_SIGN, m], state[_COEF, m] = np.sign(state[_COVARIANCE, m]), 0.0
    half[m] = gain = (state[_SIGN, m] - slope[m]) * scale
    for j in range(np.uintp(m), np.uintp(len(row))):
        row[j] *= scale
        slope[j] += gain * row[j]
    return True


@kernel(fastmath=_REORDER)
def _leave(
    factor: Matrix, state: Matrix, features: Codes, half: Values, m: int, place: int
) -> None:
    """Move the feature at `place` behind the active ones, and rotate the factor back to shape."""
    last, end = m - 1, np.uintp(factor.shape[1])
    for i in range(m):
        if i > place:
            factor[i, place] = 0.0  # Nothing is kept below the diagonal.
        _move_back(factor[i], place, max(place, i - 1), last)
    for i in range(len(state)):
        _move_back(state[i], place, place, last)
    _move_back(features, place, place, last)
    for i in range(place, last):
        upper, lower = factor[i], factor[i + 1]
        length = np.hypot(upper[i], lower[i])
        cos, sin = upper[i] / length, lower[i] / length
        for j in range(np.uintp(i), end):
            upper[j], lower[j] = cos * upper[j] + sin * lower[j], cos * lower[j] - sin * upper[j]
        half[i], half[i + 1] = cos * half[i] + sin * half[i + 1], cos * half[i + 1] - sin * half[i]
    for j in range(np.uintp(last), end):
        state[_SLOPE, j] -= half[last] * factor[last, j]


@kernel
def _move_back(values: Values, place: int, start: int, last: int) -> None:
    """Put values[place] at `last`, shifting those after `start` one to the left."""
    moved = values[place]
    for j in range(np.uintp(start), np.uintp(last)):
        values[j] = values[j + np.uintp(1)]
    values[last] = moved


def entry_points(gram: Matrix, covariances: Values, max_entries: int) -> Scores:
    """Return each feature's `Path.priority` from the Gram matrix alone, with alpha times n."""
    p = len(gram)
    path = Path(np.zeros((1, p)), np.zeros(p), np.zeros(p))
    last = np.array([np.abs(covariances).max() * 1e-3])
    factor = np.empty((min(p, max_entries), p))
    _follow(np.empty((0, p)), gram, factor, covariances, last, max_entries, False, *path)
    return path.priority
