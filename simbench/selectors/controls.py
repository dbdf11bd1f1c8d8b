"""Two controls that never see the labels. A selector that does no better has shown nothing."""

import numpy as np

from simbench.outcomes import OUTCOMES
from simbench.phrases import Term
from simbench.selectors._kernels.moments import centred
from simbench.selectors.base import Codes, Matrix, RankingSelector, Scores, Target


class RandomSelector(RankingSelector):
    """Rank the features at random: the level of chance.

    Parameters
    ----------
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.
    """

    _term = Term("Random ranking", "Picks features at random, without seeing the outcome")
    #: On simulated data, its scores are the report's level of chance.
    _is_chance = True
    sees_labels = False
    outcomes = tuple(OUTCOMES)

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Scores:
        return rng.random(X.shape[1:])


class VarianceSelector(RankingSelector):
    """Rank the features by variance: what their scale alone gives away.

    Standardised features all tie, and rank at random.

    Parameters
    ----------
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.
    """

    _term = Term(
        "Largest variance", "Picks the features that vary most, without seeing the outcome"
    )
    sees_labels = False
    outcomes = tuple(OUTCOMES)
    #: What the report advises when this control finds as much as the selectors.
    if_as_good = "So scale alone gives the answer away here; data.scale=standard prevents that."

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Scores:
        return np.mean(centred(X) ** 2, axis=0)
