"""Who is best where, and the short table of results for the terminal and the report."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from simbench.analysis.caveats import tie_breaks
from simbench.analysis.overview import headline_columns, selector_means
from simbench.analysis.results import Results, tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import joined
from simbench.report.content import Finding, Priority, Section, Table, k_in_words, score_table
from simbench.report.leaders import Leaders
from simbench.stats.estimate import Estimate

MAX_ROWS = 40
NEAR = 0.02  # A control this close to a selector does as well.
PAIRED_TESTS = (
    "Selectors were compared by their paired differences within replicates, with t intervals and "
    "Bonferroni's correction over all pairs."
)
SAYS_LITTLE = "So good prediction alone does not show that the right features were picked."
OVERLAP = "On real data, two selectors were told apart if their intervals did not overlap."


def overview(results: Results) -> Section:
    tables = tables_of(results)
    means = _short_table(tables)
    section = Section("Who is best where", in_terminal=[_for_terminal(tables, means)])
    folded = []
    measures = dict.fromkeys((tables.main_measure, tables.main_stability, *tables.metrics))
    for measure in filter(tables.has, measures):
        leaders, is_main = Leaders(tables, measure), measure == tables.main_measure
        best = leaders.tables_of_best
        section.parts += best if is_main else []
        folded += [] if is_main else best
        if text := leaders.who_leads():
            priority = Priority.LEADER if is_main else Priority.OTHER
            section.findings.append(Finding(text, best[0] if best else means, priority))
        if is_main and (change := leaders.where_the_lead_changes()):
            section.findings.append(Finding(*change, Priority.LEADER))
        for _, standing in (*leaders.by_level, *leaders.by_dataset):
            if standing.has_verdict:
                section.methods.append(PAIRED_TESTS if standing.comparison else OVERLAP)
    section.parts += [means, *folded]
    section.findings += (Finding(text, means, Priority.CONTROL) for text in _controls(tables))
    ties: dict[str, list[str]] = {}
    for text, reason in tie_breaks(tables):
        ties.setdefault(reason, []).append(text)
    section.parts += (" ".join([*texts, reason]) for reason, texts in ties.items() if reason)
    return section


def _short_table(tables: StudyTables) -> Table:
    """Return a row per selector; on a few real datasets, per dataset too."""
    table, measures, labels = tables.main, headline_columns(tables), tables.labels
    is_each = table["is_real"].all() and tables.design.factors in ([], ["problem"])
    if is_each and len(table) <= MAX_ROWS:
        axes = ["dataset", "series", "k"] if tables.design.factors else ["series", "k"]
        rows = score_table(labels, table, axes, measures)
        return Table("overview", "Each selector's top k over resamples", rows)

    means = selector_means(tables)
    rows, seconds = score_table(labels, means, ["series"], measures), means["seconds"]
    rows["seconds in all"], rows["share of time"] = seconds, seconds / (seconds.sum() or 1)
    n_datasets = int(table["series"].value_counts().max())
    caption = f"Means over {n_datasets} datasets" if n_datasets > 1 else "Results"
    caption += f", for {k_in_words(table)}"
    if means["n_missing_runs"].any():
        rows["missing runs"] = means["n_missing_runs"]
        caption += "; a selector with missing runs may lack whole datasets"
    return Table(
        "overview", caption, rows, formats={"seconds in all": ".1f", "share of time": ".0%"}
    )


def _for_terminal(tables: StudyTables, table: Table) -> Table:
    """Leave the intervals out, and call each selector by the name that one types."""
    names = {
        tables.labels.series(name): name + " (control)" * (name in tables.design.controls)
        for name in tables.design.series
    }
    rows = table.rows.map(lambda cell: cell.show().split()[0] if _is_known(cell) else cell)
    return replace(table, rows=rows.replace({"selector": names}))


def _is_known(cell: object) -> bool:
    return isinstance(cell, Estimate) and pd.notna(cell.value)


def _controls(tables: StudyTables) -> Iterator[str]:
    """Say which selectors do no better than a control."""
    table, labels = tables.main, tables.labels
    measure = "recall" if tables.has("recall") else next(iter(tables.metrics), "")
    if not measure:
        return
    means = table.groupby("series", sort=False)[measure].mean().dropna()
    selectors = means.drop(tables.design.controls, errors="ignore")
    for control, value in means.drop(selectors.index).items():
        if len(matched := selectors[selectors <= value + NEAR]):
            is_all = len(matched) == len(selectors) > 1
            whom = "every selector" if is_all else joined(labels.of_series(matched.index))
            cure = (
                tables.selector_trait(control, "if_as_good") if measure == "recall" else SAYS_LITTLE
            )
            yield (
                f"{labels.series(control)} never sees the outcome, yet does about as well as "
                f"{whom} "
                f"or better, with a mean {labels.of(measure)} of {Estimate(value).show()}. {cure}"
            ).strip()
