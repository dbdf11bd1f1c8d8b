"""Predictions over sample size, with what the pilot's own subsamples gave."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from simbench.analysis.columns import label_of
from simbench.report.plots.panels import facets
from simbench.report.plots.style import Styles, legend_handles
from simbench.studies.advice.choice import Targets
from simbench.studies.advice.prediction import Case

GUIDES = {"target": ("black", "--"), "chance": ("#888888", ":"), "your pilot": ("#888888", "-")}


def draw_case(case: Case, measures: list[str], targets: Targets, styles: Styles) -> Figure:
    styles = {
        name: style for name, style in styles.items() if name in set(case.predicted["series"])
    }
    sizes = sorted({*case.predicted["n_samples"], *case.checks["n_samples"]})

    def panel(measure: str, ax: Axes) -> None:
        for place, (name, style) in enumerate(styles.items()):
            shift = 1.04 ** (place - (len(styles) - 1) / 2)  # So that equal values stay visible.
            curve, real = (rows[rows["series"] == name] for rows in (case.predicted, case.checks))
            _draw_curve(ax, curve, measure, shift, color=style.colour, marker=style.marker)
            ax.plot(
                real["n_samples"] * shift,
                real[measure],
                style.marker,
                mec=style.colour,
                mfc="white",
                ms=8,
                zorder=2.5,
            )
        for guide, level in (("target", targets.get(measure)), ("chance", case.chance[measure])):
            if level is not None:
                ax.axhline(level, color=GUIDES[guide][0], ls=GUIDES[guide][1], lw=1)
        ax.axvline(case.pilot_size, color=GUIDES["your pilot"][0], lw=1)
        ax.set(xscale="log", xlabel="samples in the study")
        lowest = min(0, case.predicted[measure].min(), case.checks[measure].min())  # R squared.
        ax.set_ylim((lowest or max(0, case.chance[measure] - 0.15)) - 0.02, 1.02)
        ax.set_xticks(sizes, map(str, sizes))
        ax.minorticks_off()

    legend = [
        *legend_handles({name: style._replace(dashes="") for name, style in styles.items()}),
        Line2D([], [], color="black", marker="o", mfc="white", ms=8, ls="none", label="measured"),
        *(Line2D([], [], color=c, ls=ls, lw=1, label=name) for name, (c, ls) in GUIDES.items()),
    ]
    return facets([(label_of(m), m) for m in measures], panel, legend, height=3.6, share=False)


def _draw_curve(
    ax: Axes, curve: pd.DataFrame, measure: str, shift: float, color: str, marker: str
) -> None:
    x = curve["n_samples"] * shift
    ax.plot(x, curve[measure], color=color, marker=marker, ms=4.5, lw=1.3, zorder=3)
    ax.vlines(x, curve[f"{measure}_low"], curve[f"{measure}_high"], color, lw=1, alpha=0.5)
