"""Selections made elsewhere: a line of feature names per run."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from simbench.data.io.formats.delimited import split
from simbench.data.io.formats.opening import check_text, open_text, opened
from simbench.data.io.spelling import as_numbers, is_counter
from simbench.errors import InputError, SimbenchWarning
from simbench.phrases import quoted_list

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas"}
_QUOTED = re.compile(r'"[^"]*"')
_SINGLE_QUOTED = re.compile(r"""(?:^|(?<=[\s,;]))'([^'"]*)'(?=[\s,;]|$)""")
_R_PLACE = re.compile(r" *\[(\d+)\] +")
# Comments, Excel's hint, code fences, and the headings of a list that R prints.
_NO_RUN = re.compile(r"|#.*|sep=.|```.*|\[\[\d+\]\]|\$\S+")
_LIST = re.compile(r"""[\[({]['"]|^\[.*,.*\]$""")
_RUN = r"(run|fold|resample|rep|repeat|replicate|boot|bootstrap|iter|iteration|split|seed|cv)"
_RUN_NAME = re.compile(rf"(?i){_RUN}[\W_]*\d.*")
_HEADING = re.compile(rf"(?i)({_RUN}|var|variable|feature|gene|name|selected|rank|score|x)s?")


def read_selections(path: str | Path, encoding: str | None = None) -> list[list[str]]:
    """Return the feature names of each run, in the order given.

    Names are separated by tabs, semicolons or commas, or else by spaces, and may be quoted.
    Blank lines and lines that start with # are skipped. A line of separators alone, or [],
    is a run that selected nothing.

    One separator serves the whole file. Lists and vectors as Python and R print them are read too.
    A name twice in a line is an error. A table with a header, row names, scores or a row per
    feature is refused. Where a first line or column only may be such, there is a warning.
    """
    lines: dict[int, str] = {}
    with opened(path, encoding) as file:
        check_text(file, encoding)
        with open_text(file, encoding) as text:
            for number, line in enumerate(text, 1):
                printed = _R_PLACE.match(line)
                if printed and int(printed[1]) > 1 and lines:  # R wraps a long vector.
                    lines[next(reversed(lines))] += " " + line[printed.end() :].strip()
                elif not _NO_RUN.fullmatch(line.strip()):
                    lines[number] = _plain(line[printed.end() :] if printed else line)
    if not lines:
        raise InputError(f"{file.name} holds no selections. Write a line of names for each run.")
    separator = _separator(lines, file.name)
    rows = []
    for number, line in lines.items():
        try:
            (cells,) = split([re.sub(r'" +(?=[,;\t])', '"', line)], separator)
        except csv.Error as error:
            raise InputError(
                f"Line {number} of {file.name} has a quotation mark that is not closed, or "
                "that ends within a name. Put quotes around whole names only."
            ) from error
        rows.append([cell.strip() for cell in cells])
    _check_layout(rows, file.name)
    selections = [list(filter(None, row)) for row in rows]
    for number, names in zip(lines, selections, strict=True):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(
                f"Line {number} of {file.name} names {quoted_list(repeated)} more than once. "
                "A line lists each selected feature once, by name and not as 0 or 1."
            )
    _check_spellings(selections, file.name)
    return selections


def _plain(line: str) -> str:
    """Return a line without the brackets of a printed list, and with double quotes."""
    line = line.strip(" \n")
    if listed := re.fullmatch(r"\[([^\[\]]*)\]|\{(.*)\}|c?\((['\"].*)\)|character\(0\)", line):
        line = "".join(listed.groups(""))
    return line if '"' in line else _SINGLE_QUOTED.sub(r'"\1"', line)


def _separator(lines: dict[int, str], source: str) -> str:
    """Return the one separator of all lines. Raise if a line uses another."""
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
        name_elsewhere = _is_name_in(line, bare.values(), separator)
        if rivals or (" " in line and not name_elsewhere):
            raise InputError(
                f"{source} separates names by {_SEPARATORS[separator]}, but line {number} has "
                f"{(rivals or ['spaces'])[0]}. Use one separator throughout, and put quotes "
                "around a name that holds another."
            )
    return separator


def _is_name_in(line: str, lines: Iterable[str], separator: str) -> bool:
    """Tell whether a whole line is one of the names of another line."""
    return any(line in map(str.strip, other.split(separator)) for other in lines if other != line)


def _check_layout(rows: list[list[str]], source: str) -> None:
    """Raise if a header, row names or scores would pass for features, and warn if they might."""
    counts = Counter(name for row in rows for name in row if name)
    columns = [list(cells) for cells in zip(*filter(any, rows), strict=False)]
    may_have_header = len(rows) > 2 and any(rows[0]) and _are_unique(rows[0], counts)
    may_have_row_names = len(columns) > 1 and len(rows) > 2 and _are_unique(columns[0], counts)
    if fault := _layout_fault(rows, columns, may_have_header, may_have_row_names):
        raise InputError(
            f"{source} has {fault}. Write a line for each run that holds only the names of its "
            "features: no header, no row names, and not a row for each feature."
        )
    recur = 2 * sum(count for count in counts.values() if count > 1) > counts.total()
    for doubt in _layout_doubts(rows, recur and may_have_header, recur and may_have_row_names):
        message = f"{source} has {doubt}. If that is no selection, remove it."
        warnings.warn(message, SimbenchWarning, stacklevel=3)


def _are_unique(names: list[str], counts: Counter[str]) -> bool:
    """Tell whether no name recurs in the file, as is true of headings and row names."""
    return all(counts[name] <= 1 for name in names)


def _layout_fault(
    rows: list[list[str]], columns: list[list[str]], may_have_header: bool, may_have_row_names: bool
) -> str | None:
    """Return what shows the file to be a table and not a line of names per run, or None."""
    head = rows[0]
    is_header = may_have_header and (_is_numbered(head) or any(map(_HEADING.fullmatch, head)))
    has_run_names = any(
        all(map(_RUN_NAME.fullmatch, cells)) for cells in (head, *columns) if len(set(cells)) > 1
    )
    numeric = {as_numbers(column[1:]) is not None for column in columns}
    faults = {
        "a list within a cell": any(_LIST.search(name) for row in rows for name in row),
        f"a header ({quoted_list(head, 4)})": is_header or (any(head) and not head[0]),
        "names of runs": has_run_names,
        "row names": may_have_row_names and _is_numbered(columns[0]),
        "a column of numbers among the names": len(rows) > 3 and len(numeric) == 2,
    }
    return next(filter(faults.get, faults), None)


def _layout_doubts(rows: list[list[str]], odd_line: bool, odd_column: bool) -> list[str]:
    """Return what may be no selection. The flags are for the first line and the first column."""
    doubts = {
        "a first line whose names never recur": odd_line,
        "a first column whose names never recur": odd_column,
        "NA at the end of a line": any(row[-1:] == ["NA"] for row in rows),
        "a line of separators, which counts as a run": any(row and not any(row) for row in rows),
    }
    return [doubt for doubt, is_found in doubts.items() if is_found]


def _is_numbered(names: list[str]) -> bool:
    """Tell whether names are a numbering, such as 0, 1, 2 or V1, V2, V3."""
    stems = {re.sub(r"\d+", "", name) for name in names}
    return len(stems) == 1 and is_counter([re.sub(r"\D", "", name) for name in names])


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
