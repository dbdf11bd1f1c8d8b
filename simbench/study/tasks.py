"""The fits and the dataset descriptions that a study consists of."""

from collections.abc import Iterator
from typing import NamedTuple

from simbench.study import keys
from simbench.study.model import Cell, Study


class Task(NamedTuple):
    """One fit of one selector on one sample. `k` is None if the fit serves every k."""

    key: str
    cell: Cell
    replicate: int
    resample: int
    k: int | None

    @property
    def seed(self) -> int:
        return keys.task_seed(self.cell, self.replicate, self.resample, self.k)


class DescriptionItem(NamedTuple):
    """Record the feature names, truth and complexity of one replicate's dataset."""

    key: str
    cell: Cell
    replicate: int
    complexity: tuple[str, ...]


def tasks_of(cell: Cell, k: int | None, places: range | None = None) -> Iterator[Task]:
    """Yield the tasks of one of a cell's `fits`, for all its replicates or those at `places`."""
    numbers = cell.numbers if places is None else cell.numbers[places.start : places.stop]
    for replicate in numbers:
        for resample in range(cell.resampling.count):
            key = keys.task_key(cell, replicate, resample, k)
            yield Task(key, cell, replicate, resample, k)


def all_tasks(study: Study) -> Iterator[Task]:
    """Yield every task, the reference fits and label shuffles too. Some may come twice."""
    for cell in study.planned_cells():
        for k in cell.fits:
            yield from tasks_of(cell, k)


def descriptions_of(study: Study, cell: Cell) -> list[DescriptionItem]:
    """Return the item that describes each replicate of a cell's dataset."""
    measures = tuple(sorted(study.complexity)) if cell.purpose == "study" else ()
    return [
        DescriptionItem(key, cell, replicate, measures)
        for replicate, key in zip(cell.numbers, keys.description_keys(cell, measures), strict=True)
    ]


def all_descriptions(study: Study) -> Iterator[DescriptionItem]:
    """Yield the items that describe every dataset. Some may come twice."""
    cells = {(c.data_key, c.purpose, c.numbers): c for c in study.planned_cells()}.values()
    for cell in cells:
        if cell.purpose != "shuffled":
            yield from descriptions_of(study, cell)
