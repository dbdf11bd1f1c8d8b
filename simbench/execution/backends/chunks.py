"""Hand out items in chunks that each take about the same short time."""

import threading
from collections import deque

from simbench.execution.work import FitItem, WorkItem


class ChunkQueue:
    """A queue of items that learns what each kind costs. Any thread may use it.

    An item of a kind not yet timed travels alone, so slow tasks never wait behind each other.
    """

    def __init__(self, items: list[WorkItem], seconds: float) -> None:
        self._jobs = deque(items)
        self._seconds = seconds
        self._cost: dict[str, float] = {}
        self._lock = threading.Lock()

    def take(self) -> list[WorkItem]:
        """Return the next chunk, which is empty when none is left."""
        chunk: list[WorkItem] = []
        budget = self._seconds
        with self._lock:
            while self._jobs:
                budget -= self._cost.get(_kind(self._jobs[0]), self._seconds)
                if chunk and budget < 0:
                    break
                chunk.append(self._jobs.popleft())
        return chunk

    def learn(self, item: WorkItem, seconds: float) -> None:
        """Note how long an item took."""
        kind = _kind(item)
        self._cost[kind] = (self._cost.get(kind, seconds) + seconds) / 2


def _kind(item: WorkItem) -> str:
    return item.task.cell.key if isinstance(item, FitItem) else item.cell.data_key
