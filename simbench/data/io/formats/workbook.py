"""Excel and OpenDocument workbooks."""

import datetime
from pathlib import Path

from simbench.data.io.sheet import Sheet, TextCells, check_size
from simbench.data.io.spelling import as_text


def read_workbook(path: Path) -> dict[str, Sheet]:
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
            tables[name] = Sheet.of(TextCells(rows, source, points="decimal"))
    return tables
