"""Every row of the summary, and every failure."""

import pandas as pd

from simbench.analysis.overview import headline_columns
from simbench.analysis.results import Results, tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.report.content import Section, Table
from simbench.report.sections.overview import score_table
from simbench.study.design import level_text


def all_results(results: Results) -> Section:
    tables = tables_of(results)
    return Section("All results", [_summary(tables), *_failures(tables)])


def failures(results: Results) -> Section:
    return Section("Failures", [*_failures(tables_of(results))])


def _summary(tables: StudyTables) -> Table:
    table = tables.curves[tables.curves["is_asked"]]
    factors = [factor for factor in tables.design.factors if factor not in ("problem", "dataset")]
    table = table.assign(**{factor: table[factor].map(level_text) for factor in factors})
    measures = list(dict.fromkeys([*headline_columns(tables), *tables.study.stability]))
    rows = score_table(
        table, ["dataset", *factors, "series", "k"], list(filter(tables.has, measures))
    )
    rows["seconds per fit"] = ["" if pd.isna(s) else f"{s:.3f}" for s in table["seconds"]]
    if table["n_missing_runs"].any():
        rows["missing runs"] = table["n_missing_runs"].tolist()
    return Table("summary", "Every dataset and selector", rows, is_folded=True)


def _failures(tables: StudyTables) -> list[Table]:
    if tables.failures.empty:
        return []
    return [Table("failures", "The tasks that failed, and why", tables.failures)]
