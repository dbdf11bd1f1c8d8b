"""Where tasks run. No choice of back end can change a result."""

from collections.abc import Generator
from typing import Protocol

from simbench.execution.work import WorkerContext, WorkItem
from simbench.store.records import WorkResult

Arrivals = Generator[list[WorkResult], None, None]


class Backend(Protocol):
    def run(self, items: list[WorkItem], context: WorkerContext) -> Arrivals:
        """Yield one result for each item, a few at a time, in any order.

        While nothing arrives, yield an empty list every few seconds, so that the wait can be told.
        Closing the generator must end all work, and every process that was started for it.
        """
