"""Each selector's means over all the datasets of a study."""

import numpy as np
import pandas as pd

from simbench.analysis.study_tables import StudyTables
from simbench.analysis.summary import interval_over_replicates, of_disjoint_sets
from simbench.stats.paired import complete


def headline_columns(tables: StudyTables) -> list[str]:
    """Return the measures of the overview that have values, and the floor under stability."""
    when: tuple[str, ...] = ("always",) if tables.has("recall") else ("always", "without truth")
    when = (*when, "with a promise") if tables.has_promise else when
    names = [name for name, measure in tables.measures.items() if measure.headline in when]
    names.insert(names.index("nogueira") + 1, "nogueira_floor")
    return list(filter(tables.has, names))


def selector_means(tables: StudyTables, *, intervals: bool) -> pd.DataFrame:
    """Return a row per series with the headline measures, its total seconds and missing runs."""
    table = tables.main
    means = means_by_series(tables, headline_columns(tables), intervals=intervals).set_index(
        "series"
    )
    means["seconds"] = (table["seconds"] * table["n_runs"]).groupby(table["series"]).sum()
    means["n_missing_runs"] = table.groupby("series")["n_missing_runs"].sum()
    return means.reset_index()


def means_by_series(tables: StudyTables, names: list[str], *, intervals: bool) -> pd.DataFrame:
    """Return a row per series with its means over the datasets."""
    table = tables.main
    means = table.groupby("series")[names].mean().reindex(tables.design.series)
    if intervals and table["series"].is_unique:  # These are the summary's rows, so it has the say.
        ends = [name + side for name in names for side in ("_low", "_high")]
        means = means.join(table.set_index("series").filter(ends))
    elif intervals and not table["is_real"].any():
        _add_intervals(means, tables, names)
    return means.reset_index()


def _add_intervals(means: pd.DataFrame, tables: StudyTables, names: list[str]) -> None:
    """Average each replicate over the datasets, and take intervals over the replicates."""
    table = tables.main
    widths = [tables.study.cells[cell].source.shape[1] for cell in table["cell"]]
    disjoint = of_disjoint_sets(table["k"], np.array(widths)).groupby(table["series"]).mean()
    for name in names:
        if tables.measures[name].interval == "none":
            continue
        # It is undefined wherever all subsets are empty, which is no failure of a replicate.
        table = (
            tables.replicates if name == "natural_nogueira" else complete(tables.replicates, name)
        )
        whole = table.groupby(["series", "replicate"])[name]
        values = whole.mean().groupby("series")
        means[name] = values.mean().combine_first(means[name])
        lowest = disjoint.reindex(values.mean().index)
        ends = interval_over_replicates(tables.measures[name], values, lowest)
        for side, end in zip(("low", "high"), ends, strict=True):
            means[f"{name}_{side}"] = pd.Series(np.asarray(end), values.mean().index)
