"""A reader for each file format, and the table that says which file gets which."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from simbench.data.io.formats import (
    arff,
    delimited,
    gct,
    geo,
    h5ad,
    matlab,
    orange,
    parquet,
    workbook,
)
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.sheet import Sheet


@dataclass(frozen=True)
class Format:
    """A kind of file, known by its ending or else by how its first line starts.

    `read` takes the path, and whichever of `label`, `sheet` and `orientation` it names. It returns
    sample rows if the format declares its layout; a sheet, or sheets by name, whose layout is
    then guessed; or None if the file is not of this format after all.
    """

    name: str
    read: Callable[..., SampleRows | Sheet | dict[str, Sheet] | None]
    endings: tuple[str, ...] = ()
    starts: tuple[str, ...] = ()


FORMATS = (
    Format("workbook", workbook.read_workbook, (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")),
    Format("MATLAB", matlab.read_mat, (".mat",)),
    Format("Parquet", parquet.read_parquet, (".parquet", ".pq")),
    Format("AnnData", h5ad.read_h5ad, (".h5ad",)),
    Format("ARFF", arff.read_arff, (".arff",), ("@relation",)),
    Format("GCT", gct.read_gct, (".gct",), ("#1.2\n", "#1.3\n")),
    Format("GEO series matrix", geo.read_geo, starts=("!series_", "!sample_")),
    Format("Orange", orange.read_orange, (".tab",)),
)
DELIMITED = Format("delimited text", delimited.read_delimited)


def ending_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def format_of(path: Path) -> Format:
    for each in FORMATS:
        if ending_of(path) in each.endings:
            return each
    start = "".join(delimited.first_lines(path)[:1]).strip().lstrip('"').lower() + "\n"
    return next((each for each in FORMATS if start.startswith(each.starts)), DELIMITED)
