"""Weka's ARFF files."""

import re
from pathlib import Path

import numpy as np

from simbench.data.io.formats.delimited import check_text_size, open_text
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.sheet import Sheet, TypedCells, check_size
from simbench.data.io.spelling import as_text
from simbench.errors import InputError


def _check_arff(path: Path) -> None:
    """Refuse what SciPy's reader does not take, and the spare values that it would drop."""
    check_text_size(path, ",")
    n_attributes = 0
    with open_text(path) as text:
        for number, line in enumerate(map(str.strip, text), 1):
            if line.startswith("{") or re.fullmatch(r"(?i)@attribute\s.+\sstring", line):
                raise InputError(
                    f"{path.name} has {'sparse rows' if line[0] == '{' else 'string attributes'}, "
                    "which the ARFF reader does not take. Save it from Weka as CSV."
                )
            n_attributes += line[:10].lower() == "@attribute"
            if n_attributes and line and line[0] not in "@%":
                bare = re.sub("'[^']*'|\"[^\"]*\"", "x", line).rstrip(",")
                n_values = bare.count("," if "," in bare else "\t") + 1
                if n_values != n_attributes:
                    raise InputError(
                        f"Line {number} of {path.name} has {n_values} values for {n_attributes} "
                        "attributes. Give one value for each, with ? for a missing one."
                    )


def read_arff(path: Path) -> SampleRows:
    from scipy.io.arff import loadarff

    _check_arff(path)
    with open_text(path) as text:
        records, attributes = loadarff(text)
    names, types = attributes.names(), attributes.types()
    check_size(len(records) * len(names), path.name)
    matrix = np.full((len(records), len(names)), np.nan)
    words = {}
    for column, name in enumerate(names):
        if types[column] == "numeric":
            matrix[:, column] = records[name]
        else:
            words[column] = list(map(as_text, records[name]))
    names = [name.strip("'\"") for name in names]
    body = Sheet.of(TypedCells(matrix, names, path.name, words)).take(slice(1, None))
    label = names[-1] if types[-1] == "nominal" else None
    return SampleRows(names, body, "ARFF files are laid out so", label=label, ids="named")
