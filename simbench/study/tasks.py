"""The fits and the dataset descriptions that a study consists of."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

from simbench.seeds import derive_seed
from simbench.study.model import Cell, Study, digest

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


class DescriptionItem(NamedTuple):
    """Record the feature names, truth and complexity of one replicate's dataset."""

    key: str
    cell: Cell
    replicate: int
    complexity: tuple[str, ...]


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


def descriptions_of(study: Study, cell: Cell) -> list[DescriptionItem]:
    """Return the item that describes each replicate of a cell's dataset."""
    measures = tuple(sorted(study.complexity)) if cell.purpose == "study" else ()
    key = digest(cell.data_key, cell.purpose, measures, DESCRIPTION_VERSION)
    return [
        DescriptionItem(f"{key} {replicate}", cell, replicate, measures)
        for replicate in range(cell.replicates)
    ]
