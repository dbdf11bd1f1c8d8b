"""A reader for each file format, and the table that says which file gets which."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from simbench.data.io.formats.binary import read_h5ad, read_mat, read_parquet, read_workbook
from simbench.data.io.formats.delimited import read_delimited
from simbench.data.io.formats.expression import read_cls, read_gct, read_geo
from simbench.data.io.formats.opening import DECOMPRESSORS, check_text, first_lines, opened
from simbench.data.io.formats.toolkits import read_arff, read_libsvm, read_orange
from simbench.data.io.request import Request
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.sheet import Sheet
from simbench.data.io.spelling import NUMBER
from simbench.errors import InputError
from simbench.phrases import quoted_list


@dataclass(frozen=True)
class Format:
    """A kind of file, known by its ending or else by how its text starts.

    `read` returns sample rows if the format declares its layout, or else a sheet, or sheets by
    name, whose layout is then guessed. `part` is the setting that picks one of its matrices.
    """

    name: str
    read: Callable[[Path, Request], SampleRows | Sheet | dict[str, Sheet]]
    endings: tuple[str, ...] = ()
    start: str | None = None
    is_text: bool = True
    part: str = ""


_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
FORMATS = (
    Format("workbook", read_workbook, _WORKBOOKS, is_text=False, part="sheet"),
    Format("MATLAB", read_mat, (".mat",), is_text=False, part="sheet"),
    Format("Parquet", read_parquet, (".parquet", ".pq"), is_text=False),
    Format("AnnData", read_h5ad, (".h5ad",), is_text=False, part="layer"),
    Format("ARFF", read_arff, (".arff",), r"(%.*\n)*@relation"),
    Format("GCT", read_gct, (".gct",), r"#1\.[23]\s*\n"),
    Format("GEO series matrix", read_geo, start="!series_|!sample_"),
    Format(
        "libsvm",
        read_libsvm,
        (".libsvm", ".svm"),
        r"(#.*\n)*[-+\d.]+( qid:\d+)?(\s+\d+:[-+\d.e]+)+\s*[#\n]",
    ),
    Format("Orange", read_orange, (".tab",)),
)
DELIMITED = Format("delimited text", read_delimited)
# Text that would pass for a table, by how it starts, and what to give in its place.
_NOT_READ = {
    r"\^(database|series|dataset|platform|sample) *=": ("GEO SOFT", "the series matrix"),
    "%%matrixmarket": ("Matrix Market", "an .h5ad file"),
    "##fileformat=vcf": ("VCF", "a table of allele counts"),
    r"[{\[]\s*[{\"]|<[?!]|<html": ("JSON, XML or HTML", "a table as CSV"),
}


def _ending_of(path: Path) -> str:
    """Return the ending that names a file's format, before any of its compression."""
    ending = path.suffix.lower()
    return Path(path.stem).suffix.lower() if ending in DECOMPRESSORS else ending


def _format_of(path: Path, request: Request) -> Format:
    """Return a file's format, by its ending or else its first lines. Check text against limits."""
    by_ending = next((each for each in FORMATS if _ending_of(path) in each.endings), None)
    if by_ending is None or by_ending.is_text:
        check_text(path, request.encoding)
    if by_ending is not None:
        return by_ending
    start = "".join(first_lines(path, request.encoding)).lstrip().lstrip('"').lower() + "\n"
    for pattern, (name, other) in _NOT_READ.items():
        if re.match(pattern, start):
            raise InputError(f"{path.name} is a {name} file, which is not read. Give {other}.")
    return next((each for each in FORMATS if each.start and re.match(each.start, start)), DELIMITED)


def read_measurements(
    typed: str | PathLike[str], request: Request
) -> tuple[str, Sheet | SampleRows, list[Sheet]]:
    """Return the name of a file's format, its measurements, and any other sheets."""
    with opened(typed, request.encoding) as path:
        format = _format_of(path, request)
        for key, value in {"sheet": request.sheet, "layer": request.layer}.items():
            if value is not None and format.part != key:
                raise InputError(
                    f"data.{key} is '{value}', but {path.name} has no {key}s. Drop it."
                )
        data = format.read(path, request)
        if not isinstance(data, dict):
            plain = isinstance(data, Sheet) and format.is_text  # As a .tab file may be.
            return (DELIMITED if plain else format).name, data, []
        name = _choose_sheet(data, path.name) if request.sheet is None else next(iter(data))
        if len(data) > 1:
            request.note(f"The measurements are those of sheet '{name}'.")
        return f"{format.name}, sheet '{name}'", data.pop(name), list(data.values())


def read_sample_sheets(typed: str | PathLike[str], request: Request) -> list[Sheet]:
    """Return the tables of a label file: one, or each sheet of a workbook."""
    with opened(typed, request.encoding) as path:
        read = _format_of(path, request).read
        if read is read_workbook:
            return list(read_workbook(path, replace(request, sheet=None)).values())
        if read is read_parquet:
            return [read_parquet(path, request)]
        return [(read_cls if _ending_of(path) == ".cls" else read_delimited)(path, request)]


def _choose_sheet(tables: dict[str, Sheet], source: str) -> str:
    """Return the sheet that holds most of the numbers. Raise if another comes close."""
    counts = {name: int((table.kinds == NUMBER).sum()) for name, table in tables.items()}
    largest = max(counts, key=counts.__getitem__)
    rivals = [name for name in counts if 3 * counts[name] > counts[largest]]
    if len(rivals) > 1:
        raise InputError(
            f"{source} has tables of numbers on the sheets {quoted_list(rivals)}. "
            "Choose the measurements with data.sheet=NAME."
        )
    return largest
