"""Which sheet of a workbook holds the measurements, and which their names."""

from dataclasses import replace

import numpy as np

from simbench.data.io.request import Request
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.sheet import Sheet
from simbench.data.io.spelling import EMPTY, NUMBER
from simbench.errors import InputError
from simbench.phrases import quoted_list


def choose_sheet(tables: dict[str, Sheet], source: str) -> str:
    """Return the sheet that holds most of the numbers."""
    counts = {name: int((table.kinds == NUMBER).sum()) for name, table in tables.items()}
    largest = max(counts, key=counts.__getitem__)
    rivals = [name for name in counts if 3 * counts[name] > counts[largest]]
    if len(rivals) > 1:
        raise InputError(
            f"{source} has tables of numbers on the sheets {quoted_list(rivals)}. "
            "Choose the measurements with data.sheet=NAME."
        )
    return largest


def name_from_other_sheet(samples: SampleRows, sheets: list[Sheet], request: Request) -> SampleRows:
    """Name the unnamed rows of a matrix from a sheet that has a name beside each of them."""
    body = samples.body
    if not body.transposed or samples.names[-1] != f"row_{body.columns[-1] + 1}":
        return samples
    for sheet in sheets:
        rows = np.flatnonzero((sheet.kinds != EMPTY).any(axis=1))
        if not len(rows) or rows[0] != body.columns[0] or len(sheet.rows) != len(body.cells.kinds):
            continue
        sheet = sheet.take(slice(rows[0], None))
        for column in np.flatnonzero((sheet.kinds[1:] != NUMBER).mean(axis=0) > 0.5).tolist():
            heading, *names = sheet.column(column)
            if all(names) and 2 * len(set(names)) > len(names):
                request.note(f"Features are named row by row from '{heading}' in {sheet.source}.")
                # A row of error values looks empty, but its name shows it to be a feature.
                whole = Sheet(body.cells, body.rows, sheet.rows, transposed=True)
                return replace(samples, names=["", *names], body=whole)
    return samples
