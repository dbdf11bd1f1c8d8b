"""The features of a signature by class, and its ROC curve."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simbench.analysis.roc import roc_curves
from simbench.analysis.study_tables import StudyTables
from simbench.data.dataset import Dataset
from simbench.outcomes import positive_class
from simbench.report.content import Chart
from simbench.report.plots.panels import Panel, facets
from simbench.report.plots.style import COLOURS, styles_for

MAX_POINTS = 300  # Of each class.


def by_class_chart(name: str, title: str, dataset: Dataset, features: list[str]) -> Chart:
    classes = np.unique(dataset.y)

    def panel(feature: str, ax: Axes) -> None:
        values, rng = dataset.X[:, dataset.feature_names.index(feature)], np.random.default_rng(0)
        for place, label in enumerate(classes):
            own = values[dataset.y == label]
            x = place + rng.uniform(-0.22, 0.22, min(len(own), MAX_POINTS))
            ax.plot(
                x,
                own[:MAX_POINTS],
                "o",
                ms=3,
                mew=0,
                alpha=0.7,
                color=COLOURS[place % len(COLOURS)],
            )
            ax.plot([place - 0.3, place + 0.3], [np.median(own)] * 2, color="black", lw=1.2)
        labels = [str(label)[:14] for label in classes]
        ax.set_xticks(range(len(classes)), labels, rotation=30 if len("".join(labels)) > 24 else 0)
        ax.set_ylabel("value")
        ax.grid(axis="x", visible=False)

    # Long names of taxa and genes are told apart by their ends as often as by their starts.
    panels = [(f if len(f) <= 28 else f"{f[:18]}...{f[-7:]}", f) for f in features]
    caption = f"{title}: the signature's first features, after preprocessing. Lines are medians."
    return Chart(
        name,
        caption,
        partial(facets, panels, panel, n_columns=min(3, len(panels)), height=1.9, share=False),
    )


def roc_chart(tables: StudyTables, chosen: list[tuple[str, pd.Series]]) -> Iterator[Chart]:
    """Yield a panel for each of these rows of the summary whose data has two classes."""
    panels: list[Panel] = []
    for title, row in chosen:
        cell = tables.study.cells[row["cell"]]
        if cell.classifier is None:
            continue
        sizes = (data := tables.draw(cell)).outcome.summarise(data.y)
        asked = next((metric.positive_class for metric in cell.classifier.metrics), None)
        if positive := positive_class(sizes, asked, title):
            try:
                curves = roc_curves(tables, cell, row["k"], positive)
            except (ImportError, AttributeError):  # A plug-in is gone, or gives no confidences.
                continue
            if len(curves):
                panels.append((f"{title}, {row['series']}: detecting {positive}", (row, curves)))
    styles = styles_for(tables.design.series)

    def panel(content: Any, ax: Axes) -> None:
        row, curves = content
        colour = styles[row["series"]].colour
        ax.plot(curves.columns, curves.T, color=colour, lw=0.5, alpha=0.2)
        ax.plot([0, *curves.columns], [0, *curves.mean()], color=colour, lw=2)
        ax.plot([0, 1], [0, 1], ":", color="#888888")
        ax.set(xlabel="1 - specificity", ylabel="sensitivity", aspect="equal")

    if panels:
        caption = (
            "ROC curves on samples that no fit saw: the test cohort if there is one, else those "
            "outside the resample. Thin lines are the first resamples, each with its own top k, "
            "and the thick line is their mean."
        )
        yield Chart("roc", caption, partial(facets, panels, panel))
