"""Every row of the summary, and every failure."""

from simbench.analysis.overview import headline_columns
from simbench.analysis.results import Results, tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.report.content import Section, Table, score_table


def all_results(results: Results) -> Section:
    tables = tables_of(results)
    return Section("All results", [_summary(tables), *_failures(tables)])


def failures(results: Results) -> Section:
    return Section("Failures", [*_failures(tables_of(results))])


def _summary(tables: StudyTables) -> Table:
    table = tables.curves[tables.curves["is_asked"]]
    factors = [factor for factor in tables.design.factors if factor not in ("problem", "dataset")]
    measures = dict.fromkeys([*headline_columns(tables), *tables.study.stability, "seconds"])
    axes = ["series", "dataset", *factors, "k"]
    rows = score_table(tables.labels, table, axes, list(filter(tables.has, measures)))
    if table["n_missing_runs"].any():
        rows["missing runs"] = table["n_missing_runs"].tolist()
    formats = {tables.labels.heading("seconds"): ".3f"}
    return Table("summary", "Every dataset and selector", rows, is_folded=True, formats=formats)


def _failures(tables: StudyTables) -> list[Table]:
    if tables.failures.empty:
        return []
    rows = tables.failures.assign(selector=tables.labels.of_series(tables.failures["selector"]))
    return [Table("failures", "The tasks that failed, and why", rows)]
