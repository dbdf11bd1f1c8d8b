"""Read a cell's fits from the store, with features in an order that its replicates share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simbench.execution.spared_scores import with_scores
from simbench.execution.task_data import TaskDataCache
from simbench.store.database import Store
from simbench.store.records import Fit, unpack
from simbench.study.model import Cell, Study
from simbench.study.plugins import plugins_importable
from simbench.study.tasks import Task, descriptions_of, tasks_of

BLOCK_VALUES = 4_000_000  # Rankings are read about this many features at a time.
NOT_RUN = Fit("skipped", "It has not been run yet.")


class Features(NamedTuple):
    names: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()
    stands_for: tuple[str, ...] = ()


class Replicate(NamedTuple):
    """A dataset's description. `places` maps its columns to their place in `features`."""

    features: Features
    places: NDArray[np.int32]
    facts: dict[str, Any]


@dataclass(frozen=True)
class FitBlock:
    """Whole replicates that have the same features. The arrays cover the `ok` tasks."""

    features: Features
    tasks: list[Task]
    fits: list[Fit]
    places: list[NDArray[np.int32]]
    store: Store

    @cached_property
    def ok(self) -> NDArray[np.intp]:
        return np.flatnonzero([fit.status == "ok" for fit in self.fits])

    @cached_property
    def orders(self) -> NDArray[np.int32]:
        """Each fit's features, best first."""
        rows = [self.places[i][unpack(self.fits[i].order or b"")] for i in self.ok]
        return np.array(rows, dtype=np.int32).reshape(len(rows), len(self.features.names))

    @cached_property
    def scores(self) -> NDArray[np.float32]:
        """Each fit's scores, by feature."""
        scores = np.empty(self.orders.shape, dtype=np.float32)
        fits = with_scores(self.tasks, self.fits, self.store)
        for row, i in zip(scores, self.ok, strict=True):
            row[self.places[i]] = unpack(fits[i].scores or b"")
        return scores

    @cached_property
    def n_by_lot(self) -> NDArray[Any]:
        return np.array([unpack(self.fits[i].n_by_lot or b"") for i in self.ok])

    @cached_property
    def natural_subsets(self) -> list[NDArray[np.int32] | None]:
        blobs = ((self.places[i], self.fits[i].natural) for i in self.ok)
        return [None if blob is None else places[unpack(blob)] for places, blob in blobs]


@contextmanager
def task_data_of(study: Study, store: Store, cell: Cell) -> Iterator[TaskDataCache]:
    """Make a cell's data again, from its generator or from the store's copy of its file."""
    table = cell.source.table
    with plugins_importable(study.plugin_dirs):
        yield TaskDataCache({table: store.table(table)} if table else {})


class StoreReader:
    """Reads one study's results."""

    def __init__(self, study: Study, store: Store) -> None:
        self.study, self.store = study, store
        self.errors = store.errors()
        self._replicates: dict[str, tuple[str, list[Replicate | None]]] = {}

    def replicates(self, cell: Cell) -> list[Replicate | None]:
        """Return each replicate's description, or None where the store lacks it."""
        key = f"{cell.data_key} {cell.numbers}"
        # Cells come dataset by dataset, so the latest of each purpose is all that is worth keeping.
        if self._replicates.get(cell.purpose, ("",))[0] != key:
            self._replicates[cell.purpose] = key, self._read_replicates(cell)
        return self._replicates[cell.purpose][1]

    def _read_replicates(self, cell: Cell) -> list[Replicate | None]:
        numbers = {item.key: place for place, item in enumerate(descriptions_of(self.study, cell))}
        replicates: list[Replicate | None] = [None] * len(numbers)
        distinct: dict[Features, Features] = {}
        for key, found in self.store.descriptions(numbers):
            features = Features(found.names, found.roles, found.stands_for)
            tested = found.tested_sizes
            facts = {
                "n_rows": sum(found.class_sizes.values()),
                "n_columns": len(found.names),
                "n_true": found.roles.count("relevant"),
                "n_missing": found.n_missing,
                "class_sizes": ":".join(map(str, found.class_sizes.values())),
                # As many rows as would give plain accuracy the variance of balanced accuracy.
                "n_tested": len(tested) ** 2 / sum(1 / size for size in tested),
                "n_tested_fewest": min(tested),
                **found.facts,
            }
            places = np.array(found.places, dtype=np.int32)
            replicates[numbers[key]] = Replicate(
                distinct.setdefault(features, features), places, facts
            )
        return replicates

    def blocks(
        self, cell: Cell, k: int | None, replicates: list[Replicate | None]
    ) -> Iterator[FitBlock]:
        """Yield the tasks of one of a cell's `fits`, in order."""
        start = 0
        for features, run in groupby(replicates, key=lambda each: each.features if each else None):
            stop = start + len(list(run))
            step = max(1, BLOCK_VALUES // (cell.resampling.count * (cell.source.shape[1] + 200)))
            for first in range(start, stop, step):
                tasks = list(tasks_of(cell, k, range(first, min(first + step, stop))))
                found = dict(self.store.fits(task.key for task in tasks))
                fits = [found.get(task.key, NOT_RUN) for task in tasks]
                described = [
                    replicates[first + n // cell.resampling.count] for n in range(len(tasks))
                ]
                if features is None:  # Without the names, even a finished fit says nothing yet.
                    fits = [NOT_RUN if fit.status == "ok" else fit for fit in fits]
                places = [each.places for each in described if each is not None]
                yield FitBlock(features or Features(), tasks, fits, places, self.store)
            start = stop
