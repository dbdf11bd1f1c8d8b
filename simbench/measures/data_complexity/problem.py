"""One dataset, with the work that several measures share done at most once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, wraps
from itertools import combinations
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from simbench.measures.data_complexity.distances import distances
from simbench.measures.runs import Floats, Indices

Metric = Literal["gower", "euclidean", "scaled_euclidean"]
Bits = NDArray[np.uint64]
T = TypeVar("T")

MAX_ROWS_HELD = 3000  # Up to here the distances are kept (72 MB); past it, each pass redoes them.
CELLS_PER_BLOCK = 1_000_000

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

    def distances_from(self, points: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield blocks of `points`, each with its distances to all rows."""
        for rows in self._blocks(len(points)):
            yield rows, distances(points[rows], self.points, self.metric != "gower")

    def distances(self) -> Iterator[tuple[slice, Floats]]:
        """Yield blocks of rows, each with its distances to all rows: read-only, inf to itself."""
        if len(self) <= MAX_ROWS_HELD:
            yield from ((rows, self._held[rows]) for rows in self._blocks(len(self)))
            return
        for rows, block in self.distances_from(self.points):
            np.fill_diagonal(block[:, rows], np.inf)
            yield rows, block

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

    def _blocks(self, n_rows: int) -> Iterator[slice]:
        step = max(1, CELLS_PER_BLOCK // len(self))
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
