"""Manhattan and Euclidean distances, several times quicker than SciPy's `cdist`.

Every pair is summed in the same order, so the result is exactly symmetric and the same however
the rows are split into blocks. The minimum spanning tree and the spheres of T1 rely on that.
"""

import numpy as np

from simbench.jit import kernel
from simbench.measures.runs import Floats

# A tile of this many features and rows stays in the processor's nearest cache.
TILE_FEATURES, TILE_ROWS = 16, 256


def distances(points: Floats, rows: Floats | None, euclidean: bool) -> Floats:
    """Return the distance from each point to each row; between the points if `rows` is None."""
    sums = _sum_differences(points, points if rows is None else rows, euclidean, rows is None)
    return np.sqrt(sums, out=sums) if euclidean else sums


@kernel
def _sum_differences(points: Floats, rows: Floats, squared: bool, symmetric: bool) -> Floats:
    n_rows, n_features = rows.shape
    sums = np.zeros((len(points), n_rows))
    tile, point = np.zeros((TILE_FEATURES, TILE_ROWS)), np.zeros(TILE_FEATURES)
    for start in range(0, n_rows, TILE_ROWS):
        width = min(TILE_ROWS, n_rows - start)
        for first in range(0, n_features, TILE_FEATURES):
            depth = min(TILE_FEATURES, n_features - first)
            if depth < TILE_FEATURES:
                tile[:] = point[:] = 0
            for row in range(width):
                for feature in range(depth):
                    tile[feature, row] = rows[start + row, first + feature]
            for index in range(start + width if symmetric else len(points)):
                for feature in range(depth):
                    point[feature] = points[index, first + feature]
                _add_tile(sums[index, start : start + width], point, tile, depth, squared)
    if symmetric:
        for index in range(n_rows):
            for row in range(index - index % TILE_ROWS):
                sums[index, row] = sums[row, index]
    return sums


@kernel(inline="always")
def _add_tile(sums: Floats, point: Floats, tile: Floats, depth: int, squared: bool) -> None:
    # Four features at a time: the loop over rows is vectorised, and each sum is stored less often.
    for f in range(0, depth, 4):
        p0, p1, p2, p3 = point[f], point[f + 1], point[f + 2], point[f + 3]
        t0, t1, t2, t3 = tile[f], tile[f + 1], tile[f + 2], tile[f + 3]
        for row in range(len(sums)):
            a, b, c, d = p0 - t0[row], p1 - t1[row], p2 - t2[row], p3 - t3[row]
            if squared:
                sums[row] += (a * a + b * b) + (c * c + d * d)
            else:
                sums[row] += (abs(a) + abs(b)) + (abs(c) + abs(d))
