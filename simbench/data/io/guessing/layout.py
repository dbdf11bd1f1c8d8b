"""Find the table among titles and footnotes, and read it with samples in rows or in columns."""

import re
from collections.abc import Set
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from simbench.data.io.guessing.headings import SUMMARY, USUAL_LABELS, is_id_name
from simbench.data.io.guessing.ids import SAMPLE_NAMES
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
    """Return the two readings of a table. `known` holds the words of the sample sheets, folded."""
    wanted = {folded(name) for name in (request.label, request.group) if name is not None}
    typed = isinstance(table.cells, TypedCells)
    table = table.without_blanks()
    if not len(table.rows):
        raise InputError(f"{table.source} is empty. Give a file with a table of measurements.")
    top, header = (0, 0) if typed else _head(table, wanted)
    keep = np.arange(len(table.rows)) >= top
    keep[header + 1 :] = ~_remarks(table.take(slice(header + 1, None)))
    if not keep.all():
        skipped = {
            row: next(filter(None, table.row(row))) for row in np.flatnonzero(~keep).tolist()
        }
        # Under the header, a single word may name a sample or feature. A total has gaps.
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
    named = typed or header > 0 or _is_header(table, wanted, known)
    if not named:
        request.note("The table has no header, so its columns are named by their places.")
    table.take(slice(header, None)).check_row_lengths(named)
    names = table.row(header) if named else [f"column_{column + 1}" for column in table.columns]
    body = table.take(slice(header + named, None))
    across = SampleRows(names, body, why="", ids="guess", guessed=True, verbatim=typed)
    # Whole numbers under a heading that the sample sheet has too are what joins the two.
    if names[0] and folded(names[0]) in known - wanted and 0 not in across.id_columns:
        first = across.body.column(0)
        if distinct_integers(first) is not None:
            across.sample_names, across.reserved[0] = first, SAMPLE_NAMES
    chosen = across.find(request.id_column) if request.id_column is not None else []
    top_row = header if named else None
    source = chosen[0] if chosen else _feature_name_column(table, top_row, wanted, known)
    return {"rows": across, "columns": _transposed(table, top_row, source)}


def _head(table: Sheet, wanted: Set[str]) -> tuple[int, int]:
    """Return the table's first row, and the row that names its columns."""
    filled = (table.kinds != EMPTY).sum(axis=1)
    numbers = (table.kinds == NUMBER).sum(axis=1)
    width = np.quantile(filled[numbers > 0] if numbers.any() else filled, 0.75, method="higher")
    first = int(np.argmax(2 * filled > width))
    below = range(first + 1, min(len(filled), first + _HEAD_ROWS))
    # Lines such as "Version, 2" can be as wide as a narrow table, but a header is wider still.
    wordy = (numbers == 0) | ((filled <= 2) & (width > 2))
    # Rows that describe the samples, such as their injection order, leave the corner empty.
    corner = np.logical_and.accumulate((table.kinds[first:, :2] == EMPTY).all(axis=1))
    head = [
        first,
        *(r for r in takewhile(lambda r: wordy[r] or corner[r - first], below) if wordy[r]),
    ]
    header = max(head, key=lambda row: len(set(table.row(row)) - {""}))
    for row in range(header):
        heading = next(filter(None, table.row(row)))
        if filled[row] > 2 and (
            4 * filled[row] > 3 * width or folded(heading) in wanted | USUAL_LABELS
        ):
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


def _transposed(table: Sheet, header: int | None, source: int | None) -> SampleRows:
    """Read the columns as samples, and the `source` column as the features' names."""
    if source is None:
        names, body = [f"row_{row + 1}" for row in table.rows], table.T
    else:
        names, body = table.column(source), table.T.take(np.arange(len(table.columns)) != source)
    samples = SampleRows(names, body, why="", ids="named", guessed=True)
    for row in range(header or 0):
        names[row] = names[row] or next(filter(None, table.row(row)))
        samples.reserved[row] = "above the header"
    if header is not None:
        headings = body.column(header)
        samples.reserved[header] = HEADER
        own = body.take(samples.data_rows).column(header)
        if 2 * len(set(own)) > len(own):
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
        if wanted and not wanted.isdisjoint(map(folded, texts[max(below, 1) :])):
            return column
    heading, values = "" if header is None else columns[0][header], columns[0][below:]
    numbers_are_names = (
        (header is not None and is_id_name(heading))
        or folded(heading) in wanted | USUAL_LABELS
        or (folded(heading) not in known and len(values) > 5 and _is_axis(values))
        or (bool(known) and folded(heading) not in known and distinct_integers(values) is not None)
    )
    # Row numbers give way to text, but under a heading such as "ID" only if it names every row.
    is_text = table.kinds[below:] == TEXT
    gaps = not is_text[:, is_text.any(axis=0).argmax()].all()
    announced = bool(heading) and is_id_name(heading) and gaps
    if numbers_are_names and (announced or not (worded and is_counter(values))):
        return 0
    return next(iter(worded), None)
