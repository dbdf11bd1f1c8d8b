"""Complexity from a graph of the rows.

As in ECoL, each row is joined to its nearest 15% of all rows, and edges between classes are cut.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from simbench.arrays import Floats, Indices
from simbench.measures.data_complexity.problem import JUST_ABOVE, Bits, Problem, shared

NEIGHBOURS_PER_100_ROWS = 15
ROWS_PER_BLOCK = 128


def density(problem: Problem) -> float:
    """Return one minus the share of the possible edges that the graph of near friends has."""
    return 1 - int(np.bitwise_count(_graph(problem)).sum()) / (len(problem) * (len(problem) - 1))


def clustering(problem: Problem) -> float:
    """Return one minus the mean share of a row's pairs of neighbours that are joined themselves."""
    graph = _graph(problem)
    total = 0.0
    for bits in graph:
        neighbours = graph[problem.unpack(bits)]
        if (degree := len(neighbours)) > 1:
            total += int(np.bitwise_count(neighbours & bits).sum()) / (degree * (degree - 1))
    return 1 - total / len(problem)


def hubs(problem: Problem) -> float:
    """Return one minus the mean of the graph's leading eigenvector, scaled to a maximum of 1."""
    strengths, scores = np.zeros(len(problem)), np.zeros(len(problem))
    for rows in _components(problem):
        strengths[rows], vector = _leading_eigenpair(problem, rows)
        scores[rows] = vector * vector.sum()
    if not strengths.any():
        return 1.0
    # Only the strongest components score. If several tie, they mix as they would in a power
    # iteration from equal scores.
    scores[strengths * JUST_ABOVE < strengths.max()] = 0
    return 1 - scores.mean() / scores.max()


@shared
def _graph(problem: Problem) -> Bits:
    """Return the graph's adjacency matrix. Rows that tie with the last neighbour are all joined."""
    last = max(1, len(problem) * NEIGHBOURS_PER_100_ROWS // 100) - 1
    reach = np.empty(len(problem))
    for rows, block in problem.distances():
        reach[rows] = np.partition(block, last, axis=1)[:, last] * JUST_ABOVE
    return problem.relation(
        lambda rows, block: (
            ((block <= reach[rows, None]) | (block <= reach)) & problem.same_class(rows)
        )
    )


def _components(problem: Problem) -> Iterator[Indices]:
    """Yield the rows of each connected part of the graph that has an edge."""
    graph = _graph(problem)
    left = graph.any(axis=1)
    while left.any():
        members = frontier = np.arange(len(problem)) == left.argmax()
        while frontier.any():
            frontier = problem.unpack(np.bitwise_or.reduce(graph[frontier])) & ~members
            members = members | frontier
        left &= ~members
        yield np.flatnonzero(members)


def _leading_eigenpair(problem: Problem, rows: Indices) -> tuple[float, Floats]:
    """Return the largest eigenvalue of one component's adjacency matrix, and its vector."""
    graph = _graph(problem)[rows]
    if len(rows) <= ROWS_PER_BLOCK:
        values, vectors = np.linalg.eigh(problem.unpack(graph)[:, rows].astype(float))
        return values[-1], vectors[:, -1]

    def multiply(vector: Floats) -> Floats:
        spread = np.zeros(len(problem))
        spread[rows] = vector
        blocks = np.array_split(graph, len(rows) // ROWS_PER_BLOCK)
        return np.concatenate([problem.unpack(block) @ spread for block in blocks])

    adjacency = LinearOperator((len(rows), len(rows)), multiply, dtype=float)
    values, vectors = eigsh(adjacency, k=1, which="LA", v0=np.ones(len(rows)))
    return values[0], vectors[:, 0]
