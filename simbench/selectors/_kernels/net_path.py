"""The elastic net along a path, by Newton steps and accelerated coordinate descent.

Until they are solved, only the features that the strong rule keeps are looked at (Tibshirani et
al., 2012). The optimality conditions are then checked for all. The data and each step's effect on
the predictions are kept in single precision, whose rounding lies far within the tolerance.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from simbench.arrays import Floats, Indices, Matrix
from simbench.jit import helper, kernel

_BLOCK = 256  # Columns converted at a time, which then stay in the processor's cache.
_MAX_NEWTON_STEPS = 200
_MAX_ROUNDS = 200
_SWEEPS = 4  # In a round, which ends with an extrapolation.
# The rows of the arrays that hold a value per column, and per row of the data. _ALLOWED is the
# violation of the optimality conditions that is tolerated, and _HESSIAN is the Hessian's diagonal.
_WEIGHT, _GRADIENT, _L1, _L2, _ALLOWED, _HESSIAN = range(6)
_TARGET, _PREDICTED, _RESIDUAL = range(3)

Singles = NDArray[np.float32]


class NetPath(NamedTuple):
    """A solution per alpha, and the loss's gradient at the last."""

    coefs: Matrix
    intercepts: Floats
    gradient: Floats


def net_path(
    X: Matrix,
    target: Floats,
    alphas: Floats,
    l1_ratio: float,
    logistic: bool,
    tolerance: float = 1e-4,
) -> NetPath:
    """Minimise mean loss + alpha (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2) at each alpha.

    The loss is the log-loss of a target with both 0 and 1, or half the squared error. `tolerance`
    is that of the optimality conditions, as a share of the Lasso penalty. X is best in Fortran
    order.
    """
    (n, p), means, mean_target = X.shape, X.mean(axis=0), target.mean()
    unit = alphas[0] * l1_ratio  # In this unit, no scale of X overflows single precision.
    columns = np.ones((p + 1, n), np.float32)  # Column 0 is the intercept, without a penalty.
    for start in range(0, p, _BLOCK):
        block = slice(start, start + _BLOCK)
        columns[1:][block] = (X.T[block] - means[block, None]) * (1 / unit)
    by_column, by_row = np.zeros((6, p + 1)), np.zeros((3, n))
    weights, gradient, l1, l2, allowed, _ = by_column
    weights[0] = np.log(mean_target / (1 - mean_target)) if logistic else mean_target
    by_row[_TARGET] = target
    gradient[:] = columns @ np.float32((mean_target - target) / n)

    solutions, converged = np.empty((len(alphas), p + 1)), True
    for index, alpha in enumerate(alphas):
        l1[1:], l2[1:] = alpha * l1_ratio / unit, alpha * (1 - l1_ratio) / unit / unit
        allowed[0], allowed[1:] = tolerance * l1[1] / 100, tolerance * l1[1]
        kept = (np.abs(gradient) >= l1 * (2 - alphas[max(index - 1, 0)] / alpha)) | (weights != 0)
        kept[0] = True
        if index >= 2:  # Carry on in the same direction, but let no weight change its sign.
            ahead = 2 * weights - solutions[index - 2]
            weights[:] = ahead * (ahead * weights > 0)
        while True:
            converged &= _solve(columns, kept.nonzero()[0], logistic, by_column, by_row)
            gradient[:] = columns @ np.float32(by_row[_RESIDUAL])
            missed = ~kept & (np.abs(gradient) > l1 + allowed)
            if not missed.any():
                break
            kept |= missed
        solutions[index] = weights
    if not converged:
        warnings.warn(
            "The elastic net did not converge for some alpha. Standardise the features, or raise "
            "alpha_ratio.",
            ConvergenceWarning,
            stacklevel=2,
        )
    coefs = solutions[:, 1:] / unit
    return NetPath(coefs, solutions[:, 0] - coefs @ means, gradient[1:] * unit)


@kernel
def _solve(
    columns: Singles, kept: Indices, logistic: bool, by_column: Matrix, by_row: Matrix
) -> bool:
    """Improve the kept weights until they meet the optimality conditions, and say if they do."""
    weights, predicted, n = by_column[_WEIGHT], by_row[_PREDICTED], columns.shape[1]
    curvature, shifts = np.empty(n, np.float32), np.empty((2, n), np.float32)
    working, trials = np.empty(len(kept), np.intp), np.empty((_SWEEPS + 2, len(kept)))
    system, goal = np.empty((_SWEEPS, _SWEEPS + 1)), np.inf
    for _ in range(_MAX_NEWTON_STEPS):
        for i in range(n):
            predicted[i] = 0.0
        for j in kept:
            if weights[j]:
                _add(weights[j], columns[j], predicted)
        for i in range(n):
            mean = 1 / (1 + np.exp(-predicted[i])) if logistic else predicted[i]
            by_row[_RESIDUAL, i] = (mean - by_row[_TARGET, i]) / n
            curvature[i] = (max(mean * (1 - mean), 1e-12) if logistic else 1.0) / n
        size, worst = _find_violations(columns, kept, by_column, by_row, curvature, working)
        if worst <= 1:
            return True
        # Far from the optimum, a rough step will do. Correlated columns need ever finer ones.
        goal = max(min(max(0.5, worst / 50), goal / 2), 1e-3)
        _descend(
            columns, working[:size], goal, by_column, by_row, curvature, trials, shifts, system
        )
        step, shift, share = trials[0], shifts[0], 1.0
        if logistic:
            highest = _objective(0.0, step, shift, working[:size], by_column, by_row) * (1 + 1e-12)
            while _objective(share, step, shift, working[:size], by_column, by_row) > highest:
                share /= 2
        for place in range(size):
            weights[working[place]] += share * (step[place] - weights[working[place]])
    return False


@helper
def _find_violations(
    columns: Singles,
    kept: Indices,
    by_column: Matrix,
    by_row: Matrix,
    curvature: Singles,
    working: Indices,
) -> tuple[int, float]:
    """List the columns that may move. Return their number, and the worst violation."""
    size, worst = 0, 0.0
    for j in kept:
        gradient, hessian = 0.0, np.float32(0)
        for i in range(columns.shape[1]):
            gradient += columns[j, i] * by_row[_RESIDUAL, i]
            hessian += columns[j, i] * curvature[i] * columns[j, i]
        by_column[_GRADIENT, j], by_column[_HESSIAN, j] = gradient, hessian
        weight, l1 = by_column[_WEIGHT, j], by_column[_L1, j]
        slope = gradient + by_column[_L2, j] * weight
        violation = abs(slope + np.copysign(l1, weight)) if weight else abs(slope) - l1
        worst = max(worst, violation / by_column[_ALLOWED, j])
        if weight or violation > 0:
            working[size] = j
            size += 1
    return size, worst


@helper
def _descend(
    columns: Singles,
    working: Indices,
    goal: float,
    by_column: Matrix,
    by_row: Matrix,
    curvature: Singles,
    trials: Matrix,
    shifts: Singles,
    system: Matrix,
) -> None:
    """Minimise the penalised quadratic model of the loss over the working columns.

    trials[0] receives their weights, and shifts[0] what these add to the predictions. The other
    rows of `trials` hold the sweeps of one round.
    """
    size, n = len(working), columns.shape[1]
    weights, shift = trials[0, :size], shifts[0]
    for place in range(size):
        weights[place] = by_column[_WEIGHT, working[place]]
    for i in range(n):
        shift[i] = 0.0
    for sweep in range(_MAX_ROUNDS * (_SWEEPS + 1)):
        settled = True
        for place in range(size):
            j = working[place]
            rise = np.float32(0)
            for i in range(n):
                rise += columns[j, i] * curvature[i] * shift[i]
            slope, hessian = by_column[_GRADIENT, j] + rise, by_column[_HESSIAN, j]
            numerator, denominator = hessian * weights[place] - slope, hessian + by_column[_L2, j]
            best = (
                np.copysign(max(abs(numerator) - by_column[_L1, j], 0.0), numerator) / denominator
            )
            change, weights[place] = best - weights[place], best
            if change:
                settled &= abs(change) * denominator <= goal * by_column[_ALLOWED, j]
                _add_single(change, columns[j], shift)
        if settled:
            return
        row = 1 + sweep % (_SWEEPS + 1)
        _copy(weights, trials[row])
        if row == _SWEEPS + 1:
            before = _quadratic_model(weights, shift, working, by_column, by_row, curvature)
            _copy(shift, shifts[1])
            _extrapolate(trials, size, system)
            for place in range(size):
                _add_single(weights[place] - trials[row, place], columns[working[place]], shift)
            if not _quadratic_model(weights, shift, working, by_column, by_row, curvature) < before:
                _copy(trials[row, :size], weights)
                _copy(shifts[1], shift)


@helper
def _extrapolate(trials: Matrix, size: int, system: Matrix) -> None:
    """Set row 0 to the mix of the round's sweeps whose changes cancel best (Anderson, 1965)."""
    for a in range(_SWEEPS):
        for b in range(_SWEEPS):
            total = 0.0
            for j in range(size):
                total += (trials[a + 2, j] - trials[a + 1, j]) * (
                    trials[b + 2, j] - trials[b + 1, j]
                )
            system[a, b] = total * (1 + 1e-10 * (a == b))
        system[a, _SWEEPS] = 1.0
    total = 0.0
    for a in range(_SWEEPS):  # Gauss-Jordan: a singular system gives a mix that is then refused.
        for b in range(_SWEEPS):
            if a != b:
                _add(-system[b, a] / system[a, a], system[a], system[b])
    for a in range(_SWEEPS):
        total += system[a, _SWEEPS] / system[a, a]
    for a in range(_SWEEPS - 1):
        share = system[a, _SWEEPS] / system[a, a] / total
        for j in range(size):
            trials[0, j] += share * (trials[a + 2, j] - trials[_SWEEPS + 1, j])


@helper
def _quadratic_model(
    weights: Floats,
    shift: Singles,
    working: Indices,
    by_column: Matrix,
    by_row: Matrix,
    curvature: Singles,
) -> float:
    """Return the penalised quadratic model of the loss at these weights, less a constant."""
    total = 0.0
    for i in range(len(shift)):
        total += shift[i] * (by_row[_RESIDUAL, i] + curvature[i] * shift[i] / 2)
    for place in range(len(working)):
        total += _penalty(weights[place], by_column, working[place])
    return total


@helper
def _objective(
    share: float, step: Floats, shift: Singles, working: Indices, by_column: Matrix, by_row: Matrix
) -> float:
    """Return the penalised log-loss after this share of a step."""
    total = 0.0
    for i in range(len(shift)):
        negative_margin = (by_row[_PREDICTED, i] + share * shift[i]) * (1 - 2 * by_row[_TARGET, i])
        total += (max(negative_margin, 0.0) + np.log1p(np.exp(-abs(negative_margin)))) / len(shift)
    for place in range(len(working)):
        start = by_column[_WEIGHT, working[place]]
        total += _penalty(start + share * (step[place] - start), by_column, working[place])
    return total


@helper(inline="always")
def _penalty(weight: float, by_column: Matrix, j: int) -> float:
    return by_column[_L1, j] * abs(weight) + by_column[_L2, j] * weight * weight / 2


@helper(inline="always")
def _add_single(change: float, column: Singles, shift: Singles) -> None:
    single = np.float32(change)
    for i in range(len(shift)):
        shift[i] += single * column[i]


@helper
def _add(weight: float, source: NDArray[Any], out: NDArray[Any]) -> None:
    for i in range(len(source)):
        out[i] += weight * source[i]


@helper
def _copy(source: NDArray[Any], out: NDArray[Any]) -> None:
    for i in range(len(source)):
        out[i] = source[i]
