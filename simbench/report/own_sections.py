"""Make a section of whatever a user's own function returns."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

from simbench.report.charts import Picture
from simbench.report.content import Section, Table


def as_section(returned: Any, function_name: str, place: int) -> Section:
    """Take text, a table, a figure, or several of these. The function's name gives the title."""
    title = function_name.replace("_", " ").strip()
    section = Section(title[:1].upper() + title[1:])
    # The place in the report keeps these files apart from ours, and from a namesake's.
    stem = f"section_{place}_{re.sub(r'[^A-Za-z0-9]+', '_', function_name)}"
    for number, part in enumerate(_flattened(returned), 1):
        name = f"{stem}_{number}"
        if isinstance(part, str):
            section.parts.append(part)
        elif isinstance(part, Figure):
            pyplot.close(part)
            section.parts.append(Picture(name, section.title, part))
        else:
            section.parts.append(Table(name, section.title, _flat(part)))
    return section


def _flattened(returned: Any) -> Iterator[str | Figure | pd.DataFrame]:
    if isinstance(returned, str | pd.DataFrame):
        yield returned
    elif isinstance(returned, pd.Series):
        yield returned.to_frame(returned.name or "value")
    elif isinstance(
        figure := getattr(returned, "figure", None), Figure
    ):  # Axes, or seaborn's grid.
        yield figure
    elif isinstance(returned, Iterable) and not isinstance(returned, dict | bytes):
        for each in returned:
            yield from _flattened(each)
    elif returned is not None:
        raise TypeError(
            f"it returned a {type(returned).__name__}, but should return text, a DataFrame, a "
            "matplotlib figure, or a list of these"
        )


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    is_numbered = table.index.names == [None] and pd.api.types.is_integer_dtype(table.index)
    table = table.reset_index(drop=is_numbered, allow_duplicates=True)
    names = [" ".join(map(str, n)).strip() if isinstance(n, tuple) else str(n) for n in table]
    return table.set_axis(names, axis="columns")
