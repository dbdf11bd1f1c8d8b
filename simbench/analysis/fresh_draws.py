"""Fit selectors again at one point of a sampled design, on populations that the study never saw."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import decode_source
from pathlib import Path

import pandas as pd

from simbench.analysis.study_tables import StudyTables
from simbench.errors import InputError
from simbench.execution.backends.local import InProcess
from simbench.execution.plan import execute, make_plan
from simbench.execution.work import WorkerContext
from simbench.plugins import objects
from simbench.store.database import Store
from simbench.study.model import Study
from simbench.study.nodes import is_ours, nodes_within

#: The number of the first fresh replicate, which is past those of any study and of its tuning.
FIRST_FRESH = 2_000_000_000


def draw_again(
    tables: StudyTables, measure: str, point: int, series: Sequence[str], n_draws: int
) -> pd.DataFrame:
    """Return a measure in a row per fresh draw at a point, and a column per series.

    The fits run in this process and stay in memory, so that reading results never changes a store.
    """
    design, numbers = tables.design.cells, range(FIRST_FRESH, FIRST_FRESH + n_draws)
    chosen = design[(design["point"] == point) & design["series"].isin(series)]
    cells = tuple(tables.study.cells[number].with_replicates(numbers) for number in chosen.index)
    study, store = replace(tables.study, cells=cells, complexity=()), Store()
    context = tables.context or _context_from_store(tables, study)
    execute(study, make_plan(study, store), store, InProcess(), context, lambda results: None)
    fresh = StudyTables(study, store)
    if len(fresh.failures) and not fresh.cell_scores.has(measure):
        first = fresh.failures.iloc[0]
        raise InputError(f"The fresh fits of {first['selector']} failed: {first['message']}")
    return fresh.cell_scores.replicates.pivot(index="replicate", columns="series", values=measure)


def _context_from_store(tables: StudyTables, study: Study) -> WorkerContext:
    """Return what the fits of a loaded study need, and raise if its plug-ins have changed."""
    nodes = [[cell.selector.node, cell.source.generator] for cell in study.cells]
    targets = {node["_target_"] for node in nodes_within(nodes) if not is_ours(node["_target_"])}
    edited = [
        name for name, text in study.plugin_source.items() if not _is_as_stored(study, name, text)
    ]
    if any(map(objects.is_object, targets)) or (targets and edited):
        raise InputError(
            "Fresh draws need the study's own code, which was handed over in Python or has been "
            "edited since. Call worst_case on what simbench.run returns: it keeps the stored fits."
        )
    files = {cell.source.table: cell.source for cell in study.cells if cell.source.table}
    real_data = {name: tables.file_of(source) for name, source in files.items()}
    return WorkerContext(real_data, study.plugin_dirs)


def _is_as_stored(study: Study, relative: str, text: str) -> bool:
    """Return whether the first file of this name in the study's folders has the stored text."""
    paths = [path for folder in study.plugin_dirs if (path := Path(folder, relative)).is_file()]
    return bool(paths) and decode_source(paths[0].read_bytes()) == text
