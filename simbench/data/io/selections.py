"""Selections made elsewhere: a line of feature names per run."""

import csv
import re
import warnings
from collections import Counter
from pathlib import Path

from simbench.data.io.formats.delimited import open_text, split
from simbench.data.io.formats.opening import opened
from simbench.errors import InputError, SimbenchWarning
from simbench.phrases import quoted_list

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas"}
_QUOTED = re.compile(r'"[^"]*"')
_SINGLE_QUOTED = re.compile(r"""(?:^|(?<=[\s,;]))'([^'"]*)'(?=[\s,;]|$)""")


def read_selections(path: str | Path) -> list[list[str]]:
    """Return the feature names of each run, in the order given.

    Names are separated by tabs, semicolons or commas, or else by spaces, and may be quoted.
    Blank lines and lines that start with # are skipped. A line of separators alone, or [],
    is a run that selected nothing.
    """
    with opened(path) as file, open_text(file) as text:
        lines = {
            number: _plain(line)
            for number, line in enumerate(text, 1)
            if line.strip() and not line.lstrip().startswith("#")
        }
        if any("\0" in line for line in lines.values()):
            raise UnicodeError("binary data")
    if not lines:
        raise InputError(f"{file.name} holds no selections. Write a line of names for each run.")
    separator = _separator(lines, file.name)
    selections = []
    for number, line in lines.items():
        try:
            (cells,) = split([re.sub(r'" +(?=[,;\t])', '"', line)], separator)
        except csv.Error as error:
            raise InputError(
                f"Line {number} of {file.name} has a quotation mark that is not closed, or "
                "that ends within a name. Put quotes around whole names only."
            ) from error
        names = [name for cell in cells if (name := cell.strip())]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(
                f"Line {number} of {file.name} names {quoted_list(repeated)} more than once. "
                "A line lists each selected feature once, by name and not as 0 or 1."
            )
        selections.append(names)
    _check_spellings(selections, file.name)
    return selections


def _plain(line: str) -> str:
    """Rewrite single quotes, and the brackets of a printed list."""
    line = line.strip(" \n")
    if re.fullmatch(r"\[[^\[\]]*\]", line):
        line = line[1:-1]
    return line if '"' in line else _SINGLE_QUOTED.sub(r'"\1"', line)


def _separator(lines: dict[int, str], source: str) -> str:
    bare = {number: _QUOTED.sub("x", line) for number, line in lines.items()}
    present = [mark for mark in _SEPARATORS if any(mark in line.strip() for line in bare.values())]
    if not present:
        return " "
    separator, *others = present
    for number, line in bare.items():
        line = line.strip()
        rivals = [_SEPARATORS[mark] for mark in others if mark in line]
        # A comma within a name, as in 1,6-anhydroglucose, is safe only among tabs or semicolons.
        if separator in line and not (separator == ";" and re.search(r"\D,|,\D", line)):
            continue
        name_elsewhere = any(
            line in map(str.strip, other.split(separator))
            for other in bare.values()
            if other != line
        )
        if rivals or (" " in line and not name_elsewhere):
            raise InputError(
                f"{source} separates names by {_SEPARATORS[separator]}, but line {number} has "
                f"{(rivals or ['spaces'])[0]}. Use one separator throughout, and put quotes "
                "around a name that holds another."
            )
    return separator


def _check_spellings(selections: list[list[str]], source: str) -> None:
    """Warn of names that differ only in case, since they count as different features."""
    spellings: dict[str, dict[str, None]] = {}
    for names in selections:
        for name in names:
            spellings.setdefault(name.casefold(), {})[name] = None
    if alike := [name for names in spellings.values() if len(names) > 1 for name in names]:
        message = (
            f"{source} has names that differ only in case, and count apart: {quoted_list(alike)}."
        )
        warnings.warn(message, SimbenchWarning, stacklevel=3)
