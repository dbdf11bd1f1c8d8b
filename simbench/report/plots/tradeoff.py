"""Stability against accuracy or recovery."""

import pandas as pd
from matplotlib.axes import Axes

from simbench.report.charts import Tradeoff
from simbench.report.plots.canvas import CHANCE, Canvas, own_canvas
from simbench.report.plots.style import Styles
from simbench.stats.pareto import pareto_front


def plot_tradeoff(
    summary: pd.DataFrame,
    x: str = "nogueira",
    y: str = "accuracy",
    *,
    ax: Axes | None = None,
    styles: Styles | None = None,
) -> Axes:
    """Draw each selector as a point, with the Pareto front; hollow with shuffled labels.

    Parameters
    ----------
    summary : DataFrame
        Rows of `Results.summary`, one for each point.
    x : str
        The measure on the x axis.
    y : str
        The measure on the y axis.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    styles : dict, optional
        A tuple `(colour, marker, dashes)` for each selector to draw. No legend is added then. By
        default each selector looks as it does in the report.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    canvas, table = own_canvas(summary, (x, y), ax, styles)
    draw_tradeoff(Tradeoff(table, x, y), canvas)
    return canvas.finished(legend=styles is None)


def draw_tradeoff(marks: Tradeoff, canvas: Canvas) -> None:
    ax, x, y, size = canvas.ax, marks.x, marks.y, canvas.size
    table = marks.rows.dropna(subset=[x, y])
    front = pareto_front(table[~table["is_control"]] if "is_control" in table else table, x, y)
    ax.plot(front[x], front[y], color="black", lw=0.9, zorder=2)
    canvas.add_key("Pareto front", marker="o", mfc="none", ms=9, lw=0.9)
    names = [name for name in canvas.styles if name in set(table["series"])]
    for name in names:
        rows, (colour, marker, _) = table[table["series"] == name], canvas.styles[name]
        ringed = front[front["series"] == name]
        canvas.own(
            name,
            *ax.plot(rows[x], rows[y], marker, color=colour, ms=6.5 * size, mew=0, zorder=3),
            *ax.plot(ringed[x], ringed[y], "ko", ms=11 * size, mfc="none", mew=0.9, zorder=4),
        )
        if f"{x}_low" in rows:
            ends = rows[f"{x}_low"], rows[f"{x}_high"]
            canvas.own(name, ax.hlines(rows[y], *ends, colour, lw=0.8, alpha=0.4))
        if f"{y}_low" in rows:
            ends = rows[f"{y}_low"], rows[f"{y}_high"]
            canvas.own(name, ax.vlines(rows[x], *ends, colour, lw=0.8, alpha=0.4))
        texts = zip(canvas.values_in_words(rows, x), canvas.values_in_words(rows, y), strict=True)
        for point, text in zip(rows[[x, y]].to_numpy(float), texts, strict=True):
            canvas.tip(name, "\n".join(text), tuple(point))
        if len(floors := rows.reindex(columns=[f"{x}_floor", f"{y}_floor"]).dropna().to_numpy()):
            canvas.own(name, *ax.plot(*floors.T, marker, color=colour, mfc="none", ms=5 * size))
            canvas.add_key(CHANCE, marker="s", mfc="none", ms=5, linestyle="none")
            for point in floors:
                canvas.tip(name, f"{CHANCE}: {point[0]:.2f} and {point[1]:.2f}", tuple(point))
    canvas.add_series_keys(names, lines=False)
    ax.set(xlabel=canvas.labels.heading(x), ylabel=canvas.labels.heading(y))
