"""From a study to its tasks, and from the store's contents to the work that is left."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

from simbench.runner.store import Store
from simbench.runner.study import Cell, Method, Study, digest
from simbench.seeds import derive_seed

# Raise it when a change alters what a dataset's description holds.
DESCRIPTION_VERSION = 1


class Task(NamedTuple):
    """One fit of one selector on one sample. `k` is None if the fit serves every k."""

    key: str
    cell: Cell
    replicate: int
    resample: int
    k: int | None

    @property
    def seed(self) -> int:
        return derive_seed(self.cell.seed_name, self.replicate, self.resample, self.k or 0)


@dataclass(slots=True)
class FitJob:
    """What a task still needs: its fit, unless `stored_order` has it, and some accuracies."""

    task: Task
    accuracies: list[tuple[Method, int]] = field(default_factory=list)
    stored_order: bytes | None = None


class DescribeJob(NamedTuple):
    """Record the feature names, truth and complexity of one replicate's dataset."""

    key: str
    cell: Cell
    replicate: int
    complexity: tuple[str, ...]


Job = FitJob | DescribeJob


@dataclass
class Plan:
    """The jobs that are left, in the order to run them, and the count of tasks behind them."""

    jobs: list[Job]
    n_tasks: int
    n_left: int


def tasks_of(cell: Cell, k: int | None, replicates: range | None = None) -> Iterator[Task]:
    """Yield the tasks of one of a cell's `fits`, replicate by replicate."""
    for replicate in range(cell.replicates) if replicates is None else replicates:
        for resample in range(cell.resampling.count):
            name = f"{cell.key} {replicate} {resample} {k}"
            # The letter keeps a spreadsheet from reading a key such as 12e345 as a number.
            key = "t" + blake2b(name.encode(), digest_size=10).hexdigest()
            yield Task(key, cell, replicate, resample, k)


def all_tasks(study: Study) -> Iterator[Task]:
    """Yield every task, the reference fits and label shuffles too. Some may come twice."""
    for cell in study.planned_cells():
        for k in cell.fits:
            yield from tasks_of(cell, k)


def descriptions_of(study: Study, cell: Cell) -> list[DescribeJob]:
    """Return the job that describes each replicate of a cell's dataset."""
    measures = tuple(sorted(study.complexity)) if cell.purpose == "study" else ()
    key = digest(cell.data_key, cell.purpose, measures, DESCRIPTION_VERSION)
    return [
        DescribeJob(f"{key} {replicate}", cell, replicate, measures)
        for replicate in range(cell.replicates)
    ]


def make_plan(study: Study, store: Store) -> Plan:
    """Find what the store lacks. A task that failed counts as lacking."""
    wanted: dict[str, FitJob] = {}
    for cell in study.planned_cells():
        for fit_k, ks in cell.fits.items():
            accuracies = [(cell.classifier, k) for k in ks] if cell.classifier else []
            for task in tasks_of(cell, fit_k):
                job = wanted.setdefault(task.key, FitJob(task))
                job.accuracies += [each for each in accuracies if each not in job.accuracies]

    fitted = store.fitted(wanted)
    scored = store.accuracies(key for key in fitted if wanted[key].accuracies)
    for key in fitted:
        job = wanted[key]
        job.accuracies = [(c, k) for c, k in job.accuracies if (key, c.key, k) not in scored]
    for key, fit in store.fits(key for key in fitted if wanted[key].accuracies):
        wanted[key].stored_order = fit.order
    fit_jobs = [job for key, job in wanted.items() if key not in fitted or job.accuracies]

    longest: dict[tuple[str, str], Cell] = {}
    for cell in sorted(study.planned_cells(), key=lambda cell: cell.replicates):
        if cell.purpose != "shuffled":
            longest[cell.data_key, cell.purpose] = cell
    describing = {job.key: job for cell in longest.values() for job in descriptions_of(study, cell)}
    described = store.described(describing)
    jobs: list[Job] = [job for key, job in describing.items() if key not in described]
    return Plan(sorted([*jobs, *fit_jobs], key=_turn), len(wanted), len(fit_jobs))


def _turn(job: Job) -> tuple[int, str, str, int]:
    """Keep the jobs of one sample together, so that a worker draws it once.

    Replicates finish one by one, which makes a partial run useful. Datasets come in the
    arbitrary order of their keys, which makes the pace so far a fair guide to the time left.
    """
    if isinstance(job, DescribeJob):
        return job.replicate, job.cell.data_key, "", 0
    task = job.task
    return task.replicate, task.cell.data_key, task.cell.sample_key, task.resample
