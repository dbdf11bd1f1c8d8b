"""Kernels for the overlap of two sets when similar features count too.

A link joins a feature that only the first set holds to a similar one that only the second holds.
The rules differ in what they add to the plain overlap for those links.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from simbench.arrays import Floats, Indices
from simbench.jit import helper, kernel

COUNT, GREEDY, MATCHING, MEAN, YU, ZUCKNICK = range(6)
FIRST, SECOND = 1, 2  # In `held_by`. A feature of both sets has their sum.


class Graph(NamedTuple):
    """Each feature's similar features, in compressed rows, with the kernels' working space."""

    starts: Indices
    neighbours: Indices
    similarities: Floats
    #: Per feature, which of the two sets hold it; all 0 between pairs.
    held_by: Indices
    #: Per feature of the second set, its place there.
    places: Indices
    #: Per link, its places in the first and the second set, and its entry in `similarities`.
    links: Indices


def as_graph(similar: sparse.csr_array) -> Graph:
    """Prepare a symmetric matrix with an empty diagonal for the kernels."""
    p = similar.shape[0]
    return Graph(
        similar.indptr.astype(np.intp),
        similar.indices.astype(np.intp),
        similar.data,
        np.zeros(p, np.intp),
        np.zeros(p, np.intp),
        np.empty((similar.nnz // 2, 3), np.intp),
    )


@kernel
def score_runs(
    rule: int, graph: Graph, indices: Indices, starts: Indices, start: int, stop: int
) -> Floats:
    """Score the runs from `start` to `stop` against each later run."""
    n_runs = len(starts) - 1
    scores = np.zeros((stop - start, n_runs - start))
    for run in range(start, stop):
        first = indices[starts[run] : starts[run + 1]]
        for other in range(run + 1, n_runs):
            second = indices[starts[other] : starts[other + 1]]
            shared, gain = _compare(rule, graph, first, second)
            divisor = len(first) + len(second) - shared if rule == ZUCKNICK else 1
            scores[run - start, other - start] = (shared + gain) / divisor
    return scores


@kernel
def mean_over_all(rule: int, graph: Graph, firsts: Indices, seconds: Indices) -> float:
    """Return the mean overlap of every row of `firsts` with every row of `seconds`."""
    total = 0.0
    for first in firsts:
        for second in seconds:
            shared, gain = _compare(rule, graph, first, second)
            total += shared + gain
    return total / (len(firsts) * len(seconds))


@kernel
def mean_gain_at_random(
    rule: int, graph: Graph, a: int, b: int, n_draws: int, rng: np.random.Generator
) -> float:
    """Return the mean of what links add to the overlap of random sets of sizes a and b."""
    first, second = np.arange(len(graph.held_by)), np.arange(len(graph.held_by))
    total = 0.0
    for _ in range(n_draws):
        total += _compare(rule, graph, _draw(first, a, rng), _draw(second, b, rng))[1]
    return total / n_draws


@helper(allocates=True, fastmath=False)
def _draw(features: Indices, size: int, rng: np.random.Generator) -> Indices:
    """Return a random set of this size, by shuffling the front of `features` in place."""
    for place in range(size):
        other = place + int(rng.random() * (len(features) - place))
        features[place], features[other] = features[other], features[place]
    return features[:size]


@helper(allocates=True, fastmath=False)
def _compare(rule: int, graph: Graph, first: Indices, second: Indices) -> tuple[int, float]:
    """Return the plain overlap, and what the rule adds to it."""
    starts, neighbours, similarities, held_by, places, links = graph
    for feature in first:
        held_by[feature] = FIRST
    shared = 0
    for place, feature in enumerate(second):
        shared += held_by[feature]
        held_by[feature] += SECOND
        places[feature] = place

    n_links = 0
    to_first = to_second = 0.0  # From all of one set to the features that only the other holds.
    for place, feature in enumerate(first):
        for entry in range(starts[feature], starts[feature + 1]):
            holder = held_by[neighbours[entry]]
            if holder == SECOND:
                to_second += similarities[entry]
            if holder >= SECOND and held_by[feature] == FIRST:
                to_first += similarities[entry]
                if holder == SECOND:
                    links[n_links, 0] = place
                    links[n_links, 1] = places[neighbours[entry]]
                    links[n_links, 2] = entry
                    n_links += 1
    for feature in first:
        held_by[feature] = 0
    for feature in second:
        held_by[feature] = 0

    a, b = len(first), len(second)
    if rule == ZUCKNICK:
        return shared, to_first / max(a, 1) + to_second / max(b, 1)
    if n_links == 0:
        return shared, 0.0
    found = links[:n_links]
    if rule == MATCHING:
        return shared, _largest_matching(found, a, b)
    if rule == GREEDY:
        return shared, _greedy_matching(found, similarities, a, b)
    one = _linked(found, 0, a, similarities, rule == MEAN)
    other = _linked(found, 1, b, similarities, rule == MEAN)
    return shared, (one + other) / 2 if rule == YU else min(one, other)


@helper(allocates=True, fastmath=False)
def _linked(links: Indices, side: int, size: int, similarities: Floats, weigh: bool) -> float:
    """Count one side's linked features, each as 1 or as the mean similarity of its links."""
    degrees = np.zeros(size)
    for link in links:
        degrees[link[side]] += 1
    total = 0.0
    for link in links:
        total += (similarities[link[2]] if weigh else 1.0) / degrees[link[side]]
    return total


@helper(allocates=True, fastmath=False)
def _greedy_matching(links: Indices, similarities: Floats, a: int, b: int) -> float:
    """Count the links taken, most similar first, whose two ends are both still free."""
    # Equal similarities go in column order, whatever the order within the sets.
    by_column = np.argsort(links[:, 2].astype(np.float64), kind="mergesort")
    ranked = by_column[np.argsort(-similarities[links[:, 2][by_column]], kind="mergesort")]
    first_taken, second_taken = np.zeros(a), np.zeros(b)
    for link in ranked:
        one, other = links[link, 0], links[link, 1]
        if not (first_taken[one] or second_taken[other]):
            first_taken[one] = second_taken[other] = 1
    return first_taken.sum()


@helper(allocates=True, fastmath=False)
def _largest_matching(links: Indices, a: int, b: int) -> float:
    """Return the size of a maximum matching, by breadth-first search for augmenting paths."""
    starts = np.zeros(a + 1, np.intp)
    for link in links:
        starts[link[0] + 1] += 1
    starts = starts.cumsum()
    mate_of_first, mate_of_second = np.full(a, -1), np.full(b, -1)
    reached_from, searched_by, queue = np.full(b, -1), np.full(b, -1), np.full(a, -1)
    size = 0.0
    for root in range(a):
        queue[0], head, tail, free = root, 0, 1, -1
        while head < tail and free < 0:
            for link in range(starts[queue[head]], starts[queue[head] + 1]):
                other = links[link, 1]
                if searched_by[other] != root:
                    searched_by[other], reached_from[other] = root, queue[head]
                    if mate_of_second[other] < 0:
                        free = other
                        break
                    queue[tail] = mate_of_second[other]
                    tail += 1
            head += 1
        size += free >= 0
        while free >= 0:
            one = reached_from[free]
            mate_of_second[free] = one
            mate_of_first[one], free = free, mate_of_first[one]
    return size
