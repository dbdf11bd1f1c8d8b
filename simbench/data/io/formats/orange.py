"""Orange's .tab files."""

import re
from pathlib import Path

import numpy as np

from simbench.data.io.formats.delimited import read_delimited
from simbench.data.io.request import Request
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.sheet import Sheet
from simbench.data.io.spelling import EMPTY

_TYPES = {"c": "C", "continuous": "C", "d": "D", "discrete": "D", "t": "T", "time": "T"}
_TYPES |= dict.fromkeys(["s", "string", "text"], "S")
_ROLES = {"class", "c", "meta", "m", "ignore", "i", "weight", "w"}
_FLAGS = re.compile(r"([cmiw]?[CDST]|[CDST]?[cmiw])#(.+)")


def read_orange(path: Path, request: Request) -> SampleRows | Sheet:
    """Read Orange's header of three lines, or of one with flags. Else it is a plain table."""
    whole = read_delimited(path, request)
    table = whole.take(columns=(whole.kinds != EMPTY).any(axis=0))
    if len(table.rows) < 4:
        return whole
    names, types, roles = map(table.row, range(3))
    flags = [
        {w for w in re.findall(r"(?:\\.|\S)+", role.lower()) if "=" not in w} for role in roles
    ]
    declared = any(flags) or _TYPES.keys() & set(map(str.lower, types))
    if declared and all(role <= _ROLES for role in flags):
        pairs, start = zip(types, flags, strict=True), 3
        letters = [_TYPES.get(t.lower(), "") + "".join(w[0] for w in role) for t, role in pairs]
    elif any(matches := [_FLAGS.fullmatch(name) for name in names]):
        letters, start = [match[1] if match else "" for match in matches], 1
        names = [match[2] if match else name for match, name in zip(matches, names, strict=True)]
    else:
        return whole
    rows = start + np.flatnonzero((table.kinds[start:] != EMPTY).any(axis=1))
    table.take(np.r_[0, rows]).check_row_lengths()
    why = "Orange files are laid out so"
    samples = SampleRows(names, table.take(rows), why, ids="named", verbatim=True)
    classes = [name for name, role in zip(names, letters, strict=True) if "c" in role]
    samples.label = classes[0] if len(classes) == 1 else None
    for column, role in enumerate(letters):
        if set(role) & set("cmiwS"):
            samples.reserved[column] = "the file marks it as no feature"
    return samples
