"""A score over the levels of an axis, as curves or as bars."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from simbench.analysis.columns import label_of
from simbench.errors import InputError, suggest
from simbench.measures.registry import MEASURES
from simbench.report.plots.style import Styles, axes_or_new, hue_of, legend_handles, styles_for
from simbench.study.design import level_text

THEORY_LINE: dict[str, Any] = {"linewidth": 6, "alpha": 0.2, "zorder": 1}
MAX_EVEN_LEVELS = 12


def plot_curves(
    summary: pd.DataFrame,
    x: str,
    y: str = "recall",
    *,
    ax: Axes | None = None,
    styles: Styles | None = None,
) -> Axes:
    """Draw a curve per selector, with its intervals and its floor where the table has them.

    The levels of an axis are spaced evenly. Each selector is shifted a little sideways, so that
    curves which coincide stay visible.
    """
    ax, table, styles = _prepare(summary, x, y, ax, styles)
    hue, levels = hue_of(table), levels_of(table[x])
    is_measured = x.removesuffix("_relevant") in MEASURES or len(levels) > MAX_EVEN_LEVELS
    if is_measured and pd.api.types.is_numeric_dtype(table[x]):
        position, room = table[x].astype(float), 0.04 * (np.ptp(levels) or 1)
    else:
        position, room = table[x].map(levels.index).astype(float), min(0.4, 0.08 * len(levels))
        ax.set_xticks(range(len(levels)), [level_text(level) for level in levels])
    shifts = np.linspace(-room / 2, room / 2, len(styles)) if len(styles) > 1 else [0.0]
    table = table.assign(position=position + table[hue].map(dict(zip(styles, shifts, strict=True))))

    if f"{y}_floor" in table:
        for name, rows in table.sort_values("position").groupby(hue):
            ax.plot(rows["position"], rows[f"{y}_floor"], ":", color=styles[name].colour, lw=1)
    if "theory" in table:
        for name, rows in table.dropna(subset="theory").sort_values("position").groupby(hue):
            ax.plot(rows["position"], rows["theory"], color=styles[name].colour, **THEORY_LINE)
    sns.lineplot(
        table,
        x="position",
        y=y,
        hue=hue,
        style=hue,
        palette={name: style.colour for name, style in styles.items()},
        markers={name: style.marker for name, style in styles.items()},
        dashes={name: style.dashes for name, style in styles.items()},
        estimator=None,
        markersize=5.5,
        markeredgewidth=0,
        linewidth=1.2,
        legend=False,
        ax=ax,
    )
    _draw_intervals(ax, table, y, [styles[name].colour for name in table[hue]], alpha=0.5)
    ax.set(xlabel=label_of(x), ylabel=label_of(y))
    return ax


def plot_bars(
    summary: pd.DataFrame,
    x: str = "dataset",
    y: str = "nogueira",
    *,
    ax: Axes | None = None,
    styles: Styles | None = None,
) -> Axes:
    """Draw a bar per selector at each level. A black dash marks its value with shuffled labels."""
    ax, table, styles = _prepare(summary, x, y, ax, styles)
    hue, levels, width = hue_of(table), levels_of(table[x]), 0.8 / len(styles)
    shifts = {name: (place + 0.5) * width - 0.4 for place, name in enumerate(styles)}
    table = table.assign(level=table[x].map(levels.index).astype(int))
    table = table.assign(position=table["level"] + table[hue].map(shifts))
    sns.barplot(
        table,
        x="level",
        y=y,
        order=range(len(levels)),
        hue=hue,
        hue_order=list(styles),
        palette={name: style.colour for name, style in styles.items()},
        saturation=1,
        alpha=0.55,
        errorbar=None,
        dodge=True,
        legend=False,
        ax=ax,
    )
    for name, rows in table.groupby(hue):
        colour, marker, _ = styles[name]
        ax.plot(rows["position"], rows[y], marker, color=colour, ms=5.5, mew=0, zorder=3)
    _draw_intervals(ax, table, y, "#333333", alpha=0.8)
    if f"{y}_floor" in table:
        ends = table["position"] - 0.45 * width, table["position"] + 0.45 * width
        ax.hlines(table[f"{y}_floor"], *ends, color="black", linewidth=1.6, zorder=4)
    texts = [level_text(level) for level in levels]
    tilt: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, texts)) > 75 else {}
    ax.set_xticks(range(len(levels)), texts, **tilt)
    ax.set(xlabel=label_of(x), ylabel=label_of(y))
    return ax


def levels_of(values: pd.Series) -> list[Any]:
    """Return numbers in rising order, and anything else in the order given."""
    levels = values.unique().tolist()
    return sorted(levels) if pd.api.types.is_numeric_dtype(values) else levels


def check_columns(table: pd.DataFrame, *names: str) -> None:
    for name in names:
        if name not in table:
            raise InputError(f"The table has no column '{name}'. {suggest(name, table.columns)}")


def _prepare(
    summary: pd.DataFrame, x: str, y: str, ax: Axes | None, styles: Styles | None
) -> tuple[Axes, pd.DataFrame, Styles]:
    check_columns(summary, x, y)
    hue, table = hue_of(summary), summary.dropna(subset=[y])
    if table[x].isna().any():  # Such as the level null of a prefilter.
        table = table.assign(**{x: table[x].map(level_text)})
    ax = axes_or_new(ax)
    if styles is None:  # A call from outside the report.
        if table.duplicated([x, hue]).any():
            raise InputError(
                f"The table has several rows for one selector and one {x}. Pick one level of each "
                "other axis first, as in summary.query('n_samples == 100')."
            )
        styles = styles_for(table[hue])
        ax.legend(handles=legend_handles(styles), fontsize="small")
    return ax, table, styles


def _draw_intervals(ax: Axes, table: pd.DataFrame, y: str, colours: Any, alpha: float) -> None:
    if f"{y}_low" in table and table[f"{y}_low"].notna().any():
        ends = table[f"{y}_low"], table[f"{y}_high"]
        ax.vlines(table["position"], *ends, colors=colours, linewidth=0.9, alpha=alpha, zorder=1.5)
