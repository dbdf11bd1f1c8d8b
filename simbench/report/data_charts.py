"""The figures of the data itself: its classes, its difficulty, and its often-kept features."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from simbench.analysis.columns import label_of
from simbench.analysis.difficulty import best_separating_pair, mean_complexity
from simbench.analysis.study_tables import StudyTables
from simbench.errors import InputError
from simbench.outcomes import CLASSES
from simbench.report.content import Chart
from simbench.report.plots.curves import plot_bars, plot_curves
from simbench.report.plots.panels import Panel, facets, split
from simbench.report.plots.style import COLOURS, MARKERS, Style, Styles, legend_handles
from simbench.report.score_charts import ScoreCharts, paged

MAX_POINTS = 1000
MAX_DATASETS = 6


def class_scatter(charts: ScoreCharts) -> Iterator[Chart]:
    """Yield the classes on two relevant features, at each level of the main factor."""
    tables, main_factor = charts.tables, charts.main_factor
    has_classes = all(cell.source.outcome is CLASSES for cell in tables.study.cells)
    if not (has_classes and tables.has("n_true")) or tables.main["n_true"].min() < 2:
        return
    table = tables.main.dropna(subset="n_rows")
    by = ["problem"] if "problem" in charts.factors else ["n_samples", main_factor]
    by = [f for f in dict.fromkeys(by) if f in charts.factors and f != "scheme"]
    try:
        panels = [
            (title, tables.draw(tables.study.cells[rows["cell"][rows["n_rows"].idxmax()]]))
            for title, rows in split(table, by)[:15]
        ]
    except (InputError, ImportError, AttributeError):  # The plug-in that made it has gone.
        return

    def draw() -> Figure:
        classes = np.unique(np.concatenate([dataset.y.astype(str) for _, dataset in panels]))
        styles = {
            f"class {label}": Style(COLOURS[n % len(COLOURS)], MARKERS[n % len(MARKERS)])
            for n, label in enumerate(classes)
        }

        def panel(dataset: Any, ax: Axes) -> None:
            # The levels of one problem show the same two features, if they all have them.
            names = best_separating_pair(panels[0][1])
            if "problem" in by or not set(names) <= set(dataset.feature_names):
                names = best_separating_pair(dataset)
            x, y = (dataset.feature_names.index(name) for name in names)
            points = dataset.X[:MAX_POINTS]
            if len(np.unique(points[:, x])) <= 5:  # Discrete values would hide each other.
                points = points + np.random.default_rng(0).normal(0, 0.06, points.shape)
            labels = [f"class {label}" for label in dataset.y[:MAX_POINTS]]
            sns.scatterplot(
                x=points[:, x],
                y=points[:, y],
                hue=labels,
                palette={name: style.colour for name, style in styles.items()},
                s=10 if len(points) <= 300 else 4,
                linewidth=0,
                alpha=0.8,
                legend=False,
                rasterized=True,
                ax=ax,
            )
            ax.set(xlabel=dataset.feature_names[x], ylabel=dataset.feature_names[y])
            ax.tick_params(labelsize=7)
            ax.locator_params(nbins=3)

        n_columns = min(5, table[by[-1]].nunique()) if by else 1
        dots = {name: style._replace(marker="o") for name, style in styles.items()}
        legend = legend_handles(dots, lines=False) if len(dots) <= len(COLOURS) else []
        height = min(3.6, 0.4 + 7 / n_columns)
        return facets(panels, panel, legend, n_columns=n_columns, height=height, share=False)

    caption = (
        "The classes on the two relevant features that part them best, in the first replicate."
    )
    yield Chart(
        "classes",
        caption + " Each panel has its own scale, and discrete values are jittered.",
        draw,
    )


def complexity_chart(charts: ScoreCharts) -> Iterator[Chart]:
    """Yield the recorded complexity measures over the main factor."""
    tables, x = charts.tables, charts.main_factor
    columns = tables.complexity_columns
    if x is None or not columns or not tables.has("n_true") or not tables.main["n_true"].any():
        return
    # T2 and T3 count features per row, so they do not fit an axis from 0 to 1.
    columns = [name for name in columns if tables.main[name].max() <= 1][:10]
    table = mean_complexity(tables.replicates, charts.factors, columns)
    table["series"] = table["series"].map(label_of)

    bases = list(dict.fromkeys(name.removesuffix("_relevant") for name in columns))
    styles: Styles = {}
    for name, marker in zip(columns, MARKERS, strict=False):
        base = name.removesuffix("_relevant")
        colour = "black" if name == "bayes_error" else COLOURS[bases.index(base)]
        styles[label_of(name)] = Style(
            colour, marker, (3, 2) if f"{name}_relevant" in columns else ""
        )
    plot = plot_curves if table[x].dtype.kind in "iuf" else plot_bars
    draw = partial(
        facets,
        draw=lambda rows, ax: plot(rows, x, "complexity", ax=ax, styles=styles),
        legend=legend_handles(styles),
    )
    caption = (
        f"Complexity by {label_of(x)}; higher is harder. A measure's plain name stands for all "
        "the columns, among which the irrelevant ones can drown the distances that it rests on."
    )
    yield from paged("complexity", caption, split(table, charts.others(x)), draw)


def frequency_chart(charts: ScoreCharts) -> Iterator[Chart]:
    """Yield how often each feature of real data was kept, by its place in the file."""
    tables: StudyTables = charts.tables
    table = tables.main[tables.main["is_real"] & ~tables.main["is_control"]]
    if tables.scored.features.empty or table.empty:
        return
    table = table.drop_duplicates(["dataset", "series"])
    table = table[table["dataset"].isin(table["dataset"].unique()[:MAX_DATASETS])]
    features = tables.scored.features.query("frequency > 0")
    n_datasets = table["dataset"].nunique()
    panels: list[Panel] = [
        (f"{row.series}, {row.dataset}" if n_datasets > 1 else row.series, row)
        for _, rows in table.groupby("series", sort=False)
        for row in rows.itertuples()
    ]

    def panel(row: Any, ax: Axes) -> None:
        kept: pd.DataFrame = features[(features["cell"] == row.cell) & (features["k"] == row.k)]
        n_features = tables.study.cells[row.cell].source.shape[1]
        width = float(np.clip(100 / n_features, 0.5, 4))
        colour = charts.styles[row.series].colour
        ax.vlines(kept["column"] + 1, 0, kept["frequency"], colour, lw=width, rasterized=True)
        ax.set(xlabel="feature, in file order", ylabel="frequency", ylim=(0, 1.02))
        ax.set_xlim(0, n_features + 1)
        ax.xaxis.set_major_locator(MaxNLocator(3, integer=True))
        ax.set_yticks([0, 0.5, 1])

    yield Chart(
        "frequencies",
        "How often each feature was in the top k. A stable selector shows a few tall lines; an "
        "unstable one, a lawn. features.csv names the features.",
        partial(
            facets, panels, panel, n_columns=n_datasets if n_datasets > 1 else None, height=1.5
        ),
    )
