"""Elastic-net logistic regression along a path, by Newton steps and coordinate descent."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from simbench.jit import kernel
from simbench.selectors.base import Codes, Matrix, Values

_TOLERANCE = 1e-4  # Of the optimality conditions, as a share of the Lasso penalty.
_MAX_NEWTON_STEPS = 200
_MAX_SWEEPS = 1000
_REORDER = {"reassoc", "contract"}  # Lets sums use vector instructions.


class NetPath(NamedTuple):
    """A solution per alpha, and the loss's gradient at the last."""

    coefs: Matrix
    intercepts: Values
    gradient: Values


def logistic_path(X: Matrix, target: Values, alphas: Values, l1_ratio: float) -> NetPath:
    """Minimise mean log-loss + alpha (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2) at each alpha.

    `target` holds both 0 and 1. Each solution starts from the one before.
    """
    means = X.mean(axis=0)
    columns = np.ones((X.shape[1] + 1, len(X)))  # The intercept is column 0, without a penalty.
    columns[1:] = (X - means).T
    weights = np.zeros(len(columns))
    weights[0] = np.log(target.mean() / (1 - target.mean()))
    penalised = np.arange(len(columns)) > 0
    solutions, gradient = np.empty((len(alphas), len(columns))), np.empty(len(columns))
    converged = True
    for index, alpha in enumerate(alphas):
        l1, l2 = alpha * l1_ratio * penalised, alpha * (1 - l1_ratio) * penalised
        tolerance = _TOLERANCE * np.where(penalised, alpha * l1_ratio, alpha / alphas[0] / 100)
        converged &= _solve(columns, target, l1, l2, tolerance, weights, gradient)
        solutions[index] = weights
    if not converged:
        warnings.warn(
            "The elastic net did not converge for some alpha. Standardise the features, or raise "
            "alpha_ratio.",
            ConvergenceWarning,
            stacklevel=2,
        )
    coefs = solutions[:, 1:]
    return NetPath(coefs, solutions[:, 0] - coefs @ means, gradient[1:])


@kernel
def _solve(
    columns: Matrix,
    target: Values,
    l1: Values,
    l2: Values,
    tolerance: Values,
    weights: Values,
    gradient: Values,
) -> bool:
    """Improve `weights` until no optimality condition is violated, and say if that came about."""
    logits = weights @ columns
    for _ in range(_MAX_NEWTON_STEPS):
        chance = 1 / (1 + np.exp(-logits))
        residual = (chance - target) / len(target)
        gradient[:] = columns @ residual
        slope = gradient + l2 * weights
        violation = np.where(
            weights == 0, np.abs(slope) - l1, np.abs(slope + l1 * np.sign(weights))
        )
        worst = (violation / tolerance).max()
        if worst <= 1:
            return True
        working = np.flatnonzero((weights != 0) | (violation > 0) | (l1 == 0))
        curvature = np.maximum(chance * (1 - chance), 1e-12) / len(target)
        goal = tolerance * max(0.3, worst / 20)  # Far from the optimum, a rough step will do.
        step = _descend(columns, working, residual, curvature, l1, l2, goal, weights) - weights
        shift, before = step @ columns, _objective(logits, target, weights, l1, l2)
        while _objective(logits + shift, target, weights + step, l1, l2) > before * (1 + 1e-12):
            step, shift = step / 2, shift / 2
        weights += step
        logits += shift
    return False


@kernel(fastmath=_REORDER)
def _descend(
    columns: Matrix,
    working: Codes,
    residual: Values,
    curvature: Values,
    l1: Values,
    l2: Values,
    goal: Values,
    start: Values,
) -> Values:
    """Minimise the penalised quadratic model of the loss over the working features."""
    weights, n = start.copy(), len(residual)
    bends = np.zeros(len(weights))
    for j in working:
        bend = 0.0
        for i in range(n):
            bend += curvature[i] * columns[j, i] ** 2
        bends[j] = bend
    for _ in range(_MAX_SWEEPS):
        settled = True
        for j in working:
            slope = 0.0
            for i in range(n):
                slope += columns[j, i] * residual[i]
            pull = bends[j] * weights[j] - slope
            best = np.sign(pull) * max(abs(pull) - l1[j], 0.0) / (bends[j] + l2[j])
            change, weights[j] = best - weights[j], best
            if change:
                settled &= abs(change) * (bends[j] + l2[j]) <= goal[j]
                for i in range(n):
                    residual[i] += change * curvature[i] * columns[j, i]
        if settled:
            break
    return weights


@kernel
def _objective(logits: Values, target: Values, weights: Values, l1: Values, l2: Values) -> float:
    loss = np.logaddexp(0.0, logits * (1 - 2 * target)).mean()
    return loss + l1 @ np.abs(weights) + l2 @ weights**2 / 2
