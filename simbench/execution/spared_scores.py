"""Compute again the scores that were left out of the store to keep it small.

On wide data they would be two thirds of the file, and only the measures of weights read them.
"""

import warnings
from collections.abc import Sequence

import numpy as np

from simbench.errors import SimbenchWarning
from simbench.execution.work import FitItem, WorkerContext, WorkItem
from simbench.store.database import Store
from simbench.store.records import Fit, pack, unpack
from simbench.study.model import Cell
from simbench.study.nodes import is_all_ours
from simbench.study.tasks import Task

WIDE = 1000  # Features.


def can_spare_scores(cell: Cell) -> bool:
    """Say whether a cell's data is wide, and its fits need only the store's table and our code."""
    return (
        cell.source.is_real
        and cell.source.shape[1] >= WIDE
        and not cell.preprocessing.changes_values
        and is_all_ours(cell.selector)
    )


def with_scores(tasks: Sequence[Task], fits: Sequence[Fit], store: Store) -> list[Fit]:
    """Return one cell's fits with the scores that were left out; NaN where a refit differs."""
    lacking = [n for n, fit in enumerate(fits) if fit.status == "ok" and fit.scores is None]
    if not lacking:
        return list(fits)
    from simbench.execution.backends.local import InProcess

    cell, whole = tasks[0].cell, list(fits)
    table = str(cell.source.table)
    items: list[WorkItem] = [FitItem(tasks[n]) for n in lacking]
    arrivals = InProcess().run(items, WorkerContext({table: store.table(table)}))
    for n, [result] in zip(lacking, list(arrivals), strict=True):
        order, again = unpack(fits[n].order or b""), result.fit
        if again and again.order and np.array_equal(unpack(again.order), order):
            whole[n] = fits[n]._replace(scores=again.scores)
            continue
        whole[n] = fits[n]._replace(scores=pack(np.full(len(order), np.nan)))
        warnings.warn(
            f"{cell.selector.name} no longer ranks {cell.source.name} as it did in the run, so its "
            "scores are unknown, and the measures of them are left empty. Choose a new output=DIR.",
            SimbenchWarning,
            stacklevel=1,
        )
    return whole
