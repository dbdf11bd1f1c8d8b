"""Lay out small multiples."""

import math
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simbench.analysis.columns import label_of
from simbench.study.design import level_text

WIDTH = 7.6  # Inches: a page's width, which also suits a phone better than a wide row of panels.
MAX_PANELS = 12

Panel = tuple[str, Any]


def split(table: pd.DataFrame, by: Sequence[str]) -> list[Panel]:
    """Return a title and the rows for each combination of some factors, in the order given."""
    if not by:
        return [("", table)]
    return [
        (", ".join(_level_title(factor, rows) for factor in by), rows)
        for _, rows in table.groupby(list(by), sort=False, dropna=False)
    ]


def _level_title(factor: str, rows: pd.DataFrame) -> str:
    level = rows[factor].iloc[0]
    if factor == "imbalanced":
        kept = rows["n_rows"].dropna().unique() if "n_rows" in rows else []
        size = f" ({kept[0]:.0f} kept)" if len(kept) == 1 else ""
        return f"imbalanced{size}" if level else "balanced"
    if factor == "n_relevant" and level == 0:
        return "no signal"
    if factor in ("n_samples", "n_features", "n_relevant"):
        return f"{level_text(level)} {label_of(factor)}"
    if factor in ("problem", "dataset", "scheme", "series"):
        return level_text(level)
    return f"{label_of(factor)} {level_text(level)}"


def _wrapped(title: str, width: int) -> str:
    """Break a long title after its commas."""
    glued = re.sub(r"(?<!,) ", "\N{NO-BREAK SPACE}", title)
    return textwrap.fill(glued, width, break_on_hyphens=False)


def facets(
    panels: Sequence[Panel],
    draw: Callable[[Any, Axes], object],
    legend: Iterable[Artist] = (),
    *,
    n_columns: int | None = None,
    height: float | None = None,
    share: bool = True,
) -> Figure:
    """Draw each panel, and one legend above them all."""
    if n_columns is None:
        n_columns = 1 if len(panels) == 1 else 3 if len(panels) in (3, 9) else 2
    n_rows = math.ceil(len(panels) / n_columns)
    height = height or {1: 3.8 if n_columns == 1 else 3.0, 2: 2.7}.get(n_rows, 2.2)
    handles = list(legend)
    longest = max((len(str(handle.get_label())) for handle in handles), default=0)
    per_line = max(1, min(5, 95 // (longest + 7)))
    n_lines = math.ceil(len(handles) / per_line)

    figure = Figure(figsize=(WIDTH, n_rows * height + 0.22 * n_lines + 0.2), layout="constrained")
    axes = figure.subplots(n_rows, n_columns, sharey=share, squeeze=False).ravel()
    for place, (ax, (title, content)) in enumerate(zip(axes, panels, strict=False)):
        draw(content, ax)
        if title:
            ax.set_title(
                _wrapped(title, 104 // n_columns if n_columns < 5 else 17),
                size=9 if n_columns < 4 else 8,
            )
        if place + n_columns < len(panels):
            ax.set_xlabel("")
        if place % n_columns:
            ax.set_ylabel("")
    for ax in axes[len(panels) :]:
        ax.remove()
    if handles:
        figure.legend(
            handles,
            # The space keeps a label that starts with an underscore, which would be hidden.
            [f" {handle.get_label()}" for handle in handles],
            loc="outside upper center",
            ncols=math.ceil(len(handles) / n_lines),
            frameon=False,
            handlelength=2.6,
            handletextpad=0.3,
        )
    return figure
