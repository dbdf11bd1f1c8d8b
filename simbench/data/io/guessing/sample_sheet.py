"""Attach a sample sheet to the samples: by name where both have names, else by position."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from simbench.data.io.guessing import matching
from simbench.data.io.guessing.headings import SAMPLE_NAMES
from simbench.data.io.guessing.label_column import ASK_ORIENTATION
from simbench.data.io.guessing.matching import KEY_COLUMNS, SheetMatch
from simbench.data.io.request import Request
from simbench.data.io.sample_rows import TEXT_ROW, UNLISTED, SampleRows
from simbench.data.io.sheet import Sheet
from simbench.data.io.spelling import EMPTY, folded, is_counter
from simbench.errors import InputError
from simbench.phrases import counted, quoted_list


def _views(sheets: list[Sheet]) -> Iterator[Sheet]:
    """Yield each sheet that is not empty, and its transpose."""
    for sheet in sheets:
        if len((sheet := sheet.without_blanks()).rows):
            yield from (sheet, sheet.T)


def words_in(sheets: list[Sheet]) -> set[str]:
    """Return the folded words in the first five rows and columns of the sample sheets."""
    columns = (view.column(j) for view in _views(sheets) for j in range(min(len(view.columns), 5)))
    return {folded(cell) for cells in columns for cell in cells if cell}


def join(
    ways: list[SampleRows], sheets: list[Sheet], request: Request, required: bool
) -> SampleRows | None:
    """Return the way that a sample sheet fits, joined to it.

    Whole names are tried first, then positions, then parts of names. A sheet that is `required`
    must fit. Another, such as a workbook's spare sheet, is joined only by name, or None is
    returned.
    """
    views = list(_views(sheets))
    if match := _best_whole_match(ways, views, request):
        return _join_by_name(match, request)
    if required:
        if not views:
            raise InputError("data.label_file is empty. Give a table of sample names and classes.")
        fits = [(way, *fit) for way in ways if (fit := _by_position(way, views, request))]
        if len(fits) == 2:
            source = fits[0][1].source
            raise InputError(f"{source} could label the rows or the columns. {ASK_ORIENTATION}")
        if fits:
            return _join_by_position(*fits[0], request)
    match, hint = matching.partial_match(ways, views, request) if views else (None, "")
    if match:
        return _join_by_name(match, request)
    if required:
        raise _misfit(ways, views, hint)
    return None


def _best_whole_match(
    ways: list[SampleRows], views: list[Sheet], request: Request
) -> SheetMatch | None:
    """Return the strongest match of whole names, if any. Raise if a different one is as strong."""
    matches = [match for way in ways for match in matching.whole_matches(way, views, request)]
    if not matches:
        return None
    best, *rivals = sorted(matches, key=lambda match: match.strength, reverse=True)
    source = best.sheet.source
    for rival in rivals:
        if rival.strength[:2] == best.strength[:2] and rival.samples is not best.samples:
            raise InputError(f"Both rows and columns have the names in {source}. {ASK_ORIENTATION}")
        if (
            rival.strength == best.strength
            and rival.sheet is best.sheet
            and rival.rows != best.rows
        ):
            raise InputError(
                f"The samples' names fit {source} in two ways. Name the column that holds "
                "them with data.id_column=NAME."
            )
    return best


def _misfit(ways: list[SampleRows], views: list[Sheet], hint: str) -> InputError:
    """Return the error for a sample sheet that fits the samples in no way."""
    sheet = max(views[:2], key=lambda view: len(view.rows))
    sides = [
        f"{counted(len(way), way.row_noun)} ({quoted_list(way.row_names(), 3)})" for way in ways
    ]
    cure = f"{hint}Use the same sample names in both files."
    if len(sheet.columns) == 1:
        cure = "Give one label per sample, and name all that is no sample in data.ignore."
    return InputError(
        f"{sheet.source} does not fit the samples. It has "
        f"{counted(len(sheet.rows), 'line')} ({quoted_list(sheet.column(0), 4)}), and "
        f"{ways[0].body.source} has {' and '.join(sides)}. {cure}"
    )


def _join_by_name(match: SheetMatch, request: Request) -> SampleRows:
    """Return the samples with the sheet's columns. Those that lack its label are left out."""
    sheet, rows = match.sheet, match.rows
    used = sorted({row for sample_rows in rows for row in sample_rows})
    header = _header_above(sheet, used[0], request.label)
    if header is not None and not sheet.transposed:
        sheet.take([header, *used]).check_row_lengths()
    samples = _annotated(match.samples, sheet, header, rows)
    joining = [column for column in samples.id_columns if samples.names[column] == match.heading]
    samples = samples.reserving(joining, SAMPLE_NAMES)
    if request.label is None or folded(request.label) in map(folded, samples.sheet_columns):
        unlisted = {sample: UNLISTED for sample, sample_rows in enumerate(rows) if not sample_rows}
        samples = replace(samples, left_out=unlisted | samples.left_out)
    request.note(f"{sheet.source} is joined to the samples by name.")
    _note_unmeasured(match, used, header, request)
    return replace(samples, why=samples.why or f"their names are in {sheet.source}")


def _note_unmeasured(
    match: SheetMatch, used: list[int], header: int | None, request: Request
) -> None:
    """Note the samples that the sheet lists and the measurements lack."""
    names, source = match.sheet.column(match.column), match.sheet.source
    measured = {"", *match.samples.row_names(), *(names[row] for row in used)}
    listed = names if header is None else names[header + 1 :]
    if absent := [name for name in listed if name not in measured]:
        request.note(f"In {source} but not among the measurements: {quoted_list(absent)}.")


def _header_above(sheet: Sheet, first: int, label: str | None) -> int | None:
    """Return the sheet's header: a row above the `first` sample that repeats no value below."""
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
    # Rows before the last blank line are titles. Of the others, take the first of the fullest.
    gaps = np.flatnonzero(np.diff(sheet.rows[: first + 1]) > 1)
    apart = [row for row in headers if len(gaps) and row > gaps[-1]] or headers
    return max(apart, key=lambda row: filled[row], default=None)


def _by_position(
    samples: SampleRows, views: list[Sheet], request: Request
) -> tuple[Sheet, list[int]] | None:
    """Return a sheet with a row per sample, perhaps under a header, if either lacks names.

    The rows that it labels come with it: all, or else all but those that are left out.
    """
    named = not all(
        matching.is_mere_numbering(*way) for way in matching.sample_namings(samples, request)
    )
    text_rows = [row for row, why in samples.left_out.items() if why == TEXT_ROW]
    for sheet, skipped in product(views, (set(), set(text_rows), set(samples.left_out))):
        filled = (sheet.kinds != EMPTY).sum(axis=1)
        sheet = sheet.take(slice(int(np.argmax(2 * filled >= filled.max())), None))
        extra = len(sheet.rows) - len(samples) + len(skipped)
        if extra not in (0, 1):
            continue
        columns = [sheet.column(j) for j in range(min(len(sheet.columns), KEY_COLUMNS))]
        if named and len(columns) > 1 and _has_sample_names(sheet, columns, extra):
            continue
        # A label recurs further down, and a heading does not. The sheet fits if its extra row is
        # a heading, or if it has no extra row and starts with a label.
        first_is_label = any(cells[0] in cells[1:] for cells in columns if cells[0])
        if first_is_label != bool(extra):
            return sheet, [row for row in range(len(samples)) if row not in skipped]
    return None


def _has_sample_names(sheet: Sheet, columns: list[list[str]], n_header_rows: int) -> bool:
    """Tell whether a sheet has names or IDs, other than row numbers without a heading."""
    for cells in columns:
        is_row_numbers = not cells[0] and is_counter(cells[n_header_rows:])
        if len(set(cells)) == len(cells) and not is_row_numbers:
            return True
    return matching.has_names(sheet)


def _join_by_position(
    samples: SampleRows, sheet: Sheet, rows: list[int], request: Request
) -> SampleRows:
    """Return the samples with the sheet's columns, whose lines label these `rows` in order."""
    extra = len(sheet.rows) - len(rows)
    places = {row: [place] for place, row in enumerate(rows, extra)}
    sheet_rows = [places.get(row, []) for row in range(len(samples))]
    samples = _annotated(samples, sheet, 0 if extra else None, sheet_rows)
    request.note(
        f"{sheet.source} is joined to the samples by position, since one of the two has no "
        "sample names.",
        warn=len(sheet.columns) > 1 and not is_counter(sheet.column(0)[extra:]),
    )
    return replace(samples, why=samples.why or f"{sheet.source} has a label for each")


def _annotated(
    samples: SampleRows, sheet: Sheet, header: int | None, rows: list[list[int]]
) -> SampleRows:
    """Return the samples with every column of the sheet, which replaces the format's label."""
    meanings = _code_meanings(sheet)
    headings = [""] * len(sheet.columns) if header is None else sheet.row(header)
    columns: dict[str, list[str]] = {}
    for column, heading in enumerate(headings):
        place = f"sheet_{sheet.T.row_place(column, '_')}"
        name = f"{heading} ({place})" if heading in columns else heading or place
        columns[name] = [meanings.get(cell, cell) for cell in sheet.column(column)]
    samples = samples.with_annotations(columns.items(), rows, sheet)
    return replace(samples, label=None, verbatim=False, sheet_columns=list(columns))


def _code_meanings(sheet: Sheet) -> dict[str, str]:
    """Read the key that SIAMCAT's label files start with: #BINARY:1=cancer;-1=healthy."""
    corner = Sheet.of(sheet.cells).row(0)[0]
    pairs = re.findall(r"([-+]?\d+)=([^;]+)", corner) if corner.startswith("#BINARY:") else []
    return {code.lstrip("+"): name.strip() for code, name in pairs}
