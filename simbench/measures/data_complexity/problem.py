"""One dataset, with the work that several measures share done at most once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, wraps
from itertools import combinations
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from simbench.measures.data_complexity.distances import distances
from simbench.measures.data_complexity.screening import MAX_FEATURES, Screen
from simbench.measures.runs import Floats, Indices

Metric = Literal["gower", "euclidean", "scaled_euclidean"]
Bits = NDArray[np.uint64]
T = TypeVar("T")

MAX_ROWS_HELD = 3000  # Up to here the distances are kept (72 MB); past it, each pass redoes them.
CELLS_PER_BLOCK = 1_000_000
MAX_SHARE_LEFT = 0.02  # If screening leaves more of the pairs, all at once are quicker.

# Equal distances reached by different arithmetic differ in their last digits.
JUST_ABOVE, JUST_BELOW = 1 + 1e-10, 1 - 1e-10


@dataclass(eq=False)
class Problem:
    """Finite features, and class codes from 0."""

    X: Floats
    y: Indices
    metric: Metric
    random_state: int
    results: dict[Any, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def scaled(self) -> Floats:
        """The features, each from 0 to 1; a constant one is 0."""
        low = self.X.min(axis=0)
        spans = self.X.max(axis=0) - low
        scaled = np.subtract(self.X, low, order="C")
        scaled /= np.where(spans > 0, spans, 1)
        return scaled

    @cached_property
    def points(self) -> Floats:
        """The rows, in the space where the metric applies."""
        return np.array(self.X, order="C") if self.metric == "euclidean" else self.scaled

    def class_pairs(self) -> Iterator[tuple[Floats, Floats]]:
        """Yield the scaled rows of each two classes."""
        return combinations([self.scaled[self.y == code] for code in range(self.y.max() + 1)], 2)

    def distances(self) -> Iterator[tuple[slice, Floats]]:
        """Yield blocks of rows, each with its distances to all rows: read-only, inf to itself."""
        return ((rows, self._distances_of(rows)) for rows in self._blocks())

    def nearest_rows(
        self, points: Floats | None = None
    ) -> Iterator[tuple[slice, Indices, Indices]]:
        """Yield blocks of `points`, with each pair of a place in the block and a nearest row.

        There is a point for each row. Without `points` it is the row itself, and others are sought.
        """
        is_large = len(self) > MAX_ROWS_HELD and self.X.shape[1] <= MAX_FEATURES
        screen = Screen(self.points) if is_large and self.metric == "gower" else None
        for rows in self._blocks():
            block = (self.points if points is None else points)[rows]
            if screen is not None:
                places, found = screen.candidates(block, rows if points is None else None)
                if len(places) <= MAX_SHARE_LEFT * len(block) * len(self):
                    lengths = np.abs(block[places] - self.points[found]).sum(axis=1)
                    least = np.minimum.reduceat(lengths, places.searchsorted(range(len(block))))
                    is_nearest = lengths <= least[places] * JUST_ABOVE
                    yield rows, places[is_nearest], found[is_nearest]
                    continue
            lengths = self._distances_of(rows) if points is None else self._distances_from(block)
            is_nearest = lengths <= lengths.min(axis=1, keepdims=True) * JUST_ABOVE
            yield rows, *np.divmod(np.flatnonzero(is_nearest), len(self))

    def same_class(self, rows: slice) -> NDArray[np.bool_]:
        """Return which rows share the class of each row of a block."""
        return self.y[rows, None] == self.y

    def relation(self, holds: Callable[[slice, Floats], NDArray[np.bool_]]) -> Bits:
        """Return `holds(rows, distances)` for all pairs of rows, at one bit each."""
        packed = np.zeros((len(self), -(-len(self) // 64) * 8), np.uint8)
        for rows, block in self.distances():
            packed[rows, : -(-len(self) // 8)] = np.packbits(holds(rows, block), axis=1)
        return packed.view(np.uint64)

    def unpack(self, bits: Bits) -> NDArray[np.bool_]:
        """Return rows of a relation as flags."""
        return np.unpackbits(bits.view(np.uint8), axis=-1, count=len(self)).view(bool)

    @cached_property
    def _held(self) -> Floats:
        matrix = distances(self.points, None, self.metric != "gower")
        np.fill_diagonal(matrix, np.inf)
        matrix.flags.writeable = False
        return matrix

    def _distances_of(self, rows: slice) -> Floats:
        if len(self) <= MAX_ROWS_HELD:
            return self._held[rows]
        block = self._distances_from(self.points[rows])
        np.fill_diagonal(block[:, rows], np.inf)
        return block

    def _distances_from(self, points: Floats) -> Floats:
        return distances(points, self.points, self.metric != "gower")

    def _blocks(self) -> Iterator[slice]:
        n_rows, step = len(self), max(1, CELLS_PER_BLOCK // len(self))
        return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def shared(work: Callable[[Problem], T]) -> Callable[[Problem], T]:
    """Do this work once per problem, however many measures ask for it."""

    @wraps(work)
    def once(problem: Problem) -> T:
        if work not in problem.results:
            problem.results[work] = work(problem)
        return problem.results[work]

    return once


def interpolate(X: Floats, y: Indices, rng: np.random.Generator) -> Floats:
    """Return, for each row, a random point between two different random rows of its class."""
    sizes = np.bincount(y)
    by_class, starts, size = np.argsort(y, kind="stable"), (sizes.cumsum() - sizes)[y], sizes[y]
    first = rng.integers(size)
    second = (first + rng.integers(1, size)) % size
    origins, points = X[by_class[starts + first]], X[by_class[starts + second]]
    points -= origins
    points *= rng.random((len(y), 1))
    points += origins
    return points
