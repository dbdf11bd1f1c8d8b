"""Several classes as several two-class problems."""

import numpy as np
from scipy.special import stdtr

from simbench.arrays import Codes, Floats, Matrix
from simbench.selectors.base import RankingSelector, Target, is_response
from simbench.selectors.ranking import Ranking, merge_in_turn


def n_comparisons(y: Codes) -> int:
    """Return how many classes face the rest: all, but two classes make only one comparison."""
    n_classes = int(y.max()) + 1
    return 1 if n_classes == 2 else n_classes


def targets_of(y: Target) -> Matrix:
    """Return a row per comparison, 1 for its class and 0 for the rest; or the response alone."""
    if is_response(y):
        return y[None]
    return (y == np.arange(n_comparisons(y))[:, None]).astype(np.float64)


class OneVsRestFilter(RankingSelector):
    """Score each class against the rest, and let the classes take turns to name a feature.

    `scores_` is a feature's highest score in any comparison. With more than two classes the
    ranking therefore does not follow the scores alone.
    """

    def _compare(self, X: Matrix, y: Target) -> Matrix:
        """Return a row of scores, none negative, per comparison."""
        raise NotImplementedError

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Floats:
        self._n_rows, self._comparisons = len(y), self._compare(X, y)
        return self._comparisons.max(axis=0)

    def _least_p_values(self, t: Matrix, degrees: Matrix | int) -> Floats:
        """Return each feature's least two-sided p-value, Bonferroni-corrected over comparisons."""
        return np.minimum(1, 2 * len(t) * stdtr(degrees, -t).min(axis=0))

    def _rank(self, rng: np.random.Generator) -> Ranking:
        return merge_in_turn(self._comparisons, rng)
