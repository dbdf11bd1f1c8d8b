"""Sort all columns at once, for the filters that need only the order of the values."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simbench.arrays import Codes, Mask, Matrix
from simbench.jit import kernel

_TILE = 64  # Columns sorted side by side: enough for vector instructions, few for the cache.

Integers = NDArray[np.int32]


class SortedColumns(NamedTuple):
    """At [i, j]: the class of column j's i-th smallest value, and whether the next is larger."""

    classes: Integers
    rises: Mask


def sort_columns(X: Matrix, y: Codes) -> SortedColumns:
    """Sort with a fixed network of comparisons, which all columns pass through in step."""
    classes, rises = np.empty(X.shape, np.int32), np.zeros(X.shape, np.bool_)
    _sort_tiles(X, y, _network(len(X)), classes, rises)
    return SortedColumns(classes, rises)


@lru_cache(maxsize=4)
def _network(n: int) -> NDArray[np.uint32]:
    """Return the pairs of positions that Batcher's merge exchange compares, in order."""
    top = (1 << (n - 1).bit_length()) >> 1  # The largest power of 2 below n.
    pairs, bit = [], top
    while bit:
        span, wanted, distance = top, 0, bit
        while distance:
            lower = np.flatnonzero((np.arange(n - distance) & bit) == wanted)
            pairs.append(np.column_stack([lower, lower + distance]).astype(np.uint32))
            span, wanted, distance = span >> 1, bit, span - bit
        bit >>= 1
    return np.concatenate(pairs)


@kernel
def _sort_tiles(
    X: Matrix, y: Codes, network: NDArray[np.uint32], classes: Integers, rises: Mask
) -> None:
    """Fill the arrays of a `SortedColumns`, for `_TILE` columns at a time."""
    n, p = X.shape
    values, codes = np.zeros((n, _TILE)), np.zeros((n, _TILE), np.int64)
    for start in range(0, p, _TILE):
        first, width = np.uintp(start), np.uintp(min(_TILE, p - start))
        for i in range(n):
            for j in range(width):
                values[i, j], codes[i, j] = X[i, first + j], y[i]
        for pair in range(len(network)):
            low, high = network[pair, 0], network[pair, 1]
            for j in range(_TILE):
                a, b = values[low, j], values[high, j]
                # Swap the codes without a branch, so that the loop is vectorised.
                swap = (codes[low, j] ^ codes[high, j]) * (b < a)
                values[low, j], values[high, j] = min(a, b), max(a, b)
                codes[low, j] ^= swap
                codes[high, j] ^= swap
        for i in range(n):
            for j in range(width):
                classes[i, first + j] = codes[i, j]
        for i in range(n - 1):
            for j in range(width):
                rises[i, first + j] = values[i, j] < values[i + 1, j]
