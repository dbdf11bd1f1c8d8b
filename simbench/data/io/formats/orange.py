"""Orange's .tab files."""

import re
from pathlib import Path

import numpy as np

from simbench.data.io.formats.delimited import read_delimited
from simbench.data.io.guessing.layout import check_row_lengths
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.spelling import EMPTY

_ORANGE_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "text", "t", "time"}


_ORANGE_FLAGS = re.compile(r"([cmiw]?[CDST]|[CDST]?[cmiw])#(.+)")


def read_orange(path: Path) -> SampleRows | None:
    """Read Orange's header of three lines, or of one with flags. None if there is neither."""
    table = read_delimited(path)
    if len(table.rows) < 4:
        return None
    table = table.take(columns=(table.kinds != EMPTY).any(axis=0))
    names, types, roles = map(table.row, range(3))
    known_roles = {"class", "c", "meta", "m", "ignore", "i", "weight", "w"}
    flags = [{word for word in role.lower().split() if "=" not in word} for role in roles]
    if _ORANGE_TYPES & set(map(str.lower, types)) and all(role <= known_roles for role in flags):
        letters, start = ["".join(word[0] for word in role) for role in flags], 3
    elif any(matches := [_ORANGE_FLAGS.fullmatch(name) for name in names]):
        letters, start = [match[1] if match else "" for match in matches], 1
        names = [match[2] if match else name for match, name in zip(matches, names, strict=True)]
    else:
        return None
    rows = np.flatnonzero((table.kinds != EMPTY).any(axis=1))
    rows = rows[rows >= start]
    check_row_lengths(table.take(np.r_[0, rows]))
    samples = SampleRows(names, table.take(rows), "Orange files are laid out so", ids="named")
    classes = [name for name, role in zip(names, letters, strict=True) if "c" in role]
    samples.label = classes[0] if len(classes) == 1 else None
    for column, role in enumerate(letters):
        if set(role) & set("cmiw") and column not in samples.text_columns:
            samples.reserved[column] = "the file marks it as no feature"
    return samples
