"""A table as the page holds it: text to show, and values to sort and download."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from simbench.analysis.labels import Labels
from simbench.report.content import Table
from simbench.stats.estimate import Estimate

#: The page draws so many rows of a table at a time, and carries so many to filter and download.
MAX_SHOWN, MAX_CARRIED = 500, 20_000
PROSE = 34  # A longer cell is wrapped.
#: A row goes when a selector in one of these columns is hidden.
SELECTOR_COLUMNS = ("selector", "against")


def table_data(table: Table, labels: Labels) -> dict[str, Any]:
    """Return the CSV's headings, where each column's value is among them, and the rows."""
    whole = table.rows
    table = replace(table, rows=whole.head(MAX_CARRIED))
    headings, cells = list(map(str, whole.columns)), table.rows.to_numpy(object)
    has_ends = [
        any(isinstance(cell, Estimate) and not math.isnan(cell.low) for cell in column)
        for column in cells.T
    ]
    names = list(labels.selectors)
    numbers = {labels.series(s): names.index(str(labels.selector_of(s))) for s in labels.all_series}
    owners = [place for place, heading in enumerate(headings) if heading in SELECTOR_COLUMNS]
    rows = []
    for row, texts in zip(cells, table.texts(), strict=True):
        own = [texts[place] for place in owners]
        rows.append(
            {
                "cells": list(map(_parted, row, texts)),
                "values": [v for pair in zip(row, has_ends, strict=True) for v in _values(*pair)],
                "selectors": [numbers[text] for text in own if text in numbers],
                "isControl": any("(control)" in text for text in own),
            }
        )
    ends = [("", ", low", ", high") if each else ("",) for each in has_ends]
    return {
        "headings": [name + end for name, own in zip(headings, ends, strict=True) for end in own],
        "places": np.cumsum([0, *map(len, ends)])[:-1].tolist(),
        "rows": rows,
        "total": len(whole),
    }


def _parted(cell: Any, text: str) -> list[str]:
    """Return a cell's text, with its interval apart."""
    return text.split(" ", 1) if isinstance(cell, Estimate) else [text]


def _values(cell: Any, has_ends: bool) -> list[Any]:
    values = list(cell) if isinstance(cell, Estimate) else [cell, None, None]
    return list(map(_plain, values[: 3 if has_ends else 1]))


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.number) else value
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    return value if value is None or type(value) is int else str(value)
