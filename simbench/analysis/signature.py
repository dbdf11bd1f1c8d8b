"""The features of real data that a selector keeps often, and that truly go with the outcome."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simbench.analysis.differences import own_effects
from simbench.analysis.store_reader import task_data_of
from simbench.data.dataset import Dataset
from simbench.errors import InputError
from simbench.store.database import Store
from simbench.study.model import Cell, Study
from simbench.study.preprocessed import preprocessed

COLUMNS = [
    "feature",
    "in_signature",
    "frequency",
    "null_frequency",
    "effect",
    "direction",
    "q_value",
]


class Signatures:
    """`faults` says for which datasets no q-values could be had, and why."""

    def __init__(self, study: Study, store: Store) -> None:
        self._study, self._store = study, store
        self._differences: dict[str, pd.DataFrame] = {}
        self.faults: dict[str, str] = {}

    def table(self, features: pd.DataFrame) -> pd.DataFrame:
        """Return a row for each cell on real data, k and feature that was ever kept."""
        parts = list(self._parts(features[features["frequency"] > 0])) if len(features) else []
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

    def _parts(self, features: pd.DataFrame) -> Iterator[pd.DataFrame]:
        for (number, _), rows in features.groupby(["cell", "k"], sort=False):
            cell = self._study.cells[number]
            if not cell.source.is_real:
                continue
            rows = rows.join(self._differences_of(cell), on="feature")
            is_in = (rows["q_value"] <= self._study.error_rate) & (
                rows["frequency"] >= self._study.min_frequency
            )
            rows = rows.assign(in_signature=is_in & (not cell.selector.is_control))
            rows = rows.sort_values(["in_signature", "frequency"], ascending=False, kind="stable")
            yield rows.reindex(columns=["cell", "k", *COLUMNS])

    def _differences_of(self, cell: Cell) -> pd.DataFrame:
        key = f"{cell.data_key} {cell.preprocessing}"
        if key not in self._differences:
            try:
                found = own_effects(self.whole_dataset(cell, adjusted=False))
            except (InputError, ImportError, AttributeError) as error:  # Or a user's step is gone.
                self.faults[cell.source.name] = str(error)
                found = pd.DataFrame(columns=["effect", "direction", "q_value"], dtype=float)
            self._differences[key] = found
        return self._differences[key]

    def whole_dataset(self, cell: Cell, *, adjusted: bool) -> Dataset:
        """Return the training rows, preprocessed but for the scaling and the prefilter."""
        settings: Any = {"prefilter": None, "scale": "raw"} | (
            {} if adjusted else {"adjust": False}
        )
        with task_data_of(self._study, self._store, cell) as cache:
            train, rng = cache.split(cell, 0)[0], np.random.default_rng(0)
            steps = replace(cell.preprocessing, **settings)
            return preprocessed(steps, train, train.take_rows(np.arange(0)), rng)[0]
