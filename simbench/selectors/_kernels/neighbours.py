"""Searches for neighbours: the distances of ReliefF, and the mutual information of a response."""

import numpy as np
from scipy.special import digamma

from simbench.arrays import Codes, Floats, Indices, Matrix
from simbench.jit import helper, kernel
from simbench.selectors._kernels.moments import unit_columns

_JITTER = 1e-10  # Of a standard deviation.
_WIDTH = 512  # Features at a time, so that four rows of them stay in the fastest cache.


@kernel(fastmath={"reassoc"})
def add_manhattan(X: Matrix, start: int, distances: Matrix) -> None:
    """Fill `distances`, which holds zeros, with those from rows `start`, ... to all rows of X.

    Four rows go at a time, so that each other row is read once for all four.
    """
    height, (n, p) = len(distances), X.shape
    for first in range(0, p, _WIDTH):
        features = range(np.uintp(first), np.uintp(min(first + _WIDTH, p)))
        for i in range(0, height, 4):
            last = min(i + 4, height) - 1
            a, b = X[start + i], X[start + min(i + 1, last)]
            c, d = X[start + min(i + 2, last)], X[start + last]
            for other in range(n):
                if start <= other < start + i:  # These follow from symmetry, below.
                    continue
                to_a = to_b = to_c = to_d = 0.0
                for j in features:
                    value = X[other, j]
                    to_a, to_b = to_a + abs(a[j] - value), to_b + abs(b[j] - value)
                    to_c, to_d = to_c + abs(c[j] - value), to_d + abs(d[j] - value)
                totals = to_a, to_b, to_c, to_d
                for row in range(i, last + 1):
                    distances[row, other] += totals[row - i]
    for i in range(height):
        for other in range(i - i % 4):
            distances[i, start + other] = distances[other, start + i]


@kernel(fastmath={"contract"})
def add_differences(
    X: Matrix, rows: Indices, others: Indices, weights: Floats, totals: Matrix
) -> None:
    """For each pair, add its weight times the differences to the total of its first row."""
    for pair in range(len(rows)):
        row, other, weight = rows[pair], others[pair], weights[pair]
        for j in range(X.shape[1]):
            totals[row, j] += weight * abs(X[row, j] - X[other, j])


def kraskov_information(
    X: Matrix, y: Floats, groups: Codes, counts: Codes, n_neighbors: int, rng: np.random.Generator
) -> Floats:
    """Return each column's mutual information with y in nats, cut at 0.

    The estimator is that of Kraskov, Stögbauer and Grassberger (2004). The rows of a row's group
    do not count as its neighbours.
    """
    n_others = len(y) - np.bincount(groups)[groups]
    k = min(n_neighbors, n_others.min())
    if not k:
        return np.zeros(X.shape[1])
    # All columns get the same noise, so that equal columns get equal scores.
    noise = _JITTER / np.sqrt(len(y)) * rng.standard_normal((2, len(y)))
    columns, y = unit_columns(X).T.copy(), unit_columns(y[:, None])[:, 0] + noise[0]
    varies = columns.any(axis=1)
    columns += noise[1]
    psi, weights = digamma(np.arange(1, len(y) + 2)), counts / counts.sum()
    terms = _marginal_terms(
        columns, columns.argsort(axis=1), y, y.argsort(), groups, weights, k, psi
    )
    return np.maximum(weights @ psi[n_others] + psi[k - 1] - terms, 0) * varies


@kernel
def _marginal_terms(
    columns: Matrix,
    orders: Indices,
    y: Floats,
    y_order: Indices,
    groups: Codes,
    weights: Floats,
    k: int,
    psi: Floats,
) -> Floats:
    """Return the mean of psi(1 + n_x) + psi(1 + n_y), which count the rows within each radius."""
    terms, nearest = np.zeros(len(columns)), np.empty(k)
    y_sorted, groups_by_y, y_place = y[y_order], groups[y_order], np.empty_like(y_order)
    y_place[y_order] = np.arange(len(y))
    for j in range(len(columns)):
        order = orders[j]
        x_sorted, y_by_x, groups_by_x = columns[j][order], y[order], groups[order]
        for place, row in enumerate(order):
            radius = _radius(x_sorted, y_by_x, groups_by_x, place, nearest)
            n_x = _count_nearer(x_sorted, groups_by_x, place, radius)
            n_y = _count_nearer(y_sorted, groups_by_y, y_place[row], radius)
            terms[j] += weights[row] * (psi[n_x] + psi[n_y])
    return terms


@helper(inline="always")
def _radius(x_sorted: Floats, y_by_x: Floats, groups: Codes, place: int, nearest: Floats) -> float:
    """Return the distance from the row at `place` to its len(nearest)-th nearest neighbour.

    It walks outwards along the sorted x, until no row can be nearer than that neighbour.
    """
    nearest[:] = np.inf
    low, high = place - 1, place + 1
    while True:
        below = x_sorted[place] - x_sorted[low] if low >= 0 else np.inf
        above = x_sorted[high] - x_sorted[place] if high < len(x_sorted) else np.inf
        if min(below, above) >= nearest[-1]:
            return nearest[-1]
        if below < above:
            other, low = low, low - 1
        else:
            other, high = high, high + 1
        distance = max(min(below, above), abs(y_by_x[other] - y_by_x[place]))
        if distance < nearest[-1] and groups[other] != groups[place]:
            slot = len(nearest) - 1
            while slot and nearest[slot - 1] > distance:
                nearest[slot] = nearest[slot - 1]
                slot -= 1
            nearest[slot] = distance


@helper(inline="always")
def _count_nearer(values: Floats, groups: Codes, place: int, radius: float) -> int:
    """Count the rows of other groups whose value is within `radius` of the one at `place`."""
    count = 0
    for step in (-1, 1):
        other = place + step
        while 0 <= other < len(values) and abs(values[other] - values[place]) < radius:
            count += groups[other] != groups[place]
            other += step
    return count
