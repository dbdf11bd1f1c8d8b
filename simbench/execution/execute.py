"""Run what a plan lacks, and store each result as it arrives."""

from collections.abc import Callable
from contextlib import closing

from simbench.execution.backends import Backend
from simbench.execution.plan import Plan
from simbench.execution.worker import WorkerContext
from simbench.store.database import Store
from simbench.study.model import Study


def execute(
    study: Study,
    plan: Plan,
    store: Store,
    backend: Backend,
    context: WorkerContext,
    advance: Callable[[int], None],
) -> None:
    """Do the plan's work. `advance` is told how many more items are safely stored."""
    for content_hash, dataset in context.real_data.items():
        store.save_table(content_hash, dataset)
    study_id = store.save_study(study)
    if not plan.items:
        return
    with closing(backend.run(plan.items, context)) as arrivals:
        for results in arrivals:
            store.save(results, study_id)
            advance(len(results))
