"""Run work in the calling process."""

from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from simbench.execution.backends import Arrivals
from simbench.execution.clock import Clock
from simbench.execution.task_runner import task_runner
from simbench.execution.work import WorkerContext, WorkItem
from simbench.seeds import globals_restored


@dataclass(frozen=True)
class InProcess:
    """No process is started, so a debugger can follow every fit."""

    def run(self, items: list[WorkItem], context: WorkerContext) -> Arrivals:
        """Do the items here and now, with no guard against a crash or a hang."""
        with threadpool_limits(1), globals_restored(), task_runner(context, Clock()) as runner:
            for item in items:
                yield [runner.do(item)]
