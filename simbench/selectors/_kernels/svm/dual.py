"""An exact linear SVM for many features: an active-set method on the Gram matrix K.

With beta_i = y_i alpha_i, it minimises beta K beta / 2 - y beta, where beta sums to 0 and each
alpha lies in [0, C]. The solver repeats:

1. Take a Newton step in the free coefficients. Fix any that meets a bound, and step again.
2. Free the fixed coefficients whose rows lie furthest on the wrong side of the margin. If there
   are none, the optimality conditions hold.

The Cholesky factor of the free rows is updated, not recomputed, even when a feature is dropped.
It is that of K + shift + ridge I: the shift has no effect on steps that sum to 0, and the ridge
only shortens steps, so neither changes the optimum.
"""

import numpy as np

from simbench.jit import VECTOR_SUMS, helper, kernel
from simbench.selectors.ranking import Floats, Indices

MARGIN_TOLERANCE = 1e-7
RIDGE = 1e-11
# Above this many dropped features, a new factor is cheaper than downdating the old one.
MOST_DOWNDATES = 6


@kernel(fastmath=VECTOR_SUMS, _nrt=False)
def solve_dual(
    gram: Floats,
    scale: float,
    rows: Indices,
    signs: Floats,
    offsets: Indices,
    C: float,
    dropped: Floats,
    refactor: bool,
    factors: Floats,
    free: Indices,
    n_free: Indices,
    dual: Floats,
    intercepts: Floats,
    work: Floats,
) -> bool:
    """Solve the two-class problems of a `Problems`, and return whether all converged.

    The rows of each class must be consecutive, and `scale` is about the largest entry of `gram`.
    `dual`, `free`, `n_free` and `factors` hold the start and receive the result. `dropped` holds
    the features that have left `gram` since the factors were made. `work` has five spare rows.
    """
    shift, ridge = scale / 16, scale * RIDGE
    for problem in range(len(intercepts)):
        span = slice(offsets[problem], offsets[problem + 1])
        own, R, members, m = rows[span], factors[problem], free[problem], n_free[problem]
        usable = not refactor and len(dropped) <= MOST_DOWNDATES
        for feature in dropped:
            usable = usable and _downdate(R, m, feature, own, members, ridge, work[0])
        if not usable:
            for k in range(m):
                _append(gram, own, members, k, shift, ridge, R, work[0])
        n_free[problem], intercepts[problem], converged = _descend(
            gram, own, signs[span], C, shift, ridge, R, members, m, dual[span], work
        )
        # Beyond this, rounding in the Gram matrix could hide a breach of the tolerance.
        mass = 0.0
        for value in dual[span]:
            mass += abs(value)
        if not (converged and 1e-15 * scale * mass < MARGIN_TOLERANCE):
            return False
    return True


@kernel(fastmath=VECTOR_SUMS, _nrt=False)
def recover_weights(
    columns: Floats, rows: Indices, signs: Floats, offsets: Indices, dual: Floats, planes: Floats
) -> None:
    """Set w = sum of beta_i x_i in each row of `planes`."""
    for problem in range(len(planes)):
        first, last = offsets[problem], offsets[problem + 1]
        split = first + _count_positive(signs[first:last])
        for j in range(len(columns)):
            positive = _dot(dual[first:split], columns[j, rows[first] :])
            planes[problem, j] = positive + _dot(dual[split:last], columns[j, rows[split] :])


@helper(inline="always")
def _descend(
    gram: Floats,
    rows: Indices,
    y: Floats,
    C: float,
    shift: float,
    ridge: float,
    R: Floats,
    free: Indices,
    m: int,
    beta: Floats,
    work: Floats,
) -> tuple[int, float, bool]:
    """Move beta to the optimum. Return the number of free rows, the intercept, and success."""
    n = len(rows)
    gradient, breach, u, v, step = work[0], work[1], work[2], work[3], work[4]
    for i in range(n):
        gradient[i] = -y[i]
    for i in range(n):
        if beta[i] != 0:
            _add_row(gram, rows, y, i, beta[i], gradient)
    # u and v solve R' u = 1 and R' v = -gradient, and follow R through its updates.
    stale, n_idle, intercept = True, 0, 0.0
    for _ in range(100 + 20 * n):
        if stale:
            for k in range(m):
                u[k], v[k] = 1.0, -gradient[free[k]]
            _solve_lower(R, m, u)
            _solve_lower(R, m, v)
        for i in range(n):
            breach[i] = beta[i]
        n_before = m
        m = _minimise_free(R, free, m, y, C, beta, u, v, step)
        for i in range(n):
            if beta[i] != breach[i]:
                _add_row(gram, rows, y, i, beta[i] - breach[i], gradient)

        intercept = 0.0
        for k in range(m):
            intercept -= gradient[free[k]] / m
        for i in range(n):
            excess = y[i] * (gradient[i] + intercept)  # The margin of row i, less 1.
            breach[i] = excess if beta[i] != 0 else -excess
        error = 0.0
        for k in range(m):
            error, breach[free[k]] = max(error, abs(breach[free[k]])), 0.0
        stale = error > MARGIN_TOLERANCE / 10
        n_idle = n_idle + 1 if stale and m == n_before else 0
        if n_idle > 8:  # The ridge swamps the features of small scale.
            break

        n_before = m
        for _ in range(2 + m // 8):
            worst = _largest(breach, n)
            if breach[worst] <= MARGIN_TOLERANCE:
                break
            breach[worst], free[m] = 0.0, worst
            _append(gram, rows, free, m, shift, ridge, R, step)
            u[m] = (1 - _dot(step[:m], u)) / R[m, m]
            v[m] = (-gradient[worst] - _dot(step[:m], v)) / R[m, m]
            m += 1
            if R[m - 1, m - 1] ** 2 < 1e3 * ridge:  # No rank is left: one must leave first.
                break
        if m == n_before and error <= MARGIN_TOLERANCE:
            return m, intercept, True
    return m, intercept, False


@helper
def _minimise_free(
    R: Floats,
    free: Indices,
    m: int,
    y: Floats,
    C: float,
    beta: Floats,
    u: Floats,
    v: Floats,
    step: Floats,
) -> int:
    """Take Newton steps until one meets no bound, and return how many rows are still free."""
    while m > 1:
        intercept = _dot(u[:m], v) / _dot(u[:m], u)
        for k in range(m - 1, -1, -1):
            known = _dot(R[k, k + 1 : m], step[k + 1 : m])
            step[k] = (v[k] - intercept * u[k] - known) / R[k, k]
        drift = 0.0  # Rounding would otherwise let the sum of beta wander from 0.
        for k in range(m):
            drift += step[k] / m
        length = 1.0
        blocker: int | np.intp = np.intp(-1)  # For a literal, numba would compile twice.
        for k in range(m):
            step[k] -= drift
            alpha, change = y[free[k]] * beta[free[k]], y[free[k]] * step[k]
            room = C - alpha if change > 0 else alpha
            if room < length * abs(change):
                length, blocker = max(room, 0.0) / abs(change), k
        for k in range(m):
            beta[free[k]] += length * step[k]
            v[k] -= length * (v[k] - intercept * u[k])
        if blocker < 0:
            break
        row = free[blocker]
        beta[row] = C * y[row] if y[row] * step[blocker] > 0 else 0.0
        _remove(blocker, R, free, m, u, v)
        m -= 1
    return m


@helper
def _largest(values: Floats, n: int) -> int:
    """Return the place of the first largest of n values, or 0 if none is positive."""
    # Positive floats order as their bits do, and a maximum of integers vectorises.
    bits = np.int64(0)
    for i in range(n):
        bits = np.maximum(bits, np.float64(values[i]).view(np.int64))
    for i in range(n):
        if np.float64(values[i]).view(np.int64) == bits:
            return i
    return 0


@helper
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@helper
def _add(weight: float, source: Floats, out: Floats) -> None:
    for i in range(len(source)):
        out[i] += weight * source[i]


@helper
def _count_positive(y: Floats) -> int:
    low, high = 0, len(y)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if y[middle] > 0 else (low, middle)
    return low


@helper
def _add_row(gram: Floats, rows: Indices, y: Floats, i: int, weight: float, out: Floats) -> None:
    """Add a multiple of row i of the pair's Gram matrix: a slice for each class."""
    split = _count_positive(y)
    _add(weight, gram[rows[i], rows[0] : rows[split - 1] + 1], out)
    _add(weight, gram[rows[i], rows[split] : rows[-1] + 1], out[split:])


@helper
def _solve_lower(R: Floats, m: int, x: Floats) -> None:
    """Solve R' x = x in place, four rows to a pass."""
    for k in range(0, m - 3, 4):
        for j in range(k, k + 4):
            for i in range(k, j):
                x[j] -= R[i, j] * x[i]
            x[j] /= R[j, j]
        x0, x1, x2, x3 = x[k], x[k + 1], x[k + 2], x[k + 3]
        for j in range(np.uintp(k + 4), np.uintp(m)):
            x[j] -= x0 * R[k, j] + x1 * R[k + 1, j] + x2 * R[k + 2, j] + x3 * R[k + 3, j]
    for j in range(m - m % 4, m):
        for i in range(m - m % 4, j):
            x[j] -= R[i, j] * x[i]
        x[j] /= R[j, j]


@helper
def _append(
    gram: Floats,
    rows: Indices,
    free: Indices,
    m: int,
    shift: float,
    ridge: float,
    R: Floats,
    column: Floats,
) -> None:
    """Extend the factor by row free[m], and leave its new column in `column`."""
    row = rows[free[m]]
    for k in range(m):
        column[k] = gram[row, rows[free[k]]] + shift
    _solve_lower(R, m, column)
    for k in range(m):
        R[k, m] = column[k]
    R[m, m] = np.sqrt(max(gram[row, row] + shift - _dot(column[:m], column), 0.0) + ridge)


@helper
def _remove(position: int, R: Floats, free: Indices, m: int, u: Floats, v: Floats) -> None:
    """Take a row out of the factor, and restore the triangle by Givens rotations."""
    one = np.uintp(1)
    for k in range(position + 1):
        for j in range(np.uintp(position), np.uintp(m - 1)):
            R[k, j] = R[k, j + one]
    for k in range(position, m - 1):
        free[k] = free[k + 1]
        scale = 1 / np.sqrt(R[k, k] ** 2 + R[k + 1, k + 1] ** 2)
        cos, sin = R[k, k] * scale, R[k + 1, k + 1] * scale
        upper, lower = R[k, k : m - 1], R[k + 1, k:m]
        for j in range(len(upper)):
            upper[j], lower[j] = (
                cos * upper[j] + sin * lower[j + 1],
                cos * lower[j + 1] - sin * upper[j],
            )
        u[k], u[k + 1] = cos * u[k] + sin * u[k + 1], cos * u[k + 1] - sin * u[k]
        v[k], v[k + 1] = cos * v[k] + sin * v[k + 1], cos * v[k + 1] - sin * v[k]


@helper
def _downdate(
    R: Floats, m: int, feature: Floats, rows: Indices, free: Indices, ridge: float, x: Floats
) -> bool:
    """Take a feature out of the factor by hyperbolic rotations, unless it loses rank."""
    for k in range(m):
        x[k] = feature[rows[free[k]]]
    for k in range(m):
        square = R[k, k] ** 2 - x[k] ** 2
        if square < max(1e-4 * R[k, k] ** 2, ridge / 2):
            return False
        cos, sin = np.sqrt(square) / R[k, k], x[k] / R[k, k]
        inverse, row, rest = 1 / cos, R[k, k:m], x[k:m]
        for j in range(len(row)):
            row[j] = (row[j] - sin * rest[j]) * inverse
            rest[j] = cos * rest[j] - sin * row[j]
    return True
