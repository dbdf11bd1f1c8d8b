"""One measure as a table for a paper, with the best selectors marked."""

from collections.abc import Iterator
from itertools import groupby

import pandas as pd

from simbench.analysis.latex import escaped, line, tabular
from simbench.analysis.standings import Standing, standings
from simbench.analysis.study_tables import StudyTables
from simbench.errors import InputError

Key = tuple[str, ...]


def paper_table(
    tables: StudyTables,
    measure: str,
    rows: list[str],
    columns: list[str],
    *,
    intervals: bool,
    digits: int,
) -> str:
    """Return the means of a measure by some axes against others. One of them is "selector"."""
    axes = [*rows, *columns]
    if axes.count("selector") != 1 or len(set(axes)) < len(axes) or not rows:
        raise InputError(
            f"rows is {rows} and columns is {columns}. Name 'selector' in one of them and no axis "
            "twice, as in rows='selector', columns='n_samples'."
        )
    by = [axis for axis in axes if axis != "selector"]
    summary = tables.curves[tables.curves["is_asked"]] if "k" in by else tables.main
    found = standings(tables, measure, by, summary)
    cells: dict[tuple[Key, Key], str] = {}
    for standing in found:
        for _, row in standing.means.iterrows():
            key = _key(tables, row, rows), _key(tables, row, columns)
            cells[key] = _cell(standing, row["series"], intervals, digits)
    means = pd.concat([standing.means for standing in found])
    row_keys, column_keys = (_keys_in_order(tables, means, each) for each in (rows, columns))
    body = [[*row, *(cells.get((row, key), "--") for key in column_keys)] for row in row_keys]
    head = list(_head(tables, measure, rows, columns, column_keys))
    alignment = "l" * len(rows) + "c" * len(column_keys)
    return tabular(head, body, alignment, _legend(tables, measure, found, intervals))


def _key(tables: StudyTables, row: pd.Series, axes: list[str]) -> Key:
    names = ("series" if axis == "selector" else axis for axis in axes)
    return tuple(escaped(tables.labels.level(name, row[name])) for name in names)


def _keys_in_order(tables: StudyTables, means: pd.DataFrame, axes: list[str]) -> list[Key]:
    """Numbers rise; selectors and other levels keep the study's order."""
    order = {}
    for axis in axes:
        values = (
            means["series"].map(tables.design.series.index) if axis == "selector" else means[axis]
        )
        is_number = pd.api.types.is_numeric_dtype(values)
        order[axis] = pd.factorize(values, sort=is_number, use_na_sentinel=False)[0]
    places = pd.DataFrame(order, range(len(means))).sort_values(axes).index
    return list(dict.fromkeys(_key(tables, means.iloc[place], axes) for place in places))


def _cell(standing: Standing, series: str, intervals: bool, digits: int) -> str:
    estimate = standing.estimate(series)
    value, low, high = (text.replace("-", "$-$") for text in estimate.texts(f".{digits}f"))
    if len(standing.ranked) > 1 and series in standing.leaders:
        value = rf"\textbf{{{value}}}"
    elif series in standing.tied:
        value = rf"\underline{{{value}}}"
    return f"{value} ({low}, {high})" if intervals and pd.notna(estimate.low) else value


def _head(
    tables: StudyTables, measure: str, rows: list[str], columns: list[str], keys: list[Key]
) -> Iterator[str]:
    labels, n_labels = tables.labels, len(rows)
    for depth, axis in enumerate(columns):
        groups = [(key, len(list(own))) for key, own in groupby(key[: depth + 1] for key in keys)]
        if axis != "selector":
            name = rf"\multicolumn{{{len(keys)}}}{{c}}{{{escaped(labels.of(axis))}}}"
            yield line([*[""] * n_labels, name])
            yield rf"\cmidrule(lr){{{n_labels + 1}-{n_labels + len(keys)}}}"
        start = [escaped(labels.of(each)) * (axis == columns[-1]) for each in rows]
        spans = (
            key[-1] if n == 1 else rf"\multicolumn{{{n}}}{{c}}{{{key[-1]}}}" for key, n in groups
        )
        yield line([*start, *spans])
    if not columns:
        yield line([*(escaped(labels.of(each)) for each in rows), escaped(labels.heading(measure))])


def _legend(tables: StudyTables, measure: str, found: list[Standing], intervals: bool) -> str:
    text = f"Mean {tables.labels.heading(measure)}"
    if intervals and any(each.means.filter(regex="_low$").notna().any(axis=None) for each in found):
        text += ", with 95% intervals"
    text += ". The best selector is bold."
    if any(each.has_verdict for each in found):
        text += " Those that cannot be told apart from it are underlined."
    return text
