"""A paper's claim as a check that can fail."""

from dataclasses import dataclass

import numpy as np

from simbench.stats.estimate import Estimate

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "unclear"


@dataclass(frozen=True)
class Claim:
    """It holds if every interval lies on the right side of `bound`, and fails if one lies wholly
    on the wrong side. The intervals of one claim hold together.
    """

    text: str
    quantity: str
    estimates: dict[str, Estimate]
    bound: float = 0.0
    is_above: bool = True
    has_evidence: bool = True

    def _margins(self, estimate: Estimate) -> tuple[float, float]:
        """How far the worse and the better end of an interval lie on the right side."""
        low, high = estimate.low - self.bound, estimate.high - self.bound
        return (low, high) if self.is_above else (-high, -low)

    @property
    def verdict(self) -> str:
        margins = [self._margins(estimate) for estimate in self.estimates.values()]
        if not self.has_evidence:
            return UNCLEAR
        if any(better < 0 for _, better in margins):
            return FAILS
        return HOLDS if all(worse > 0 for worse, _ in margins) else UNCLEAR

    @property
    def check(self) -> str:
        return f"{self.quantity} {'above' if self.is_above else 'below'} {self.bound:g}"

    @property
    def figure(self) -> str:
        """The estimate that speaks most against the claim."""

        def support(label: str) -> float:
            estimate = self.estimates[label]
            margin = self._margins(estimate)[self.verdict == FAILS]
            sign = 1 if self.is_above else -1
            return sign * (estimate.value - self.bound) if np.isnan(margin) else margin

        weakest = min(self.estimates, key=support)
        estimate = self.estimates[weakest]
        shown = estimate.show() if self.has_evidence else Estimate(estimate.value).show()
        return f"{weakest}: {shown}" if weakest else shown
