"""What `run`, `load_results` and `assess` return."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from simbench.analysis.store_reader import task_data_of
from simbench.analysis.study_tables import StudyTables
from simbench.data.dataset import Dataset
from simbench.errors import InputError
from simbench.study.keys import content_hash
from simbench.study.tasks import Task, all_tasks, descriptions_of


class Results:
    """The tables of one command, as DataFrames. docs/outputs.md explains their columns."""

    def __init__(self, tables: StudyTables) -> None:
        self._tables = tables

    @property
    def runs(self) -> pd.DataFrame:
        """A row per task and k."""
        return self._tables.runs

    @property
    def summary(self) -> pd.DataFrame:
        """A row per dataset, selector and k."""
        return self._tables.summary

    @property
    def features(self) -> pd.DataFrame:
        """Each feature's selection frequency and mean rank; empty without resampling."""
        return self._tables.features

    @property
    def signature(self) -> pd.DataFrame:
        """The features of real data that each selector kept, with their effects and q-values."""
        return self._tables.signature

    @property
    def datasets(self) -> pd.DataFrame:
        """A row per dataset and replicate, with its size and complexity."""
        return self._tables.datasets

    @property
    def output(self) -> Path | None:
        """The output folder, or None after `assess`."""
        path = self._tables.store.path
        return None if path is None else path.parent

    def dataset(self, task: str) -> Dataset:
        """Return the sample that a task's selector saw: resampled, imputed and scaled."""
        if not isinstance(task, str) or task not in self._tasks:
            raise InputError(f"There is no task {task!r} here. Give a value of runs['task'].")
        _, cell, replicate, resample, _ = self._tasks[task]
        study, store = self._tables.study, self._tables.store
        with task_data_of(study, store, cell) as cache:
            drawn = content_hash(cache.split(cell, replicate)[0])
            sample = cache.task_data(cell, replicate, resample, tested=False)
        for _, stored in store.descriptions([descriptions_of(study, cell)[replicate].key]):
            if stored.checksum != drawn:
                raise InputError(
                    f"{cell.source.name} no longer comes out as it did in the run: its generator "
                    "or a library has changed. The versions of then are in provenance.json."
                )
        return sample.train

    @cached_property
    def _tasks(self) -> dict[str, Task]:
        return {task.key: task for task in all_tasks(self._tables.study)}

    def __repr__(self) -> str:
        study = self._tables.study
        n_tasks = sum(cell.n_tasks for cell in study.cells)
        return f"<Results of {study.name}: {n_tasks:,} tasks; see .summary and .runs>"


def tables_of(results: Results) -> StudyTables:
    """Return the fuller tables that our own sections read. They are no part of the public API."""
    return results._tables
