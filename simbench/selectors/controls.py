"""Two controls that never see the labels. A selector that does no better has shown nothing."""

import numpy as np

from simbench.outcomes import OUTCOMES
from simbench.selectors._kernels.moments import centred
from simbench.selectors.base import Codes, Matrix, RankingSelector, Scores, Target


class RandomSelector(RankingSelector):
    """Rank the features at random: the level of chance."""

    sees_labels = False
    outcomes = tuple(OUTCOMES)

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Scores:
        return rng.random(X.shape[1:])


class VarianceSelector(RankingSelector):
    """Rank the features by variance: what their scale alone gives away.

    Standardised features all tie, and rank at random.
    """

    sees_labels = False
    outcomes = tuple(OUTCOMES)
    #: What the report advises when this control finds as much as the selectors.
    if_as_good = "If variance gives the answer away, compare with data.scale=standard."

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Scores:
        return np.mean(centred(X) ** 2, axis=0)
