"""The short table of results, for the terminal and for the top of the report."""

import pandas as pd

from simbench.analysis.columns import heading_of, label_of
from simbench.analysis.overview import headline_columns, selector_means
from simbench.analysis.results import Results, tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.measures.registry import MEASURES
from simbench.report.content import Section, Table, formatted, k_in_words

MAX_ROWS = 40


def overview(results: Results) -> Section:
    caption, rows = _short_table(tables_of(results), intervals=True)
    table = Table("overview", f"{caption}. Brackets give 95% intervals where there are any.", rows)
    brief = Table("overview", *_short_table(tables_of(results), intervals=False))
    return Section("Overview", [table], in_terminal=[brief])


def score_table(table: pd.DataFrame, labels: list[str], measures: list[str]) -> pd.DataFrame:
    """Return some label columns, then each measure as text with its interval."""
    columns = {label_of(label): table[label].tolist() for label in labels}
    return pd.DataFrame(
        columns | {_heading(name, measures): formatted(table, name) for name in measures}
    )


def _heading(name: str, beside: list[str]) -> str:
    """Where a table has measures of the natural subset, each heading says which it is of."""
    measure = MEASURES.get(name.removesuffix("_floor"))
    if measure is None or not any(each.startswith("natural_") for each in beside):
        return heading_of(name)
    words = heading_of(measure.name) + ", shuffled" * (name != measure.name)
    return f"{words} ({measure.selection})" if measure.selection else words


def _short_table(tables: StudyTables, *, intervals: bool) -> tuple[str, pd.DataFrame]:
    """Return a caption, and a row per selector; on a few real datasets, per dataset too."""
    table, measures = tables.main, headline_columns(tables)
    is_each = table["is_real"].all() and tables.design.factors in ([], ["problem"])
    if is_each and len(table) <= MAX_ROWS:
        table = table if intervals else table[["dataset", "series", "k", *measures]]
        labels = ["dataset", "series", "k"] if tables.design.factors else ["series", "k"]
        return "Stability of the top k over resamples", score_table(table, labels, measures)

    means = selector_means(tables, intervals=intervals)
    rows, seconds = score_table(means, ["series"], measures), means["seconds"]
    rows["seconds"] = [f"{each:.1f}" for each in seconds]
    rows["share of time"] = [f"{each:.0%}" for each in seconds / (seconds.sum() or 1)]
    n_datasets = len(table) // len(means)
    caption = f"Means over {n_datasets} dataset settings" if n_datasets > 1 else "Results"
    caption += f", for the top {k_in_words(table)}"
    if means["n_missing_runs"].any():
        rows["missing runs"] = means["n_missing_runs"]
        caption += "; a selector with missing runs may lack whole datasets"
    return caption, rows
