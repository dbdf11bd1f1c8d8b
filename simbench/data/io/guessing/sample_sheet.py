"""Attach a sample sheet to the samples: by name where both have names, else by position."""

import re
from collections.abc import Iterator
from itertools import product

import numpy as np

from simbench.data.io.guessing import matching
from simbench.data.io.guessing.ids import SAMPLE_NAMES
from simbench.data.io.guessing.label_column import ASK
from simbench.data.io.guessing.matching import KEY_COLUMNS, Match
from simbench.data.io.request import Request
from simbench.data.io.sample_rows import UNLISTED, WORDY, SampleRows
from simbench.data.io.sheet import Sheet
from simbench.data.io.spelling import EMPTY, folded, is_counter
from simbench.errors import InputError
from simbench.phrases import counted, quoted_list


def _views(sheets: list[Sheet]) -> Iterator[Sheet]:
    for sheet in sheets:
        if len((sheet := sheet.without_blanks()).rows):
            yield from (sheet, sheet.T)


def words_in(sheets: list[Sheet]) -> set[str]:
    columns = (view.column(j) for view in _views(sheets) for j in range(min(len(view.columns), 5)))
    return {folded(cell) for cells in columns for cell in cells if cell}


def join(
    ways: list[SampleRows], sheets: list[Sheet], request: Request, required: bool
) -> SampleRows | None:
    """Return the reading that a sample sheet fits, joined to it."""
    views = list(_views(sheets))
    found = (match for way in ways for match in matching.whole_matches(way, views, request))
    if matches := sorted(found, key=lambda match: match.strength, reverse=True):
        best, source = matches[0], matches[0].sheet.source
        for rival in (match for match in matches[1:] if match.strength[:2] == best.strength[:2]):
            if rival.samples is not best.samples:
                raise InputError(f"Both rows and columns have the names in {source}. {ASK}")
            if (rival.strength, rival.sheet) == (
                best.strength,
                best.sheet,
            ) and rival.rows != best.rows:
                raise InputError(
                    f"The samples' names fit {source} in two ways. Name the column that holds "
                    "them with data.id_column=NAME."
                )
        return _join_by_name(best, request)
    if required and not views:
        raise InputError("data.label_file is empty. Give a table of sample names and classes.")
    fits = [(way, *fit) for way in ways if required and (fit := _by_position(way, views, request))]
    if len(fits) == 2:
        raise InputError(f"{fits[0][1].source} could label the rows or the columns. {ASK}")
    if fits:
        return _join_by_position(*fits[0], request)
    match, near = matching.partial_match(ways, views, request) if views else (None, "")
    if match or not required:
        return _join_by_name(match, request) if match else None
    sheet = max(views[:2], key=lambda view: len(view.rows))
    sides = [
        f"{counted(len(way), way.orientation[:-1])} ({quoted_list(way.row_names(), 3)})"
        for way in ways
    ]
    cure = f"{near}Use the same sample names in both files."
    if len(sheet.columns) == 1:
        cure = "Give one label per sample, and name all that is no sample in data.ignore."
    raise InputError(
        f"{sheet.source} does not fit the samples. It has "
        f"{counted(len(sheet.rows), 'line')} ({quoted_list(sheet.column(0), 4)}), and "
        f"{ways[0].body.source} has {' and '.join(sides)}. {cure}"
    )


def _join_by_name(match: Match, request: Request) -> SampleRows:
    samples, sheet, rows = match.samples, match.sheet, match.rows
    used = sorted({row for own in rows for row in own})
    header = _header_above(sheet, used[0], request.label)
    if header is not None and not sheet.transposed:
        sheet.take([header, *used]).check_row_lengths()
    _annotate(samples, sheet, header, rows)
    joining = [column for column in samples.id_columns if samples.names[column] == match.heading]
    samples.reserved |= dict.fromkeys(joining, SAMPLE_NAMES)
    if request.label is None or folded(request.label) in map(folded, samples.sheet_columns):
        unlisted = {row: UNLISTED for row, own in enumerate(rows) if not own}
        samples.left_out = unlisted | samples.left_out
    samples.why = samples.why or f"their names are in {sheet.source}"
    request.note(f"{sheet.source} is joined to the samples by name.")
    names = sheet.column(match.column)
    measured = {"", *samples.row_names(), *(names[row] for row in used)}
    if absent := [
        name for name in names[0 if header is None else header + 1 :] if name not in measured
    ]:
        request.note(f"In {sheet.source} but not among the measurements: {quoted_list(absent)}.")
    return samples


def _header_above(sheet: Sheet, first: int, label: str | None) -> int | None:
    """Return the row of headings: above the first sample, and unlike a sample's row."""
    rows = range(min(first, KEY_COLUMNS))
    for row in rows:
        if label is not None and folded(label) in map(folded, sheet.row(row)):
            return row
    body = sheet.take(slice(first, None))
    below = [set(body.column(j)) - {""} for j in range(min(len(sheet.columns), KEY_COLUMNS))]
    filled = (sheet.kinds != EMPTY).sum(axis=1)
    headers = [
        row
        for row in rows
        if not any(cell in cells for cell, cells in zip(sheet.row(row), below, strict=False))
        and not sheet.row(row)[0].startswith("#BINARY")
    ]
    # Of equally full rows, a title stands apart from the table, and the header tops it.
    gaps = np.flatnonzero(np.diff(sheet.rows[: first + 1]) > 1)
    apart = [row for row in headers if len(gaps) and row > gaps[-1]] or headers
    return max(apart, key=lambda row: filled[row], default=None)


def _by_position(
    samples: SampleRows, views: list[Sheet], request: Request
) -> tuple[Sheet, list[int]] | None:
    """Return a sheet with a row per sample, perhaps under a header, if either lacks names.

    The rows that it labels come with it: all, or else all but those that are left out.
    """
    named = not all(matching.mere_numbering(*way) for way in matching.own_names(samples, request))
    wordy = [row for row, why in samples.left_out.items() if why == WORDY]
    for sheet, skipped in product(views, (set(), set(wordy), set(samples.left_out))):
        filled = (sheet.kinds != EMPTY).sum(axis=1)
        sheet = sheet.take(slice(int(np.argmax(2 * filled >= filled.max())), None))
        extra = len(sheet.rows) - len(samples) + len(skipped)
        if extra not in (0, 1):
            continue
        columns = [sheet.column(j) for j in range(min(len(sheet.columns), KEY_COLUMNS))]
        numbered = any(
            len(set(cells)) == len(cells) and not (is_counter(cells[extra:]) and not cells[0])
            for cells in columns
        )
        if named and len(columns) > 1 and (numbered or matching.has_names(sheet)):
            continue
        # A heading does not come again below, and a label does. Else a line is spare or lost.
        first_is_label = any(cells[0] in cells[1:] for cells in columns if cells[0])
        if first_is_label != bool(extra):
            return sheet, [row for row in range(len(samples)) if row not in skipped]
    return None


def _join_by_position(
    samples: SampleRows, sheet: Sheet, rows: list[int], request: Request
) -> SampleRows:
    extra = len(sheet.rows) - len(rows)
    places = {row: [place] for place, row in enumerate(rows, extra)}
    _annotate(
        samples, sheet, 0 if extra else None, [places.get(i, []) for i in range(len(samples))]
    )
    samples.why = samples.why or f"{sheet.source} has a label for each"
    request.note(
        f"{sheet.source} is joined to the samples by position, since one of the two has no "
        "sample names.",
        warn=len(sheet.columns) > 1 and not is_counter(sheet.column(0)[extra:]),
    )
    return samples


def _annotate(samples: SampleRows, sheet: Sheet, header: int | None, rows: list[list[int]]) -> None:
    meanings, own = _code_meanings(sheet), samples.annotations
    samples.annotations = {}
    for column, heading in enumerate(
        [""] * len(sheet.columns) if header is None else sheet.row(header)
    ):
        place = "sheet_" + sheet.T.row_place(column).replace(" ", "_")
        name = f"{heading} ({place})" if heading in samples.annotations else heading or place
        samples.conflicts.pop(name, None)
        samples.annotate(name, [meanings.get(c, c) for c in sheet.column(column)], rows, sheet)
    samples.label, samples.verbatim, samples.sheet_columns = None, False, list(samples.annotations)
    samples.annotations |= {name: own[name] for name in own if name not in samples.annotations}


def _code_meanings(sheet: Sheet) -> dict[str, str]:
    """Read the key that SIAMCAT's label files start with: #BINARY:1=cancer;-1=healthy."""
    corner = Sheet.of(sheet.cells).row(0)[0]
    pairs = re.findall(r"([-+]?\d+)=([^;]+)", corner) if corner.startswith("#BINARY:") else []
    return {code.lstrip("+"): name.strip() for code, name in pairs}
