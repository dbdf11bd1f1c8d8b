"""Minimum redundancy, maximum relevance."""

from dataclasses import replace

import numpy as np

from simbench.arrays import Codes, Floats, Matrix
from simbench.phrases import Term
from simbench.selectors._kernels.moments import unit_columns
from simbench.selectors.anova import f_statistic
from simbench.selectors.base import TakesResponse, Target
from simbench.selectors.ranking import Ranking, are_tied, count_tie_broken, rank_by_score

_LEAST_CORRELATION = 0.001  # Keeps the quotient finite for an uncorrelated feature.


class MRMRSelector(TakesResponse):
    """Pick, k times, the feature with the highest F over its mean correlation with those picked.

    This is the quotient form for continuous features, FCQ [1]_. A feature's score is its
    quotient when it was picked; the rest follow by their quotient after the last pick.

    Parameters
    ----------
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.

    Notes
    -----
    The search stops after k picks, so each k is its own fit. Correlations below 0.001 count as
    0.001. For a response, F is that of a simple regression.

    References
    ----------
    .. [1] Ding and Peng (2005). Minimum Redundancy Feature Selection from Microarray Gene
       Expression Data. Journal of Bioinformatics and Computational Biology 3(2).
    """

    _traits = replace(
        TakesResponse._traits,
        term=Term(
            "mRMR",
            "Adds, one by one, the feature that is most relevant and least like those already "
            "chosen",
            "Ding and Peng (2005)",
        ),
    )

    @property
    def depends_on_k(self) -> bool:
        """True: the search stops after k picks, since a full one is quadratic in the features."""
        return True

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Floats:
        """Pick k features greedily, and return each feature's last quotient."""
        relevance, columns = f_statistic(X, y), unit_columns(X)
        scores, redundancy = relevance.copy(), np.zeros(X.shape[1])
        waiting = np.arange(X.shape[1])
        self._ties: list[Codes] = []  # Per pick, the candidates; the winner comes first.
        for n_picked in range(1, self.k_ + 1):
            quotients = scores[waiting]
            tie = rng.permutation(waiting[are_tied(quotients.max(), quotients)])
            self._ties.append(tie)
            waiting = waiting[waiting != tie[0]]
            redundancy += np.maximum(np.abs(columns[:, tie[0]] @ columns), _LEAST_CORRELATION)
            scores[waiting] = relevance[waiting] * n_picked / redundancy[waiting]
        return scores

    def _rank(self, rng: np.random.Generator) -> Ranking:
        """Rank the picks in their order, and the rest by their scores."""
        picked = [tie[0] for tie in self._ties]
        earliness = np.zeros(len(self.scores_))
        earliness[picked] = np.arange(len(picked), 0, -1)
        order, n_by_lot = rank_by_score(earliness, rng, then=self.scores_)
        position = order.argsort()
        worst_position = np.arange(len(order))
        worst_position[: len(picked)] = [position[tie].max() for tie in self._ties]
        return Ranking(order, n_by_lot + count_tie_broken(worst_position))
