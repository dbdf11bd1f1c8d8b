"""The figures of each score over a study's own axes."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from simbench.analysis.columns import label_of
from simbench.analysis.study_tables import StudyTables
from simbench.analysis.summary import CONDITIONAL, OVER_REPLICATES
from simbench.measures.registry import MEASURES
from simbench.phrases import joined
from simbench.report.content import Chart, k_in_words
from simbench.report.plots.curves import THEORY_LINE, plot_bars, plot_curves
from simbench.report.plots.heatmap import plot_heatmap
from simbench.report.plots.panels import MAX_PANELS, Panel, facets, split
from simbench.report.plots.style import legend_handles, styles_for
from simbench.report.plots.tradeoff import plot_tradeoff

MAX_PAGES = 4


class ScoreCharts:
    """Chooses what goes on the x axis and what makes the panels, and draws accordingly."""

    def __init__(self, tables: StudyTables) -> None:
        self.tables, self.factors = tables, tables.design.factors
        self.styles = styles_for(tables.design.series)
        numeric = [f for f in self.factors if self._is_numeric(f)]
        most_levels = sorted(numeric, key=lambda factor: -tables.main[factor].nunique())
        self._own_axes = tables.design.varied_selector_axes
        chosen = [x for x in tables.study.x_axes if x in self.factors or tables.has(x)]
        self.x_axes = chosen or (most_levels or self.factors or ["dataset"])[:1]
        #: The factor that the main figures run over.
        self.main_factor = next(
            iter([x for x in self.x_axes if x in self.factors] or most_levels or self.factors), None
        )

    def _is_numeric(self, column: str) -> bool:
        return self.tables.main[column].dtype.kind in "iuf"

    def others(self, x: str) -> list[str]:
        """Return the factors that make the panels. A measured x follows the main factor."""
        if x in self._own_axes:
            return self.factors
        return [f for f in self.factors if f != (x if x in self.factors else self.main_factor)]

    def over_axes(self, measure: str) -> Iterator[Chart]:
        """Yield a measure's figure for each x axis."""
        for place, x in enumerate(self.x_axes if self.tables.has(measure) else ()):
            name = measure if place == 0 else f"{measure}_by_{x}"
            yield from self.charts(name, self.tables.main, x, measure, self.others(x))

    def over_k(self, measure: str) -> Iterator[Chart]:
        """Yield a measure's figure against k, if it was scored at several."""
        table = self.tables.curves
        if self.tables.has(measure):
            table = table.dropna(subset=measure)
            if table["cell"].duplicated().any():
                yield from self.charts(f"{measure}_by_k", table, "k", measure, self.factors)

    def charts(
        self, name: str, table: pd.DataFrame, x: str, measure: str, by: list[str]
    ) -> Iterator[Chart]:
        table = table.assign(theory=self._theory(table, measure)).dropna(subset=measure)
        styles = self.styles
        if x in self._own_axes:
            table = _with_flat_lines(self.tables.design.along(table, [x]), x)
            styles = styles_for(table["series"])
        is_curve = self._is_numeric(x)
        meaning = self.tables.measures[measure].meaning
        caption = f"{meaning}{'' if x == 'k' else _at_k(table)}, by {label_of(x)}."
        caption += _interval_note(table, measure)
        if is_curve:
            caption += " Selectors are shifted slightly sideways, so that equal curves show."
        if has_floor := _has(table, f"{measure}_floor"):
            mark = "Dotted lines" if is_curve else "Black dashes"
            caption += f" {mark} give the floor: the same with shuffled labels."
        if has_theory := is_curve and _has(table, "theory"):
            explained = table.loc[table["theory"].notna(), "series"].iloc[0]
            method = self.tables.selector_trait(explained, "theory_label")
            caption += f" The wide pale line is the {method}'s closed form for the same population."

        def draw(panels: list[Panel]) -> Figure:
            present = {n: style for n, style in styles.items() if n in set(table["series"])}
            legend = legend_handles(present, lines=is_curve)
            if has_floor:
                style = ":" if is_curve else "-"
                legend.append(Line2D([], [], color="black", ls=style, label="shuffled labels"))
            if has_theory:
                colour = present[explained].colour
                legend.append(
                    Line2D([], [], color=colour, label=f"{method}, in theory", **THEORY_LINE)
                )

            def panel(rows: pd.DataFrame, ax: Axes) -> None:
                (plot_curves if is_curve else plot_bars)(rows, x, measure, ax=ax, styles=present)
                ax.set_ylim(_limits(table, measure, from_zero=not is_curve))

            is_wide = not is_curve and table[x].nunique() * len(present) > 20
            return facets(panels, panel, legend, n_columns=1 if is_wide else None)

        yield from paged(name, caption, split(table, by), draw)

    def _theory(self, table: pd.DataFrame, measure: str) -> pd.Series:
        """Return a selector's closed form, in those of its rows to which it applies."""
        theory = pd.Series(np.nan, table.index)
        for series, rows in table.groupby("series"):
            column = f"{self.tables.selector_trait(str(series), 'theory')}_{measure}"
            if column in table:
                cells = [self.tables.study.cells[number] for number in rows["cell"]]
                is_plain = [
                    cell.resampling.method in ("none", "fresh")
                    and not cell.preprocessing.changes_values
                    for cell in cells
                ]
                known = rows.loc[(rows["k"] == rows["n_true"]) & np.array(is_plain), column]
                if known.count() > 1:  # One point makes no line.
                    theory[known.index] = known
        return theory

    def heatmap(self) -> Iterator[Chart]:
        """Yield recall over two axes, a panel per selector."""
        table = self.tables.main
        axes = list(self.tables.study.heatmap_axes)
        if len(axes) < 2 and self.main_factor:
            axes = [
                self.main_factor,
                *sorted(self.others(self.main_factor), key=lambda f: -table[f].nunique()),
            ]
        if len(axes) < 2 or not self.tables.has("recall"):
            return
        x, y = axes[:2]
        if own := [axis for axis in (x, y) if axis in self._own_axes]:
            owners = {axis.partition(".")[0] for axis in own}
            table = self.tables.design.along(table[table["selector"].isin(owners)], own)
        rest = [label_of(factor) for factor in self.factors if factor not in (x, y)]
        caption = f"Mean recall by {label_of(x)} and {label_of(y)}"
        caption += f", averaged over {joined(rest)}." if rest else "."
        caption += (
            " The red line is the 90% contour: it parts the cells that reach 0.9 from the rest."
        )
        height = min(3.0, 0.9 + 0.3 * table[y].nunique())
        yield from paged(
            "recall_heatmap",
            caption,
            split(table, ["series"]),
            partial(facets, draw=lambda rows, ax: plot_heatmap(rows, x, y, ax=ax), height=height),
        )

    def tradeoff(self, y: str) -> Iterator[Chart]:
        """Yield stability against a metric or recall."""
        if not (self.tables.has("nogueira") and self.tables.has(y)):
            return
        table = self.tables.main.dropna(subset=["nogueira", y])
        caption = (
            f"Stability against {label_of(y)}{_at_k(table)}. Rings mark the Pareto front: the "
            f"selectors that no other beats on both.{_interval_note(table, 'nogueira')}"
        )
        legend = legend_handles(self.styles, lines=False)
        legend.append(Line2D([], [], color="black", marker="o", mfc="none", label="Pareto front"))
        if _has(table, f"{y}_floor"):
            caption += " Hollow markers give the floor: the same with shuffled labels."

        def panel(rows: pd.DataFrame, ax: Axes) -> None:
            plot_tradeoff(rows, "nogueira", y, ax=ax, styles=self.styles)
            ax.set(xlim=_limits(table, "nogueira"), ylim=_limits(table, y))

        panels = split(table, self.factors)
        yield from paged(
            f"nogueira_against_{y}", caption, panels, lambda p: facets(p, panel, legend)
        )


def paged(
    name: str, caption: str, panels: list[Panel], draw: Callable[[list[Panel]], Figure]
) -> Iterator[Chart]:
    """Yield as many figures as the panels need, up to a limit."""
    pages = [panels[start : start + MAX_PANELS] for start in range(0, len(panels), MAX_PANELS)]
    for number, page in enumerate(pages[:MAX_PAGES], 1):
        part = f" Part {number} of {len(pages)}." if len(pages) > 1 else ""
        if number == MAX_PAGES < len(pages):
            part += " The later parts are not drawn; summary.csv has their values."
        yield Chart(
            name if number == 1 else f"{name}_{number}", caption + part, partial(draw, page)
        )


def _with_flat_lines(table: pd.DataFrame, axis: str) -> pd.DataFrame:
    """Repeat the selectors that lack a selector's own axis at each of its levels."""
    is_own = table["selector"] == axis.partition(".")[0]
    flat = (
        table[~is_own]
        .drop(columns=axis)
        .merge(table.loc[is_own, [axis]].drop_duplicates(), how="cross")
    )
    return pd.concat([flat, table[is_own]], ignore_index=True)


def _has(table: pd.DataFrame, column: str) -> bool:
    return column in table and bool(table[column].notna().any())


def _is_metric(measure: str) -> bool:
    return measure in MEASURES and MEASURES[measure].topic == "accuracy"


def _at_k(table: pd.DataFrame) -> str:
    return f" ({k_in_words(table)})"


def _interval_note(table: pd.DataFrame, measure: str) -> str:
    if not _has(table, f"{measure}_low"):
        return ""
    if _is_metric(measure) and table["is_real"].all():
        return " Thin bars are 95% intervals for the number of test rows, groups or events."
    kinds = [kind for kind in (OVER_REPLICATES, CONDITIONAL) if kind in set(table["intervals"])]
    return f" Thin bars are 95% intervals, {' or '.join(kinds)}."


def _limits(table: pd.DataFrame, measure: str, *, from_zero: bool = False) -> tuple[float, float]:
    """Show 0 to 1, or less where all values are low or are accuracies."""
    values = table.filter(items=[measure + end for end in ("", "_low", "_high", "_floor")])
    least, most = np.nanmin(values.to_numpy(float)), np.nanmax(values.to_numpy(float))
    low = least if measure in ("accuracy", "c_index") and not from_zero else min(0, least)
    high = max(1, most) if most > 0.6 else max(0.2, most * 1.1)
    if measure in MEASURES and MEASURES[measure].highest == np.inf:  # It has units of its own.
        high = most * 1.1
    margin = 0.04 * (high - low) or 0.04
    return (0 if from_zero and low == 0 else low - margin), high + margin
