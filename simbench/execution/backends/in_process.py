"""Run work in the calling process."""

from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from simbench.execution.backends import Arrivals
from simbench.execution.clock import Clock
from simbench.execution.task_runner import TaskRunner
from simbench.execution.work import WorkItem
from simbench.execution.worker import WorkerContext
from simbench.seeds import globals_restored
from simbench.study.plugins import plugins_importable


@dataclass(frozen=True)
class InProcess:
    """No process is started, so a debugger can follow every fit."""

    def run(self, items: list[WorkItem], context: WorkerContext) -> Arrivals:
        """Do the items here and now, with no guard against a crash or a hang."""
        runner = TaskRunner(context.real_data, Clock())
        with threadpool_limits(1), globals_restored(), plugins_importable(context.plugin_dirs):
            for item in items:
                yield [runner.do(item)]
