"""What the stabilisers share: fitting the selectors that they wrap."""

from typing import Any, ClassVar

import numpy as np

from simbench.outcomes import OUTCOMES
from simbench.parameters import Component, Count
from simbench.selectors.adapter import as_selector
from simbench.selectors.anova import AnovaSelector
from simbench.selectors.base import Codes, Matrix, RankingSelector, Seed, Target
from simbench.selectors.ranking import TIE_TOLERANCE


class Stabiliser(RankingSelector):
    """A selector that works through others. It sets their `k` and `random_state`."""

    outcomes: ClassVar[tuple[str, ...]] = tuple(OUTCOMES)

    def __init__(
        self, selector: Component = None, k: Count | None = None, *, random_state: Seed = None
    ) -> None:
        super().__init__(k, random_state=random_state)
        self.selector = selector

    @property
    def depends_on_k(self) -> bool:
        """Whether any wrapped selector does."""
        return any(as_selector(member, None, None).depends_on_k for member in self._members())

    def takes(self, outcome: str) -> bool:
        members = (as_selector(member, None, None) for member in self._members())
        return super().takes(outcome) and all(member.takes(outcome) for member in members)

    def _members(self) -> list[Any]:
        return [AnovaSelector() if self.selector is None else self.selector]

    def _fit_member(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator, index: int = 0
    ) -> RankingSelector:
        k, seed = min(self.k_, X.shape[1]), int(rng.integers(2**31))
        return as_selector(self._members()[index], k, seed).fit(X, self._decoded(y), groups)


def tie_blocks(fitted: RankingSelector) -> Codes:
    """Number a fitted selector's features from the best, with one number for those that tied.

    Taken at face value, its tie-breaks would pass for decisions in whatever is built on them.
    """
    order = fitted.ranking_.argsort()
    scores = fitted.scores_[order]
    equal = np.isclose(scores[:-1], scores[1:], rtol=TIE_TOLERANCE, atol=0, equal_nan=True)
    opens_block = ~(equal & (fitted.n_by_lot_[:-1] > 0))
    return np.append(0, opens_block.cumsum())[fitted.ranking_ - 1]
