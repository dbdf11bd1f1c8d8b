"""The ROC curve of a selection, on rows that neither the selector nor the classifier saw."""

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import roc_curve

from simbench.analysis.store_reader import task_data_of
from simbench.analysis.study_tables import StudyTables
from simbench.execution.accuracy import numbered, top_columns
from simbench.measures.prediction import confidences
from simbench.seeds import globals_restored, seed_globals, seeded
from simbench.selectors.adapter import transforming_part
from simbench.store.records import unpack
from simbench.study.model import Cell
from simbench.study.nodes import build_estimator
from simbench.study.tasks import tasks_of

MAX_RESAMPLES = 25
RATES = np.linspace(0, 1, 101)


def roc_curves(tables: StudyTables, cell: Cell, k: int, positive: str) -> pd.DataFrame:
    """Return a row for each of the first resamples: its sensitivity at each of `RATES`."""
    tasks = list(tasks_of(cell, k if cell.selector.depends_on_k else None, range(1)))[
        :MAX_RESAMPLES
    ]
    fits, curves = dict(tables.store.fits(task.key for task in tasks)), []
    with task_data_of(tables.study, tables.store, cell) as cache, globals_restored():
        # A pipeline's fitted steps are not stored, so its classifier cannot be trained again.
        if cell.classifier is None or transforming_part(build_estimator(cell.selector)):
            return pd.DataFrame()
        for task in tasks:
            if task.key not in fits or not (order := fits[task.key].order):
                continue
            data = cache.task_data(cell, task.replicate, task.resample, tested=True)
            y, test_y = numbered(data, positive)
            if set(test_y.tolist()) == {0, 1}:
                X, test_X = top_columns(data, unpack(order), k)
                seed_globals(task.seed)
                model = seeded(clone(build_estimator(cell.classifier)), task.seed).fit(X, y)
                false, true, _ = roc_curve(test_y, confidences(model, test_X)[:, 0])
                curves.append(np.interp(RATES, false, true))
    return pd.DataFrame(curves, columns=RATES)
