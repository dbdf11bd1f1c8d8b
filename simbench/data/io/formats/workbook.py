"""Excel and OpenDocument workbooks."""

import datetime
from pathlib import Path

from simbench.data.io.request import Request
from simbench.data.io.sheet import Sheet, TextCells, check_size
from simbench.data.io.spelling import as_text, folded
from simbench.errors import InputError, suggest


def read_workbook(path: Path, request: Request) -> dict[str, Sheet]:
    """Return the visible sheets, and first the one that data.sheet names."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    def spelled(value: object) -> str:
        is_time = isinstance(value, datetime.datetime)
        return as_text(value).removesuffix(" 00:00:00") if is_time else as_text(value)

    tables = {}
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
        names, wanted = workbook.sheet_names, request.sheet
        chosen = [name for name in names if wanted is not None and folded(name) == folded(wanted)]
        if wanted is not None and not chosen:
            raise InputError(f"{path.name} has no sheet '{wanted}'. {suggest(wanted, names)}")
        shown = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        for name in (name for name in names if name not in shown and not chosen):
            request.note(f"The hidden sheet '{name}' of {path.name} is not read.")
        for name in dict.fromkeys(chosen + shown):
            sheet, source = workbook.get_sheet_by_name(name), f"{path.name} (sheet '{name}')"
            check_size(sheet.height * sheet.width, source)
            rows = (list(map(spelled, row)) for row in sheet.to_python(skip_empty_area=False))
            tables[name] = Sheet.of(TextCells(rows, source, points="decimal"))
    return tables
