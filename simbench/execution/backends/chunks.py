"""Hand out items in chunks that each take about the same short time."""

import threading
import time
from collections import deque

from simbench.execution.pace import Costs, kind_of
from simbench.execution.work import FitItem, WorkItem

LOOKAHEAD = 200  # How far the order of the plan may be changed.
POSTPONED_SECONDS = 0.4


class ChunkQueue:
    """A queue of items that learns what each cell costs. Any thread may use it.

    An item of a cell not yet timed travels alone, so slow tasks never wait behind each other.
    """

    def __init__(self, items: list[WorkItem], seconds: float) -> None:
        self._jobs = deque(items)
        self._seconds = seconds
        self._cost: dict[str, float] = {}
        self._kinds = Costs()
        self._not_before: dict[str, float] = {}
        self._lock = threading.Lock()

    def take(self) -> list[WorkItem]:
        """Return the next chunk, which is empty when none is left."""
        while True:
            with self._lock:
                if (chunk := self._next_chunk()) or not self._jobs:
                    return chunk
            time.sleep(POSTPONED_SECONDS / 8)

    def _next_chunk(self) -> list[WorkItem]:
        if len(self._jobs) <= LOOKAHEAD:  # A long fit at the very end would leave workers idle.
            self._jobs = deque(sorted(self._jobs, key=self._length, reverse=True))
        chunk: list[WorkItem] = []
        passed: list[WorkItem] = []
        budget, now = self._seconds, time.monotonic()
        while self._jobs and len(passed) < LOOKAHEAD:
            if self._not_before.get(kind_of(self._jobs[0]).selector, 0) > now:
                passed.append(self._jobs.popleft())
                continue
            budget -= self._cost.get(_cell(self._jobs[0]), self._seconds)
            if chunk and budget < 0:
                break
            chunk.append(self._jobs.popleft())
        self._jobs.extendleft(reversed(passed))
        return chunk

    def _length(self, item: WorkItem) -> float:
        """Quick items all count as 0, and so stay with the others of their sample."""
        seconds = self._kinds.of(kind_of(item))
        return seconds if seconds > self._seconds else 0

    def postpone(self, item: WorkItem) -> None:
        """Take an item back, and for a moment hand out only those of other selectors."""
        with self._lock:
            self._jobs.appendleft(item)
            self._not_before[kind_of(item).selector] = time.monotonic() + POSTPONED_SECONDS

    def learn(self, item: WorkItem, seconds: float) -> None:
        """Note how long an item took."""
        cell = _cell(item)
        with self._lock:
            self._cost[cell] = (self._cost.get(cell, seconds) + seconds) / 2
            self._kinds.learn(kind_of(item), seconds)


def _cell(item: WorkItem) -> str:
    return item.task.cell.key if isinstance(item, FitItem) else item.cell.data_key
