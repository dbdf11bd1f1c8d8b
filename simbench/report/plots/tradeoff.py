"""Stability against accuracy or recovery."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from simbench.analysis.columns import label_of
from simbench.report.plots.curves import check_columns
from simbench.report.plots.style import Styles, axes_or_new, hue_of, legend_handles, styles_for
from simbench.stats.pareto import pareto_front


def plot_tradeoff(
    summary: pd.DataFrame,
    x: str = "nogueira",
    y: str = "accuracy",
    *,
    ax: Axes | None = None,
    styles: Styles | None = None,
) -> Axes:
    """Draw each selector as a point, with the Pareto front; hollow with shuffled labels."""
    check_columns(summary, x, y)
    ax, hue = axes_or_new(ax), hue_of(summary)
    if styles is None:
        styles = styles_for(summary[hue])
        ax.legend(handles=legend_handles(styles, lines=False), fontsize="small")
    table = summary.dropna(subset=[x, y])
    colours = [styles[name].colour for name in table[hue]]
    if f"{x}_low" in table:
        ax.hlines(table[y], table[f"{x}_low"], table[f"{x}_high"], colours, lw=0.8, alpha=0.4)
    if f"{y}_low" in table:
        ax.vlines(table[x], table[f"{y}_low"], table[f"{y}_high"], colours, lw=0.8, alpha=0.4)
    front = pareto_front(table, x, y)
    ax.plot(front[x], front[y], "o-", color="black", lw=0.9, ms=11, mfc="none", mew=0.9, zorder=4)
    sns.scatterplot(
        table,
        x=x,
        y=y,
        hue=hue,
        style=hue,
        palette={name: style.colour for name, style in styles.items()},
        markers={name: style.marker for name, style in styles.items()},
        s=40,
        linewidth=0,
        legend=False,
        zorder=3,
        ax=ax,
    )
    if f"{x}_floor" in table and f"{y}_floor" in table:
        for name, rows in table.groupby(hue):
            colour, marker, _ = styles[name]
            ax.plot(rows[f"{x}_floor"], rows[f"{y}_floor"], marker, color=colour, mfc="none", ms=5)
    ax.set(xlabel=label_of(x), ylabel=label_of(y))
    return ax
