"""From a study and the store's contents to the work that is left."""

from dataclasses import dataclass

from simbench.execution.pace import kind_of
from simbench.execution.spared_scores import can_spare_scores
from simbench.execution.work import FitItem, WorkItem
from simbench.measures.registry import MEASURES
from simbench.store.database import Store
from simbench.study.model import Cell, Study
from simbench.study.nodes import is_ours
from simbench.study.tasks import DescriptionItem, all_descriptions, tasks_of


@dataclass
class Plan:
    """The items that are left, in the order to run them, and the count of tasks behind them."""

    items: list[WorkItem]
    n_tasks: int
    n_left: int
    #: The tasks whose stored fit has to give way to a new one.
    outdated: set[str]


def make_plan(study: Study, store: Store) -> Plan:
    """Find what the store lacks. A task that failed counts as lacking."""
    wanted: dict[str, FitItem] = {}
    weighs = any(name in MEASURES and MEASURES[name].input == "weights" for name in study.stability)
    for cell in study.planned_cells():
        needs_scores = weighs or not can_spare_scores(cell)
        for fit_k, ks in cell.fits.items():
            accuracies = [(cell.classifier, k) for k in ks] if cell.classifier else []
            for task in tasks_of(cell, fit_k):
                item = wanted.setdefault(task.key, FitItem(task, needs_scores=needs_scores))
                item.accuracies += [each for each in accuracies if each not in item.accuracies]

    outdated = store.outdated(key for key, item in wanted.items() if _is_function(item.task.cell))
    fitted = store.fitted(wanted) - outdated
    scored = store.accuracies(key for key in fitted if wanted[key].accuracies)
    for key in fitted:
        item = wanted[key]
        item.accuracies = [
            (c, k)
            for c, k in item.accuracies
            if not all((key, name, k) in scored for name in c.score_keys)
        ]
    for key, fit in store.fits(key for key in fitted if wanted[key].accuracies):
        wanted[key].stored_order = fit.order
    fit_items = [item for key, item in wanted.items() if key not in fitted or item.accuracies]

    describing = {item.key: item for item in all_descriptions(study)}
    described = store.described(describing)
    items: list[WorkItem] = [item for key, item in describing.items() if key not in described]
    items = _one_of_each_kind_first(sorted([*items, *fit_items], key=_run_order))
    return Plan(items, len(wanted), len(fit_items), outdated)


def _one_of_each_kind_first(items: list[WorkItem]) -> list[WorkItem]:
    """Then the time left is known early, and all kernels are compiled at the start."""
    firsts = {id(item) for item in {kind_of(item): item for item in reversed(items)}.values()}
    return sorted(items, key=lambda item: id(item) not in firsts)


def _is_function(cell: Cell) -> bool:
    return not (is_ours(cell.selector.node["_target_"]) or cell.selector.depends_on_k)


def _run_order(item: WorkItem) -> tuple[int, str, str, int]:
    """Keep the items of one sample together, so that a worker draws it once.

    Replicates finish one by one, which makes a partial run useful. Datasets come in the
    arbitrary order of their keys, which makes the pace so far a fair guide to the time left.
    """
    if isinstance(item, DescriptionItem):
        return item.replicate, item.cell.data_key, "", 0
    task = item.task
    return task.replicate, task.cell.data_key, task.cell.resample_key, task.resample
