"""Delimited text: find the separator, and split the lines into cells."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from simbench.data.io.formats.opening import first_lines, open_text
from simbench.data.io.request import Request
from simbench.data.io.sheet import Sheet, TextCells
from simbench.data.io.spelling import as_numbers
from simbench.errors import InputError

_SEPARATORS = "\t;|, "  # On a tie the earlier wins: the later ones also occur within cells.


class _StrayQuoteError(InputError):
    """A quotation mark keeps a row from being split into cells."""


def split(lines: Iterable[str], separator: str, *, strict: bool = True) -> Any:
    """Return a `csv.reader` of the lines that ignores spaces around separators."""
    return csv.reader(
        (line.rstrip(" \n") + "\n" for line in lines),
        delimiter=separator,
        skipinitialspace=True,
        strict=strict,  # Else a quote that is never closed swallows the rest of the file.
    )


def _quoted_rows(path: Path, separator: str, request: Request) -> Iterator[list[str]]:
    """Yield the rows by CSV's rules of quoting. Raise if a quote is not closed."""
    with open_text(path, request.encoding) as text:
        reader, done = split(text, separator), 0
        try:
            for row in reader:
                # Two stray quotes would make one cell of all the rows between them.
                if reader.line_num > done + 1 and any(
                    "\n" in cell and cell.count(separator) >= len(row) - 1 > 0 for cell in row
                ):
                    raise csv.Error("a quoted cell holds whole rows")
                done = reader.line_num
                yield row
        except csv.Error as error:
            raise _StrayQuoteError(
                f"Row {done + 1} of {path.name} cannot be split into cells ({error}). "
                "Look there for a quotation mark that is not closed, or that ends mid-cell."
            ) from error


def tabbed_rows(path: Path, request: Request) -> Iterator[list[str]]:
    """Split at every tab. Quotes count only around a whole cell, as tools do not escape them."""
    with open_text(path, request.encoding) as text:
        for line in text:
            cells = line.rstrip("\n").split("\t")
            yield [_unquoted(cell.strip()) for cell in cells] if '"' in line else cells


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def read_delimited(path: Path, request: Request) -> Sheet:
    """Read a table with the separator that fits best. Stray quotes are allowed among tabs."""
    lines = first_lines(path, request.encoding)
    separator = max(_SEPARATORS, key=lambda separator: _agreement(lines, separator))
    try:
        rows = _align_header(_quoted_rows(path, separator, request))
        # Semicolons come from places where 1.234 is a thousand and more.
        return Sheet.of(TextCells(rows, path.name, "doubtful" if separator == ";" else "likely"))
    except _StrayQuoteError:
        if separator != "\t":
            raise
    return Sheet.of(TextCells(_align_header(tabbed_rows(path, request)), path.name))


def _agreement(lines: list[str], separator: str) -> float:
    """Score a separator by how many lines it splits into the usual number of cells."""
    lines = [line for line in lines if not line.startswith("#")] or lines
    try:
        widths = [len(next(split([line], separator, strict=False))) for line in lines]
    except csv.Error:  # The whole line became one overlong cell.
        return 0
    counts = Counter(width for width in widths if width > 1)
    if not counts:
        return 0.5  # One column is likelier than a separator that splits a few lines only.
    width, count = max(counts.items(), key=lambda item: item[::-1])
    if 2 * count < widths.count(1) or (separator == " " and 2 * count <= len(widths)):
        return 0
    start = widths.index(width)
    short_header = start > 0 and widths[start - 1] == width - 1 > 1
    # Titles have spaces too, so spaces must do clearly better than a real separator.
    return (count + short_header) * (0.75 if separator == " " else 1)


def _align_header(rows: Iterator[list[str]]) -> Iterator[list[str]]:
    """Give the row names a heading where the header is one cell short, as R writes it."""
    head = list(islice(rows, 30))
    filled = [row for row in head if any(row)]
    if len(filled) > 2:
        width = Counter(map(len, filled)).most_common(1)[0][0]
        start = [len(row) for row in filled].index(width)
        header, body = filled[start - 1], [row for row in filled if len(row) == width]
        if start and len(header) == width - 1:
            only_trailing = header[-1] and not any(row[-1] for row in body)
            if _are_row_names([row[0] for row in body]) and not only_trailing:
                header.insert(0, "")
    return chain(head, rows)


def _are_row_names(cells: list[str]) -> bool:
    """Tell whether cells never repeat, and are text or whole numbers."""
    numbers = as_numbers(cells)
    return len(set(cells)) == len(cells) and (
        numbers is None or all(number.is_integer() for number in numbers)
    )
