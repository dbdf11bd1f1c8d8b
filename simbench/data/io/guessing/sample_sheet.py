"""Attach a sample sheet to the samples: by name where both have names, else by position."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from simbench.data.io.guessing.layout import check_row_lengths
from simbench.data.io.notes import Notes
from simbench.data.io.sample_rows import SampleRows, is_counter, is_id_name
from simbench.data.io.sheet import Sheet
from simbench.data.io.spelling import EMPTY, TEXT, as_numbers, folded
from simbench.errors import InputError
from simbench.phrases import counted, quoted_list

_KEY_COLUMNS = 100  # Names are looked for this far into a sheet.


@dataclass(frozen=True)
class Match:
    """The column of a sheet that names the samples. A higher `strength` is better evidence."""

    sheet: Sheet
    column: int
    names: list[str]
    key: Callable[[str], str]
    strength: tuple[bool, int, bool, bool]


def loose(name: str) -> str:
    """Return a name as it is whether or not R (1-a as X1.a) or a spreadsheet (007 as 7) saw it."""
    return re.sub(r"^x?0*(?=\d)", "", re.sub(r"\W", ".", folded(name)))


def _views(sheets: list[Sheet]) -> Iterator[Sheet]:
    for sheet in sheets:
        if len((sheet := sheet.without_blanks()).rows):
            yield from (sheet, sheet.T)


def words_in(sheets: list[Sheet]) -> set[str]:
    return {
        folded(cell)
        for view in _views(sheets)
        for column in range(min(len(view.columns), 5))
        for cell in view.column(column)
    } - {""}


def _has_names(sheet: Sheet) -> bool:
    """Tell whether some column of text has another value in nearly every row."""
    is_text = (sheet.kinds == TEXT).mean(axis=0) > 0.5
    columns = map(sheet.column, np.flatnonzero(is_text)[:_KEY_COLUMNS])
    return any(len(set(cells)) > max(3, 0.8 * len(cells)) for cells in columns)


def _own_names(samples: SampleRows) -> list[tuple[str, list[str]]]:
    """Return the samples' names. Row numbers count only where there is nothing else."""
    ways = samples.name_columns()
    return [(heading, names) for heading, names in ways if not is_counter(names)] or ways


def _mere_numbering(heading: str, names: list[str]) -> bool:
    """Tell 1, 2, 3 under no heading, or one such as "X", from 1, 2, 3 under "patient"."""
    unheaded = not heading or heading.lower().startswith("unnamed")
    return (unheaded or not is_id_name(heading)) and is_counter(names)


def best_match(samples: SampleRows, sheets: list[Sheet]) -> Match | None:
    matches: list[Match] = []
    for heading, names in _own_names(samples)[:10]:
        for key in (str, loose):
            found = [
                match for view in _views(sheets) for match in _matches(heading, names, key, view)
            ]
            matches += found
            if any(match.strength[1] == len(set(names)) for match in found):
                break
    return max(matches, key=lambda match: match.strength, default=None)


def _matches(
    heading: str, names: list[str], key: Callable[[str], str], sheet: Sheet
) -> Iterator[Match]:
    distinct = set(names) - {""}
    numeric = as_numbers(filter(None, names[-50:])) is not None
    # Numbers also coincide by chance, so most of them must match.
    needed = max(2, 0.8 * len(distinct) if numeric else 0)
    if len(sheet.rows) < needed or len(keys := set(map(key, distinct))) < len(distinct):
        return
    numbering = _mere_numbering(heading, names)
    for column in range(min(len(sheet.columns), _KEY_COLUMNS)):
        cells = sheet.column(column)
        hits = [cell for cell in map(key, cells) if cell in keys]
        count, counter = len(set(hits)), is_counter(cells[1:])
        if count < needed or len(hits) > 1.5 * count:  # Values that repeat are no names.
            continue
        # A mere numbering tells something only of a sheet that has just these numbers, shuffled.
        if numbering and (counter or count < max(len(keys), len(cells) - 1)):
            continue
        if not (counter and not cells[0] and _has_names(sheet)):
            alike = folded(cells[0]) == folded(heading) != ""
            yield Match(sheet, column, names, key, (not numeric, count, alike, not counter))


def join_by_name(samples: SampleRows, match: Match, label: str | None, notes: Notes) -> None:
    sheet, wanted = match.sheet, set(map(match.key, match.names)) - {""}
    names = sheet.column(match.column)
    first = next(row for row, name in enumerate(names) if match.key(name) in wanted)
    header = _header_above(sheet, first, label)
    start = 0 if header is None else header + 1
    places: dict[str, int] = {}
    for row in range(start, len(names)):
        earlier = places.setdefault(key := match.key(names[row]), row)
        if earlier != row and key in wanted and sheet.row(earlier) != sheet.row(row):
            raise InputError(
                f"{sheet.source} describes '{names[row]}' twice, in {sheet.row_place(earlier)} "
                f"and {sheet.row_place(row)}. Keep one of them."
            )
    places.pop("", None)
    rows = [places.get(match.key(name)) for name in match.names]
    if header is not None and not sheet.transposed:
        check_row_lengths(sheet.take([header, *sorted({row for row in rows if row is not None})]))
    _annotate(samples, sheet, header, rows)
    notes.add(f"{sheet.source} is joined to the samples by name.")
    if absent := [names[row] for key, row in places.items() if key not in wanted]:
        notes.add(f"In {sheet.source} but not among the measurements: {quoted_list(absent)}.")


def _header_above(sheet: Sheet, first: int, label: str | None) -> int | None:
    """Return the row of headings: above the first sample, and unlike a sample's row."""
    rows = range(min(first, _KEY_COLUMNS))
    for row in rows:
        if label is not None and folded(label) in map(folded, sheet.row(row)):
            return row
    body = sheet.take(slice(first, None))
    below = [set(body.column(j)) - {""} for j in range(min(len(sheet.columns), _KEY_COLUMNS))]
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


def by_position(samples: SampleRows, sheets: list[Sheet]) -> Sheet | None:
    """Return a sheet with a row per sample, perhaps under a header, if either lacks names."""
    named = not all(_mere_numbering(*way) for way in samples.name_columns())
    for sheet in _views(sheets):
        filled = (sheet.kinds != EMPTY).sum(axis=1)
        sheet = sheet.take(slice(int(np.argmax(2 * filled >= filled.max())), None))
        extra = len(sheet.rows) - len(samples)
        if extra not in (0, 1):
            continue
        columns = [sheet.column(j) for j in range(min(len(sheet.columns), _KEY_COLUMNS))]
        numbered = any(
            len(set(cells)) == len(cells) and not (is_counter(cells[extra:]) and not cells[0])
            for cells in columns
        )
        if named and len(columns) > 1 and (numbered or _has_names(sheet)):
            continue
        # A heading does not come again below, and a label does. Else a line is spare or lost.
        first_is_label = any(cells[0] in cells[1:] for cells in columns if cells[0])
        if first_is_label != bool(extra):
            return sheet
    return None


def join_by_position(samples: SampleRows, sheet: Sheet, notes: Notes) -> None:
    extra = len(sheet.rows) - len(samples)
    _annotate(samples, sheet, 0 if extra else None, list(range(extra, len(sheet.rows))))
    notes.add(
        f"{sheet.source} is joined to the samples by position, since one of the two has no "
        "sample names.",
        warn=len(sheet.columns) > 1 and not is_counter(sheet.column(0)[extra:]),
    )


def mismatch(ways: list[SampleRows], sheets: list[Sheet]) -> InputError:
    """Return the error for a label file that fits the samples in no way."""
    views = list(_views(sheets))
    if not views:
        return InputError("data.label_file is empty. Give a table of sample names and classes.")
    sheet = max(views[:2], key=lambda view: len(view.rows))
    sides = [
        f"{counted(len(way), way.orientation[:-1])} ({quoted_list(way.row_names(), 3)})"
        for way in ways
    ]
    return InputError(
        f"{sheet.source} does not fit the samples. It has "
        f"{counted(len(sheet.rows), 'line')} ({quoted_list(sheet.column(0), 4)}), and "
        f"{ways[0].body.source} has {' and '.join(sides)}. Use the same sample names in both, "
        "or give one label per sample and no names."
    )


def _annotate(
    samples: SampleRows, sheet: Sheet, header: int | None, rows: list[int | None]
) -> None:
    meanings = _code_meanings(sheet)
    headings = [""] * len(sheet.columns) if header is None else sheet.row(header)
    facts: dict[str, list[str]] = {}
    for column, heading in enumerate(headings):
        cells = [meanings.get(cell, cell) for cell in sheet.column(column)]
        place = "sheet_" + sheet.T.row_place(column).replace(" ", "_")
        name = f"{heading} ({place})" if heading in facts else heading or place
        facts[name] = ["" if row is None else cells[row] for row in rows]
    samples.annotations = facts | {
        name: cells for name, cells in samples.annotations.items() if name not in facts
    }
    samples.label, samples.sheet_columns = None, list(facts)


def _code_meanings(sheet: Sheet) -> dict[str, str]:
    """Read the key that SIAMCAT's label files start with: #BINARY:1=cancer;-1=healthy."""
    corner = Sheet.of(sheet.cells).row(0)[0]
    pairs = re.findall(r"([-+]?\d+)=([^;]+)", corner) if corner.startswith("#BINARY:") else []
    return {code.lstrip("+"): name.strip() for code, name in pairs}
