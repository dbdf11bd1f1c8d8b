"""The items of work that a back end is given."""

from dataclasses import dataclass, field

from simbench.plugins.snapshot import Snapshot
from simbench.store.records import Fit, WorkResult
from simbench.study.drawing import RealData
from simbench.study.model import EstimatorSpec
from simbench.study.tasks import DescriptionItem, Task

#: A worker's replies start after this line. Before it, an import may have printed something.
GREETING = b"simbench worker\n"
# Threads within a worker would fight the other workers, and change sums in their last digits.
THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


@dataclass(frozen=True)
class WorkerContext:
    """What every item of a run may need."""

    real_data: RealData
    plugin_dirs: tuple[str, ...] = ()
    timeout: float | None = None
    snapshot: Snapshot = field(default_factory=Snapshot)
    #: Those of the plug-ins, whose versions a worker reports with our own.
    libraries: tuple[str, ...] = ()
    #: A folder for copies of files. Its owner removes it, since a worker ends by being killed.
    scratch: str | None = None
    #: Whether to open the debugger at a failure, which only the calling process can.
    pdb: bool = False

    @property
    def has_plugins(self) -> bool:
        return bool(self.plugin_dirs or self.snapshot.sources or self.libraries)


@dataclass(slots=True)
class FitItem:
    """What a task still needs: its fit, unless `stored_order` has it, and some accuracies."""

    task: Task
    accuracies: list[tuple[EstimatorSpec, int]] = field(default_factory=list)
    stored_order: bytes | None = None
    #: If False, a fit that turns out to be quick leaves its scores out.
    needs_scores: bool = True


WorkItem = FitItem | DescriptionItem


def failure(item: WorkItem, status: str, reason: str) -> WorkResult:
    """Return the result of an item that produced nothing."""
    if isinstance(item, DescriptionItem):
        return WorkResult(item.key, error=reason)
    fit = Fit(status, reason) if item.stored_order is None else None
    return WorkResult(item.task.key, fit, error=reason)


def key_of(item: WorkItem) -> str:
    """Return the key under which an item's result is stored."""
    return item.key if isinstance(item, DescriptionItem) else item.task.key
