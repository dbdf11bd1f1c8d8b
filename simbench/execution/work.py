"""The items of work that a back end is given."""

from dataclasses import dataclass, field

from simbench.store.records import Fit, WorkResult
from simbench.study.model import EstimatorSpec
from simbench.study.tasks import DescriptionItem, Task


@dataclass(slots=True)
class FitItem:
    """What a task still needs: its fit, unless `stored_order` has it, and some accuracies."""

    task: Task
    accuracies: list[tuple[EstimatorSpec, int]] = field(default_factory=list)
    stored_order: bytes | None = None


WorkItem = FitItem | DescriptionItem


def failure(item: WorkItem, status: str, reason: str) -> WorkResult:
    """Return the result of an item that produced nothing."""
    if isinstance(item, DescriptionItem):
        return WorkResult(item.key, error=reason)
    fit = Fit(status, reason) if item.stored_order is None else None
    return WorkResult(item.task.key, fit, error=reason)
