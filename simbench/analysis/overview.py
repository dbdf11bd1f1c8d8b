"""Each selector's means over all the datasets of a study."""

import numpy as np
import pandas as pd

from simbench.analysis.study_tables import StudyTables
from simbench.analysis.summary import interval_over_replicates
from simbench.stats.paired import complete


def headline_columns(tables: StudyTables) -> list[str]:
    """Return the measures of the overview that have values, and the floor under stability."""
    when = ("always",) if tables.has("recall") else ("always", "without truth")
    names = [name for name, measure in tables.measures.items() if measure.headline in when]
    names.insert(names.index("nogueira") + 1, "nogueira_floor")
    return list(filter(tables.has, names))


def selector_means(tables: StudyTables, *, intervals: bool) -> pd.DataFrame:
    """Return a row per series with the headline measures, its total seconds and missing runs."""
    table, names = tables.main, headline_columns(tables)
    means = table.groupby("series")[names].mean().reindex(tables.design.series)
    for name in names if intervals and not table["is_real"].any() else ():
        whole = complete(tables.replicates, name).groupby(["series", "replicate"])[name]
        values = whole.mean().groupby("series")
        means[name] = values.mean().combine_first(means[name])
        ends = interval_over_replicates(tables.measures[name], values)
        for side, end in zip(("low", "high"), ends, strict=True):
            means[f"{name}_{side}"] = pd.Series(np.asarray(end), values.mean().index)
    means["seconds"] = (table["seconds"] * table["n_runs"]).groupby(table["series"]).sum()
    means["n_missing_runs"] = table.groupby("series")["n_missing_runs"].sum()
    return means.reset_index()
