"""Workbooks, Parquet, MATLAB and AnnData files, and the data frames and matrices in them."""

import datetime
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from simbench.data.files.labels import looks_like_classes
from simbench.data.files.notes import listed
from simbench.data.files.samples import USUAL_NAMES, Orientation, Samples
from simbench.data.files.spelling import as_text, folded
from simbench.data.files.table import Table, TextCells, TypedCells, check_size
from simbench.errors import InputError, suggest

_MATLAB_LABELS = USUAL_NAMES | {"gnd"}


def read_workbook(path: Path) -> dict[str, Table]:
    from python_calamine import CalamineWorkbook

    def spelled(value: object) -> str:
        is_time = isinstance(value, datetime.datetime)
        return as_text(value).removesuffix(" 00:00:00") if is_time else as_text(value)

    tables = {}
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
        for name in workbook.sheet_names:
            sheet, source = workbook.get_sheet_by_name(name), f"{path.name} (sheet '{name}')"
            check_size(sheet.height * sheet.width, source)
            rows = (list(map(spelled, row)) for row in sheet.to_python(skip_empty_area=False))
            tables[name] = Table.of(TextCells(rows, source, points="decimal"))
    return tables


def read_parquet(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path, pre_buffer=False) as file:
        check_size(file.metadata.num_rows * file.metadata.num_columns, path.name)
        frame = file.read(use_threads=False).to_pandas(
            self_destruct=True, split_blocks=True, use_threads=False
        )
    pa.default_memory_pool().release_unused()
    if frame.index.names != [None] or not np.array_equal(frame.index, np.arange(len(frame))):
        names = ["" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    return frame_table(frame, path.name)


def series_text(series: Any) -> list[str]:
    return [
        "" if absent else as_text(value)
        for value, absent in zip(series, series.isna(), strict=True)
    ]


def frame_table(frame: Any, source: str) -> Table:
    """Return a data frame's column names and cells, without its index."""
    check_size(frame.size, source)
    is_number = np.array([dtype.kind in "biuf" for dtype in frame.dtypes], dtype=bool)
    matrix = np.full(frame.shape, np.nan)
    for columns in np.array_split(np.flatnonzero(is_number), 16):
        matrix[:, columns] = frame.iloc[:, columns].to_numpy(dtype=float, na_value=np.nan)
    words = {int(i): series_text(frame.iloc[:, i]) for i in np.flatnonzero(~is_number)}
    return Table.of(TypedCells(matrix, list(map(as_text, frame.columns)), source, words))


def dense(matrix: Any, source: str) -> NDArray[Any]:
    check_size(math.prod(matrix.shape), source)
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)


def read_h5ad(path: Path) -> Samples:
    try:
        import anndata
    except ImportError as error:
        raise InputError(
            f"{path.name} needs the anndata package. Install the h5ad extra of simbench-fs: "
            "pip install 'simbench-fs[h5ad]'."
        ) from error
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of older layouts, and of repeats that we report.
        data = anndata.read_h5ad(path, backed="r")
    try:
        check_size(math.prod(data.shape), path.name)
        matrix = dense(data.X[:], path.name)
    finally:
        data.file.close()
    names = list(map(as_text, data.var_names))
    samples = Samples.of_matrix(matrix, names, path.name, "AnnData files are laid out so")
    samples.sample_names = list(map(as_text, data.obs_names))
    samples.annotations = {str(name): series_text(column) for name, column in data.obs.items()}
    return samples


def read_mat(
    path: Path, label: str | None, variable: str | None, orientation: Orientation | None
) -> Samples:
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
        variable = _choose_matrix(list(shapes), variable, path.name)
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
    body = Table.of(cells).take(slice(1, None))
    return Samples(
        names or [f"x{column}" for column in range(p)],
        body.T if orientation == "columns" else body,
        why,
        annotations={name: cells for name, cells in vectors.items() if len(cells) == n},
        sample_names=next((names for names in name_lists if len(set(names)) == n != p), None),
        label=labels[0] if len(labels) == 1 and len(vectors[labels[0]]) == n else None,
        ids="none",
    )


def _choose_matrix(names: list[str], chosen: str | None, source: str) -> str:
    if chosen is not None:
        if chosen not in names:
            raise InputError(f"{source} has no matrix '{chosen}'. {suggest(chosen, names)}")
        return chosen
    if not names:
        raise InputError(f"{source} holds no matrix of numbers. Save one as X, the labels as Y.")
    if len(names) > 1 and "X" not in names:
        raise InputError(f"{source} holds {listed(names)}. Choose a matrix with data.sheet=NAME.")
    return "X" if "X" in names else names[0]
