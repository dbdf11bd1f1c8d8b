"""The features of a signature against the outcome, and its ROC curve."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from simbench.analysis.roc import roc_curves
from simbench.analysis.study_tables import StudyTables
from simbench.data.dataset import Dataset
from simbench.outcomes import CLASSES
from simbench.outcomes.classes import positive_class
from simbench.outcomes.survival import kaplan_meier
from simbench.report.content import Chart
from simbench.report.plots.panels import Panel, facets
from simbench.report.plots.style import COLOURS, styles_for

MAX_POINTS = 300  # Of each class.


def signature_chart(name: str, title: str, dataset: Dataset, features: list[str]) -> Chart:
    draw, reading = _PANELS[dataset.outcome.name]
    # Long names of taxa and genes are told apart by their ends as often as by their starts.
    panels = [
        (
            f if len(f) <= 28 else f"{f[:18]}...{f[-7:]}",
            dataset.X[:, dataset.feature_names.index(f)],
        )
        for f in features
    ]
    caption = f"{title}: the signature's first features, after preprocessing. {reading}"
    panel = partial(draw, dataset.y)
    return Chart(
        name,
        caption,
        partial(facets, panels, panel, n_columns=min(3, len(panels)), height=1.9, share=False),
    )


def _by_class(y: NDArray[Any], values: NDArray[Any], ax: Axes) -> None:
    classes, rng = np.unique(y), np.random.default_rng(0)
    for place, label in enumerate(classes):
        own, colour = values[y == label], COLOURS[place % len(COLOURS)]
        x = place + rng.uniform(-0.22, 0.22, min(len(own), MAX_POINTS))
        ax.plot(x, own[:MAX_POINTS], "o", ms=3, mew=0, alpha=0.7, color=colour)
        ax.plot([place - 0.3, place + 0.3], [np.median(own)] * 2, color="black", lw=1.2)
    labels = [str(label)[:14] for label in classes]
    ax.set_xticks(range(len(classes)), labels, rotation=30 if len("".join(labels)) > 24 else 0)
    ax.set_ylabel("value")
    ax.grid(axis="x", visible=False)


def _against_response(y: NDArray[Any], values: NDArray[Any], ax: Axes) -> None:
    step = 1 + len(y) // (3 * MAX_POINTS)
    ax.plot(values[::step], y[::step], "o", ms=3, mew=0, alpha=0.7, color=COLOURS[0])
    ax.set(xlabel="value", ylabel="outcome")


def _survival_by_half(y: NDArray[Any], values: NDArray[Any], ax: Axes) -> None:
    is_high = (
        values > np.median(values) if values.max() > np.median(values) else values == values.max()
    )
    for label, rows, colour in (("low", ~is_high, COLOURS[0]), ("high", is_high, COLOURS[4])):
        ax.step(*kaplan_meier(y[rows]), where="post", color=colour, lw=1.2, label=label)
    ax.set(xlabel="time", ylabel="free of the event", ylim=(0, 1.02))
    ax.legend(fontsize="x-small", frameon=False)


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
    panels: list[Panel] = []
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
