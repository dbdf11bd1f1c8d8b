"""Where tasks run. No choice of back end can change a result."""

from collections.abc import Generator
from typing import Protocol

from simbench.execution.work import WorkerContext, WorkItem
from simbench.store.records import WorkResult

#: Batches of results, as they arrive.
Arrivals = Generator[list[WorkResult], None, None]


class Backend(Protocol):
    """Something that does work items: this process, local workers, dask, or a launcher's jobs."""

    def run(self, items: list[WorkItem], context: WorkerContext) -> Arrivals:
        """Yield one result for each item, a few at a time, in any order.

        While nothing arrives, yield an empty list every few seconds, so that progress can be shown.
        Closing the generator must end all work, and every process that was started for it.
        """
