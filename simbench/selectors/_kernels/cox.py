"""Cox models of one feature each, without covariates, fitted side by side."""

from typing import NamedTuple

import numpy as np

from simbench.arrays import Floats, Indices, Matrix
from simbench.jit import kernel
from simbench.outcomes.survival import RiskSets

_NEWTON_STEPS = 10
_CONVERGED = 1e-16  # The chi-squared of the step that is left.


class Derivatives(NamedTuple):
    """The derivatives of each column's log partial likelihood with respect to its coefficient."""

    gradient: Floats
    information: Floats


def derivatives(sets: RiskSets, X: Matrix, hazards: Matrix) -> Derivatives:
    """Return the derivatives at these relative hazards. Rows are in the order of `sets`."""
    means, variances = _sum_moments(
        X, hazards, sets.before_ties, sets.after_ties, share_gone=sets.share_gone[:, 0]
    )
    return Derivatives(gradient=sets.events[sets.order] @ X - means, information=variances)


def newton(sets: RiskSets, X: Matrix) -> tuple[Floats, Floats]:
    """Return the coefficients and their information; NaN where full steps do not converge."""
    coefs = np.zeros(X.shape[1])
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            gradient, information = derivatives(sets, X, np.exp(X * coefs))
            step = gradient / information
            coefs += step
            if not (step * gradient > _CONVERGED).any():
                break
        converged = (step * gradient <= _CONVERGED) & (information > 1e-6)
    return np.where(converged, coefs, np.nan), information


@kernel(fastmath={"contract"})
def _sum_moments(
    X: Matrix, hazards: Matrix, before_ties: Indices, after_ties: Indices, share_gone: Floats
) -> tuple[Floats, Floats]:
    """Sum each column's weighted mean and variance over the risk sets of the events."""
    p = X.shape[1]
    means, variances = np.zeros(p), np.zeros(p)
    # The sums of h, h x and h x^2 over the risk set, and their values before its tied events.
    s0, s1, s2 = np.zeros(p), np.zeros(p), np.zeros(p)
    b0, b1, b2 = np.zeros(p), np.zeros(p), np.zeros(p)
    n_added = 0
    for event in range(len(share_gone)):
        for i in range(n_added, after_ties[event]):
            if i == before_ties[event]:
                for j in range(p):
                    b0[j], b1[j], b2[j] = s0[j], s1[j], s2[j]
            for j in range(p):
                x, hazard = X[i, j], hazards[i, j]
                s0[j] += hazard
                s1[j] += hazard * x
                s2[j] += hazard * x * x
        n_added, gone = after_ties[event], share_gone[event]
        for j in range(p):
            inverse = 1 / (s0[j] - gone * (s0[j] - b0[j]))
            mean = (s1[j] - gone * (s1[j] - b1[j])) * inverse
            means[j] += mean
            variances[j] += (s2[j] - gone * (s2[j] - b2[j])) * inverse - mean * mean
    return means, variances
