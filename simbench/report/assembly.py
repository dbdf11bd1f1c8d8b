"""Choose a report's sections from what was run."""

import pandas as pd

from simbench.analysis.columns import in_words
from simbench.analysis.genomics_claims import genomics_claims
from simbench.analysis.overlap_claims import overlap_claims
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import counted, joined
from simbench.report.advice_section import advice_section, all_advice
from simbench.report.content import Section, Table
from simbench.report.data_charts import class_scatter, complexity_chart, frequency_chart
from simbench.report.score_charts import ScoreCharts
from simbench.report.sections.comparison import comparison_section
from simbench.report.sections.effects import questions_section
from simbench.report.sections.features import real_data_section
from simbench.report.sections.overview import headline_measures, overview, score_table
from simbench.report.sections.remedies import remedies_section
from simbench.report.sections.resampling_bias import bias_section
from simbench.study.design import level_text


def build_sections(tables: StudyTables) -> list[Section]:
    """Return the sections that have something to say, in reading order."""
    charts, advice = ScoreCharts(tables), all_advice(tables)
    stabilities = ["reference_stability", *tables.study.stability]
    real_data = real_data_section(tables)
    real_data.parts[:0] = frequency_chart(charts)
    recovery = [
        *charts.over_axes("recall"),
        *charts.over_axes("exact_recovery"),
        *charts.over_k("recall"),
        *charts.heatmap(),
    ]
    stability = [chart for measure in stabilities for chart in charts.over_axes(measure)]
    stability += [*charts.over_k("nogueira"), *charts.tradeoff("recall")]
    accuracy = [
        *charts.tradeoff("accuracy"),
        *charts.over_axes("accuracy"),
        *charts.over_k("accuracy"),
    ]
    sections = [
        advice_section(charts, advice) if advice else Section("Overview", [_overview(tables)]),
        Section("Recovery of the true features", [*recovery]),
        Section("Stability", [*stability]),
        Section("Accuracy", [*accuracy]),
        real_data,
        remedies_section(tables),
        bias_section(tables),
        comparison_section(charts),
        *([] if advice else [questions_section(tables)]),
        _claims(tables),
        Section("The data", [*class_scatter(charts), *complexity_chart(charts), *_data(tables)]),
        Section("All results", [_all_results(tables), *_failures(tables)]),
    ]
    return [section for section in sections if section.parts or section.findings]


def _overview(tables: StudyTables) -> Table:
    caption, rows = overview(tables, intervals=True)
    return Table("overview", f"{caption}. Brackets give 95% intervals where there are any.", rows)


def _claims(tables: StudyTables) -> Section:
    section = Section("The paper's claims")
    claims = overlap_claims(tables) or genomics_claims(tables)
    if claims:
        rows = pd.DataFrame(
            [(claim.text, claim.verdict, claim.check, claim.figure) for claim in claims],
            columns=["claim", "verdict", "check", "weakest figure"],
        )
        caption = (
            "A claim holds if all its 95% intervals lie on its side of the bound, and does not if "
            "one lies wholly on the other. Where the paper gives no bound, it is ours."
        )
        section.parts.append(Table("claims", caption, rows))
        if claims[0].has_evidence:
            tally = (f"{verdict}: {n}" for verdict, n in rows["verdict"].value_counts().items())
            section.findings.append(
                f"The paper's {len(claims)} claims, by verdict: {'; '.join(tally)}."
            )
    return section


def _data(tables: StudyTables) -> list[str | Table]:
    notes: dict[str, list[str]] = {}
    for source in {cell.source.name: cell.source for cell in tables.study.cells}.values():
        for note in source.notes:
            notes.setdefault(note, []).append(source.name)
    parts: list[str | Table] = [
        f"{joined(names) if len(names) <= 4 else counted(len(names), 'dataset')}: {note}"
        for note, names in notes.items()
    ]
    if tables.dataset_facts.empty:
        return parts
    table = tables.main.drop_duplicates("dataset")
    first = tables.dataset_facts.drop_duplicates("dataset").set_index("dataset")
    first = first.reindex(table["dataset"])
    rows = pd.DataFrame(
        {
            "dataset": table["dataset"].tolist(),
            "class sizes": first["class_sizes"].fillna("").tolist(),
            "features": first["n_columns"].map(level_text).tolist(),
        }
    )
    solved = ["solved_sigma"] if "sigma" not in table else []
    for name in filter(tables.has, [*solved, "effect_size", *tables.complexity_columns]):
        rows[in_words(name)] = ["" if pd.isna(value) else f"{value:.3f}" for value in table[name]]
    rows["difficulty"] = table["difficulty"].fillna("").tolist()
    caption = "The datasets' training rows, with their complexity averaged over replicates"
    return [*parts, Table("datasets", caption, rows, is_folded=len(rows) > 10)]


def _all_results(tables: StudyTables) -> Table:
    table = tables.curves[tables.curves["is_asked"]]
    factors = [factor for factor in tables.design.factors if factor not in ("problem", "dataset")]
    table = table.assign(**{factor: table[factor].map(level_text) for factor in factors})
    measures = list(dict.fromkeys([*headline_measures(tables), *tables.study.stability]))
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
