"""Data frames and matrices as sheets."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simbench.data.io.sheet import Sheet, TypedCells, check_size
from simbench.data.io.spelling import as_text


def series_text(series: Any) -> list[str]:
    return [
        "" if absent else as_text(value)
        for value, absent in zip(series, series.isna(), strict=True)
    ]


def frame_sheet(frame: Any, source: str) -> Sheet:
    """Return a data frame's column names and cells, without its index."""
    check_size(frame.size, source)
    is_number = np.array([dtype.kind in "biuf" for dtype in frame.dtypes], dtype=bool)
    matrix = np.full(frame.shape, np.nan)
    for columns in np.array_split(np.flatnonzero(is_number), 16):
        matrix[:, columns] = frame.iloc[:, columns].to_numpy(dtype=float, na_value=np.nan)
    words = {int(i): series_text(frame.iloc[:, i]) for i in np.flatnonzero(~is_number)}
    return Sheet.of(TypedCells(matrix, list(map(as_text, frame.columns)), source, words))


def dense(matrix: Any, source: str) -> NDArray[Any]:
    check_size(math.prod(matrix.shape), source)
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
