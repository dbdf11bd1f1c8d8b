"""Delimited text: find the separator, and split the lines into cells."""

import csv
import gzip
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from simbench.data.io.sheet import Sheet, TextCells, check_size
from simbench.data.io.spelling import as_numbers
from simbench.errors import InputError

_SEPARATORS = "\t;|, "  # On a tie the earlier wins: the later ones also occur within cells.
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 100, 300_000


def open_text(path: Path) -> TextIO:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig")
    return path.open(encoding="utf-8-sig")


def first_lines(path: Path) -> list[str]:
    """Return enough lines with content to tell the format and the separator."""
    lines: list[str] = []
    with open_text(path) as text:
        for line in filter(str.strip, text):
            if "\0" in line:
                raise UnicodeError("binary data")
            lines.append(line)
            plenty = len(lines) > 5 and sum(map(len, lines)) > _SAMPLE_CHARACTERS
            if plenty or len(lines) == _SAMPLE_LINES:
                break
    return lines


def split(lines: Iterable[str], separator: str, *, strict: bool = True) -> Iterator[list[str]]:
    return csv.reader(
        (line.rstrip(" \n") + "\n" for line in lines),
        delimiter=separator,
        skipinitialspace=True,
        strict=strict,  # Else a quote that is never closed swallows the rest of the file.
    )


def rows_of(path: Path, separator: str) -> Iterator[list[str]]:
    check_text_size(path, separator)
    with open_text(path) as text:
        done = 0
        try:
            for row in split(text, separator):
                done += 1
                yield row
        except csv.Error as error:
            raise InputError(
                f"Row {done + 1} of {path.name} cannot be split into cells ({error}). "
                "Look there for a quotation mark that is not closed, or that ends mid-cell."
            ) from error


def check_text_size(path: Path, separator: str) -> None:
    """Count separators, which takes a small part of the time that parsing would."""
    with open_text(path) as text:
        n_cells = 0
        while chunk := text.read(1 << 22):
            n_cells += len(chunk.split()) if separator == " " else chunk.count(separator)
            check_size(n_cells, path.name)


def read_delimited(path: Path) -> Sheet:
    lines = first_lines(path)
    separator = max(_SEPARATORS, key=lambda separator: _agreement(lines, separator))
    rows = _align_header(rows_of(path, separator))
    # Semicolons come from places where 1.234 is a thousand and more.
    return Sheet.of(TextCells(rows, path.name, "doubtful" if separator == ";" else "likely"))


def _agreement(lines: list[str], separator: str) -> float:
    """Count the lines that this separator splits into the usual number of cells."""
    lines = [line for line in lines if not line.startswith("#")] or lines
    try:
        widths = [len(row) for row in split(lines, separator, strict=False)]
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
            names = [row[0] for row in body]
            numbers = as_numbers(names)
            are_names = len(set(names)) == len(names) and (
                numbers is None or all(number.is_integer() for number in numbers)
            )
            only_trailing = header[-1] and not any(row[-1] for row in body)
            if are_names and not only_trailing:
                header.insert(0, "")
    return chain(head, rows)
