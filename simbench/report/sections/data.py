"""The datasets: their classes, their complexity and the notes on them."""

import pandas as pd

from simbench.analysis.caveats import imputed
from simbench.analysis.results import Results, tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import counted, joined
from simbench.report.content import Section, Table, score_table
from simbench.report.data_charts import class_scatter, complexity_chart
from simbench.report.score_charts import ScoreCharts


def data(results: Results) -> Section:
    charts = ScoreCharts(tables_of(results))
    parts = [*class_scatter(charts), *complexity_chart(charts), *_notes_and_sizes(charts.tables)]
    return Section("The data", [*parts])


def _notes_and_sizes(tables: StudyTables) -> list[str | Table]:
    notes: dict[str, list[str]] = {}
    for source in {cell.source.name: cell.source for cell in tables.study.cells}.values():
        for note in source.notes:
            notes.setdefault(note, []).append(source.name)
    parts: list[str | Table] = [
        f"{joined(names) if len(names) <= 4 else counted(len(names), 'dataset')}: {note}"
        for note, names in notes.items()
    ]
    parts += imputed(tables)
    if tables.dataset_facts.empty:
        return parts
    table = tables.main.drop_duplicates("dataset")
    first = tables.dataset_facts.drop_duplicates("dataset").set_index("dataset")
    first = first.reindex(table["dataset"])
    headings = dict.fromkeys(cell.source.outcome.sizes_heading for cell in tables.study.cells)
    rows = pd.DataFrame(
        {
            "dataset": table["dataset"].tolist(),
            " or ".join(headings): first["class_sizes"].fillna("").tolist(),
            "features": first["n_columns"].tolist(),
        }
    )
    factors = [
        factor
        for factor in tables.design.factors
        if factor not in ("dataset", "n_features", "problem")
    ]
    own = [
        factor for factor in factors if tables.main.groupby("dataset")[factor].nunique().max() == 1
    ]
    rows, formats = pd.concat([rows, score_table(tables.labels, table, own, [])], axis=1), {}
    solved = ["solved_sigma"] if "sigma" not in table else []
    for name in filter(tables.has, [*solved, "effect_size", *tables.complexity_columns]):
        rows[tables.labels.of(name)] = table[name].tolist()
        formats[tables.labels.of(name)] = ".3f"
    caption = "The datasets' training samples in the first replicate"
    if tables.has("difficulty") or tables.complexity_columns:
        rows["difficulty"] = table["difficulty"].fillna("").tolist()
        caption = "The datasets' training samples, with their complexity averaged over replicates"
    return [*parts, Table("datasets", caption, rows, len(rows) > 10, formats)]
