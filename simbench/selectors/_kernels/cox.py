"""Cox models of one feature each, without covariates, fitted side by side."""

from typing import NamedTuple

import numpy as np

from simbench.jit import kernel
from simbench.outcomes.risk_sets import RiskSets
from simbench.selectors.base import Codes, Matrix, Scores, Values

_NEWTON_STEPS = 10
_CONVERGED = 1e-16  # The chi-squared of the step that is left.


class Derivatives(NamedTuple):
    """Of each column's log partial likelihood, with respect to its coefficient."""

    gradient: Scores
    information: Scores


def derivatives(sets: RiskSets, X: Matrix, hazards: Matrix) -> Derivatives:
    """Return them where the relative hazards are these. Rows are in the order of `sets`."""
    moments, running = np.zeros((2, X.shape[1])), np.zeros((6, X.shape[1]))
    ties = sets.before_ties, sets.after_ties, sets.share_gone[:, 0]
    _add_moments(X, hazards, *ties, running, *moments)
    return Derivatives(sets.events[sets.order] @ X - moments[0], moments[1])


def newton(sets: RiskSets, X: Matrix) -> tuple[Scores, Scores]:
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


@kernel(_nrt=False, fastmath={"contract"})
def _add_moments(
    X: Matrix,
    hazards: Matrix,
    before_ties: Codes,
    after_ties: Codes,
    share_gone: Values,
    running: Matrix,
    means: Scores,
    variances: Scores,
) -> None:
    """Add up each column's weighted mean and variance over the risk sets of the events."""
    # The sums of h, h x and h x^2 over the risk set, and their values before its tied events.
    s0, s1, s2, b0, b1, b2 = running[0], running[1], running[2], running[3], running[4], running[5]
    n_added = 0
    for event in range(len(share_gone)):
        for i in range(n_added, after_ties[event]):
            if i == before_ties[event]:
                for j in range(len(means)):
                    b0[j], b1[j], b2[j] = s0[j], s1[j], s2[j]
            for j in range(len(means)):
                x, hazard = X[i, j], hazards[i, j]
                s0[j] += hazard
                s1[j] += hazard * x
                s2[j] += hazard * x * x
        n_added, gone = after_ties[event], share_gone[event]
        for j in range(len(means)):
            inverse = 1 / (s0[j] - gone * (s0[j] - b0[j]))
            mean = (s1[j] - gone * (s1[j] - b1[j])) * inverse
            means[j] += mean
            variances[j] += (s2[j] - gone * (s2[j] - b2[j])) * inverse - mean * mean
