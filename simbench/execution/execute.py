"""Run what a plan lacks, and store each result as it arrives."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from typing import Literal

from simbench.execution.backends.local import Arrivals, run_in_process, run_on_workers
from simbench.execution.plan import Plan
from simbench.execution.worker import WorkerContext
from simbench.store.database import Store
from simbench.study.drawing import RealData
from simbench.study.model import Study


@dataclass(frozen=True)
class Backend:
    """Where and how tasks run. None of it can change a result."""

    name: Literal["in_process", "local", "dask"] = "in_process"
    workers: int = 1
    timeout: float | None = None
    address: str | None = None
    #: The plug-ins' source by relative path, for workers that cannot see this disk.
    plugin_files: dict[str, bytes] = field(default_factory=dict)


def execute(
    study: Study,
    plan: Plan,
    real_data: RealData,
    store: Store,
    backend: Backend,
    advance: Callable[[int], None] = lambda n_items: None,
) -> None:
    """Do the plan's items. `advance` is told how many more are safely stored."""
    for content_hash, table in real_data.items():
        store.save_table(content_hash, table)
    study_id = store.save_study(study)
    if not plan.items:
        return
    context = WorkerContext(real_data, study.plugin_dirs, backend.timeout)
    with closing(_start(plan, context, backend)) as arrivals:
        for results in arrivals:
            store.save(results, study_id)
            advance(len(results))


def _start(plan: Plan, context: WorkerContext, backend: Backend) -> Arrivals:
    if backend.name == "in_process":
        return run_in_process(plan.items, context)
    if backend.name == "local":
        return run_on_workers(plan.items, context, backend.workers)
    from simbench.execution.backends.dask import run_on_cluster

    return run_on_cluster(
        plan.items, context, backend.workers, backend.address, backend.plugin_files
    )
