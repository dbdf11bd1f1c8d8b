from .plots.curves import plot_bars as plot_bars
from .plots.curves import plot_curves as plot_curves
from .plots.heatmap import plot_heatmap as plot_heatmap
from .plots.tradeoff import plot_tradeoff as plot_tradeoff
