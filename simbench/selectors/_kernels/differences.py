"""Absolute differences between rows: summed over the features, or over pairs of rows."""

import numpy as np

from simbench.jit import kernel
from simbench.selectors.base import Codes, Matrix, Values

_WIDTH = 512  # Features at a time, so that four rows of them stay in the fastest cache.


@kernel(fastmath={"reassoc"}, _nrt=False)
def add_manhattan(X: Matrix, start: int, distances: Matrix) -> None:
    """Add to zeros the distances from the rows from `start` on to all rows."""
    height, (n, p) = len(distances), X.shape
    for first in range(0, p, _WIDTH):
        features = range(np.uintp(first), np.uintp(min(first + _WIDTH, p)))
        for i in range(0, height, 4):
            last = min(i + 4, height) - 1
            a, b = X[start + i], X[start + min(i + 1, last)]
            c, d = X[start + min(i + 2, last)], X[start + last]
            for other in range(n):
                if start <= other < start + i:  # The mirror image gives these.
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


@kernel(fastmath={"contract"}, _nrt=False)
def add_differences(X: Matrix, rows: Codes, others: Codes, weights: Values, totals: Matrix) -> None:
    """For each pair, add its weight times the differences to the total of its first row."""
    for pair in range(len(rows)):
        row, other, weight = rows[pair], others[pair], weights[pair]
        for j in range(X.shape[1]):
            totals[row, j] += weight * abs(X[row, j] - X[other, j])
