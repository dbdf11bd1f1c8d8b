"""Complexity from each row's neighbours. A friend is of the same class, an enemy of another."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from simbench.arrays import Floats, Indices
from simbench.jit import kernel
from simbench.measures.data_complexity.problem import JUST_BELOW, Problem, interpolate, shared
from simbench.measures.inputs import Undefined
from simbench.seeds import stream


class _Nearest(NamedTuple):
    """Each row's distances to its nearest friend and enemy, and which row that enemy is."""

    to_friend: Floats
    to_enemy: Floats
    enemy: Indices


def n1(problem: Problem) -> float:
    """Return the share of rows at an edge of the minimum spanning tree that joins two classes."""
    edges = _spanning_tree(problem)
    borders = edges[:, problem.y[edges[0]] != problem.y[edges[1]]]
    return len(np.unique(borders)) / len(problem)


def n2(problem: Problem) -> float:
    """Return the summed distance to the nearest friend, over that to nearest friend and enemy."""
    nearest = _nearest(problem)
    total = nearest.to_friend.sum() + nearest.to_enemy.sum()
    if total == 0:
        raise Undefined("every row has an exact copy in its block_parts class and in another")
    return nearest.to_friend.sum() / total


def n3(problem: Problem) -> float:
    """Return the leave-one-out error of the nearest neighbour."""
    return _error(problem, problem.nearest_rows())


def n4(problem: Problem) -> float:
    """Return the error of the nearest neighbour on points between two rows of one class."""
    points = interpolate(problem.points, problem.y, stream(problem.random_state, "N4"))
    return _error(problem, problem.nearest_rows(points))


def lsc(problem: Problem) -> float:
    """Return one minus the mean share of rows nearer than the nearest enemy, itself included."""
    reach = _nearest(problem).to_enemy * JUST_BELOW
    nearer = sum(np.count_nonzero(block < reach[rows, None]) for rows, block in problem.distances())
    return 1 - (nearer + len(problem)) / len(problem) ** 2


def t1(problem: Problem) -> float:
    """Return the number of one-class spheres needed to cover the rows, per row."""
    radii = _radii(_nearest(problem)) * JUST_BELOW
    covers = problem.relation(lambda rows, block: block < radii[rows, None])
    covered_by = problem.relation(lambda rows, block: block < radii)
    n_covered = np.bitwise_count(covers).sum(axis=1, dtype=np.intp)
    left = np.ones(len(problem), dtype=bool)
    n_spheres = 0
    while (n_absorbed := n_covered * left).any():
        centre = n_absorbed.argmax()
        absorbed = [centre, *np.flatnonzero(problem.unpack(covers[centre]) & left)]
        left[absorbed] = False
        for row in absorbed:
            n_covered -= problem.unpack(covered_by[row])
        n_spheres += 1
    return (n_spheres + left.sum()) / len(problem)


def _error(problem: Problem, blocks: Iterator[tuple[slice, Indices, Indices]]) -> float:
    """Return the error of the nearest rows' vote, which they share so that order never decides."""
    errors = np.empty(len(problem))
    for rows, points, voters in blocks:
        wrong = problem.y[rows][points] != problem.y[voters]
        errors[rows] = np.bincount(points, wrong) / np.bincount(points)
    return float(errors.mean())


@shared
def _nearest(problem: Problem) -> _Nearest:
    """Find each row's nearest friend and nearest enemy."""
    parts = []
    for rows, block in problem.distances():
        friends = problem.same_class(rows)
        to_enemies = np.where(friends, np.inf, block)
        to_friend = np.where(friends, block, np.inf).min(axis=1)
        parts.append((to_friend, to_enemies.min(axis=1), to_enemies.argmin(axis=1)))
    return _Nearest(*map(np.concatenate, zip(*parts, strict=True)))


def _radii(nearest: _Nearest) -> Floats:
    """Grow each sphere until it touches that of its nearest enemy; mutual enemies meet halfway."""
    mutual = nearest.enemy[nearest.enemy] == np.arange(len(nearest.enemy))
    radii = np.where(mutual, nearest.to_enemy / 2, np.nan)
    # Every chain of nearest enemies ends in a mutual pair, so each round settles some more.
    while (ready := np.isnan(radii) & ~np.isnan(radii[nearest.enemy])).any():
        radii[ready] = nearest.to_enemy[ready] - radii[nearest.enemy[ready]]
    return radii


def _spanning_tree(problem: Problem) -> Indices:
    """Return the edges as columns, some twice, by the method of Borůvka, which suits blocks.

    Each round joins every part of the tree to its nearest other part. Equal distances go by the
    random tie-breakers of their two rows: one order for all edges, so no cycle can form.
    """
    n = len(problem)
    tie_breakers = stream(problem.random_state, "N1").permutation(n)
    edges = np.empty((2, 0), dtype=np.intp)
    n_parts, parts = n, np.arange(n)
    nearest, lengths = np.empty(n, dtype=np.intp), np.empty(n)
    while n_parts > 1:
        for rows, block in problem.distances():
            _nearest_outside(block, parts[rows], parts, tie_breakers, nearest[rows], lengths[rows])
        ends = np.sort([tie_breakers, tie_breakers[nearest]], axis=0)
        ranked = np.lexsort((ends[1], ends[0], lengths))
        best = ranked[np.unique(parts[ranked], return_index=True)[1]]
        edges = np.hstack([edges, [best, nearest[best]]])
        tree = sparse.coo_array((np.ones(edges.shape[1]), tuple(edges)), (n, n))
        n_parts, labels = connected_components(tree, directed=False)
        parts = labels.astype(np.intp)
    return edges


@kernel
def _nearest_outside(
    block: Floats,
    block_parts: Indices,
    parts: Indices,
    tie_breakers: Indices,
    nearest: Indices,
    lengths: Floats,
) -> None:
    """Fill in, for each row of the block, the nearest row of another part and its distance."""
    for row, distances in enumerate(block):
        best, length = 0, np.inf
        for other, distance in enumerate(distances):
            if distance > length or parts[other] == block_parts[row]:
                continue
            if distance < length or tie_breakers[other] < tie_breakers[best]:
                best, length = other, distance
        nearest[row], lengths[row] = best, length
