"""Find the table among titles and footnotes, and read it with samples in rows or in columns."""

import re
from collections.abc import Set
from dataclasses import replace

import numpy as np

from simbench.arrays import Mask
from simbench.data.io.guessing.headings import SAMPLE_NAMES, SUMMARY, USUAL_LABELS, is_id_name
from simbench.data.io.request import Orientation, Request
from simbench.data.io.sample_rows import HEADER, SampleRows
from simbench.data.io.sheet import Sheet, TextCells, TypedCells
from simbench.data.io.spelling import (
    EMPTY,
    NUMBER,
    TEXT,
    as_numbers,
    distinct_integers,
    folded,
    is_counter,
)
from simbench.errors import InputError
from simbench.phrases import quoted_list

_HEAD_ROWS = 200  # Titles and headers are looked for this far down.


def both_ways(table: Sheet, known: Set[str], request: Request) -> dict[Orientation, SampleRows]:
    """Return a table read with samples in rows, and in columns.

    `known` holds the words of the sample sheets, folded.
    """
    wanted = {folded(name) for name in (request.label, request.group) if name is not None}
    table, header_row = _without_remarks(table, wanted, request)
    has_header = (
        isinstance(table.cells, TypedCells) or header_row > 0 or _is_header(table, wanted, known)
    )
    if not has_header:
        request.note("The table has no header, so its columns are named by their places.")
    table.take(slice(header_row, None)).check_row_lengths(has_header)
    header = header_row if has_header else None
    by_rows = _by_rows(table, header, known - wanted)
    chosen = by_rows.find(request.id_column) if request.id_column is not None else []
    name_column = chosen[0] if chosen else _feature_name_column(table, header, wanted, known)
    return {"rows": by_rows, "columns": _by_columns(table, header, name_column)}


def _without_remarks(table: Sheet, wanted: Set[str], request: Request) -> tuple[Sheet, int]:
    """Return the table without blanks, titles, totals and footnotes, and the row of its header."""
    table = table.without_blanks()
    if not len(table.rows):
        raise InputError(f"{table.source} is empty. Give a file with a table of measurements.")
    top, header = (0, 0) if isinstance(table.cells, TypedCells) else _top_and_header(table, wanted)
    keep = np.arange(len(table.rows)) >= top
    keep[header + 1 :] = ~_remarks(table.take(slice(header + 1, None)))
    if not keep.all():
        skipped = {
            row: next(filter(None, table.row(row))) for row in np.flatnonzero(~keep).tolist()
        }
        # A line under the header that starts with a single word may be a sample or a feature,
        # unless the word is "total" and the line has gaps.
        doubtful = any(
            re.fullmatch(r"\w\S*", word) and ("total" not in word.lower() or all(table.row(row)))
            for row, word in skipped.items()
            if row > header
        )
        request.note(
            f"Lines skipped as titles, totals or footnotes: {quoted_list(skipped.values())}.",
            warn=doubtful,
            cure="To keep a last row, rename it, and fill its gaps with NA." if doubtful else "",
        )
    table, header = table.take(keep).without_blanks(), header - top
    if len(table.rows) < header + 2:
        raise InputError(
            f"{table.source} has no rows of data under {quoted_list(table.row(header), 3)}. "
            "Give a table with a header and then the measurements."
        )
    return table, header


def _by_rows(table: Sheet, header: int | None, sheet_words: Set[str]) -> SampleRows:
    """Read the rows under the header as samples."""
    if header is None:
        names, body = [f"column_{column + 1}" for column in table.columns], table
    else:
        names, body = table.row(header), table.take(slice(header + 1, None))
    is_typed = isinstance(table.cells, TypedCells)
    samples = SampleRows(names, body, why="", id_search="guess", guessed=True, verbatim=is_typed)
    # A first column of distinct integers names the samples if the sample sheet has its heading.
    if names[0] and folded(names[0]) in sheet_words:
        samples, first = samples.with_ids_fixed(), body.column(0)
        if 0 not in samples.id_columns and distinct_integers(first) is not None:
            return replace(samples, sample_names=first, reserved={0: SAMPLE_NAMES})
    return samples


def _top_and_header(table: Sheet, wanted: Set[str]) -> tuple[int, int]:
    """Return the table's first row below any titles, and the row that names its columns."""
    filled = (table.kinds != EMPTY).sum(axis=1)
    numbers = (table.kinds == NUMBER).sum(axis=1)
    width = np.quantile(filled[numbers > 0] if numbers.any() else filled, 0.75, method="higher")
    first = int(np.argmax(2 * filled > width))
    below = range(first + 1, min(len(filled), first + _HEAD_ROWS))
    # A short line such as "Version, 2" counts as text, unless the table is as narrow as that.
    is_text = (numbers == 0) | ((filled <= 2) & (width > 2))
    # Rows that describe the samples, such as their injection order, leave the corner empty.
    corner = np.logical_and.accumulate((table.kinds[first:, :2] == EMPTY).all(axis=1))
    head = [first]
    for row in below:
        if is_text[row]:
            head.append(row)
        elif not corner[row - first]:
            break
    # The header is the one with most distinct names. A row above it belongs to the table if it is
    # nearly full, or starts with the label's name.
    header = max(head, key=lambda row: len(set(table.row(row)) - {""}))
    for row in range(header):
        heading = next(filter(None, table.row(row)))
        if filled[row] > 2 and (
            4 * filled[row] > 3 * width or folded(heading) in wanted | USUAL_LABELS
        ):
            return row, header
    return header, header


def _remarks(body: Sheet) -> Mask:
    """Mark the comments within a table, and the totals and footnotes under it."""
    kinds, width = body.kinds, len(body.columns)
    is_text = ~(kinds == NUMBER).any(axis=1) & (kinds == TEXT).any(axis=1)
    is_text &= (kinds != EMPTY).sum(axis=1) <= max(1, width // 2)
    remarks = np.zeros(len(kinds), dtype=bool)
    if isinstance(body.cells, TextCells):
        remarks = is_text & (2 * body.cells.lengths[body.rows] <= width)
    for row in reversed(range(len(kinds))):
        column = int((kinds[row] != EMPTY).argmax())
        *above, heading = body.take(slice(row + 1)).column(column)
        # A word that also stands above, such as the grade "average", is a class.
        if not (is_text[row] or SUMMARY.fullmatch(folded(heading))) or heading in above:
            break
        remarks[row] = True
    return remarks


def _is_header(table: Sheet, wanted: Set[str], known: Set[str]) -> bool:
    """Tell whether the first row holds names, which may be numbers, as against data."""
    first, kinds = table.row(0), table.kinds[0]
    is_number = kinds == NUMBER
    over_numbers = (table.kinds[1:] == NUMBER).any(axis=0)
    if not is_number.any() or ((kinds == TEXT) & over_numbers).any():
        return True
    keys = set(map(folded, first))
    if keys & wanted or 2 * len(keys & known) > len(first):
        return True
    words = np.flatnonzero(kinds == TEXT)
    for column in words[:_HEAD_ROWS]:
        word, *below = table.column(column)
        if word in below or re.sub(r"\d+", "0", word) == re.sub(r"\d+", "0", below[0]):
            return False
    if len(words) or kinds[0] == EMPTY:
        return True
    return is_number.sum() > 3 and _is_axis([first[i] for i in np.flatnonzero(is_number)])


def _is_axis(texts: list[str]) -> bool:
    """Tell whether numbers only rise or only fall, as wavelengths do."""
    values = as_numbers(texts)
    return values is not None and bool(
        (values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all()
    )


def _by_columns(table: Sheet, header: int | None, name_column: int | None) -> SampleRows:
    """Read the columns as samples, and `name_column` as the features' names."""
    if name_column is None:
        names, body = [f"row_{row + 1}" for row in table.rows], table.T
    else:
        names = table.column(name_column)
        body = table.T.take(np.arange(len(table.columns)) != name_column)
    reserved, sample_names = {}, None
    if header is not None:
        for row in range(header):
            names[row] = names[row] or next(filter(None, table.row(row)))
            reserved[row] = "above the header"
        reserved[header] = HEADER
        over_data = body.take(body.data_rows).column(header)
        if 2 * len(set(over_data)) > len(over_data):
            sample_names = body.column(header)
    return SampleRows(
        names,
        body,
        why="",
        sample_names=sample_names,
        reserved=reserved,
        id_search="named",
        guessed=True,
        has_unnamed_rows=name_column is None,
    )


def _feature_name_column(
    table: Sheet, header: int | None, wanted: Set[str], known: Set[str]
) -> int | None:
    """Return the column that names the rows: the one with the label's name, or else the first."""
    below = 0 if header is None else header + 1
    worded = np.flatnonzero((table.kinds[below:] == TEXT).mean(axis=0) > 0.5)[:20].tolist()
    columns = {column: table.column(column) for column in [0, *worded]}
    for column, texts in columns.items():
        if wanted and not wanted.isdisjoint(map(folded, texts[max(below, 1) :])):
            return column
    heading, values = "" if header is None else columns[0][header], columns[0][below:]
    is_headed = header is not None and is_id_name(heading)
    numbers_are_names = is_headed or _are_names(folded(heading), values, wanted, known)
    # A column of text is preferred to row numbers. If those have a heading such as "ID", the text
    # must name every row for that.
    is_text = table.kinds[below:] == TEXT
    gaps = not is_text[:, is_text.any(axis=0).argmax()].all()
    announced = bool(heading) and is_id_name(heading) and gaps
    if numbers_are_names and (announced or not (worded and is_counter(values))):
        return 0
    return next(iter(worded), None)


def _are_names(heading: str, values: list[str], wanted: Set[str], known: Set[str]) -> bool:
    """Tell whether a first column names the features, even if it holds numbers."""
    if heading in wanted | USUAL_LABELS:
        return True
    if heading in known:  # It is a sample of the sample sheet.
        return False
    is_axis = len(values) > 5 and _is_axis(values)
    return is_axis or (bool(known) and distinct_integers(values) is not None)


def named_from_other_sheet(
    samples: SampleRows, sheets: list[Sheet], request: Request
) -> SampleRows:
    """Name the unnamed rows of a matrix from a sheet that has a name beside each of them."""
    body = samples.body
    if not samples.has_unnamed_rows:
        return samples
    for sheet in sheets:
        rows = np.flatnonzero((sheet.kinds != EMPTY).any(axis=1))
        if not len(rows) or rows[0] != body.columns[0] or len(sheet.rows) != len(body.cells.kinds):
            continue
        sheet = sheet.take(slice(rows[0], None))
        for column in np.flatnonzero((sheet.kinds[1:] != NUMBER).mean(axis=0) > 0.5).tolist():
            heading, *names = sheet.column(column)
            if all(names) and 2 * len(set(names)) > len(names):
                request.note(f"Features are named row by row from '{heading}' in {sheet.source}.")
                # A row of error values looks empty, but its name shows it to be a feature.
                whole = Sheet(body.cells, body.rows, sheet.rows, transposed=True)
                return replace(samples, names=["", *names], body=whole, has_unnamed_rows=False)
    return samples
