"""Run what a plan lacks, and store each result as it arrives."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from tempfile import TemporaryDirectory

from simbench.execution.backends import Backend
from simbench.execution.plan import Plan
from simbench.execution.work import WorkerContext
from simbench.store.database import Store
from simbench.store.records import WorkResult
from simbench.study.model import Study


def execute(
    study: Study,
    plan: Plan,
    store: Store,
    backend: Backend,
    context: WorkerContext,
    advance: Callable[[list[WorkResult]], None],
) -> None:
    """Do the plan's work. `advance` is given each batch of results once it is safely stored."""
    for content_hash, dataset in context.real_data.items():
        store.save_table(content_hash, dataset)
    study_id = store.save_study(study)
    if not plan.items:
        return
    store.discard(plan.outdated)
    # On a cluster the workers' versions may differ from ours, and they are the ones to credit.
    ids = {(): study_id, tuple(study.versions.items()): study_id}
    with ExitStack() as stack:
        if context.snapshot.files:
            context = replace(context, scratch=stack.enter_context(TemporaryDirectory()))
        for results in stack.enter_context(closing(backend.run(plan.items, context))):
            for versions in {result.versions for result in results}:
                if versions not in ids:
                    ids[versions] = store.study_id(replace(study, versions=dict(versions)))
                store.save([each for each in results if each.versions == versions], ids[versions])
            advance(results)
