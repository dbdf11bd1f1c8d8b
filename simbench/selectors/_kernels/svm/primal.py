"""An exact linear SVM for few features: an active-set method with long steps.

With z = (w, b) and a_i = y_i (x_i, 1), the objective is |w|^2 / 2 + C sum max(0, 1 - a_i z).
It is quadratic while no row changes sides, so the solver repeats:

1. Aim at the minimum of that quadratic, holding the pinned rows on the margin.
2. Go as far as the true objective falls, past any number of rows. Pin the row that stops it.
3. On reaching the minimum, release the pinned row whose multiplier is furthest outside [0, C].
   If there is none, the optimality conditions hold.

The pinned rows are kept as a QR factorisation, so the scale of the columns hardly matters.
"""

import numpy as np
from numpy.typing import NDArray

from simbench.jit import VECTOR_SUMS, helper, kernel
from simbench.selectors.ranking import Floats, Indices

Flags = NDArray[np.bool_]

# Row i aims at a margin of 1 + JITTER * (a fixed number in [0, 1)). Otherwise copies of a row,
# or a whole class when w = 0, reach the margin together and the method can cycle.
JITTER = 1e-9
MARGIN_TOLERANCE = 1e-7
MULTIPLIER_TOLERANCE = 1e-9
SUM_TOLERANCE = 1e-8
RANK_TOLERANCE = 1e-13

INSIDE, PINNED, OUTSIDE = 1.0, 0.0, -1.0


def solve_primal(
    columns: Floats,
    rows: Indices,
    signs: Floats,
    offsets: Indices,
    C: float,
    planes: Floats,
    on_margin: Flags,
    dual: Floats,
) -> int:
    """Solve the two-class problems of a `Problems`, and return how many did not converge.

    `planes` (w, b per problem) and `on_margin` (pair x row of the data) hold the start and
    receive the result; a later fold starts from the plane of its pair in the fold before.
    `dual` receives y_i alpha_i.
    """
    size, longest = len(columns) + 1, (offsets[1:] - offsets[:-1]).max()
    matrices = np.empty((size, longest)), np.empty((size, size)), np.empty((size, size))
    vectors = np.empty((7, longest)), np.empty((6, size)), np.empty((2, longest + size), np.intp)
    problems = columns, rows, signs, offsets, C
    return _solve_each(*problems, planes, on_margin, dual, *matrices, *vectors)


@kernel(fastmath=VECTOR_SUMS, _nrt=False)
def _solve_each(
    columns: Floats,
    rows: Indices,
    signs: Floats,
    offsets: Indices,
    C: float,
    planes: Floats,
    on_margin: Flags,
    dual: Floats,
    A: Floats,
    Q: Floats,
    R: Floats,
    per_row: Floats,
    per_column: Floats,
    row_lists: Indices,
) -> int:
    d, n_pairs, pinned, met = len(columns), len(on_margin), row_lists[0], row_lists[1]
    target, alpha, centre = per_row[5], per_row[6], per_column[5]
    for i in range(len(target)):
        target[i] = 1 + JITTER * (i * i * 0.6180339887498949 % 1)

    failures = 0
    for problem in range(len(planes)):
        first, n = offsets[problem], offsets[problem + 1] - offsets[problem]
        own, sign, z = rows[first:], signs[first:], planes[problem]
        was_pinned = on_margin[problem % n_pairs]
        _gather(columns, own, sign, n, A, centre)
        m = np.intp(0)  # For a literal 0, numba would compile the helpers a second time.
        if problem >= n_pairs:
            for j in range(d + 1):
                z[j] = planes[problem - n_pairs, j]
        else:
            for i in range(n):
                if was_pinned[own[i]] and m <= d:
                    pinned[m] = i
                    m += 1
        for j in range(d):
            z[d] += z[j] * centre[j]
        converged = False
        for _ in range(3):  # A restart clears the rounding errors that have built up.
            m, converged = _descend(A, n, C, z, Q, R, pinned, m, met, per_row, per_column)
            if converged:
                break
        failures += not converged
        for j in range(d):
            z[d] -= z[j] * centre[j]
        for i in range(len(was_pinned)):
            was_pinned[i] = False
        for k in range(m):
            was_pinned[own[pinned[k]]] = True
        signed_alpha = dual[first:]
        for i in range(n):
            signed_alpha[i] = sign[i] * alpha[i]
    return failures


@helper
def _gather(
    columns: Floats, rows: Indices, sign: Floats, n: int, A: Floats, centre: Floats
) -> None:
    """Fill column i of A with y_i (x_i - centre, 1). A constant feature becomes exactly 0."""
    d = len(columns)
    for j in range(d):
        origin, total = columns[j, rows[0]], 0.0
        for i in range(n):
            A[j, i] = columns[j, np.uintp(rows[i])] - origin
            total += A[j, i]
        mean = total / n
        centre[j] = origin + mean
        for i in range(n):
            A[j, i] = (A[j, i] - mean) * sign[i]
    for i in range(n):
        A[d, i] = sign[i]


@helper(inline="always")
def _descend(
    A: Floats,
    n: int,
    C: float,
    z: Floats,
    Q: Floats,
    R: Floats,
    pinned: Indices,
    n_guessed: int,
    met: Indices,
    per_row: Floats,
    per_column: Floats,
) -> tuple[int, bool]:
    """Move z to the optimum. Return the number of pinned rows, and whether it is the optimum."""
    d = len(z) - 1
    slack, side, rate, speed = per_row[0], per_row[1], per_row[2], per_row[3]
    fresh, target, alpha = per_row[4], per_row[5], per_row[6]
    pull, gradient, step, spare = per_column[0], per_column[1], per_column[2], per_column[3]

    _project(A, n, z, fresh)
    for i in range(n):
        slack[i] = target[i] - fresh[i]
        side[i] = INSIDE if slack[i] > 0 else OUTSIDE
    for k in range(d + 1):
        for j in range(d + 1):
            Q[k, j] = j == k
    m = np.intp(0)
    for k in range(n_guessed):
        if _pin(A, pinned[k], Q, R, pinned, m, spare, step):
            side[pinned[m]] = PINNED
            m += 1
    n_inside = _sum_inside(A, n, side, pull)

    settled = m == 0  # Guessed rows are off the margin until a full step has been taken.
    at_minimum = optimal = False
    for _ in range(1000 + 50 * (n + d)):
        for j in range(d + 1):
            gradient[j] = (z[j] if j < d else 0.0) - C * pull[j]
        if at_minimum or (settled and m > d):
            worst = _worst_multiplier(Q, R, m, gradient, C, n_inside, spare)
            if worst < 0:
                optimal = True
                break
            row = pinned[worst]
            side[row], slack[row] = OUTSIDE if spare[worst] < 0 else INSIDE, 0.0
            if side[row] == INSIDE:
                n_inside += 1
                for j in range(d + 1):
                    pull[j] += A[j, row]
                    gradient[j] -= C * A[j, row]
            _release(worst, Q, R, pinned, m)
            m -= 1

        if m == 0 and pull[d] != 0:
            # Nothing holds the intercept, and the objective is linear in it.
            _clear(step)
            step[d] = np.sign(pull[d])
            descent, curvature, limit = abs(pull[d]) - 0.5, 0.0, 1e300
        else:
            curvature = _newton_step(Q, R, pinned, m, gradient, slack, settled, spare, step) / C
            descent, limit = curvature, 1.0
        _project(A, n, step, rate)
        length, n_passed, stopper = _line_search(
            n, slack, side, rate, descent, curvature, limit, speed, fresh, met
        )
        if stopper >= 0 and _pin(A, stopper, Q, R, pinned, m, spare, gradient):
            m += 1
        elif not settled:
            length, stopper, settled = 1.0, -1, True
            n_passed = _collect(n, speed, 1.0, met)
        elif stopper >= 0:  # It is a combination of pinned rows, so only rounding moved it.
            met[n_passed], stopper = stopper, -1
            n_passed += 1
        at_minimum = stopper < 0 and n_passed == 0

        for j in range(d + 1):
            z[j] += length * step[j]
        for i in range(n):
            slack[i] -= length * rate[i]
        for k in range(n_passed + (stopper >= 0)):
            row = met[k]
            new_side = -side[row] if k < n_passed else PINNED
            change = int(new_side == INSIDE) - int(side[row] == INSIDE)
            side[row] = new_side
            n_inside += change
            for j in range(d + 1):
                pull[j] += change * A[j, row]
        if n_inside == 0:
            _clear(pull)

    for i in range(n):
        alpha[i] = C if side[i] == INSIDE else 0.0
    for k in range(m):
        alpha[pinned[k]] = min(max(spare[k], 0.0), C)
    return int(m), optimal and _is_optimum(A, n, z, alpha, side, target, fresh)


@helper
def _clear(values: Floats) -> None:
    for j in range(len(values)):
        values[j] = 0.0


@helper
def _is_optimum(
    A: Floats, n: int, z: Floats, alpha: Floats, side: Floats, target: Floats, margin: Floats
) -> bool:
    """Check from the data that each row is on its side, and that (w, 0) = sum of alpha_i a_i."""
    _project(A, n, z, margin)
    n_right = 0
    for i in range(n):
        slack = target[i] - margin[i]
        n_right += (abs(slack) if side[i] == PINNED else -side[i] * slack) <= MARGIN_TOLERANCE
    error = size = 0.0
    for j in range(len(z)):
        total = z[j] if j < len(z) - 1 else 0.0
        for i in range(n):
            total -= alpha[i] * A[j, i]
            size += abs(alpha[i] * A[j, i])
        error += abs(total)
    return n_right == n and error < SUM_TOLERANCE * size


@helper
def _project(A: Floats, n: int, z: Floats, out: Floats) -> None:
    """Set out = z A, three features to a pass."""
    d = len(z) - 1
    last = z[d]
    for i in range(n):
        out[i] = last * A[d, i]
    for block in range(d // 3):
        j = 3 * block
        z0, z1, z2 = z[j], z[j + 1], z[j + 2]
        for i in range(n):
            out[i] += z0 * A[j, i] + z1 * A[j + 1, i] + z2 * A[j + 2, i]
    for j in range(d - d % 3, d):
        z0 = z[j]
        for i in range(n):
            out[i] += z0 * A[j, i]


@helper
def _sum_inside(A: Floats, n: int, side: Floats, pull: Floats) -> int:
    """Set pull to the sum of a_i over the rows inside the margin, and return their number."""
    for j in range(len(pull)):
        total = 0.0
        for i in range(n):
            total += A[j, i] * max(side[i], 0.0)
        pull[j] = total
    count = 0
    for i in range(n):
        count += side[i] == INSIDE
    return count


@helper
def _newton_step(
    Q: Floats,
    R: Floats,
    pinned: Indices,
    m: int,
    gradient: Floats,
    slack: Floats,
    settled: bool,
    weights: Floats,
    step: Floats,
) -> float:
    """Set step to reach the minimum with the pinned rows on the margin; return its |w|^2.

    Q[:m] spans the pinned rows and Q[m:] the moves that leave them in place. The Hessian is the
    identity less the intercept's entry, which the Sherman-Morrison formula takes care of.
    """
    d = len(step) - 1
    held = intercept = 0.0
    for k in range(m):
        held += Q[k, d] ** 2
        if not settled:
            total = slack[pinned[k]]
            for j in range(k):
                total -= R[j, k] * weights[j]
            weights[k] = total / R[k, k]
            intercept += weights[k] * Q[k, d]
    for k in range(m, d + 1):
        total = 0.0
        for j in range(d + 1):
            total -= Q[k, j] * gradient[j]
        weights[k] = total
        intercept += total * Q[k, d]
    intercept = intercept / held if m else 0.0
    _clear(step)
    for k in range(m if settled else 0, d + 1):
        weight = weights[k] + (intercept * Q[k, d] if k >= m else 0.0)
        for j in range(d + 1):
            step[j] += weight * Q[k, j]
    total = 0.0
    for j in range(d):
        total += step[j] ** 2
    return total


@helper
def _line_search(
    n: int,
    slack: Floats,
    side: Floats,
    rate: Floats,
    descent: float,
    curvature: float,
    limit: float,
    speed: Floats,
    times: Floats,
    met: Indices,
) -> tuple[float, int, int]:
    """Return the best step length, the number of rows passed, and the row that stops it or -1.

    The slope, in units of C, is t curvature - descent, and rises by |rate| at each row that
    meets the margin. `met` receives the rows passed and then the one that stops the step.
    """
    # Positive floats order as their bits do, and a maximum of integers vectorises.
    fastest = np.int64(0)
    for i in range(n):
        value = side[i] * rate[i] / max(side[i] * slack[i], 1e-30)
        speed[i] = value
        fastest = np.maximum(fastest, np.float64(value).view(np.int64))
    threshold = float(np.int64(fastest).view(np.float64))
    if not (threshold * limit > 1 and threshold < np.inf and descent > 0):
        return 1.0, 0, -1
    while True:  # Look further until the slope has turned; most rows are never reached.
        threshold = max(threshold / 3, 1 / limit)
        rise = 0.0
        for i in range(n):
            rise += abs(rate[i]) * (speed[i] > threshold)
        if rise + curvature / threshold >= descent or threshold <= 1 / limit:
            break
    low, high = 0, _collect(n, speed, threshold, met)
    for k in range(high):
        times[k] = 1 / speed[met[k]]

    while low < high:  # Quickselect, weighted by the rise in slope.
        middle = (low + high) // 2
        row, time = met[middle], times[middle]
        met[middle], times[middle] = met[high - 1], times[high - 1]
        split, rise = low, 0.0
        for k in range(low, high - 1):
            other, other_time = met[k], times[k]
            met[k], times[k] = met[split], times[split]
            met[split], times[split] = other, other_time
            rise += abs(rate[other]) * (other_time < time)
            split += other_time < time
        met[high - 1], times[high - 1] = met[split], times[split]
        met[split], times[split] = row, time
        slope = time * curvature - descent + rise
        if slope >= 0:
            high = split
        elif slope + abs(rate[row]) >= 0:
            return time, split, row
        else:
            descent -= rise + abs(rate[row])
            low = split + 1
    return descent / curvature, low, -1


@helper
def _collect(n: int, speed: Floats, threshold: float, met: Indices) -> int:
    count = 0
    for i in range(n):
        met[np.uintp(count)] = i
        count += speed[i] > threshold
    return count


@helper
def _worst_multiplier(
    Q: Floats, R: Floats, m: int, gradient: Floats, C: float, n_inside: int, alpha: Floats
) -> int:
    """Set the multipliers of the pinned rows; return the one furthest outside [0, C], or -1."""
    worst, excess, largest = -1, 0.0, 0.0
    for k in range(m - 1, -1, -1):
        total = 0.0
        for j in range(len(gradient)):
            total += Q[k, j] * gradient[j]
        for j in range(np.uintp(k + 1), np.uintp(m)):
            total -= R[k, j] * alpha[j]
        alpha[k] = total / R[k, k]
        largest = max(largest, alpha[k])
        if max(-alpha[k], alpha[k] - C) > excess:
            worst, excess = k, max(-alpha[k], alpha[k] - C)
    return worst if excess > MULTIPLIER_TOLERANCE * (C if n_inside else largest) else -1


@helper
def _pin(
    A: Floats, row: int, Q: Floats, R: Floats, pinned: Indices, m: int, v: Floats, mix: Floats
) -> bool:
    """Add a row to the factorisation by a Householder reflection, unless it adds no rank."""
    size = len(Q)
    for j in range(size):
        mix[j] = A[j, row]
    largest, new, whole = m, 0.0, 0.0
    for k in range(size):
        total = 0.0
        for j in range(size):
            total += Q[k, j] * mix[j]
        v[k] = total
        whole += total**2
        if k >= m:
            new += total**2
            largest = k if abs(total) > abs(v[largest]) else largest
    if not new > RANK_TOLERANCE**2 * whole:
        return False
    pinned[m] = row
    for k in range(m):
        R[k, m] = v[k]
    if m == size - 1:
        R[m, m] = v[m]
        return True
    v[m], v[largest] = v[largest], v[m]  # Pivoting keeps the features of small scale accurate.
    for j in range(size):
        Q[m, j], Q[largest, j], mix[j] = Q[largest, j], Q[m, j], 0.0
    R[m, m] = -np.copysign(np.sqrt(new), v[m])
    v[m] -= R[m, m]
    scale = 1 / (R[m, m] * v[m])
    for k in range(m, size):
        weight = v[k]
        for j in range(size):
            mix[j] += weight * Q[k, j]
    for k in range(m, size):
        weight = scale * v[k]
        for j in range(size):
            Q[k, j] += weight * mix[j]
    return True


@helper
def _release(position: int, Q: Floats, R: Floats, pinned: Indices, m: int) -> None:
    """Take a row out of the factorisation, and restore the triangle by Givens rotations."""
    for k in range(position, m - 1):
        pinned[k] = pinned[k + 1]
        for j in range(k + 2):
            R[j, k] = R[j, k + 1]
    for k in range(position, m - 1):
        scale = 1 / np.sqrt(R[k, k] ** 2 + R[k + 1, k] ** 2)
        cos, sin = R[k, k] * scale, R[k + 1, k] * scale
        for j in range(np.uintp(k), np.uintp(m - 1)):
            R[k, j], R[k + 1, j] = (
                cos * R[k, j] + sin * R[k + 1, j],
                cos * R[k + 1, j] - sin * R[k, j],
            )
        for j in range(len(Q)):
            Q[k, j], Q[k + 1, j] = (
                cos * Q[k, j] + sin * Q[k + 1, j],
                cos * Q[k + 1, j] - sin * Q[k, j],
            )
