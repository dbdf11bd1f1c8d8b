"""ReliefF, and the margins that it averages."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simbench.arrays import Codes, Floats, Indices, Matrix
from simbench.parameters import Count
from simbench.phrases import Term
from simbench.selectors._kernels.neighbours import add_differences, add_manhattan
from simbench.selectors._rows import DistinctRows, merge_copies, row_blocks
from simbench.selectors.base import Seed, TakesResponse, Target, is_response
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

    Notes
    -----
    The scores equal those of skrebate's `ReliefF` on continuous features with two classes, or with
    classes of equal size. For a response, the neighbours have equal weights.

    References
    ----------
    .. [1] Kononenko (1994). Estimating Attributes: Analysis and Extensions of RELIEF. ECML.
    .. [2] Robnik-Šikonja and Kononenko (1997). An Adaptation of Relief for Attribute Estimation in
       Regression. ICML.
    """

    _traits = replace(
        TakesResponse._traits,
        term=Term(
            "ReliefF",
            "Favours features in which nearby samples with different outcomes differ",
            "Kononenko (1994)",
            response_source="Robnik-Šikonja and Kononenko (1997)",
        ),
    )

    def __init__(
        self, k: Count | None = None, *, n_neighbors: Count = 10, random_state: Seed = None
    ) -> None:
        super().__init__(k, random_state=random_state)
        self.n_neighbors = n_neighbors

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Floats:
        sample = merge_copies(X, y, groups)
        return sample.counts @ margins(sample, self.n_neighbors) / len(y)


def margins(sample: DistinctRows, n_neighbors: int) -> Matrix:
    """Return, by row and feature, the mean difference to near misses less that to near hits."""
    X = np.subtract(sample.X, sample.X.min(axis=0), order="C")
    ranges = X.max(axis=0)
    X /= np.where(ranges > 0, ranges, 1)
    of_outcome = _response_margins if is_response(sample.y) else _class_margins
    return of_outcome(sample._replace(X=X), n_neighbors)


def _distances(sample: DistinctRows) -> Iterator[tuple[int, Matrix]]:
    """Yield the first row of each block, and the block's distances to all rows."""
    n_rows = len(sample.X)
    for block in row_blocks(n_rows, n_rows):
        same_group = sample.groups[block, None] == sample.groups
        distances = np.zeros(same_group.shape)
        add_manhattan(sample.X, block.start, distances)
        distances[same_group] = np.inf
        yield block.start, distances


def _class_margins(sample: DistinctRows, n_neighbors: int) -> Matrix:
    """Return ReliefF's margins, in which the misses of each class count by its size."""
    X, y, _, counts, _ = sample
    priors, result = np.bincount(y, counts) / counts.sum(), np.zeros_like(X)
    for start, distances in _distances(sample):
        for code, prior in enumerate(priors):
            members = np.flatnonzero(y == code)
            rows, columns, shares = _neighbours(distances.take(members, axis=1), n_neighbors)
            row_class = y[start + rows]
            weights = shares * np.where(row_class == code, -1, prior / (1 - priors[row_class]))
            add_differences(X, start + rows, members[columns], weights, result)
    return result


def _response_margins(sample: DistinctRows, n_neighbors: int) -> Matrix:
    """Return RReliefF's margins, in which a neighbour is a miss as far as its response differs."""
    X, y, _, counts, _ = sample
    pairs = []
    for start, distances in _distances(sample):
        rows, others, shares = _neighbours(distances, n_neighbors)
        pairs.append((start + rows, others, shares))
    rows, others, shares = map(np.concatenate, zip(*pairs, strict=True))
    misses = shares * np.abs(y[rows] - y[others]) / np.ptp(y)
    missed = np.clip(counts[rows] @ misses / counts.sum(), 1e-12, 1 - 1e-12)
    result = np.zeros_like(X)
    add_differences(X, rows, others, misses / missed - (shares - misses) / (1 - missed), result)
    return result


def _neighbours(distances: Matrix, n_neighbors: int) -> tuple[Indices, Indices, Floats]:
    """Share a weight of 1 among each row's nearest columns. Infinitely far ones get none.

    Return the row, the column and the share of each pair.
    """
    height, width = distances.shape
    most = min(n_neighbors, width)
    nearest = np.sort(np.partition(distances, most - 1, axis=1)[:, :most], axis=1)
    places = np.isfinite(nearest).sum(axis=1)
    radii = np.where(places > 0, nearest[np.arange(height), places - 1], -1)
    near = distances <= radii[:, None] * (1 + TIE_TOLERANCE)
    rows, columns = np.divmod(np.flatnonzero(near), width)
    inside = distances[rows, columns] < radii[rows] * (1 - TIE_TOLERANCE)
    n_inside, n_on_edge = (np.bincount(rows, each, height)[rows] for each in (inside, ~inside))
    shares = np.where(inside, 1, (places[rows] - n_inside) / n_on_edge)
    return rows, columns, shares / places[rows]
