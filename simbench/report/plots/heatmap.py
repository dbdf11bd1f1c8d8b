"""Recovery over two axes."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from simbench.analysis.labels import levels_of
from simbench.report.charts import Heatmap
from simbench.report.plots.canvas import Canvas, axes_or_new, check_columns
from simbench.report.plots.style import RED
from simbench.study.design import level_text

CONTOUR = 0.9


def plot_heatmap(
    summary: pd.DataFrame, x: str, y: str, value: str = "recall", *, ax: Axes | None = None
) -> Axes:
    """Draw the mean of `value` in each cell, and a line between the cells above and below 90%.

    Parameters
    ----------
    summary : DataFrame
        Rows of `Results.summary`. Those that share a cell are averaged.
    x : str
        The axis that runs across.
    y : str
        The axis that runs upwards.
    value : str
        A measure from 0 to 1.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_columns(summary, x, y, value)
    canvas = Canvas(axes_or_new(ax), {})
    draw_heatmap(Heatmap(summary, x, y, value), canvas)
    return canvas.ax


def draw_heatmap(marks: Heatmap, canvas: Canvas) -> None:
    ax, labels, table, x, y = canvas.ax, canvas.labels, marks.rows, marks.x, marks.y
    down, across = levels_of(table[y])[::-1], levels_of(table[x])
    rows, columns = (
        table[axis].map(level_text).map(list(map(level_text, levels)).index)
        for axis, levels in ((y, down), (x, across))
    )
    means = table.groupby([rows, columns])[marks.value].mean().unstack()
    grid = means.reindex(index=range(len(down)), columns=range(len(across))).to_numpy()
    ax.pcolormesh(grid, cmap=sns.color_palette("Blues", as_cmap=True), vmin=0, vmax=1.15)
    for (row, column), mean in np.ndenumerate(grid if grid.size <= 64 else []):
        colour, text = "white" if mean > 0.65 else "black", "" if np.isnan(mean) else f"{mean:.2f}"
        ax.text(column + 0.5, row + 0.5, text, color=colour, ha="center", va="center", size="small")
    for row, column, text in zip(
        rows, columns, canvas.values_in_words(table, marks.value), strict=True
    ):
        text = f"{labels.at(x, across[column])}, {labels.at(y, down[row])}\n{text}"
        canvas.tip(None, text, (column + 0.5, row + 0.5), ((column, row), (column + 1, row + 1)))

    # The contour follows the cells' edges, since nothing was measured between the levels.
    reached = grid.round(9) >= CONTOUR
    row, column = np.nonzero(reached[:, 1:] != reached[:, :-1])
    ax.vlines(column + 1, row, row + 1, color=RED, linewidth=2.5, capstyle="projecting")
    row, column = np.nonzero(reached[1:] != reached[:-1])
    ax.hlines(row + 1, column, column + 1, color=RED, linewidth=2.5, capstyle="projecting")
    ax.set_xticks(np.arange(len(across)) + 0.5, [labels.level(x, level) for level in across])
    ax.set_yticks(np.arange(len(down)) + 0.5, [labels.level(y, level) for level in down])
    ax.set(xlabel=labels.of(x), ylabel=labels.of(y), xlim=(0, len(across)), ylim=(len(down), 0))
    ax.grid(False)
