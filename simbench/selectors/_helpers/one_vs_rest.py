"""Several classes as several two-class problems."""

import numpy as np

from simbench.selectors.base import Codes, Matrix, RankingSelector, Scores
from simbench.selectors.ranking import Ranking, merge_in_turn


def n_comparisons(y: Codes) -> int:
    """Return how many classes face the rest: all, but two classes make only one comparison."""
    n_classes = int(y.max()) + 1
    return 1 if n_classes == 2 else n_classes


def indicators(y: Codes) -> Matrix:
    """Return a row per comparison, 1 for its class and 0 for the rest."""
    return (y == np.arange(n_comparisons(y))[:, None]).astype(np.float64)


class OneVsRestFilter(RankingSelector):
    """Score each class against the rest, and let the classes take turns to name a feature.

    `scores_` is a feature's highest score in any comparison. With more than two classes the
    ranking therefore does not follow the scores alone.
    """

    def _compare(self, X: Matrix, y: Codes) -> Matrix:
        """Return a row of scores, none negative, per comparison."""
        raise NotImplementedError

    def _score(self, X: Matrix, y: Codes, groups: Codes | None, rng: np.random.Generator) -> Scores:
        self._comparisons = self._compare(X, y)
        return self._comparisons.max(axis=0)

    def _rank(self, rng: np.random.Generator) -> Ranking:
        return merge_in_turn(self._comparisons, rng)
