"""Which selector finds the truth on data like a file's, and with how many samples."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from simbench.analysis.results import Results, tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import joined
from simbench.report.content import NOT_ENOUGH, Section, Table
from simbench.report.plots.panels import split
from simbench.report.score_charts import ScoreCharts
from simbench.report.sections.overview import overview
from simbench.stats.estimate import MIN_REPLICATES
from simbench.studies.planted_checks import contradictions
from simbench.studies.planted_recall import WANTED_RECALL, Advice, advice_factors

TITLE = "Advice for data like yours"


def all_advice(tables: StudyTables) -> dict[str, Advice]:
    """Return advice for each file and assumption, by a title; none unless a signal was planted."""
    factors = advice_factors(tables)
    if factors is None:
        return {}
    return {title: Advice.of(tables, rows) for title, rows in split(tables.main, factors)}


def advice(results: Results) -> Section:
    """The selectors by recall of a planted signal, and the samples that each needs."""
    charts, advices = ScoreCharts(tables_of(results)), all_advice(tables_of(results))
    if not advices:  # The user chose other data.
        return overview(results)
    section = Section(TITLE)
    for title, advice in advices.items():
        section.findings += _finding(title, advice, charts.tables.design.controls)
    doubt = "the simulation's noise alone"
    if all(advice.has_strength_interval for advice in advices.values()):
        doubt = "the simulation's noise and the uncertainty in the signal's strength"
    intervals = f"The 95% intervals allow for {doubt}."
    curves = pd.concat([advice.curve for advice in advices.values()])
    by = advice_factors(charts.tables) or []
    section.parts += [
        Table("advice", f"Selectors, best first. {intervals}", advice_table(advices)),
        *(
            replace(chart, caption=f"Recall by sample size. {intervals}")
            for chart in charts.charts("advice", curves, "n_samples", "recall", by)
        ),
    ]
    section.findings.append(assumptions(charts.tables))
    section.in_terminal += [Table("advice", TITLE, advice_table(advices)), section.findings[-1]]
    section.caveats += _broken_assumptions(charts.tables)
    return section


def _broken_assumptions(tables: StudyTables) -> Iterator[str]:
    """Check each file once, against the most relevant features that are assumed of it."""
    for _, rows in tables.main.dropna(subset="n_true").groupby(lambda row: _file_of(tables, row)):
        source = tables.study.cells[rows["cell"].iloc[0]].source
        log_first = (source.generator or {}).get("log_first", False)
        file, n_relevant = (
            tables.store.table(str(source.table)).training_rows(),
            int(rows["n_true"].max()),
        )
        if broken := list(contradictions(file, n_relevant, log_first)):
            yield (
                f"The file of {source.name.partition('(n_samples')[0]} contradicts what planting "
                f"assumes: {'; '.join(broken)}. So these sample sizes are likely too small. Use "
                "experiment=advice, which makes no such assumptions."
            )


def _file_of(tables: StudyTables, row: int) -> str | None:
    return tables.study.cells[tables.main.loc[row, "cell"]].source.table


def _finding(title: str, advice: Advice, controls: list[str]) -> list[str]:
    best = next((name for name in advice.ranking if name not in controls), None)
    if best is None:
        return []
    start = f"On data like yours ({title})" if title else "On data like yours"
    if not advice.has_evidence:
        return [f"{start}: {NOT_ENOUGH} for advice. Set replicates to {MIN_REPLICATES} or more."]
    recall = f"recall {advice.ranking[best].show()} with {advice.size} samples"
    sentence = f"{start}, {best} has {recall}."
    if comparison := advice.comparison:
        level = comparison.not_behind(best)
        sentence = (
            f"{sentence} It cannot be told apart from {joined(level)}."
            if level
            else f"{start}, {best} finds the most of a planted signal: {recall}."
        )
    needed = advice.samples_needed(best)
    return [f"{sentence} Samples that it needs for {WANTED_RECALL:.0%} recall: {needed}."]


def advice_table(advices: dict[str, Advice]) -> pd.DataFrame:
    """Return the selectors, best first, with their recall and the samples that they need."""
    rows = [
        (title, name, advice.size, recall.show(), advice.samples_needed(name))
        for title, advice in advices.items()
        for name, recall in advice.ranking.items()
    ]
    needed = f"samples for {WANTED_RECALL:.0%} recall"
    table = pd.DataFrame(rows, columns=["case", "selector", "samples", "recall", needed])
    return table if len(advices) > 1 else table.drop(columns="case")


def assumptions(tables: StudyTables) -> str:
    """Say what planted data takes for granted, and where it extrapolates."""
    sizes = " or ".join(f"{n:.0f}" for n in sorted(tables.main["n_true"].dropna().unique()))
    strengths = {(c.source.generator or {}).get("strength", "estimate") for c in tables.study.cells}
    is_estimated = any(isinstance(strength, str) for strength in strengths)
    strength = "a strength estimated from the file" if is_estimated else "the chosen strength"
    return (
        f"This assumes a sparse signal, of {sizes} features that differ in their class means at "
        f"{strength}, on a Gaussian background with your file's class ratio and shrunk "
        "correlations, and independent rows. Heavy tails, batch effects or many weak features "
        "would make the real task harder. A feature that is only correlated with the signal counts "
        "as a miss, though it may help a multivariate model to predict. Sizes past your file's are "
        "an extrapolation: they depend on features too weak for the file to show. On real "
        "data this advice is too hopeful: for a sample size, use experiment=advice."
    )
