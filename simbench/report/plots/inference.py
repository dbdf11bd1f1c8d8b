"""The critical-difference diagram, and shares of variance."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from simbench.report.plots.style import BLUE, Styles
from simbench.stats.estimate import Estimate


def plot_critical_difference(ranks: pd.Series, gap: float, ax: Axes, styles: Styles) -> None:
    """Draw mean ranks, best first, and join the selectors that are closer than `gap`."""
    n, values = len(ranks), ranks.to_numpy()
    reach = np.searchsorted(values, values + gap) - 1
    cliques = [(i, j) for i, j in enumerate(reach) if j > i and (i == 0 or j > reach[i - 1])]
    for row, (first, last) in enumerate(cliques):
        ends = values[first] - 0.04, values[last] + 0.04
        ax.hlines(0.5 + 0.4 * row, *ends, color="black", linewidth=3, zorder=3)
    top = 0.4 * len(cliques) + 0.9
    for place, (name, rank) in enumerate(ranks.items()):
        is_left = place < (n + 1) // 2
        depth, edge = top + (place if is_left else n - 1 - place), 0.8 if is_left else n + 0.2
        colour, marker, _ = styles[str(name)]
        ax.plot([rank, rank, edge], [0, depth, depth], color=colour, linewidth=1.2)
        ax.plot(edge, depth, marker, color=colour, clip_on=False)
        side, shift = ("right", -6) if is_left else ("left", 6)
        ax.annotate(
            f"{name} ({rank:.1f})", (edge, depth), (shift, 0), textcoords="offset points",
            ha=side, va="center",
        )  # fmt: skip
    ax.set(xlim=(0.8, n + 0.2), ylim=(top + (n + 1) // 2 - 0.5, 0), yticks=[])
    ax.set_xticks(range(1, n + 1))
    ax.xaxis.tick_top()
    ax.set_title(f"mean rank; the critical difference is {gap:.2f}")
    ax.grid(False)
    sns.despine(ax=ax, top=False, left=True, bottom=True)
    ax.xaxis.tick_top()


def plot_shares(shares: dict[str, Estimate], ax: Axes) -> None:
    """Draw each term's share of variance, with its interval."""
    table = pd.DataFrame(shares.values(), index=list(shares))
    sns.barplot(x=table["value"], y=table.index, color=BLUE, saturation=1, orient="h", ax=ax)
    ax.hlines(range(len(table)), table["low"], table["high"], color="black", linewidth=1.2)
    ax.set(xlabel="share of variance", ylabel="", xlim=(0, 1))
