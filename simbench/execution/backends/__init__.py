"""Where tasks run. No choice of back end can change a result."""

from collections.abc import Generator
from typing import Protocol

from simbench.execution.work import WorkItem
from simbench.execution.worker import WorkerContext
from simbench.store.records import WorkResult

Arrivals = Generator[list[WorkResult], None, None]


class Backend(Protocol):
    def run(self, items: list[WorkItem], context: WorkerContext) -> Arrivals:
        """Yield one result for each item, a few at a time, in any order.

        Closing the generator must end all work, and every process that was started for it.
        """
