"""ReliefF, and the margins that it averages."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from simbench.jit import kernel
from simbench.parameters import Count
from simbench.phrases import Term
from simbench.selectors._helpers.response import TakesResponse, is_response
from simbench.selectors._helpers.rows import Distinct, merge_copies, row_blocks
from simbench.selectors.base import Codes, Matrix, Scores, Seed, Target
from simbench.selectors.ranking import TIE_TOLERANCE


class ReliefFSelector(TakesResponse):
    """Rank features by how much more they differ to near rows of other classes than of the own.

    Features are scaled to their range, and distances are Manhattan. Every row is visited, and
    each other class counts by its size [1]_. A row's own group is never its neighbour.

    For a response this is RReliefF [2]_: a near row is a miss to the degree that its response,
    scaled to the range, differs.

    Parameters
    ----------
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    n_neighbors : int
        The nearest rows taken from each class. Rows tied for the last place share it.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.

    References
    ----------
    .. [1] Kononenko (1994). Estimating Attributes: Analysis and Extensions of RELIEF. ECML.
    .. [2] Robnik-Šikonja and Kononenko (1997). An Adaptation of Relief for Attribute Estimation in
       Regression. ICML.
    """

    _term = Term(
        "ReliefF",
        "Favours features in which nearby samples with different outcomes differ",
        "Kononenko (1994)",
    )

    def __init__(
        self, k: Count | None = None, *, n_neighbors: Count = 10, random_state: Seed = None
    ) -> None:
        super().__init__(k, random_state=random_state)
        self.n_neighbors = n_neighbors

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Scores:
        sample = merge_copies(X, y, groups)
        return sample.counts @ margins(sample, self.n_neighbors) / len(y)


def margins(sample: Distinct, n_neighbors: int) -> Matrix:
    """Return, by row and feature, the mean difference to near misses less that to near hits."""
    ranges = np.ptp(sample.X, axis=0)
    X = (sample.X - sample.X.min(axis=0)) / np.where(ranges > 0, ranges, 1)
    of_outcome = _response_margins if is_response(sample.y) else _class_margins
    return of_outcome(sample._replace(X=X), n_neighbors)


def _distances(sample: Distinct) -> Iterator[tuple[slice, Matrix]]:
    for block in row_blocks(len(sample.X), len(sample.X)):
        distances = cdist(sample.X[block], sample.X, "cityblock")
        distances[sample.groups[block, None] == sample.groups] = np.inf
        yield block, distances


def _class_margins(sample: Distinct, n_neighbors: int) -> Matrix:
    X, y, _, counts, _ = sample
    priors, result = np.bincount(y, counts) / counts.sum(), np.empty_like(X)
    for block, distances in _distances(sample):
        weights = np.empty_like(distances)
        for code, prior in enumerate(priors):
            class_weight = np.where(y[block] == code, -1, prior / (1 - priors[y[block]]))
            shares = _neighbour_shares(distances[:, y == code], n_neighbors)
            weights[:, y == code] = class_weight[:, None] * shares
        result[block] = _weighted_differences(X[block], X, weights)
    return result


def _response_margins(sample: Distinct, n_neighbors: int) -> Matrix:
    X, y, _, counts, _ = sample
    to_all, to_misses, miss_shares = np.empty_like(X), np.empty_like(X), np.empty(len(y))
    for block, distances in _distances(sample):
        shares = _neighbour_shares(distances, n_neighbors)
        misses = shares * np.abs(y[block, None] - y) / np.ptp(y)
        to_all[block] = _weighted_differences(X[block], X, shares)
        to_misses[block] = _weighted_differences(X[block], X, misses)
        miss_shares[block] = misses.sum(axis=1)
    missed = np.clip(np.average(miss_shares, weights=counts), 1e-12, 1 - 1e-12)
    return to_misses / missed - (to_all - to_misses) / (1 - missed)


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
