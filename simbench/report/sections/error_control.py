"""The natural subsets: their errors, their power, and whether selectors keep their promises."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from simbench.analysis.columns import label_of
from simbench.analysis.overview import means_by_series
from simbench.analysis.promises import ACHIEVED, promise_axes, promise_checks
from simbench.analysis.results import Results, tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import counted
from simbench.report.content import NOT_ENOUGH, Chart, Section, Table, formatted
from simbench.report.plots.curves import plot_curves
from simbench.report.plots.panels import facets, split
from simbench.report.plots.style import legend_handles, styles_for
from simbench.report.score_charts import paged
from simbench.report.sections.overview import score_table
from simbench.study.design import level_text

MEASURES = (
    "natural_size", "natural_size_floor", "natural_fdr", "natural_false_positives",
    "natural_recall", "natural_nogueira", "natural_nogueira_floor",
)  # fmt: skip
MEANING = (
    "The natural subset is what a selector chooses when it is not held to k. It may be empty, and "
    "then has no false discoveries. Its power is the share of the relevant features that it holds."
)
METHODS = (
    "The false discovery rate of a natural subset is its mean share of irrelevant features, with 0 "
    "for an empty one. A promised error rate counted as broken if a t interval over replicates lay "
    "above it, with Bonferroni's correction over each selector's datasets and settings."
)


def error_control(results: Results) -> Section | None:
    tables = tables_of(results)
    if not tables.has("natural_size"):
        return None
    section, checks = (
        Section("Errors and power of the natural subsets", [MEANING]),
        promise_checks(tables),
    )
    for promise, rows in checks.groupby("promise", sort=False):
        section.parts += _charts(tables, rows, str(promise))
    for selector, rows in checks.groupby("selector", sort=False):
        section.findings.append(_verdict(tables, str(selector), rows))
        section.methods.append(METHODS)
    section.parts += _tables(tables)
    return section


def _verdict(tables: StudyTables, selector: str, rows: pd.DataFrame) -> str:
    if not rows["has_evidence"].all():
        return f"Whether {selector} keeps its promised error rate: {NOT_ENOUGH}. Add replicates=50."
    promise = rows["promise"].iloc[0]
    measure, broken = ACHIEVED[promise], rows[rows["is_broken"]]
    candidates = broken if len(broken) else rows
    worst = candidates.loc[[(candidates[measure] - candidates[promise]).idxmax()]]
    where = split(worst, tables.design.factors)[0][0]
    figure = (
        f"the {label_of(measure)} is {formatted(worst, measure)[0]} for a promise of "
        f"{worst[promise].iloc[0]:g}"
    ) + (f" ({where})" if where else "")
    n_datasets = counted(rows["dataset"].nunique(), "dataset")
    if len(broken):
        n_broken = broken["dataset"].nunique()
        return f"{selector} breaks its promise on {n_broken} of {n_datasets}. At worst, {figure}."
    return f"{selector} is not shown to break its promise on {n_datasets}. At worst, {figure}."


def _charts(tables: StudyTables, rows: pd.DataFrame, promise: str) -> Iterator[Chart]:
    rows = tables.design.along(rows, promise_axes(tables, promise))
    styles, error = styles_for(rows["series"]), ACHIEVED[promise]

    def panel(own: pd.DataFrame, ax: Axes, measure: str) -> None:
        plot_curves(own, promise, measure, ax=ax, styles=styles)
        ax.set(xlim=(0, 1.15 * rows[promise].max()), ylabel=tables.measures[measure].heading)
        if measure == error:
            ax.axline((0, 0), slope=1, color="black", linestyle="--", linewidth=1)
            ax.set_ylim(0, 1.1 * rows.filter([promise, error, f"{error}_high"]).max(axis=None))
        else:
            ax.set_ylim(-0.04, 1.04)

    for measure in filter(tables.has, (error, "natural_recall")):
        caption = f"{label_of(measure).capitalize()}, against the {label_of(promise)}."
        legend = legend_handles(styles)
        if measure == error:
            caption += " A selector above the dashed line errs more than it promises."
            legend.append(Line2D([], [], color="black", ls="--", lw=1, label="promise"))
        caption += " Thin bars are 95% intervals." if tables.has(f"{measure}_low") else ""
        draw = partial(facets, draw=partial(panel, measure=measure), legend=legend)
        panels = split(rows.dropna(subset=measure), tables.design.factors)
        yield from paged(f"{measure}_by_{promise}", caption, panels, draw)


def _tables(tables: StudyTables) -> Iterator[Table]:
    table, measures = tables.main.dropna(subset="natural_size"), list(filter(tables.has, MEASURES))
    factors = tables.design.factors
    if table["series"].duplicated().any():
        means = means_by_series(tables, measures, intervals=True).dropna(subset="natural_size")
        caption = (
            f"The natural subsets, averaged over {counted(table['dataset'].nunique(), 'dataset')}"
        )
        yield Table("natural_subsets_overview", caption, score_table(means, ["series"], measures))
    table = table.assign(**{factor: table[factor].map(level_text) for factor in factors})
    rows = score_table(table, [*(factors or ["dataset"]), "series"], measures)
    yield Table(
        "natural_subsets", "The natural subsets on each dataset", rows, is_folded=len(rows) > 12
    )
