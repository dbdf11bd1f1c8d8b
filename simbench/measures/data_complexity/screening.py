"""Rule out most rows as a point's nearest, by Manhattan distances in 16-bit whole numbers.

The processor sums four times as many of these at once. Only the pairs that are left get their
exact distance, so the result is the same. A search tree would not do: at 50 features it visits
nearly every row, and takes ten times as long as comparing all pairs exactly.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simbench.jit import kernel
from simbench.measures.runs import Floats, Indices

MAX_FEATURES = 200  # With more, the steps are too coarse to rule out much.
FAR = 2**16 - 1
GROUP, TILE = 8, 256  # Features and rows that are compared at once.

Steps = NDArray[np.uint16]


class Screen:
    """Holds rows whose features lie from 0 to 1."""

    def __init__(self, rows: Floats) -> None:
        self._n_rows, self._n_features = rows.shape
        steps = np.pad(self._in_steps(rows), [(0, -len(rows) % TILE), (0, 0)])
        self._tiles = steps.reshape(-1, TILE, steps.shape[1]).swapaxes(1, 2).copy()

    def candidates(self, points: Floats, own_rows: slice | None) -> tuple[Indices, ...]:
        """Return pairs of a point and a row, among them all the nearest. `own_rows` are barred."""
        sums = np.zeros((len(points), len(self._tiles) * TILE), np.uint16)
        _add_differences(self._in_steps(points), self._tiles, sums)
        sums[:, self._n_rows :] = FAR
        if own_rows is not None:
            np.fill_diagonal(sums[:, own_rows], FAR)
        # Rounding moves a distance by up to a step for each feature, and the least one too.
        reach = sums.min(axis=1, keepdims=True) + np.uint16(2 * self._n_features + 1)
        return np.divmod(np.flatnonzero(sums <= reach), sums.shape[1])

    def _in_steps(self, values: Floats) -> Steps:
        n_steps = (FAR - 2) // self._n_features - 2  # Then no reach is as much as FAR.
        steps = np.rint(values * n_steps).astype(np.uint16)
        return np.pad(steps, [(0, 0), (0, -self._n_features % GROUP)])


@kernel
def _add_differences(points: Steps, tiles: Steps, sums: Steps) -> None:
    for number in range(len(tiles)):
        for index in range(len(points)):
            out = sums[index, number * TILE :]
            for first in range(0, points.shape[1], GROUP):
                point, tile = points[index, first:], tiles[number, first:].reshape(-1)
                for row in range(TILE):
                    total: Any = out[row]
                    for feature in range(GROUP):
                        a, b = point[feature], tile[feature * TILE + row]
                        total += max(a, b) - min(a, b)
                    out[row] = total
