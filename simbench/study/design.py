"""The grid of a study as a table, and which of its columns vary."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import pandas as pd

from simbench.study.model import Study

# These say which dataset it is, as `problem` does.
_NAMING = ("name", "path")
# These tell the resampling schemes apart, as `scheme` does.
_SCHEME = ("resampling", "fraction")


class Design:
    """A row per cell, with its dataset, its axes and its selector."""

    def __init__(self, study: Study) -> None:
        self.study = study
        #: The settings that are columns of the tables.
        self.axes = list(dict.fromkeys(name for cell in study.cells for name in cell.settings))
        own = tuple({f"{cell.selector.name}." for cell in study.cells})
        #: Those of them that belong to one selector.
        self.selector_axes = [axis for axis in self.axes if axis.startswith(own)]

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The axes, `dataset`, `selector`, and `series`: the selector with its varied settings."""
        cells = self.study.cells
        table = pd.DataFrame([cell.settings for cell in cells], columns=self.axes)
        table = table.assign(
            dataset=[cell.source.name for cell in cells],
            selector=[cell.selector.name for cell in cells],
            series=self.series_labels(),
            is_control=[cell.selector.is_control for cell in cells],
            is_real=[cell.source.is_real for cell in cells],
        )
        if self._varies("resampling"):
            table["scheme"] = [cell.resampling.scheme.label for cell in cells]
        return table.rename_axis("cell")

    @cached_property
    def varied_selector_axes(self) -> list[str]:
        return [axis for axis in self.selector_axes if self._varies(axis)]

    def series_labels(self, without: Collection[str] = ()) -> list[str]:
        """Return each cell's selector with its varied settings, but for those of some axes."""
        labels, axes = [], [axis for axis in self.varied_selector_axes if axis not in without]
        for cell in self.study.cells:
            own = [f"{a.partition('.')[2]}={cell.settings[a]}" for a in axes if a in cell.settings]
            labels.append(cell.selector.name + (f" ({', '.join(own)})" if own else ""))
        return labels

    def along(self, table: pd.DataFrame, axes: Collection[str]) -> pd.DataFrame:
        """Return a table in which a series runs along these axes, if they are a selector's own."""
        labels = pd.Series(self.series_labels(without=axes))
        return table.assign(series=table["cell"].map(labels))

    def _varies(self, axis: str) -> bool:
        return len({cell.settings[axis] for cell in self.study.cells if axis in cell.settings}) > 1

    @cached_property
    def factors(self) -> list[str]:
        """The columns that vary and belong to no selector: what the curves and effects are over."""
        skipped = {*self.selector_axes, *_NAMING, *(_SCHEME if "scheme" in self.cells else ())}
        factors = [axis for axis in self.axes if axis not in skipped and self._varies(axis)]
        if "scheme" in self.cells:
            factors.append("scheme")
        # A column that merely follows another, as a generator's own default does, adds nothing.
        for factor in reversed(factors[1:]):
            others = [other for other in factors if other != factor]
            groups = self.cells.groupby(others, dropna=False)[factor]
            if groups.nunique(dropna=False).max() == 1:
                factors.remove(factor)
        if self.cells.duplicated([*factors, "series"]).any():
            factors.append("dataset")
        return factors

    @cached_property
    def series(self) -> list[str]:
        """The selectors' labels in the order given, with the controls last."""
        ordered = self.cells.sort_values("is_control", kind="stable")
        return list(ordered["series"].unique())

    @cached_property
    def controls(self) -> list[str]:
        return list(self.cells.loc[self.cells["is_control"], "series"].unique())

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table with the columns of each row's cell."""
        return table.join(self.cells.drop(columns=table.columns, errors="ignore"), on="cell")


def level_text(value: Any) -> str:
    """Return a level of an axis for a label."""
    if pd.isna(value):
        return "none"
    return f"{value:g}" if isinstance(value, float) else str(value)
