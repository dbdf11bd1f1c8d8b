"""Group-based selection: clusters of correlated features stand or fall together."""

from dataclasses import replace

import numpy as np

from simbench.arrays import Codes, Floats, Matrix
from simbench.parameters import Component, Count, OpenShare
from simbench.phrases import Term
from simbench.selectors._kernels.moments import centred, unit_columns
from simbench.selectors._rows import row_blocks
from simbench.selectors.base import Seed, Target
from simbench.selectors.ranking import Ranking, count_tie_broken, rank_by_score
from simbench.selectors.stabilisers.base import Stabiliser, tie_blocks


class GroupedSelector(Stabiliser):
    """Let the selector rank clusters of correlated features, each represented by its mean.

    The feature with the most and strongest correlations seeds a cluster and takes all that are
    correlated with it; then the next free feature does. Members take their cluster's score and
    place, those nearest its mean first, so a top k holds whole clusters but for the last.

    Parameters
    ----------
    selector : selector, pipeline, estimator, score function or None
        None takes the F-test.
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    min_correlation : float
        The absolute correlation with a seed that makes a member.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.

    Attributes
    ----------
    clusters_ : ndarray of shape (n_features,)
        Each feature's column in the data that `selector_` saw.

    Notes
    -----
    A cluster's mean is that of its standardised, sign-aligned members, at their mean spread. The
    natural subset holds the clusters that are in the selector's.
    """

    _traits = replace(
        Stabiliser._traits,
        term=Term("Feature grouping", "Selects whole clusters of correlated features"),
    )

    def __init__(
        self,
        selector: Component = None,
        k: Count | None = None,
        *,
        min_correlation: OpenShare = 0.7,
        random_state: Seed = None,
    ) -> None:
        super().__init__(selector, k, random_state=random_state)
        self.min_correlation = min_correlation

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Floats:
        """Fit the selector on the clusters' means, and give each feature its cluster's score."""
        columns, spreads = unit_columns(X).T.copy(), np.linalg.norm(centred(X), axis=0)
        clusters = _clusters(columns, self.min_correlation, rng)
        seeds = np.array([members[0] for members in clusters])
        means = X[:, seeds]  # A lone feature stays as it is.
        self.clusters_, self._centrality = np.empty(len(columns), np.intp), np.ones(len(columns))
        for index, members in enumerate(clusters):
            self.clusters_[members] = index
            if len(members) > 1:
                mean = np.sign(columns[members] @ columns[members[0]]) @ columns[members]
                mean /= np.linalg.norm(mean)
                self._centrality[members] = np.abs(columns[members] @ mean)
                means[:, index] = mean * spreads[members].mean()
        context = self._context_for(y, groups).take_columns(seeds)
        self.selector_ = self._fit_member(means, y, context, rng)
        if self.selector_.natural_support_ is not None:
            self.natural_support_ = self.selector_.natural_support_[self.clusters_]
        return self.selector_.scores_[self.clusters_]

    def _rank(self, rng: np.random.Generator) -> Ranking:
        """Rank the clusters as the selector did, and within each the most central member first."""
        standing = -self.selector_.ranking_[self.clusters_].astype(np.float64)
        order, tied_within = rank_by_score(standing, rng, then=self._centrality)
        blocks = tie_blocks(self.selector_)
        block = blocks[self.clusters_[order]]
        tied_between = count_tie_broken(np.searchsorted(block, block, side="right") - 1)
        return Ranking(order, np.where(np.bincount(blocks)[block] > 1, tied_between, tied_within))


def _clusters(columns: Matrix, min_correlation: float, rng: np.random.Generator) -> list[Codes]:
    """Return each cluster's members, its seed first. The correlation matrix is never held."""
    n_features = len(columns)
    density = np.empty(n_features)
    for block in row_blocks(n_features, n_features):
        correlations = np.abs(columns[block] @ columns.T)
        np.fill_diagonal(correlations[:, block], 0)
        density[block] = correlations.sum(axis=1, where=correlations >= min_correlation)
    free, clusters = np.ones(n_features, dtype=bool), []
    for seed in rank_by_score(density, rng).order:
        if not free[seed]:
            continue
        free[seed] = False
        members = np.array([seed])
        if density[seed]:
            near = np.abs(columns @ columns[seed]) >= min_correlation
            members = np.append(members, np.flatnonzero(near & free))
            free[members] = False
        clusters.append(members)
    return clusters
