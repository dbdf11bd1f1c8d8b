"""MATLAB's .mat files."""

import math
from pathlib import Path

import numpy as np

from simbench.data.io.frames import dense
from simbench.data.io.guessing.headings import USUAL_LABELS
from simbench.data.io.guessing.label_column import looks_like_classes
from simbench.data.io.request import Request
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.sheet import Sheet, TypedCells, check_size
from simbench.data.io.spelling import as_text, folded
from simbench.errors import InputError, suggest
from simbench.phrases import quoted_list

_MATLAB_LABELS = USUAL_LABELS | {"gnd"}


def read_mat(path: Path, request: Request) -> SampleRows:
    """Read the matrix, with the vectors that are as long as one of its sides."""
    from scipy.io import loadmat, matlab, whosmat

    with path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 2:
            raise InputError(f"{path.name} is a MATLAB 7.3 file. Save it again with the flag -v7.")
        shapes = {
            name: shape
            for name, shape, kind in whosmat(file)
            if len(shape) == 2 and min(shape) > 1 and kind not in ("char", "cell", "struct")
        }
        variable = _choose_matrix(list(shapes), request.sheet, path.name)
        check_size(math.prod(shapes[variable]), path.name)
        content = loadmat(file, squeeze_me=True, spmatrix=False)
    matrix = dense(content[variable], path.name)
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{variable} in {path.name} is not a matrix of real numbers. Give one.")
    vectors = {
        name: [as_text(item) if np.size(item) else "" for item in value]
        for name, value in content.items()
        if isinstance(value, np.ndarray) and value.ndim == 1 and len(value) in matrix.shape
    }
    label, orientation = request.label, request.orientation
    wanted = _MATLAB_LABELS if label is None else [folded(label)]
    labels = [name for name in vectors if folded(name) in wanted]
    telling = labels or [name for name in vectors if looks_like_classes(vectors[name])]
    why = "data.orientation says so" if orientation else "nothing in the file says otherwise"
    if telling and not orientation:
        if {len(vectors[name]) for name in telling} >= set(matrix.shape):
            raise InputError(
                f"The labels in {path.name} fit both the rows and the columns of {variable}. "
                "Set data.orientation=rows or data.orientation=columns."
            )
        orientation = "rows" if len(vectors[telling[0]]) == len(matrix) else "columns"
        why = f"{telling[0]} has a label for each"
    n, p = matrix.shape[::-1] if orientation == "columns" else matrix.shape
    texts = [name for name in vectors if content[name].dtype.kind in "OU"]
    name_lists = [
        vectors[name] for name in texts if 2 * len(set(vectors[name])) > len(vectors[name])
    ]
    names = next((names for names in name_lists if len(names) == p != n), None)
    cells = TypedCells(matrix, [""] * matrix.shape[1], path.name)
    body = Sheet.of(cells).take(slice(1, None))
    return SampleRows(
        names or [f"x{column}" for column in range(p)],
        body.T if orientation == "columns" else body,
        why,
        annotations={name: cells for name, cells in vectors.items() if len(cells) == n},
        sample_names=next((names for names in name_lists if len(set(names)) == n != p), None),
        label=labels[0] if len(labels) == 1 and len(vectors[labels[0]]) == n else None,
        verbatim=True,
    )


def _choose_matrix(names: list[str], chosen: str | None, source: str) -> str:
    if chosen is not None:
        if chosen not in names:
            raise InputError(f"{source} has no matrix '{chosen}'. {suggest(chosen, names)}")
        return chosen
    if not names:
        raise InputError(f"{source} holds no matrix of numbers. Save one as X, the labels as Y.")
    if len(names) > 1 and "X" not in names:
        raise InputError(
            f"{source} holds {quoted_list(names)}. Choose a matrix with data.sheet=NAME."
        )
    return "X" if "X" in names else names[0]
