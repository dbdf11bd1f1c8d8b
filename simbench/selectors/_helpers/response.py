"""The base of the selectors that have a form for classes and a form for regression."""

from typing import Any

from numpy.typing import NDArray

from simbench.outcomes import OUTCOMES, Outcome
from simbench.selectors.base import RankingSelector, Target


class TakesResponse(RankingSelector):
    """`_score` gets class codes or a response. That of survival is the martingale residual.

    Regressing on those residuals is the route of Bommert et al. (2022).
    """

    outcomes = tuple(OUTCOMES)
    #: The report's Methods name the selectors that have this.
    survival_route = "martingale residuals"

    def _encoded(self, outcome: Outcome, y: NDArray[Any]) -> Target:
        target = super()._encoded(outcome, y)
        return outcome.numeric(target) if outcome.has_events else target


def is_response(y: Target) -> bool:
    return y.dtype.kind == "f"
