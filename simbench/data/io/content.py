"""What a file holds, whatever its format: measurements, or sample sheets."""

import inspect
from dataclasses import dataclass, field
from os import PathLike

from simbench.data.io.formats import DELIMITED, ending_of, format_of
from simbench.data.io.formats.delimited import read_delimited
from simbench.data.io.formats.gct import read_cls
from simbench.data.io.formats.opening import opened
from simbench.data.io.formats.parquet import read_parquet
from simbench.data.io.formats.workbook import read_workbook
from simbench.data.io.guessing.workbook_sheets import choose_sheet
from simbench.data.io.notes import Notes
from simbench.data.io.sample_rows import Orientation, SampleRows
from simbench.data.io.sheet import Sheet
from simbench.errors import InputError


@dataclass
class Content:
    """A file's measurements: a plain table, or samples where the format fixes the layout."""

    format: str
    data: Sheet | SampleRows
    other_sheets: list[Sheet] = field(default_factory=list)


def read_content(
    typed: str | PathLike[str],
    label: str | None,
    sheet: str | None,
    orientation: Orientation | None,
    notes: Notes,
) -> Content:
    with opened(typed) as path:
        format = format_of(path)
        settings = {"label": label, "sheet": sheet, "orientation": orientation}
        taken = inspect.signature(format.read).parameters
        data = format.read(path, **{name: settings[name] for name in settings if name in taken})
        if data is None:
            format, data = DELIMITED, read_delimited(path)
        if isinstance(data, dict):
            name = choose_sheet(data, sheet, path.name)
            if len(data) > 1:
                notes.add(f"The measurements are those of sheet '{name}'.")
            return Content(f"{format.name}, sheet '{name}'", data.pop(name), list(data.values()))
        if sheet is not None and "sheet" not in taken:
            raise InputError(f"data.sheet is '{sheet}', but {path.name} has no sheets. Drop it.")
        return Content(format.name, data)


def read_sample_sheets(typed: str | PathLike[str]) -> list[Sheet]:
    with opened(typed) as path:
        read = format_of(path).read
        if read is read_workbook:
            return list(read_workbook(path).values())
        if read is read_parquet:
            return [read_parquet(path)]
        return [read_cls(path) if ending_of(path) == ".cls" else read_delimited(path)]
