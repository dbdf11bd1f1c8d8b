"""The short table of results, for the terminal and for the top of the report."""

import numpy as np
import pandas as pd

from simbench.analysis.columns import in_words
from simbench.analysis.study_tables import StudyTables
from simbench.report.content import formatted, k_in_words
from simbench.stats.intervals import bounded_mean_interval, clopper_pearson
from simbench.stats.paired import complete

MAX_ROWS = 40
HEADINGS = {
    "nogueira": "Nogueira",
    "nogueira_floor": "shuffled",
    "dice": "Dice",
    "footrule": "footrule",
    "accuracy": "accuracy",
}


def headline_measures(tables: StudyTables) -> list[str]:
    measures = ("recall", "exact_recovery", "reference_stability", "nogueira", "nogueira_floor")
    is_real = not tables.has("recall")
    return [m for m in (*measures, *["dice", "footrule"] * is_real, "accuracy") if tables.has(m)]


def score_table(table: pd.DataFrame, labels: list[str], measures: list[str]) -> pd.DataFrame:
    """Return some label columns, then each measure as text with its interval."""
    columns = {in_words(label): table[label].tolist() for label in labels}
    return pd.DataFrame(
        columns | {HEADINGS.get(m, in_words(m)): formatted(table, m) for m in measures}
    )


def overview(tables: StudyTables, *, intervals: bool) -> tuple[str, pd.DataFrame]:
    """Return a caption, and a row per selector; on a few real datasets, per dataset too."""
    table, measures = tables.main, headline_measures(tables)
    is_each = table["is_real"].all() and tables.design.factors in ([], ["problem"])
    if is_each and len(table) <= MAX_ROWS:
        table = table if intervals else table[["dataset", "series", "k", *measures]]
        labels = ["dataset", "series", "k"] if tables.design.factors else ["series", "k"]
        return "Stability over resamples", score_table(table, labels, measures)

    means = table.groupby("series")[measures].mean().reindex(tables.design.series)
    for measure in measures if intervals and not table["is_real"].any() else ():
        whole = complete(tables.replicates, measure).groupby(["series", "replicate"])[measure]
        values = whole.mean().groupby("series")
        lowest = np.minimum(0, values.min())
        ends = bounded_mean_interval(values.count(), values.mean(), values.var(ddof=0), lowest)
        if measure == "exact_recovery":
            ends = clopper_pearson(values.count(), values.mean())
        means[measure] = values.mean().combine_first(means[measure])
        for side, end in zip(("low", "high"), ends, strict=True):
            means[f"{measure}_{side}"] = pd.Series(np.asarray(end), values.mean().index)
    rows = score_table(means.reset_index(), ["series"], measures)
    seconds = (table["seconds"] * table["n_runs"]).groupby(table["series"]).sum()
    seconds = seconds.reindex(means.index)
    rows["seconds"] = [f"{each:.1f}" for each in seconds]
    rows["share of time"] = [f"{each:.0%}" for each in seconds / (seconds.sum() or 1)]
    n_datasets = len(table) // len(means)
    caption = f"Means over {n_datasets} dataset settings" if n_datasets > 1 else "Results"
    caption += f", at {k_in_words(table)}"
    if table["n_missing_runs"].any():
        rows["missing runs"] = table.groupby("series")["n_missing_runs"].sum()[means.index].tolist()
        caption += "; a selector with missing runs may lack whole datasets"
    return caption, rows
