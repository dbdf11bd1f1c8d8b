"""Figures, tables and the HTML page. The plots take `results.summary` and an optional `ax`."""

from simbench.report.plots.curves import plot_bars, plot_curves
from simbench.report.plots.heatmap import plot_heatmap
from simbench.report.plots.tradeoff import plot_tradeoff

__all__ = ["plot_bars", "plot_curves", "plot_heatmap", "plot_tradeoff"]
