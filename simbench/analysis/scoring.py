"""One pass over the store, into the tidy tables that everything else is computed from."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simbench.analysis.per_replicate import (
    StabilityScorer,
    count_features,
    feature_frequencies,
    shuffled_frequencies,
    with_null_frequencies,
)
from simbench.analysis.per_task import reference_fits, score_tasks
from simbench.analysis.store_reader import StoreReader
from simbench.store.database import Store
from simbench.study.model import Cell, Study
from simbench.study.plugins import plugins_importable


@dataclass(frozen=True)
class ScoredFits:
    """Each table's `cell` column is an index into the study's cells.

    In `tasks` and `stability`, rows with `shuffled` set belong to the label shuffles.
    """

    tasks: pd.DataFrame  # A row per task and k.
    stability: pd.DataFrame  # A row per replicate and k, where there are resamples.
    features: pd.DataFrame  # A row per k and feature, where there are resamples.
    facts: pd.DataFrame  # A row per replicate, for the first cell on each dataset.
    measure_faults: dict[str, str]  # Why a user's own measure failed, by its name.


class _Columns:
    """Gathers rows as plain lists, since thousands of small DataFrames are slow."""

    def __init__(self) -> None:
        self._columns: dict[str, list[Any]] = defaultdict(list)
        self._n_rows = 0

    def extend(self, columns: dict[str, Any], **constants: Any) -> None:
        n_new = len(next(iter(columns.values())))
        for name, values in (columns | {n: [v] * n_new for n, v in constants.items()}).items():
            column = self._columns[name]
            column += [np.nan] * (self._n_rows - len(column))
            column += values.tolist() if isinstance(values, np.ndarray) else values
        self._n_rows += n_new

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame({name: pd.Series(values) for name, values in self._columns.items()})


def score_fits(study: Study, store: Store) -> ScoredFits:
    """Score everything that the store holds of a study."""
    reader = StoreReader(study, store)
    scorer = StabilityScorer(reader)
    tasks, stability, features, facts = _Columns(), [], [], []
    seen: set[tuple[str, int]] = set()
    with store.guard(), plugins_importable(study.plugin_dirs):
        for number, cell in enumerate(study.cells):
            replicates, references = reader.replicates(cell), reference_fits(reader, cell)
            for replicate, described in zip(cell.numbers, replicates, strict=True):
                if described and (cell.data_key, replicate) not in seen:
                    seen.add((cell.data_key, replicate))
                    facts.append({"cell": number, "replicate": replicate, **described.facts})

            counts: list[pd.DataFrame] = []
            nulls: list[Any] = []
            variants: list[tuple[Cell, Any]] = [(cell, replicates)]
            if cell.shuffled_cell:  # Every shuffle is of the first replicate's dataset.
                variants.append((cell.shuffled_cell, replicates[:1] * cell.n_shuffles))
            for variant, its_replicates in variants:
                labels = {"cell": number, "shuffled": variant is not cell}
                for fit_k, ks in variant.fits.items():
                    for block in reader.blocks(variant, fit_k, its_replicates):
                        for columns in score_tasks(reader, block, ks, references):
                            tasks.extend(columns, **labels)
                        if cell.resampling.method == "none" or not len(block.ok):
                            continue
                        stability += [row | labels for row in scorer.rows(block, ks)]
                        asked = tuple(k for k in ks if k in cell.ks)
                        if variant is not cell:
                            nulls += shuffled_frequencies(block, asked)
                        elif study.summary is None:
                            counts += count_features(block, asked)
            if counts:
                frequencies = with_null_frequencies(feature_frequencies(counts, cell), nulls)
                features.append(frequencies.assign(cell=number))
    return ScoredFits(
        tasks.frame(),
        pd.DataFrame(stability),
        pd.concat(features, ignore_index=True) if features else pd.DataFrame(),
        pd.DataFrame(facts, columns=None if facts else ["cell", "replicate"]),
        scorer.own.faults,
    )
