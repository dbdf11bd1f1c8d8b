"""The natural subsets: their errors, their power, and whether selectors keep their promises."""

from collections.abc import Iterator

import pandas as pd

from simbench.analysis.error_control import ErrorControl, PromiseCheck
from simbench.analysis.labels import Labels, capitalised
from simbench.analysis.scores import Scores
from simbench.analysis.standings import Standing
from simbench.phrases import Term, counted, joined
from simbench.report.charts import Axis, Chart, Curves, Guide, Panel
from simbench.report.content import (
    Finding,
    Priority,
    Section,
    Table,
    estimates,
    paged,
    score_table,
    split,
)
from simbench.report.sections.curves import interval_note

#: A sampled design's points are pooled, which can hide a breach in one part of it.
ON_AVERAGE = "on average over the whole design"
PROMISE = Term("promise", "The error rate that a selector is set to stay within, on average")
METHODS = (
    "The false discovery rate of a natural subset is its mean share of irrelevant features, with 0 "
    "for an empty one. A promised error rate counted as broken if a t interval over replicates lay "
    "above it, with Bonferroni's correction over each selector's datasets and settings."
)


def error_control_section(found: ErrorControl) -> Section:
    """Draw achieved against promised error rates, and give a verdict on each selector."""
    scores, tables = found.scores, list(_tables(found))
    title = "Errors and power" if scores.has("natural_fdr") else "Size and stability"
    section = Section(f"{title} of the natural subsets")
    section.terms.append(PROMISE)
    kept: list[str] = []
    for check in found.checks:
        charts = list(_charts(scores, check))
        section.parts += charts
        for name, rows in check.rows.groupby("selector", sort=False):
            if not rows["has_evidence"].all():
                continue
            is_broken = rows["is_broken"].any()
            if not is_broken:
                kept.append(scores.labels.series(str(name)))
            priority = Priority.ANSWER if is_broken else Priority.DETAIL
            section.findings.append(Finding(_verdict(scores, check, rows), charts[0], priority))
            section.methods.append(METHODS)
    if kept:
        where = ON_AVERAGE if scores.design.is_sampled else "on any dataset"
        text = f"No broken promise is shown for {joined(kept)}, {where}."
        section.findings.append(Finding(text, tables[-1]))
    if section.findings and found.power is not None:
        text = _most_power(scores.labels, found.power)
        section.findings.append(Finding(text, tables[0], Priority.LEADER))
    section.parts += tables
    return section


def _verdict(scores: Scores, check: PromiseCheck, rows: pd.DataFrame) -> str:
    """Say whether the selector of some rows breaks its promise, and give its worst case."""
    labels, broken = scores.labels, rows[rows["is_broken"]]
    candidates = broken if len(broken) else rows
    worst = candidates.loc[[(candidates[check.achieved] - candidates[check.promise]).idxmax()]]
    row, achieved = worst.iloc[0], estimates(worst, check.achieved)[0]
    worst_case = (
        f"At worst it has {labels.heading(check.achieved)} {achieved.show()} for a promise of "
        f"{row[check.promise]:g}{_where(scores, check, row)}"
    )
    name, datasets = labels.series(row["selector"]), counted(rows["dataset"].nunique(), "dataset")
    is_sampled = scores.design.is_sampled
    if len(broken):
        where = ON_AVERAGE if is_sampled else f"on {broken['dataset'].nunique()} of {datasets}"
        verdict = f"{name} breaks its promise {where}"
        return f"{verdict}. {worst_case}. {scores.traits_of(row['series']).if_broken}".strip()
    if achieved.low > row[check.promise]:
        worst_case += f", which can be noise among {len(rows)} checks"
    where = ON_AVERAGE if is_sampled else f"on {datasets}"
    return f"{name} is not shown to break its promise {where}. {worst_case}."


def _where(scores: Scores, check: PromiseCheck, row: pd.Series) -> str:
    """Return a row's levels in brackets, but for those that set the promise."""
    axes = [axis for axis in scores.design.varied_selector_axes if axis not in check.axes]
    settings = [f"{axis.partition('.')[2]} {row[axis]}" for axis in axes if pd.notna(row[axis])]
    where = ", ".join(filter(None, [scores.labels.place(row, scores.design.factors), *settings]))
    return f" ({where})" if where else ""


def _most_power(labels: Labels, power: Standing) -> str:
    """Name the series that finds the most without breaking a promise."""
    best = power.ranked[0]
    text = (
        f"Of the settings that are not shown to break a promise, {labels.series(best)} finds the "
        f"most: its mean {labels.heading(power.measure)} is {power.estimate(best).show()}."
    )
    rivals = labels.of_series(power.level_with_leader)
    return f"{text} It cannot be told apart from {joined(rivals)}." if rivals else text


def _charts(scores: Scores, check: PromiseCheck) -> Iterator[Chart]:
    """Yield the achieved rate, and then the power, against the promised rate."""
    labels, promise = scores.labels, check.promise
    table = scores.design.along(check.rows, check.axes)
    x = Axis(limits=(0, 1.15 * table[promise].max()))
    for measure in scores.present(check.achieved, "natural_recall"):
        caption = f"{capitalised(labels.of(measure))}, against the {labels.of(promise)}."
        y, guides = Axis(limits=(-0.04, 1.04)), []
        if measure == check.achieved:
            caption += " A selector above the dashed line errs more than it promises."
            top = table.filter([promise, measure, f"{measure}_high"]).max(axis=None)
            y, guides = Axis(limits=(-0.02 * top, 1.1 * top)), [Guide("promise")]
        panels = [
            Panel(title, Curves(rows, promise, measure, scale="linear"), x, y, guides)
            for title, rows in split(labels, table.dropna(subset=measure), scores.design.factors)
        ]
        yield from paged(f"{measure}_by_{promise}", caption + interval_note(table, measure), panels)


def _tables(found: ErrorControl) -> Iterator[Table]:
    """Yield the natural subsets' means over the datasets, and their values on each."""
    labels = found.scores.labels
    formats = {labels.heading(name): ".1f" for name in ("natural_size", "natural_size_floor")}
    if found.means is not None:
        rows = score_table(labels, found.means, ["series"], found.measures)
        datasets = counted(found.rows["dataset"].nunique(), "dataset")
        caption = f"The natural subsets, averaged over {datasets}"
        yield Table("natural_subsets_overview", caption, rows, formats=formats)
    axes = ["series", *(found.scores.design.factors or ["dataset"])]
    rows = score_table(labels, found.rows, axes, found.measures)
    caption = "The natural subsets on each dataset"
    yield Table("natural_subsets", caption, rows, len(rows) > 12, formats)
