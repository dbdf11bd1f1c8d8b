"""Open a user's file within the limits, and turn whatever goes wrong in it into one message."""

import bz2
import codecs
import gzip
import lzma
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

from simbench.data.io.sheet import check_size
from simbench.errors import InputError

MAX_LINES, MAX_LINE_LENGTH = 10_000_000, 30_000_000
MAX_BLANK_LINES = 1_100_000  # A spreadsheet may save all its 1,048,576 rows.
MAX_EXPANSION = 500  # Of a compressed file that unpacks to more than 100 million characters.
#: How to open compressed text, by its ending.
DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 100, 300_000


@contextmanager
def opened(typed: str | PathLike[str], encoding: str | None) -> Iterator[Path]:
    """Check a path and an encoding, and turn any failure within the block into an InputError."""
    try:
        "".encode("utf-8" if encoding is None else encoding)
    except (LookupError, ValueError):
        raise InputError(
            f"data.encoding is '{encoding}', which is no text encoding. Name one such as cp1252."
        ) from None
    try:
        path = Path(typed).expanduser()
        if path.is_dir():
            raise InputError(f"'{typed}' is a folder. Give the path of a file in it.")
        if not path.is_file():
            raise InputError(
                f"There is no file '{typed}'. Check the path; it is read from {Path.cwd()}."
            )
        if not path.stat().st_size:
            raise InputError(f"{path.name} is empty. Save or download it again.")
        yield path
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"'{typed}' is not {encoding or 'UTF-8'} text, or holds NUL characters. Save it as "
            "UTF-8 (in Excel: 'CSV UTF-8'), or name the one encoding of all text files, such as "
            "data.encoding=cp1252 (Excel's CSV on Windows) or data.encoding=utf-16 (its Unicode "
            "text). If it is not text, give it its format's ending: .gz, .bz2, .xz, .xlsx, "
            ".parquet, .mat or .h5ad."
        ) from error
    except PermissionError as error:
        raise InputError(
            f"'{typed}' may not be read. Close it in other programs, and check its permissions."
        ) from error
    except Exception as error:  # Each library has errors of its own for a damaged file.
        detail = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"'{typed}' cannot be read ({detail}). It may be damaged, or in another format "
            "than its ending says. Save or download it again."
        ) from error


def open_text(path: Path, encoding: str | None) -> TextIO:
    """Open a text file, which may be compressed. A UTF-8 byte-order mark is skipped."""
    if encoding is None or codecs.lookup(encoding).name == "utf-8":
        encoding = "utf-8-sig"
    text: TextIO = DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rt", encoding=encoding)
    return text


def check_text(path: Path, encoding: str | None) -> None:
    """Raise if a file is binary or past a size limit.

    It only counts lines and separators, which takes a small part of the time that parsing would.
    """
    length = size = 0
    counts = dict.fromkeys("\n \t,;", 0)
    largest = max(100_000_000, MAX_EXPANSION * path.stat().st_size)
    with open_text(path, encoding) as text:
        while chunk := text.read(1 << 20):
            if "\0" in chunk:
                raise UnicodeError("binary data")
            counts = {mark: count + chunk.count(mark) for mark, count in counts.items()}
            size += len(chunk)
            length = len(chunk) - chunk.rfind("\n") - 1 if "\n" in chunk else length + len(chunk)
            # A lower bound, since each line that is not blank has at least one other character.
            blank = counts["\n"] - (size - sum(counts.values()))
            limits = {
                f"{MAX_BLANK_LINES:,} blank lines": blank > MAX_BLANK_LINES,
                f"{MAX_LINES:,} lines": counts["\n"] > MAX_LINES,
                f"{MAX_LINE_LENGTH:,} characters in a line": length > MAX_LINE_LENGTH,
                f"{MAX_EXPANSION} times its packed size": size > largest,
            }
            if limit := next(filter(limits.get, limits), None):
                raise InputError(
                    f"{path.name} is past the limit of {limit}. Check that it is a table, and "
                    "save a large one as Parquet."
                )
            check_size(max(counts[mark] for mark in "\t,;"), path.name)


def first_lines(path: Path, encoding: str | None) -> list[str]:
    """Return enough lines with content to tell the format and the separator."""
    lines: list[str] = []
    with open_text(path, encoding) as text:
        for line in islice(filter(str.strip, text), _SAMPLE_LINES):
            lines.append(line)
            if len(lines) > 5 and sum(map(len, lines)) > _SAMPLE_CHARACTERS:
                break
    return lines
