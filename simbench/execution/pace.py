"""What each kind of item costs, and from that the time that a run has left."""

import math
from collections import Counter
from typing import NamedTuple

from simbench.execution.work import FitItem, WorkItem, key_of
from simbench.store.records import WorkResult

LEAST_SECONDS = 1e-6  # Where items are not timed, as under a launcher, all count alike.


class Kind(NamedTuple):
    """Items that take about equally long."""

    #: Empty for the description of a dataset.
    selector: str
    shape: tuple[int, int]


def kind_of(item: WorkItem) -> Kind:
    if isinstance(item, FitItem):
        return Kind(item.task.cell.selector.key, item.task.cell.source.shape)
    return Kind("", item.cell.source.shape)


class Costs:
    """The usual seconds of each kind."""

    def __init__(self) -> None:
        self._seen: dict[Kind, tuple[int, float, float]] = {}

    def learn(self, kind: Kind, seconds: float) -> None:
        n, total, longest = self._seen.get(kind, (0, 0.0, 0.0))
        self._seen[kind] = n + 1, total + seconds, max(longest, seconds)

    def of(self, kind: Kind) -> float:
        """Return the mean but for the longest, which paid for imports; infinity if unknown."""
        n, total, longest = self._seen.get(kind, (0, math.inf, 0.0))
        return max(LEAST_SECONDS, (total - longest) / (n - 1) if n > 1 else total)


class Pace:
    """Weighs the items that are left by what their kinds have cost, without the compiling."""

    def __init__(self, items: list[WorkItem]) -> None:
        self._kinds = {key_of(item): kind_of(item) for item in items}
        self._left = Counter(self._kinds.values())
        self._costs = Costs()
        self._busy, self._started = 0.0, math.inf

    def note(self, results: list[WorkResult], now: float) -> None:
        """Count these items as done."""
        for result in results:
            kind = self._kinds[result.key]
            self._left[kind] -= 1
            self._costs.learn(kind, result.seconds - result.compiling_seconds)
            self._busy += max(LEAST_SECONDS, result.seconds)
            self._started = min(self._started, now - result.seconds)

    def seconds_left(self, now: float) -> float | None:
        """Return the estimate, or None until an item of each kind has been timed."""
        work = sum(n * self._costs.of(kind) for kind, n in self._left.items() if n > 0)
        if math.isinf(work) or now - self._started < 1:
            return None
        # The pace so far tells how many workers there are, and what is lost between items.
        return work * (now - self._started) / self._busy
