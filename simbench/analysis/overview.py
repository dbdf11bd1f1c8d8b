"""Each selector's means over some or all of the datasets of a study."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from simbench.analysis.study_tables import StudyTables
from simbench.analysis.summary import interval_over_replicates


def headline_columns(tables: StudyTables) -> list[str]:
    """Return the measures of the overview that have values, each with its level of chance."""
    when: tuple[str, ...] = ("always",) if tables.has("recall") else ("always", "without truth")
    when = (*when, "with a promise") if tables.has_promise else when
    names = [name for name, measure in tables.measures.items() if measure.headline in when]
    for name in ("nogueira", *tables.metrics):
        names.insert(names.index(name) + 1, f"{name}_floor")
    return list(filter(tables.has, names))


def selector_means(tables: StudyTables) -> pd.DataFrame:
    """Return a row per series with the headline measures, its total seconds and missing runs."""
    table = tables.main
    means = means_over_cells(tables, headline_columns(tables)).set_index("series")
    means["seconds"] = (table["seconds"] * table["n_runs"]).groupby(table["series"]).sum()
    means["n_missing_runs"] = table.groupby("series")["n_missing_runs"].sum()
    return means.reset_index()


def means_over_cells(
    tables: StudyTables, names: list[str], by: Sequence[str] = (), rows: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Return a row for each level of `by` and series: the means of its rows of the summary.

    The mean of one row keeps that row's interval. A mean over real datasets has none.
    """
    rows = tables.main if rows is None else rows
    place = {name: number for number, name in enumerate(tables.design.series)}
    numbers = rows.groupby(list(by), sort=False, dropna=False).ngroup() if by else 0
    rows = rows.assign(group=numbers * len(place) + rows["series"].map(place))
    groups = rows.groupby("group")
    first = rows.drop_duplicates("group").set_index("group").sort_index()
    means = first[list(dict.fromkeys([*by, "series", "cell", "is_control"]))].join(
        groups[names].mean()
    )
    is_simulated, replicates = ~groups["is_real"].any(), tables.replicates_of(rows)
    replicates = replicates.merge(rows[["cell", "k", "group"]])
    for name in (name for name in names if f"{name}_low" in rows):
        n_cells = groups[name].count()
        over = _over_replicates(tables, name, replicates, means[name], n_cells)
        own = groups[[f"{name}_low", f"{name}_high"]].first().to_numpy()
        ends = np.where((n_cells == 1).to_numpy()[:, None], own, over.where(is_simulated))
        means[[f"{name}_low", f"{name}_high"]] = ends
    return means.reset_index(drop=True)


def _over_replicates(
    tables: StudyTables, name: str, replicates: pd.DataFrame, means: pd.Series, n_cells: pd.Series
) -> pd.DataFrame:
    """Average each replicate over a group's cells, and take an interval over the replicates.

    Deviations from the cells' means are averaged, so that a replicate which lacks a hard cell
    does not look better for it.
    """
    deviations = replicates[name] - replicates.groupby(["cell", "k"])[name].transform("mean")
    values = deviations.groupby([replicates["group"], replicates["replicate"]]).mean()
    values = (values - values.groupby("group").transform("mean")).add(means, level="group")
    widths = [tables.study.cells[cell].source.shape[1] for cell in replicates["cell"]]
    sizes = replicates[["k", "group"]].assign(p=widths).groupby("group").min()
    ends = interval_over_replicates(
        tables.study,
        tables.measures[name],
        values.groupby("group"),
        sizes["k"],
        sizes["p"],
        n_cells.clip(lower=1),
    )
    return pd.DataFrame(np.transpose(ends), means.index)
