"""Run what a plan lacks, and store each result as it arrives."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from typing import Literal

from simbench.runner.local import Outcomes, run_in_process, run_on_workers
from simbench.runner.plan import Plan
from simbench.runner.samples import Tables
from simbench.runner.store import Store
from simbench.runner.study import Study
from simbench.runner.worker import Context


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
    tables: Tables,
    store: Store,
    backend: Backend,
    advance: Callable[[int], None] = lambda n_jobs: None,
) -> None:
    """Do the plan's jobs. `advance` is told how many more are safely stored."""
    for content_hash, table in tables.items():
        store.save_table(content_hash, table)
    study_id = store.save_study(study)
    if not plan.jobs:
        return
    context = Context(tables, study.plugin_dirs, backend.timeout)
    with closing(_start(plan, context, backend)) as arrivals:
        for outcomes in arrivals:
            store.save(outcomes, study_id)
            advance(len(outcomes))


def _start(plan: Plan, context: Context, backend: Backend) -> Outcomes:
    if backend.name == "in_process":
        return run_in_process(plan.jobs, context)
    if backend.name == "local":
        return run_on_workers(plan.jobs, context, backend.workers)
    from simbench.runner.cluster import run_on_cluster

    return run_on_cluster(
        plan.jobs, context, backend.workers, backend.address, backend.plugin_files
    )
