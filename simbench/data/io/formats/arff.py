"""Weka's ARFF files. SciPy's reader and liac-arff both refuse files that Weka takes."""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from simbench.data.io.formats.opening import open_text
from simbench.data.io.guessing.headings import USUAL_LABELS
from simbench.data.io.request import Request
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.sheet import Sheet, TextCells
from simbench.errors import InputError
from simbench.phrases import quoted

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_NUMERIC = ("numeric", "real", "integer")


def _unquoted(text: str) -> str:
    text = text.strip()
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(_QUOTED, text) else text


def _values(text: str) -> list[str]:
    """Split at commas, or else at spaces."""
    if "'" not in text and '"' not in text:
        return [cell.strip() for cell in text.rstrip(",").split("," if "," in text else None)]
    other = "[^,]" if "," in re.sub(_QUOTED, "", text) else r"\S"
    return [_unquoted(cell) for cell in re.findall(rf"(?:{_QUOTED}|{other})+", text)]


def read_arff(path: Path, request: Request) -> SampleRows:
    names: list[str] = []
    types: list[str] = []
    levels: dict[int, list[str]] = {}

    def rows(lines: Iterator[tuple[int, str]]) -> Iterator[list[str]]:
        for number, line in lines:
            if line.startswith("{"):  # A sparse row leaves out each zero and first level.
                row = [levels.get(column, ["0"])[0] for column in range(len(names))]
                for column, value in re.findall(rf"(\d+)\s+({_QUOTED}|[^,}}]+)", line):
                    row[int(column)] = _unquoted(value)
            elif len(row := _values(line)) != len(names):
                raise InputError(
                    f"Line {number} of {path.name} has {len(row)} values for {len(names)} "
                    "attributes. Give one value for each, with ? for a missing one."
                )
            for column in (i for i in levels if row[i] != "?" and row[i] not in levels[i]):
                raise InputError(
                    f"Line {number} of {path.name} has {quoted(row[column])}, which "
                    f"'{names[column]}' does not declare. Add it to that attribute's values."
                )
            yield row

    with open_text(path, request.encoding) as text:
        bare = (_BEFORE_COMMENT.findall(line)[0] if "%" in line else line for line in text)
        lines = ((number, line) for number, line in enumerate(map(str.strip, bare), 1) if line)
        for _, line in takewhile(lambda item: item[1].lower() != "@data", lines):
            if attribute := _ATTRIBUTE.fullmatch(line):
                if attribute[2].startswith("{"):
                    levels[len(names)] = _values(attribute[2].strip("{} "))
                names.append(_unquoted(attribute[1]))
                types.append(attribute[2].split()[0].lower())
        body = Sheet.of(TextCells(rows(lines), path.name, points="decimal"))
    if not len(body.rows):
        raise InputError(f"{path.name} has no rows under @data. Get a complete ARFF file.")
    samples = SampleRows(names, body, "ARFF files are laid out so", ids="named")
    for column, kind in enumerate(types):
        if column not in levels and kind not in _NUMERIC:
            samples.reserved[column] = f"the file declares it a {kind}"
    # A number called y is as likely a coordinate as a class.
    usual = [
        n for i, n in enumerate(names) if n.lower() in USUAL_LABELS and (i in levels or len(n) > 1)
    ]
    samples.label = usual[-1] if usual else names[-1] if len(names) - 1 in levels else None
    label = samples.find(request.label or samples.label or "")
    samples.verbatim = not label or types[label[0]] not in _NUMERIC
    return samples
