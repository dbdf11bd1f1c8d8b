"""GEO series matrices."""

from pathlib import Path

from simbench.data.io.formats.delimited import tabbed_rows
from simbench.data.io.formats.gct import features_in_rows
from simbench.data.io.request import Request
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.sheet import Sheet, TextCells
from simbench.errors import InputError


def read_geo(path: Path, request: Request) -> SampleRows:
    facts: list[list[str]] = []
    ended = False

    def blank_if_metadata(row: list[str]) -> list[str]:
        nonlocal ended
        if not row or not row[0].startswith("!"):
            return row
        ended = ended or row[0].lower() == "!series_matrix_table_end"
        if row[0].startswith("!Sample_"):
            facts.append(row)
        return []

    rows = map(blank_if_metadata, tabbed_rows(path, request))
    table = Sheet.of(TextCells(rows, path.name)).without_blanks()
    if not ended:
        raise InputError(f"{path.name} ends before !series_matrix_table_end. Download it again.")
    if len(table.rows) < 2:
        raise InputError(
            f"{path.name} describes samples but holds no values, as is usual for sequencing "
            "series. Give the series' table of counts as data.path, with a data.label_file."
        )
    samples = features_in_rows(table, 0, "GEO series matrices are laid out so")
    n = len(samples)
    characteristics: dict[str, list[str]] = {}
    others: dict[str, list[str]] = {}
    for heading, *cells in facts:
        heading, cells = heading.removeprefix("!Sample_"), [*cells, *[""] * n][:n]
        if not heading.startswith("characteristics"):
            others.setdefault(heading, [cell.strip() for cell in cells])
            continue
        channel = "" if heading.endswith("ch1") else heading.removeprefix("characteristics")
        for sample, cell in enumerate(cells):  # One line may hold another key for each sample.
            key, colon, value = cell.partition(":")
            if cell.strip():
                name, value = (key.strip() + channel, value) if colon else (heading, cell)
                column = characteristics.setdefault(name, [""] * n)
                column[sample] = "; ".join(filter(None, [column[sample], value.strip()]))
    # Dates and protocols can split the samples too, but are no classes.
    telling = ("title", "source_name", "description", "organism", "platform")
    others = {name: cells for name, cells in others.items() if name.startswith(telling)}
    samples.annotations = characteristics | {
        name: cells for name, cells in others.items() if name not in characteristics
    }
    return samples
