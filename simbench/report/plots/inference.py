"""The critical-difference diagram, and shares of variance."""

import textwrap

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from simbench.analysis.inference import overall_comparison
from simbench.analysis.results import Results, tables_of
from simbench.errors import InputError
from simbench.report.charts import CriticalDifference, Shares
from simbench.report.plots.canvas import Canvas, axes_or_new, own_canvas
from simbench.report.plots.style import BLUE, Styles, styles_for
from simbench.stats.comparison import Comparison
from simbench.stats.estimate import MIN_REPLICATES


def plot_critical_difference(
    results: Results | pd.DataFrame,
    measure: str = "recall",
    *,
    blocks: str = "replicate",
    ax: Axes | None = None,
    styles: Styles | None = None,
) -> Axes:
    """Draw the selectors' mean ranks, and join those that Nemenyi's test cannot tell apart.

    Parameters
    ----------
    results : Results or DataFrame
        The results of a simulation give the report's own diagram. A table, such as
        `results.runs`, needs the columns `selector`, `measure` and `blocks`.
    measure : str
        What the selectors are ranked by.
    blocks : str
        For a table: the column of independent units, such as replicates or real datasets.
        Selectors are ranked by their means within each, and a block that lacks one is left out.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    styles : dict, optional
        Each selector's colour, marker and dashes.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if isinstance(results, Results):
        tables = tables_of(results)
        comparison = overall_comparison(tables, measure)
        canvas = Canvas(axes_or_new(ax), styles or styles_for(tables.design.series), tables.labels)
    else:
        canvas, table = own_canvas(results, (measure, blocks), ax, styles)
        means = table.pivot_table(measure, blocks, "series").dropna()
        comparison = Comparison(measure, means, step=0) if means.shape[1] > 1 else None
    if comparison is None or not comparison.is_enough:
        raise InputError(
            f"The diagram needs two selectors that have {measure} in at least {MIN_REPLICATES} "
            f"blocks. Add selectors, or set replicates={MIN_REPLICATES} or more."
        )
    draw_critical_difference(CriticalDifference(comparison), canvas)
    return canvas.ax


def draw_critical_difference(marks: CriticalDifference, canvas: Canvas) -> None:
    ax, ranks, gap = canvas.ax, marks.comparison.mean_ranks, marks.comparison.critical_difference
    n, values = len(ranks), ranks.to_numpy()
    reach = np.searchsorted(values, values + gap) - 1
    cliques = [(i, j) for i, j in enumerate(reach) if j > i and (i == 0 or j > reach[i - 1])]
    for row, (first, last) in enumerate(cliques):
        ends = values[first] - 0.04, values[last] + 0.04
        ax.hlines(0.5 + 0.4 * row, *ends, color="black", linewidth=3, zorder=3)
    top = 0.4 * len(cliques) + 0.9
    for place, (name, rank) in enumerate(zip(ranks.index, values, strict=True)):
        is_left = place < (n + 1) // 2
        depth, edge = top + (place if is_left else n - 1 - place), 0.8 if is_left else n + 0.2
        colour, marker, _ = canvas.styles[name]
        side, shift = ("right", -6) if is_left else ("left", 6)
        text = textwrap.fill(f"{canvas.labels.series(name)} ({rank:.1f})", int(34 * canvas.size**2))
        canvas.own(
            name,
            *ax.plot([rank, rank, edge], [0, depth, depth], color=colour, linewidth=1.2),
            *ax.plot(edge, depth, marker, color=colour, clip_on=False),
            ax.annotate(
                text, (edge, depth), (shift, 0), textcoords="offset points", ha=side, va="center"
            ),
        )
        canvas.tip(name, f"mean rank: {rank:.2f}", (rank, depth), ((rank, depth), (edge, depth)))
    ax.set(xlim=(0.8, n + 0.2), ylim=(top + (n + 1) // 2 - 0.5, 0), yticks=[])
    ax.set_xticks(range(1, n + 1))
    heading = canvas.labels.heading(marks.comparison.measure)
    ax.set_title(f"mean rank by {heading}\ncritical difference {gap:.2f}")
    ax.grid(False)
    sns.despine(ax=ax, top=False, left=True, bottom=True)
    ax.xaxis.tick_top()


def draw_shares(marks: Shares, canvas: Canvas) -> None:
    ax, terms = canvas.ax, [textwrap.fill(term, int(44 * canvas.size)) for term in marks.shares]
    table = pd.DataFrame(marks.shares.values())
    sns.barplot(x=table["value"], y=terms, color=BLUE, saturation=1, orient="h", ax=ax)
    ax.hlines(range(len(table)), table["low"], table["high"], color="black", linewidth=1.2)
    for row, (term, share) in enumerate(marks.shares.items()):
        corners = (0, row - 0.4), (share.value, row + 0.4)
        text = f"{term}\nshare of variance: {share.show('.0%')}"
        canvas.tip(None, text, (share.value, row), corners)
    ax.set(xlabel="share of variance", ylabel="", xlim=(0, 1))
