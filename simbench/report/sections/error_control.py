"""The natural subsets: their errors, their power, and whether selectors keep their promises."""

from collections.abc import Iterator

import pandas as pd

from simbench.analysis.labels import capitalised
from simbench.analysis.overview import means_over_cells
from simbench.analysis.promises import ACHIEVED, promise_axes, promise_checks
from simbench.analysis.results import Results, tables_of
from simbench.analysis.standings import standings
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import Term, counted, joined
from simbench.report.charts import Axis, Chart, Curves, Guide, Panel
from simbench.report.content import Finding, Priority, Section, Table, estimates, score_table
from simbench.report.score_charts import interval_note, paged, split

MEASURES = (
    "natural_size", "natural_size_floor", "natural_fdr", "natural_false_positives",
    "natural_recall", "natural_nogueira", "natural_nogueira_floor",
)  # fmt: skip
PROMISE = Term("promise", "The error rate that a selector is set to stay within, on average")
METHODS = (
    "The false discovery rate of a natural subset is its mean share of irrelevant features, with 0 "
    "for an empty one. A promised error rate counted as broken if a t interval over replicates lay "
    "above it, with Bonferroni's correction over each selector's datasets and settings."
)


def error_control(results: Results) -> Section | None:
    tables = tables_of(results)
    if not tables.has("natural_size"):
        return None
    checks, shown = promise_checks(tables), list(_tables(tables))
    title = "Errors and power" if tables.has("natural_fdr") else "Size and stability"
    section = Section(f"{title} of the natural subsets", terms=[PROMISE])
    kept: list[str] = []
    for promise, rows in checks.groupby("promise", sort=False):
        charts = list(_charts(tables, rows, str(promise)))
        section.parts += charts
        for name, own in rows.groupby("selector", sort=False):
            if own["has_evidence"].all():
                is_broken = own["is_broken"].any()
                kept += [] if is_broken else [tables.labels.series(str(name))]
                priority = Priority.ANSWER if is_broken else Priority.DETAIL
                section.findings.append(Finding(_verdict(tables, own), charts[0], priority))
                section.methods.append(METHODS)
    if kept:
        text = f"No broken promise is shown for {joined(kept)}, on any dataset."
        section.findings.append(Finding(text, shown[-1]))
    if section.findings and (most := _most_power(tables, checks)):
        section.findings.append(Finding(most, shown[0], Priority.LEADER))
    section.parts += shown
    return section


def _verdict(tables: StudyTables, rows: pd.DataFrame) -> str:
    labels, promise = tables.labels, rows["promise"].iloc[0]
    measure, broken = ACHIEVED[promise], rows[rows["is_broken"]]
    candidates = broken if len(broken) else rows
    worst = candidates.loc[[(candidates[measure] - candidates[promise]).idxmax()]]
    row, value = worst.iloc[0], estimates(worst, measure)[0]
    varied = [
        a for a in tables.design.varied_selector_axes if a not in promise_axes(tables, promise)
    ]
    settings = [f"{a.partition('.')[2]} {row[a]}" for a in varied if pd.notna(row[a])]
    where = ", ".join(filter(None, [labels.place(row, tables.design.factors), *settings]))
    figure = f"{value.show()} for a promise of {row[promise]:g}" + (f" ({where})" if where else "")
    name, n_datasets = labels.series(row["selector"]), counted(rows["dataset"].nunique(), "dataset")
    worst_case = f"At worst it has {labels.heading(measure)} {figure}"
    if len(broken):
        cause = tables.selector_trait(row["series"], "if_broken")
        n_broken = broken["dataset"].nunique()
        verdict = f"{name} breaks its promise on {n_broken} of {n_datasets}"
        return f"{verdict}. {worst_case}. {cause}".strip()
    if value.low > row[promise]:
        worst_case += f", which can be noise among {len(rows)} checks"
    return f"{name} is not shown to break its promise on {n_datasets}. {worst_case}."


def _most_power(tables: StudyTables, checks: pd.DataFrame) -> str | None:
    kept = checks[~checks["series"].isin(checks.loc[checks["is_broken"], "series"])]
    found = standings(tables, "natural_recall", rows=kept) if tables.has("natural_recall") else []
    if not found or len(found[0].ranked) < 2:
        return None
    best, labels = found[0].ranked[0], tables.labels
    text = (
        f"Of the settings that are not shown to break a promise, {labels.series(best)} finds the "
        f"most: its mean {labels.heading('natural_recall')} is {found[0].estimate(best).show()}."
    )
    level = labels.of_series([*found[0].leaders[1:], *found[0].tied])
    return f"{text} It cannot be told apart from {joined(level)}." if level else text


def _charts(tables: StudyTables, rows: pd.DataFrame, promise: str) -> Iterator[Chart]:
    rows, labels = tables.design.along(rows, promise_axes(tables, promise)), tables.labels
    error, x = ACHIEVED[promise], Axis(limits=(0, 1.15 * rows[promise].max()))
    for measure in filter(tables.has, (error, "natural_recall")):
        caption = f"{capitalised(labels.of(measure))}, against the {labels.of(promise)}."
        y, guides = Axis(limits=(-0.04, 1.04)), []
        if measure == error:
            caption += " A selector above the dashed line errs more than it promises."
            top = rows.filter([promise, error, f"{error}_high"]).max(axis=None)
            y, guides = Axis(limits=(-0.02 * top, 1.1 * top)), [Guide("promise")]
        panels = [
            Panel(title, Curves(own, promise, measure, scale="linear"), x, y, guides)
            for title, own in split(labels, rows.dropna(subset=measure), tables.design.factors)
        ]
        yield from paged(f"{measure}_by_{promise}", caption + interval_note(rows, measure), panels)


def _tables(tables: StudyTables) -> Iterator[Table]:
    table, measures = tables.main.dropna(subset="natural_size"), list(filter(tables.has, MEASURES))
    labels = tables.labels
    formats = {labels.heading(name): ".1f" for name in ("natural_size", "natural_size_floor")}
    if table["series"].duplicated().any():
        rows = score_table(
            labels, means_over_cells(tables, measures, rows=table), ["series"], measures
        )
        caption = (
            f"The natural subsets, averaged over {counted(table['dataset'].nunique(), 'dataset')}"
        )
        yield Table("natural_subsets_overview", caption, rows, formats=formats)
    rows = score_table(labels, table, ["series", *(tables.design.factors or ["dataset"])], measures)
    caption = "The natural subsets on each dataset"
    yield Table("natural_subsets", caption, rows, len(rows) > 12, formats)
