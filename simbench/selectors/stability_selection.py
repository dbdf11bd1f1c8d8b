"""Stability selection: the Lasso on many halves of the rows."""

import math

import numpy as np

from simbench.parameters import Count, Share
from simbench.selectors._helpers.one_vs_rest import indicators
from simbench.selectors._helpers.rows import GroupSampler
from simbench.selectors._kernels.lasso_path import LassoProblem
from simbench.selectors._kernels.moments import unit_columns
from simbench.selectors.base import Codes, Matrix, RankingSelector, Scores, Seed
from simbench.selectors.ranking import Ranking, rank_by_score

_ALPHA_RATIO = 0.001  # A path that has not filled its places by this share of alpha stops.


class StabilitySelector(RankingSelector):
    """Rank features by the share of half-samples in which they are first to enter the Lasso.

    The halves come in complementary pairs [1]_ [2]_, stratified and with each group on one side.
    Features are standardised, and each class faces the rest. Equal shares are ordered by the mean
    alpha at which the features enter, or would.

    Parameters
    ----------
    n_pairs : int
        How often the rows are split in two.
    n_selected : int or None
        How many features each half picks. None takes the square root of 0.8 p, rounded up.
    threshold : float
        The share that admits a feature to the natural subset.

    References
    ----------
    .. [1] Meinshausen and Bühlmann (2010). Stability Selection. Journal of the Royal Statistical
       Society B 72(4).
    .. [2] Shah and Samworth (2013). Variable Selection with Error Control: Another Look at
       Stability Selection. Journal of the Royal Statistical Society B 75(1).
    """

    def __init__(
        self,
        k: Count | None = None,
        *,
        n_pairs: Count = 50,
        n_selected: Count | None = None,
        threshold: Share = 0.6,
        random_state: Seed = None,
    ) -> None:
        super().__init__(k, random_state=random_state)
        self.n_pairs = n_pairs
        self.n_selected = n_selected
        self.threshold = threshold

    def _score(self, X: Matrix, y: Codes, groups: Codes | None, rng: np.random.Generator) -> Scores:
        n_features = X.shape[1]
        n_selected = self.n_selected or math.ceil(math.sqrt(0.8 * n_features))
        X, targets, sampler = unit_columns(X), indicators(y), GroupSampler(y, groups)
        picks, self._priority = np.zeros((2, n_features))
        for _ in range(self.n_pairs):
            for rows in filter(len, sampler.halves(rng)):
                # Of identical columns the Lasso keeps the first, so a shuffle says which that is.
                shuffle = rng.permutation(n_features)
                half = X[rows].take(shuffle, axis=1)
                entry, priority = _first_entries(half, targets[:, rows], n_selected)
                first = np.argsort(-entry, kind="stable")[:n_selected]
                picks[shuffle[first]] += entry[first] > 0
                self._priority[shuffle] += priority
        shares = picks / (2 * self.n_pairs)
        self.natural_support_ = shares >= self.threshold
        return shares

    def _rank(self, rng: np.random.Generator) -> Ranking:
        return rank_by_score(self.scores_, rng, then=self._priority)


def _first_entries(X: Matrix, targets: Matrix, n_entries: int) -> tuple[Scores, Scores]:
    """Return each feature's earliest entry and highest priority on any target's path."""
    problem = LassoProblem(X, share_gram=False)
    paths = [
        problem.path(target, np.array([problem.largest_alpha(target) * _ALPHA_RATIO]), n_entries)
        for target in targets
    ]
    _, entries, priorities = zip(*paths, strict=True)
    return np.max(entries, axis=0), np.max(priorities, axis=0)
