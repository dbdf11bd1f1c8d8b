"""Choose the reader for a file, and turn whatever goes wrong in it into one message."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import numpy as np

from simbench.data.files import binary_formats, text_formats
from simbench.data.files.delimited import first_lines, read_delimited
from simbench.data.files.notes import Notes, listed
from simbench.data.files.samples import Orientation, Samples
from simbench.data.files.spelling import EMPTY, NUMBER, folded
from simbench.data.files.table import Table
from simbench.errors import InputError, suggest

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")


@dataclass
class Content:
    """A file's measurements: a plain table, or samples where the format fixes the layout."""

    format: str
    data: Table | Samples
    other_sheets: list[Table] = field(default_factory=list)


@contextmanager
def opened(typed: str | PathLike[str]) -> Iterator[Path]:
    """Check a path, and report any failure to read it as the user's to mend."""
    try:
        path = Path(typed).expanduser()
        if path.is_dir():
            raise InputError(f"'{typed}' is a folder. Give the path of a file in it.")
        if not path.is_file():
            raise InputError(
                f"There is no file '{typed}'. Check the path; it is read from {Path.cwd()}."
            )
        if not path.stat().st_size:
            raise InputError(f"{path.name} is empty. Save or download it again.")
        yield path
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"'{typed}' is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8'). If it is "
            "not text, give it the ending of its format: .gz, .xlsx, .parquet, .mat or .h5ad."
        ) from error
    except PermissionError as error:
        raise InputError(
            f"'{typed}' may not be read. Close it in other programs, and check its permissions."
        ) from error
    except Exception as error:  # Each library has errors of its own for a damaged file.
        detail = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"'{typed}' cannot be read ({detail}). It may be damaged, or in another format "
            "than its ending says. Save or download it again."
        ) from error


def _ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_content(
    typed: str | PathLike[str],
    label: str | None,
    sheet: str | None,
    orientation: Orientation | None,
    notes: Notes,
) -> Content:
    with opened(typed) as path:
        ending = _ending(path)
        if ending in _WORKBOOKS:
            tables = binary_formats.read_workbook(path)
            name = _choose_sheet(tables, sheet, path.name)
            if len(tables) > 1:
                notes.add(f"The measurements are those of sheet '{name}'.")
            return Content(f"workbook, sheet '{name}'", tables.pop(name), list(tables.values()))
        if ending == ".mat":
            return Content("MATLAB", binary_formats.read_mat(path, label, sheet, orientation))
        if sheet is not None:
            raise InputError(f"data.sheet is '{sheet}', but {path.name} has no sheets. Drop it.")
        if ending in _PARQUET:
            return Content("Parquet", binary_formats.read_parquet(path))
        if ending == ".h5ad":
            return Content("AnnData", binary_formats.read_h5ad(path))
        start = "".join(first_lines(path)[:1]).lstrip('"').lower()
        if ending == ".arff" or start.startswith("@relation"):
            return Content("ARFF", text_formats.read_arff(path))
        if ending == ".gct" or start.strip() in ("#1.2", "#1.3"):
            return Content("GCT", text_formats.read_gct(path))
        if start.startswith(("!series_", "!sample_")):
            return Content("GEO series matrix", text_formats.read_geo(path))
        table = read_delimited(path)
        if ending == ".tab" and (samples := text_formats.read_orange(table)) is not None:
            return Content("Orange", samples)
        return Content("delimited text", table)


def read_sample_sheets(typed: str | PathLike[str]) -> list[Table]:
    with opened(typed) as path:
        ending = _ending(path)
        if ending in _WORKBOOKS:
            return list(binary_formats.read_workbook(path).values())
        if ending in _PARQUET:
            return [binary_formats.read_parquet(path)]
        return [text_formats.read_cls(path) if ending == ".cls" else read_delimited(path)]


def _choose_sheet(tables: dict[str, Table], chosen: str | None, source: str) -> str:
    """Return the sheet that was asked for, or the one that holds most of the numbers."""
    if chosen is not None:
        for name in tables:
            if folded(name) == folded(chosen):
                return name
        raise InputError(f"{source} has no sheet '{chosen}'. {suggest(chosen, tables)}")
    counts = {name: int((table.kinds == NUMBER).sum()) for name, table in tables.items()}
    largest = max(counts, key=counts.__getitem__)
    rivals = [name for name in counts if 3 * counts[name] > counts[largest]]
    if len(rivals) > 1:
        raise InputError(
            f"{source} has tables of numbers on the sheets {listed(rivals)}. "
            "Choose the measurements with data.sheet=NAME."
        )
    return largest


def name_from_other_sheet(samples: Samples, sheets: list[Table], notes: Notes) -> Samples:
    """Name the unnamed rows of a matrix from a sheet that has a name beside each of them."""
    body = samples.body
    if not body.turned or samples.names[-1] != f"row_{body.columns[-1] + 1}":
        return samples
    for sheet in sheets:
        rows = np.flatnonzero((sheet.kinds != EMPTY).any(axis=1))
        if not len(rows) or rows[0] != body.columns[0] or len(sheet.rows) != len(body.cells.kinds):
            continue
        sheet = sheet.take(slice(rows[0], None))
        for column in np.flatnonzero((sheet.kinds[1:] != NUMBER).mean(axis=0) > 0.5).tolist():
            heading, *names = sheet.column(column)
            if all(names) and 2 * len(set(names)) > len(names):
                notes.add(f"Features are named row by row from '{heading}' in {sheet.source}.")
                # A row of error values looks empty, but its name shows it to be a feature.
                whole = Table(body.cells, body.rows, sheet.rows, turned=True)
                return replace(samples, names=["", *names], body=whole)
    return samples
