"""Recovery over two axes."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from simbench.analysis.columns import label_of
from simbench.report.plots.curves import check_columns, levels_of
from simbench.report.plots.style import RED, axes_or_new
from simbench.study.design import level_text

CONTOUR = 0.9


def plot_heatmap(
    summary: pd.DataFrame, x: str, y: str, value: str = "recall", *, ax: Axes | None = None
) -> Axes:
    """Draw the mean of `value` in each cell, and a line between the cells above and below 90%."""
    check_columns(summary, x, y, value)
    ax = axes_or_new(ax)
    means = summary.groupby([summary[y].map(level_text), summary[x].map(level_text)])[value].mean()
    rows, columns = ([level_text(level) for level in levels_of(summary[axis])] for axis in (y, x))
    grid = means.unstack().reindex(index=rows[::-1], columns=columns)
    ax.pcolormesh(grid, cmap=sns.color_palette("Blues", as_cmap=True), vmin=0, vmax=1.15)
    if grid.size <= 64:
        for (row, column), mean in np.ndenumerate(grid):
            colour = "white" if mean > 0.65 else "black"
            text = "" if np.isnan(mean) else f"{mean:.2f}"
            ax.text(column + 0.5, row + 0.5, text, color=colour, ha="center", va="center", size=8)

    # The contour follows the cells' edges, since nothing was measured between the levels.
    reached = grid.to_numpy().round(9) >= CONTOUR
    row, column = np.nonzero(reached[:, 1:] != reached[:, :-1])
    ax.vlines(column + 1, row, row + 1, color=RED, linewidth=2.5, capstyle="projecting")
    row, column = np.nonzero(reached[1:] != reached[:-1])
    ax.hlines(row + 1, column, column + 1, color=RED, linewidth=2.5, capstyle="projecting")
    ax.set_xticks(np.arange(len(columns)) + 0.5, columns)
    ax.set_yticks(np.arange(len(rows)) + 0.5, grid.index)
    ax.set(xlabel=label_of(x), ylabel=label_of(y), xlim=(0, len(columns)), ylim=(len(rows), 0))
    ax.grid(False)
    return ax
