"""Split one-vs-one classification into two-class problems, and combine their planes in a vote."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from simbench.arrays import Codes, Floats, Indices, Matrix
from simbench.jit import helper, kernel


class Problems(NamedTuple):
    """Problem i has rows[offsets[i]:offsets[i + 1]], with their signs: +1 first, then -1."""

    rows: Indices
    signs: Floats
    offsets: Indices


def pair_problems(y: Codes, n_classes: int, training_sets: Sequence[Indices]) -> Problems:
    """Return a problem per training set and pair of classes, with pairs in libsvm's order."""
    parts = []
    for train in training_sets:
        members = [train[y[train] == code] for code in range(n_classes)]
        parts += [part for pair in combinations(members, 2) for part in pair]
    sizes = np.array([0, *map(len, parts)])
    signs = np.repeat(np.array([1.0, -1.0] * (len(parts) // 2)), sizes[1:])
    return Problems(np.concatenate(parts), signs, sizes.cumsum()[::2].copy())


@kernel
def settle_planes(
    columns: Matrix,
    rows: Indices,
    signs: Floats,
    offsets: Indices,
    C: float,
    dual: Floats,
    planes: Matrix,
) -> None:
    """Give a definite answer in the two degenerate cases, whichever solver ran.

    Where a weight is 0 at the optimum, clear its noise, which would pass for importance. Where
    no coefficient is strictly between its bounds, a range of intercepts is optimal: take its
    middle, as libsvm does.
    """
    d = len(columns)
    for problem in range(len(planes)):
        span = slice(offsets[problem], offsets[problem + 1])
        pair_rows, y, beta, plane = rows[span], signs[span], dual[span], planes[problem]
        for j in range(d):
            if _is_noise(plane[j], columns, j, pair_rows, beta):
                plane[d] += plane[j] * columns[j, pair_rows[0]]
                plane[j] = 0.0
        if not _has_free_row(beta, C):
            plane[d] = _middle_intercept(columns, pair_rows, y, C, beta, plane)


@helper(fastmath=False)
def _has_free_row(beta: Floats, C: float) -> bool:
    """Return whether a coefficient lies strictly between its bounds, which fixes the intercept."""
    largest = 0.0
    for i in range(len(beta)):
        largest = max(largest, abs(beta[i]))
    n_free = 0
    for i in range(len(beta)):
        n_free += 1e-9 * largest < abs(beta[i]) < (1 - 1e-9) * C
    return n_free > 0


@helper(fastmath=False)
def _middle_intercept(
    columns: Matrix, rows: Indices, y: Floats, C: float, beta: Floats, plane: Floats
) -> float:
    """Return the middle of the intercepts that leave every row on its side of the margin."""
    low, high = -np.inf, np.inf
    for i in range(len(rows)):
        touching = y[i]  # The intercept that puts row i on the margin.
        for j in range(len(columns)):
            touching -= plane[j] * columns[j, rows[i]]
        if (abs(beta[i]) > C / 2) == (y[i] > 0):
            high = min(high, touching)
        else:
            low = max(low, touching)
    return (low + high) / 2


@helper(fastmath=False)
def _is_noise(weight: float, columns: Matrix, j: int, rows: Indices, beta: Floats) -> bool:
    """Return whether feature j's weight moves no decision value, and is a sum that cancelled."""
    terms = 0.0
    for i in range(len(rows)):
        offset = columns[j, rows[i]] - columns[j, rows[0]]
        if abs(weight * offset) > 1e-7:
            return False
        terms += abs(beta[i] * offset)
    return abs(weight) <= 1e-6 * terms or terms == 0


def vote(columns: Matrix, planes: Matrix, n_classes: int) -> Codes:
    """Return the class that wins most pairs for each row; in a draw the first, as in libsvm."""
    return vote_by_fold(columns, planes[None], np.array([0, columns.shape[1]]), n_classes)


@kernel(fastmath={"contract"})
def vote_by_fold(columns: Matrix, planes: Floats, bounds: Indices, n_classes: int) -> Codes:
    """Return what `vote` does, with planes[f] for the rows from bounds[f] to bounds[f + 1]."""
    d, n = columns.shape
    votes, winners = np.zeros((n_classes, n), np.intp), np.zeros(n, np.intp)
    decision = np.empty(n)
    for fold in range(len(planes)):
        start, end, pair = np.uintp(bounds[fold]), np.uintp(bounds[fold + 1]), 0
        for first in range(n_classes):
            for second in range(first + 1, n_classes):
                intercept = planes[fold, pair, d]
                for i in range(start, end):
                    decision[i] = intercept
                for j in range(d):
                    weight = planes[fold, pair, j]
                    for i in range(start, end):
                        decision[i] += weight * columns[j, i]
                for i in range(start, end):
                    votes[first, i] += decision[i] > 0
                    votes[second, i] += decision[i] <= 0
                pair += 1
    for code in range(1, n_classes):  # The first row of `votes` becomes the most so far.
        for i in range(n):
            winners[i] = code if votes[code, i] > votes[0, i] else winners[i]
            votes[0, i] = max(votes[0, i], votes[code, i])
    return winners
