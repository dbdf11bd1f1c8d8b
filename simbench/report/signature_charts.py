"""The features of a signature against the outcome, and its ROC curve."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simbench.analysis.roc import roc_curves
from simbench.analysis.study_tables import StudyTables
from simbench.data.dataset import Dataset
from simbench.outcomes import CLASSES
from simbench.outcomes.classes import positive_class
from simbench.outcomes.survival import kaplan_meier
from simbench.report.charts import Axis, Chart, Guide, Lines, Panel, Samples, Strips

MAX_POINTS = 900


def signature_chart(name: str, title: str, dataset: Dataset, features: list[str]) -> Chart:
    panel, reading = _PANELS[dataset.outcome.name]
    # Long names of taxa and genes are told apart by their ends as often as by their starts.
    panels = [
        panel(
            f if len(f) <= 28 else f"{f[:18]}...{f[-7:]}",
            dataset.y,
            dataset.X[:, dataset.feature_names.index(f)],
        )
        for f in features
    ]
    caption = f"{title}: the signature's first features, after preprocessing. {reading}"
    return Chart(name, caption, panels, n_columns=3, height=2.0, shares_y=False)


def _by_class(title: str, y: NDArray[Any], values: NDArray[Any]) -> Panel:
    return Panel(
        title, Strips(pd.DataFrame({"group": y.astype(str), "y": values})), y=Axis("value")
    )


def _against_response(title: str, y: NDArray[Any], values: NDArray[Any]) -> Panel:
    rows = pd.DataFrame({"x": values, "y": y, "group": ""})[:: 1 + len(y) // MAX_POINTS]
    return Panel(title, Samples(rows), Axis("value"), Axis("outcome"))


def _survival_by_half(title: str, y: NDArray[Any], values: NDArray[Any]) -> Panel:
    is_high = (
        values > np.median(values) if values.max() > np.median(values) else values == values.max()
    )
    curves = (
        pd.DataFrame(np.transpose(kaplan_meier(y[rows])), columns=["x", "y"]).assign(group=group)
        for group, rows in (("low values", ~is_high), ("high values", is_high))
    )
    lines = Lines(pd.concat(curves, ignore_index=True), is_step=True)
    return Panel(title, lines, Axis("time"), Axis("free of the event", (0, 1.02)))


_PANELS = {
    "classes": (_by_class, "Lines are medians."),
    "continuous": (_against_response, "Each dot is a training sample."),
    "survival": (
        _survival_by_half,
        "These are Kaplan-Meier curves of the training samples, parted at the feature's median. "
        "The same samples chose the features, so new ones would differ less.",
    ),
}


def roc_chart(tables: StudyTables, chosen: list[tuple[str, pd.Series]]) -> Iterator[Chart]:
    """Yield a panel for each of these rows of the summary whose data has two classes."""
    panels = []
    axes = Axis("1 - specificity", (-0.02, 1.02)), Axis("sensitivity", (-0.02, 1.02))
    for title, row in chosen:
        cell = tables.study.cells[row["cell"]]
        if cell.classifier is None or cell.source.outcome is not CLASSES:
            continue
        sizes = (data := tables.draw(cell)).outcome.summarise(data.y)
        asked = next((metric.positive_class for metric in cell.classifier.metrics), None)
        if positive := positive_class(sizes, asked, title):
            try:
                curves = roc_curves(tables, cell, row["k"], positive)
            except (ImportError, AttributeError):  # A plug-in is gone, or gives no confidences.
                continue
            if len(curves):
                mean = pd.DataFrame({"x": [0, *curves], "y": [0, *curves.mean()], "group": "mean"})
                name = f"{title}, {tables.labels.series(row['series'])}, detecting {positive}"
                marks = Lines(mean, faint=curves)
                panels.append(
                    Panel(name, marks, *axes, [Guide("guessing", is_faint=True)], row["series"])
                )
    if panels:
        caption = (
            "ROC curves of a classifier on the top k, for samples that no fit saw: the test cohort "
            "if there is one, else those outside the resample. Thin lines are the first resamples, "
            "each with its own top k, and the thick line is their mean."
        )
        yield Chart("roc", caption, panels)
