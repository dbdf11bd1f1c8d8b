"""Mutual information of two continuous variables, by Kraskov, Stögbauer and Grassberger (2004)."""

import numpy as np
from scipy.special import digamma

from simbench.jit import kernel
from simbench.selectors._kernels.moments import unit_columns
from simbench.selectors.base import Codes, Matrix, Scores, Values

_JITTER = 1e-10  # Of a standard deviation.


def kraskov_information(
    X: Matrix, y: Values, groups: Codes, counts: Codes, n_neighbors: int, rng: np.random.Generator
) -> Scores:
    """Return each column's information on y in nats, cut at 0. A row's own group is left out."""
    n_others = len(y) - np.bincount(groups)[groups]
    depth = min(n_neighbors, n_others.min())
    if not depth:
        return np.zeros(X.shape[1])
    # All columns get the same noise, so that equal columns get equal scores.
    noise = _JITTER / np.sqrt(len(y)) * rng.standard_normal((2, len(y)))
    columns, y = unit_columns(X).T.copy(), unit_columns(y[:, None])[:, 0] + noise[0]
    varies = columns.any(axis=1)
    columns += noise[1]
    psi, weights = digamma(np.arange(1, len(y) + 2)), counts / counts.sum()
    terms = _marginal_terms(
        columns, columns.argsort(axis=1), y, y.argsort(), groups, weights, depth, psi
    )
    return np.maximum(weights @ psi[n_others] + psi[depth - 1] - terms, 0) * varies


@kernel
def _marginal_terms(
    columns: Matrix,
    orders: Codes,
    y: Values,
    y_order: Codes,
    groups: Codes,
    weights: Values,
    depth: int,
    psi: Values,
) -> Scores:
    """Return the mean of psi(1 + n_x) + psi(1 + n_y), which count the rows within each radius."""
    terms, nearest = np.zeros(len(columns)), np.empty(depth)
    y_line, y_groups, y_place = y[y_order], groups[y_order], np.empty_like(y_order)
    y_place[y_order] = np.arange(len(y))
    for j in range(len(columns)):
        order = orders[j]
        line, beside, kin = columns[j][order], y[order], groups[order]
        for place, row in enumerate(order):
            radius = _radius(line, beside, kin, place, nearest)
            n_x = _count_nearer(line, kin, place, radius)
            n_y = _count_nearer(y_line, y_groups, y_place[row], radius)
            terms[j] += weights[row] * (psi[n_x] + psi[n_y])
    return terms


@kernel(inline="always")
def _radius(line: Values, beside: Values, groups: Codes, place: int, nearest: Values) -> float:
    """Walk outwards along the sorted x, until no row can be nearer than the last neighbour."""
    nearest[:] = np.inf
    low, high = place - 1, place + 1
    while True:
        below = line[place] - line[low] if low >= 0 else np.inf
        above = line[high] - line[place] if high < len(line) else np.inf
        if min(below, above) >= nearest[-1]:
            return nearest[-1]
        other = low if below < above else high
        low, high = (low - 1, high) if below < above else (low, high + 1)
        distance = max(min(below, above), abs(beside[other] - beside[place]))
        if distance < nearest[-1] and groups[other] != groups[place]:
            slot = len(nearest) - 1
            while slot and nearest[slot - 1] > distance:
                nearest[slot] = nearest[slot - 1]
                slot -= 1
            nearest[slot] = distance


@kernel(inline="always")
def _count_nearer(line: Values, groups: Codes, place: int, radius: float) -> int:
    count = 0
    for step in (-1, 1):
        other = place + step
        while 0 <= other < len(line) and abs(line[other] - line[place]) < radius:
            count += groups[other] != groups[place]
            other += step
    return count
