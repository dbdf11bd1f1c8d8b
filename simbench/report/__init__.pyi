from .plots.curves import plot_bars as plot_bars
from .plots.curves import plot_curves as plot_curves
from .plots.heatmap import plot_heatmap as plot_heatmap
from .plots.inference import plot_critical_difference as plot_critical_difference
from .plots.tradeoff import plot_tradeoff as plot_tradeoff
