"""What the stabilisers share: fitting the selectors that they wrap."""

from dataclasses import replace
from typing import Any

import numpy as np

from simbench.arrays import Codes, Matrix
from simbench.outcomes import OUTCOMES, Outcome
from simbench.parameters import Component, Count
from simbench.selectors._context import FitContext
from simbench.selectors.adapter import as_selector
from simbench.selectors.anova import AnovaSelector
from simbench.selectors.base import (
    RankingSelector,
    Seed,
    TakesCovariates,
    Target,
    fit_in_context,
    uses_covariates,
)
from simbench.selectors.ranking import TIE_TOLERANCE

Sample = tuple[Matrix, Target, FitContext]


class Stabiliser(TakesCovariates):
    """A selector that works through others, its members.

    It sets their `k` and `random_state`, and gives them the groups and covariates of their rows.
    """

    _traits = replace(TakesCovariates._traits, outcomes=tuple(OUTCOMES))

    def __init__(
        self, selector: Component = None, k: Count | None = None, *, random_state: Seed = None
    ) -> None:
        super().__init__(k, random_state=random_state)
        self.selector = selector

    @property
    def depends_on_k(self) -> bool:
        """Whether any wrapped selector does."""
        return any(member.depends_on_k for member in self._member_selectors())

    def takes(self, outcome: str) -> bool:
        members = self._member_selectors()
        return super().takes(outcome) and all(member.takes(outcome) for member in members)

    def _uses_covariates(self, outcome: Outcome) -> bool:
        return any(uses_covariates(member, outcome) for member in self._member_selectors())

    def _members(self) -> list[Any]:
        """Return what it wraps, as the user gave it."""
        return [AnovaSelector() if self.selector is None else self.selector]

    def _member_selectors(self) -> list[RankingSelector]:
        return [as_selector(member, None, None) for member in self._members()]

    def _fit_member(
        self, X: Matrix, y: Target, context: FitContext, rng: np.random.Generator, index: int = 0
    ) -> RankingSelector:
        """Return a fitted copy of one member. The context must have the rows and columns of X."""
        k, seed = min(self.k_, X.shape[1]), int(rng.integers(2**31))
        member = as_selector(self._members()[index], k, seed)
        fit_in_context(member, X, self._decoded(y), context)
        return member


def stabilises_with_covariates(selector: RankingSelector, outcome: Outcome) -> bool:
    """Say whether covariates would pass through a stabiliser on their way to a selector.

    Up to version 0.2.0 they stopped there, so the stored fits of such a selector are wrong.
    """
    parts = [selector, *selector.get_params(deep=True).values()]
    stabilisers = [part for part in parts if isinstance(part, Stabiliser)]
    hands_on = any(uses_covariates(each, outcome) for each in stabilisers)
    return hands_on and uses_covariates(selector, outcome)


def tie_blocks(fitted: RankingSelector) -> Codes:
    """Number a fitted selector's features from the best, with one number for those that tied.

    A wrapper uses these in place of the ranks, so that random tie-breaks do not count as evidence.
    """
    order = fitted.ranking_.argsort()
    scores = fitted.scores_[order]
    equal = np.isclose(scores[:-1], scores[1:], rtol=TIE_TOLERANCE, atol=0, equal_nan=True)
    opens_block = ~(equal & (fitted.n_by_lot_[:-1] > 0))
    return np.append(0, opens_block.cumsum())[fitted.ranking_ - 1]
