"""ReliefF, and the margins that it averages."""

import numpy as np
from scipy.spatial.distance import cdist

from simbench.jit import kernel
from simbench.parameters import Count
from simbench.selectors._helpers.rows import Distinct, merge_copies, row_blocks
from simbench.selectors.base import Codes, Matrix, RankingSelector, Scores, Seed
from simbench.selectors.ranking import TIE_TOLERANCE


class ReliefFSelector(RankingSelector):
    """Rank features by how much more they differ to near rows of other classes than of the own.

    Features are scaled to their range, and distances are Manhattan. Every row is visited, and
    each other class counts by its size [1]_. A row's own group is never its neighbour.

    Parameters
    ----------
    n_neighbors : int
        The nearest rows taken from each class. Rows tied for the last place share it.

    References
    ----------
    .. [1] Kononenko (1994). Estimating Attributes: Analysis and Extensions of RELIEF. ECML.
    """

    def __init__(
        self, k: Count | None = None, *, n_neighbors: Count = 10, random_state: Seed = None
    ) -> None:
        super().__init__(k, random_state=random_state)
        self.n_neighbors = n_neighbors

    def _score(self, X: Matrix, y: Codes, groups: Codes | None, rng: np.random.Generator) -> Scores:
        sample = merge_copies(X, y, groups)
        return sample.counts @ margins(sample, self.n_neighbors) / len(y)


def margins(sample: Distinct, n_neighbors: int) -> Matrix:
    """Return, by row and feature, the mean difference to near misses less that to near hits."""
    X, y, groups, counts, _ = sample
    ranges = np.ptp(X, axis=0)
    X = (X - X.min(axis=0)) / np.where(ranges > 0, ranges, 1)
    priors = np.bincount(y, counts) / counts.sum()
    result = np.empty_like(X)
    for block in row_blocks(len(X), len(X)):
        distances = cdist(X[block], X, "cityblock")
        distances[groups[block, None] == groups] = np.inf
        weights = np.empty_like(distances)
        for code, prior in enumerate(priors):
            class_weight = np.where(y[block] == code, -1, prior / (1 - priors[y[block]]))
            shares = _neighbour_shares(distances[:, y == code], n_neighbors)
            weights[:, y == code] = class_weight[:, None] * shares
        result[block] = _weighted_differences(X[block], X, weights)
    return result


def _neighbour_shares(distances: Matrix, n_neighbors: int) -> Matrix:
    """Share a weight of 1 among each row's nearest columns. Infinitely far ones get none."""
    places = np.minimum(n_neighbors, np.isfinite(distances).sum(axis=1, keepdims=True))
    radius = np.take_along_axis(np.sort(distances, axis=1), np.maximum(places - 1, 0), axis=1)
    inside = distances < radius * (1 - TIE_TOLERANCE)
    on_edge = ~inside & (distances <= radius * (1 + TIE_TOLERANCE))
    edge_share = (places - inside.sum(axis=1, keepdims=True)) / on_edge.sum(axis=1, keepdims=True)
    return (inside + on_edge * edge_share) / np.maximum(places, 1)


@kernel
def _weighted_differences(rows: Matrix, X: Matrix, weights: Matrix) -> Matrix:
    totals = np.zeros_like(rows)
    for i in range(len(rows)):
        for other in np.flatnonzero(weights[i]):
            weight = weights[i, other]
            for j in range(X.shape[1]):
                totals[i, j] += weight * abs(rows[i, j] - X[other, j])
    return totals
