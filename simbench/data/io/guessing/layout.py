"""Find the table among titles and footnotes, and read it with samples in rows or in columns."""

import re
from collections.abc import Set
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from simbench.data.io.notes import Notes
from simbench.data.io.sample_rows import (
    HEADER,
    SAMPLE_NAMES,
    USUAL_NAMES,
    Orientation,
    SampleRows,
    distinct_integers,
    is_counter,
    is_id_name,
)
from simbench.data.io.sheet import Sheet, TextCells, TypedCells
from simbench.data.io.spelling import EMPTY, NUMBER, TEXT, as_numbers, folded
from simbench.errors import InputError
from simbench.phrases import quoted_list

SUMMARY = re.compile(r"(grand |sub ?)?(totals?|sum|mean|average|median|sd|std|stdev)\W*")
_HEAD_ROWS = 200  # Titles and headers are looked for this far down.


def both_ways(
    table: Sheet, wanted: Set[str], known: Set[str], notes: Notes
) -> dict[Orientation, SampleRows]:
    """Return the two readings of a table.

    `wanted` holds the headings that the user named, and `known` the words of the sample
    sheets, both folded.
    """
    table = table.without_blanks()
    if not len(table.rows):
        raise InputError(f"{table.source} is empty. Give a file with a table of measurements.")
    top, header = (0, 0) if isinstance(table.cells, TypedCells) else _head(table, wanted)
    keep = np.arange(len(table.rows)) >= top
    keep[header + 1 :] = ~_remarks(table.take(slice(header + 1, None)))
    if not keep.all():
        skipped = [next(filter(None, table.row(row))) for row in np.flatnonzero(~keep).tolist()]
        # A last row named "mean" or "std" might have been meant as a feature.
        doubtful = any(SUMMARY.fullmatch(s.lower()) and "total" not in s.lower() for s in skipped)
        notes.add(
            f"Lines skipped as titles, totals or footnotes: {quoted_list(skipped)}.", warn=doubtful
        )
    table, header = table.take(keep).without_blanks(), header - top
    if len(table.rows) < header + 2:
        raise InputError(
            f"{table.source} has no rows of data under {quoted_list(table.row(header), 3)}. "
            "Give a table with a header and then the measurements."
        )
    named = isinstance(table.cells, TypedCells) or header > 0 or _is_header(table, wanted, known)
    if not named:
        notes.add("The table has no header, so its columns are named by their places.")
    check_row_lengths(table.take(slice(header, None)), named)
    names = table.row(header) if named else [f"column_{column + 1}" for column in table.columns]
    across = SampleRows(names, table.take(slice(header + named, None)), why="")
    # Whole numbers under a heading that the sample sheet has too are what joins the two.
    if names[0] and folded(names[0]) in known - wanted and 0 not in across.id_columns:
        first = across.body.column(0)
        if distinct_integers(first) is not None:
            across.sample_names, across.reserved[0] = first, SAMPLE_NAMES
    return {"rows": across, "columns": _transposed(table, header if named else None, wanted, known)}


def _head(table: Sheet, wanted: Set[str]) -> tuple[int, int]:
    """Return the table's first row, and the row that names its columns."""
    filled = (table.kinds != EMPTY).sum(axis=1)
    numbers = (table.kinds == NUMBER).sum(axis=1)
    width = np.quantile(filled[numbers > 0] if numbers.any() else filled, 0.75, method="higher")
    first = int(np.argmax(2 * filled > width))
    below = range(first + 1, min(len(filled), first + _HEAD_ROWS))
    # Lines such as "Version, 2" can be as wide as a narrow table, but a header is wider still.
    head = [first, *takewhile(lambda row: not numbers[row] or filled[row] <= 2 < width, below)]
    rows = {row: table.row(row) for row in head}
    header = max(head, key=lambda row: len(set(rows[row]) - {""}))
    for row in range(header):
        heading = next(filter(None, table.row(row)))
        if filled[row] > 2 and (4 * filled[row] > 3 * width or folded(heading) in wanted):
            return row, header
    return header, header


def _remarks(body: Sheet) -> NDArray[np.bool_]:
    """Mark the comments within a table, and the totals and footnotes under it."""
    kinds, width = body.kinds, len(body.columns)
    wordy = ~(kinds == NUMBER).any(axis=1) & (kinds == TEXT).any(axis=1)
    wordy &= (kinds != EMPTY).sum(axis=1) <= max(1, width // 2)
    remarks = np.zeros(len(kinds), dtype=bool)
    if isinstance(body.cells, TextCells):
        remarks = wordy & (2 * body.cells.lengths[body.rows] <= width)
    for row in reversed(range(len(kinds))):
        column = int((kinds[row] != EMPTY).argmax())
        *above, heading = body.take(slice(row + 1)).column(column)
        # A word that also stands above, such as the grade "average", is a class.
        if not (wordy[row] or SUMMARY.fullmatch(folded(heading))) or heading in above:
            break
        remarks[row] = True
    return remarks


def _is_header(table: Sheet, wanted: Set[str], known: Set[str]) -> bool:
    """Tell a first row of names, which may be numbers, from a first row of data."""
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


def check_row_lengths(table: Sheet, named: bool = True) -> None:
    """Refuse rows whose cells cannot be matched to the columns of the first row."""
    if not isinstance(table.cells, TextCells):
        return
    filled, lengths = table.kinds != EMPTY, table.cells.lengths[table.rows]
    ends = table.columns[filled.shape[1] - 1 - filled[:, ::-1].argmax(axis=1)] + 1
    uneven = filled.any(axis=1) & ((lengths < ends[0]) | (ends > lengths[0]))
    if uneven.any():
        row = int(uneven.argmax())
        raise InputError(
            f"In {table.source}, {table.row_place(row)} has {lengths[row]} cells, but "
            f"{table.row_place(0)} has {lengths[0]}. Give every row a cell for each column, "
            "and put quotes around a cell that holds the separator."
        )
    row_names = (table.kinds[1:, 0] == TEXT).all() or is_counter(table.column(0)[1:])
    last_is_data = (table.kinds[1:, -1] == NUMBER).mean() > 0.5 or filled[1:, -1].all()
    if named and row_names and last_is_data and filled[0, :-1].all() and not filled[0, -1]:
        raise InputError(
            f"The last column of {table.source} has no heading, so the header may lie one cell "
            "too far left, as when a spreadsheet opens a table from R. Move the header one "
            "cell to the right, or name the last column."
        )


def _transposed(table: Sheet, header: int | None, wanted: Set[str], known: Set[str]) -> SampleRows:
    """Read the columns as samples."""
    source = _feature_name_column(table, header, wanted, known)
    if source is None:
        names, body = [f"row_{row + 1}" for row in table.rows], table.T
    else:
        names, body = table.column(source), table.T.take(np.arange(len(table.columns)) != source)
    samples = SampleRows(names, body, why="", ids="named")
    if header is not None:
        headings = body.column(header)
        samples.reserved[header] = HEADER
        if 2 * len(set(headings)) > len(headings):
            samples.sample_names = headings
    return samples


def _feature_name_column(
    table: Sheet, header: int | None, wanted: Set[str], known: Set[str]
) -> int | None:
    """Return the column that names the rows: the one with the label's name, or else the first."""
    below = 0 if header is None else header + 1
    worded = np.flatnonzero((table.kinds[below:] == TEXT).mean(axis=0) > 0.5)[:20].tolist()
    columns = {column: table.column(column) for column in [0, *worded]}
    for column, texts in columns.items():
        if wanted and not wanted.isdisjoint(map(folded, texts[1:])):
            return column
    heading, values = "" if header is None else columns[0][header], columns[0][below:]
    numbers_are_names = (
        (header is not None and is_id_name(heading))
        or folded(heading) in wanted | USUAL_NAMES
        or (folded(heading) not in known and len(values) > 5 and _is_axis(values))
        or (bool(known) and folded(heading) not in known and distinct_integers(values) is not None)
    )
    if numbers_are_names and not (worded and is_counter(values)):
        return 0
    return next(iter(worded), None)
