"""The figures of the data itself: its classes, its difficulty, and its often-kept features."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simbench.analysis.difficulty import best_separating_pair, mean_complexity
from simbench.analysis.study_tables import StudyTables
from simbench.data.dataset import Dataset
from simbench.errors import InputError
from simbench.outcomes import CLASSES
from simbench.report.charts import Axis, Bars, Chart, Curves, Panel, Samples, Spikes
from simbench.report.score_charts import ScoreCharts, paged, split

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
        drawn = [
            (title, tables.draw(tables.study.cells[rows["cell"][rows["n_rows"].idxmax()]]))
            for title, rows in split(tables.labels, table, by)[:15]
        ]
    except (InputError, ImportError, AttributeError):  # The plug-in that made it has gone.
        return
    panels, first = [], best_separating_pair(drawn[0][1])
    for title, dataset in drawn:
        # The levels of one problem show the same two features, if they all have them.
        is_same = "problem" not in by and set(first) <= set(dataset.feature_names)
        x, y = first if is_same else best_separating_pair(dataset)
        panels.append(Panel(title, _samples(dataset, x, y), Axis(x), Axis(y)))
    n_columns = min(4 if "problem" in by else 5, table[by[-1]].nunique()) if by else 1
    caption = (
        "The classes on the two relevant features that part them best, in the first replicate. "
        "Each panel has its own scale, and discrete values are jittered."
    )
    yield Chart(
        "classes", caption, panels, n_columns, min(3.6, 0.8 + 7 / n_columns), shares_y=False
    )


def _samples(dataset: Dataset, x: str, y: str) -> Samples:
    points = dataset.X[:MAX_POINTS, [dataset.feature_names.index(name) for name in (x, y)]]
    if len(np.unique(points[:, 0])) <= 5:  # Discrete values would hide each other.
        points = points + np.random.default_rng(0).normal(0, 0.06, points.shape)
    groups = [f"class {label}" for label in dataset.y[:MAX_POINTS]]
    return Samples(pd.DataFrame(points, columns=["x", "y"]).assign(group=groups))


def complexity_chart(charts: ScoreCharts) -> Iterator[Chart]:
    """Yield the recorded complexity measures over the main factor."""
    tables, x = charts.tables, charts.main_factor
    columns = tables.complexity_columns
    if x is None or not columns or not tables.has("n_true") or not tables.main["n_true"].any():
        return
    # T2 and T3 count features per row, so they do not fit an axis from 0 to 1.
    columns = [name for name in columns if tables.main[name].max() <= 1][:10]
    table = mean_complexity(tables.replicates, charts.factors, columns).dropna(subset="complexity")
    table["series"] = table["series"].map(tables.labels.of)
    marks = Curves if table[x].dtype.kind in "iuf" else Bars
    caption = (
        f"Complexity by {tables.labels.of(x)}; higher is harder. A measure's plain name stands for "
        "all the features, among which the irrelevant ones can drown the distances that it "
        "rests on."
    )
    panels = [
        Panel(title, marks(rows, x, "complexity"))
        for title, rows in split(tables.labels, table, charts.others(x))
    ]
    yield from paged("complexity", caption, panels)


def frequency_chart(tables: StudyTables) -> Iterator[Chart]:
    """Yield how often each feature of real data was kept, by its place in the file."""
    table = tables.main[
        tables.main["is_real"] & ~tables.main["is_control"] & (tables.main["n_runs"] > 0)
    ]
    if tables.scored.features.empty or table.empty:
        return
    table = table.drop_duplicates(["dataset", "series"])
    table = table[table["dataset"].isin(table["dataset"].unique()[:MAX_DATASETS])]
    features, panels = tables.scored.features.query("frequency > 0"), []
    n_datasets, y = table["dataset"].nunique(), Axis("frequency (top k)", (0, 1.02))
    for series, rows in table.groupby("series", sort=False):
        for row in rows.itertuples():
            kept = features[(features["cell"] == row.cell) & (features["k"] == row.k)]
            title = tables.labels.series(series) + (f", {row.dataset}" if n_datasets > 1 else "")
            x = Axis(
                "feature, in file order", (0, tables.study.cells[row.cell].source.shape[1] + 1)
            )
            panels.append(Panel(title, Spikes(kept), x, y, series=series))
    caption = (
        "How often each feature was in the top k. A stable selector shows a few tall lines, and an "
        "unstable one many short ones. features.csv has every feature."
    )
    yield Chart("frequencies", caption, panels, n_datasets if n_datasets > 1 else None, 1.7)
