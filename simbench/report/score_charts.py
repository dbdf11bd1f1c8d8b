"""The figures of each score over a study's own axes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simbench.analysis.labels import Labels, capitalised
from simbench.analysis.overview import means_over_cells
from simbench.analysis.study_tables import StudyTables
from simbench.analysis.summary import CONDITIONAL, OVER_REPLICATES
from simbench.measures.registry import MEASURES
from simbench.phrases import joined
from simbench.report.charts import Axis, Bars, Chart, Curves, Heatmap, Panel, Tradeoff
from simbench.report.content import k_in_words

MAX_PAGES, MAX_PANELS = 4, 12
CHANCE = "chance: the same with shuffled labels"


class ScoreCharts:
    """Chooses what goes on the x axis and what makes the panels."""

    def __init__(self, tables: StudyTables) -> None:
        self.tables, self.factors = tables, tables.design.factors
        self.labels = tables.labels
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
        explained = table.loc[table["theory"].notna(), "series"]
        theory = (
            self.tables.selector_trait(explained.iloc[0], "theory_label") if len(explained) else ""
        )
        if x in self._own_axes:
            table = _with_flat_lines(self.tables.design.along(table, [x]), x)
        is_curve = self._is_numeric(x)
        caption = f"{self._of(measure)}{'' if x == 'k' else _at_k(table)}, by {self.labels.of(x)}."
        caption += interval_note(table, measure)
        if is_curve and table["series"].nunique() > 1:
            caption += " Selectors are shifted slightly sideways, so that equal curves show."
        if _has(table, f"{measure}_floor"):
            caption += f" {'Dotted lines' if is_curve else 'Black dashes'} give {CHANCE}."
        if is_curve and theory:
            caption += f" The wide pale line is the {theory}'s closed form for the same population."
        y = Axis(limits=_limits(table, measure, from_zero=not is_curve))
        panels = [
            Panel(
                title,
                Curves(rows, x, measure, theory_label=theory)
                if is_curve
                else Bars(rows, x, measure),
                y=y,
            )
            for title, rows in split(self.labels, table, by)
        ]
        is_wide = not is_curve and table[x].nunique() * table["series"].nunique() > 20
        yield from paged(name, caption, panels, n_columns=1 if is_wide else None)

    def _of(self, measure: str) -> str:
        selection = self.tables.measures[measure].selection
        return capitalised(self.labels.of(measure)) + (f" of the {selection}" if selection else "")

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
        own = [axis for axis in (x, y) if axis in self._own_axes]
        if own:
            table = table[table["selector"].isin({axis.partition(".")[0] for axis in own})]
        table = means_over_cells(self.tables, ["recall"], [x, y], table.dropna(subset="recall"))
        rest = [self.labels.of(factor) for factor in self.factors if factor not in (x, y)]
        caption = f"{self._of('recall')} by {self.labels.of(x)} and {self.labels.of(y)}"
        caption += f", averaged over {joined(rest)}." if rest else "."
        caption += " A red line parts the cells that reach 0.9 from the rest."
        panels = [
            Panel(title, Heatmap(rows, x, y, "recall"), series=rows["series"].iloc[0])
            for title, rows in split(self.labels, self.tables.design.along(table, own), ["series"])
        ]
        height = min(3.0, 1.0 + 0.3 * table[y].nunique())
        yield from paged("recall_heatmap", caption, panels, height=height, shares_y=False)

    def tradeoff(self, y: str) -> Iterator[Chart]:
        """Yield stability against a metric or recall."""
        if not (self.tables.has("nogueira") and self.tables.has(y)):
            return
        table = self.tables.main.dropna(subset=["nogueira", y])
        caption = (
            f"{self._of('nogueira')} against its {self.labels.of(y)}{_at_k(table)}. Rings mark "
            "the Pareto front: the selectors that no other beats on both, controls aside."
        ) + interval_note(table, "nogueira")
        if _has(table, f"{y}_floor"):
            caption += f" Hollow markers give {CHANCE}."
        axes = [Axis(limits=_limits(table, name)) for name in ("nogueira", y)] if len(table) else []
        panels = [
            Panel(title, Tradeoff(rows, "nogueira", y), axes[0], axes[1])
            for title, rows in split(self.labels, table, self.factors)
        ]
        yield from paged(f"nogueira_against_{y}", caption, panels)


def split(labels: Labels, table: pd.DataFrame, by: Sequence[str]) -> list[tuple[str, pd.DataFrame]]:
    """Return a title and the rows for each combination of some factors, in the order given."""
    if not by:
        return [("", table)] if len(table) else []
    groups = table.groupby(list(by), sort=False, dropna=False)
    return [(labels.place(rows.iloc[0], by), rows) for _, rows in groups]


def paged(name: str, caption: str, panels: list[Panel], **layout: Any) -> Iterator[Chart]:
    """Yield as many figures as the panels need, up to a limit."""
    pages = [panels[start : start + MAX_PANELS] for start in range(0, len(panels), MAX_PANELS)]
    for number, page in enumerate(pages[:MAX_PAGES], 1):
        part = f" Part {number} of {len(pages)}." if len(pages) > 1 else ""
        if number == MAX_PAGES < len(pages):
            part += " The later parts are not drawn; summary.csv has their values."
        yield Chart(name if number == 1 else f"{name}_{number}", caption + part, page, **layout)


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


def interval_note(table: pd.DataFrame, measure: str) -> str:
    if not _has(table, f"{measure}_low"):
        return ""
    if _is_metric(measure) and table["is_real"].all():
        return " Thin bars are 95% intervals for the number of test samples, groups or events."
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
