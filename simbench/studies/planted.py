"""Which selector finds the truth on data like a file's, and with how many samples."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from simbench.analysis.labels import Labels
from simbench.analysis.results import Results, tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import joined
from simbench.report.charts import Axis, Chart, Curves, Guide, Panel
from simbench.report.content import Finding, Priority, Section, Table
from simbench.report.score_charts import paged, split
from simbench.report.sections.overview import overview
from simbench.studies.planted_checks import contradictions
from simbench.studies.planted_recall import WANTED_RECALL, Advice, advice_factors

TITLE = "Advice for data like yours"
NEEDED = f"samples for a recall of {WANTED_RECALL:g}"


def all_advice(tables: StudyTables) -> dict[str, Advice]:
    """Return advice for each file and assumption, by a title; none unless a signal was planted."""
    factors = advice_factors(tables)
    if factors is None:
        return {}
    return {
        title: Advice.of(tables, rows) for title, rows in split(tables.labels, tables.main, factors)
    }


def advice(results: Results) -> Section:
    """The selectors by recall of a planted signal, and the samples that each needs."""
    tables = tables_of(results)
    if not (advices := all_advice(tables)):  # The user chose other data.
        return overview(results)
    doubt = "the simulation's noise alone"
    if all(advice.has_strength_interval for advice in advices.values()):
        doubt = "the simulation's noise and the uncertainty in the signal's strength"
    has_intervals = any(each.curve["recall_low"].notna().any() for each in advices.values())
    intervals = f" The 95% intervals allow for {doubt}." * has_intervals
    table = Table(
        "advice", f"Selectors, best first.{intervals}", advice_table(tables.labels, advices)
    )
    panels = [
        Panel(
            title,
            Curves(each.curve, "n_samples", "recall", scale="log"),
            y=Axis(limits=(-0.04, 1.04)),
            guides=[
                Guide(f"target: {WANTED_RECALL:g}", y=WANTED_RECALL),
                Guide(f"your file: {each.own_size}", x=each.own_size, is_faint=True),
            ],
        )
        for title, each in advices.items()
    ]
    charts = list(paged("advice", f"Recall of the top k by sample size.{intervals}", panels))
    section = Section(TITLE, [table, *charts, assumptions(tables)])
    for title, each in advices.items():
        section.findings += _findings(tables, title, each, charts[0], table)
    hopeful = "On real data this advice is too hopeful: for a sample size, use experiment=advice."
    section.findings += [Finding(hopeful, priority=Priority.OTHER)] if section.findings else []
    section.in_terminal += [replace(table, caption=TITLE), assumptions(tables)]
    section.caveats += _broken_assumptions(tables)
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


def _findings(
    tables: StudyTables, title: str, advice: Advice, chart: Chart, table: Table
) -> Iterator[Finding]:
    best = next((name for name in advice.ranking if name not in tables.design.controls), None)
    if best is None:
        return
    case = f" ({title})" if title else ""
    name, recall = tables.labels.series(best), advice.ranking[best].show()
    if advice.has_evidence:
        target = f"a recall of {WANTED_RECALL:g} on data like yours{case}"
        yield Finding(advice.samples_needed(best).advice(name, target), chart)
    text = f"With {advice.size} samples{case}, {name} has the highest recall, {recall}."
    if advice.has_evidence and advice.comparison and (level := advice.comparison.not_behind(best)):
        text += f" It cannot be told apart from {joined(tables.labels.of_series(level))}."
    yield Finding(text, table, Priority.LEADER)


def advice_table(labels: Labels, advices: dict[str, Advice]) -> pd.DataFrame:
    """Return the selectors, best first, with their recall and the samples that they need."""
    rows = [
        {"case": title, "selector": labels.series(name), "samples": advice.size}
        | {labels.heading("recall"): recall}
        | ({NEEDED: str(advice.samples_needed(name))} if advice.has_evidence else {})
        for title, advice in advices.items()
        for name, recall in advice.ranking.items()
    ]
    return pd.DataFrame(rows).drop(columns=[] if len(advices) > 1 else "case", errors="ignore")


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
        "an extrapolation: they depend on features too weak for the file to show."
    )
