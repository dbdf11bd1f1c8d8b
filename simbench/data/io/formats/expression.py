"""The text formats of gene expression: GenePattern's GCT and CLS, and GEO series matrices."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from simbench.data.io.formats.delimited import tabbed_rows
from simbench.data.io.formats.opening import open_text
from simbench.data.io.request import Request
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.sheet import Sheet, TextCells
from simbench.errors import InputError
from simbench.phrases import quoted_list


def _features_in_rows(table: Sheet, n_notes: int, why: str) -> SampleRows:
    """Read a header of sample names over rows that start with a name and `n_notes` notes."""
    table.check_row_lengths()
    values = table.take(slice(1, None), slice(1 + n_notes, None))
    names, sample_names = table.column(0)[1:], table.row(0)[1 + n_notes :]
    return SampleRows(names, values.T, why, sample_names=sample_names)


def read_gct(path: Path, request: Request) -> SampleRows:
    """Read a GCT file of version 1.2, or of 1.3 with its annotations of the samples."""
    whole = Sheet.of(TextCells(tabbed_rows(path, request), path.name)).without_blanks()
    sizes = " ".join(whole.row(1)).split() if len(whole.rows) > 3 else []
    if len(sizes) not in (2, 4) or not all(map(str.isdecimal, sizes)):
        raise InputError(
            f"{path.name} is not a whole GCT file. It needs a version line, a line with the "
            "numbers of genes and samples, a header and the genes, all separated by tabs."
        )
    n_genes, n_samples, n_notes, n_facts = [*map(int, sizes), 1, 0][:4]
    table = whole.take(slice(2, None)).without_blanks()
    found = len(table.rows) - 1 - n_facts, len(table.columns) - 1 - n_notes
    if found != (n_genes, n_samples):
        raise InputError(
            f"{path.name} declares {n_genes} genes and {n_samples} samples, but holds "
            f"{found[0]} genes and {found[1]} samples. Correct its second line, or get a "
            "complete copy."
        )
    genes = table.take(np.r_[0, 1 + n_facts : len(table.rows)])
    samples = _features_in_rows(genes, n_notes, "GCT files are laid out so")
    facts = map(table.row, range(1, 1 + n_facts))
    return replace(samples, annotations={fact[0]: fact[1 + n_notes :] for fact in facts})


def read_cls(path: Path, request: Request) -> Sheet:
    """Return the classes as a sample sheet of one column."""
    with open_text(path, request.encoding) as text:
        lines = [line.strip() for line in text if line.strip()]
    if len(lines) < 3 or not re.fullmatch(r"\d+\s+\d+\s+1", lines[0]) or lines[1][0] != "#":
        raise InputError(
            f"{path.name} is not a CLS file of classes. It needs three lines, such as "
            "'4 2 1', '# ALL AML' and '0 0 1 1'. Continuous (#numeric) labels are no classes."
        )
    n_samples, n_classes, _ = map(int, lines[0].split())
    names, codes = lines[1][1:].split(), " ".join(lines[2:]).split()
    used = list(dict.fromkeys(codes))
    if len(codes) != n_samples or len(names) != n_classes or len(used) > n_classes:
        raise InputError(
            f"{path.name} declares {n_samples} samples in {n_classes} classes, but has "
            f"{len(codes)} labels of {len(used)} kinds and names {quoted_list(names)}. "
            "Make them agree."
        )
    meaning, is_sure = _class_names(used, names)
    if not is_sure:
        pairs = ", ".join(f"{code} as {meaning[code]}" for code in used)
        request.note(
            f"{path.name} is read with {pairs}. Tools differ here: GSEA names the labels in order "
            "of appearance, and GenePattern by number. Write the class names in its third line.",
            warn=True,
        )
    return Sheet.of(TextCells([["class"], *([meaning[code]] for code in codes)], path.name))


def _class_names(used: list[str], names: list[str]) -> tuple[dict[str, str], bool]:
    """Return the name of each label, and whether that is beyond doubt."""
    spelled = {name.casefold(): name for name in names} | {name: name for name in names}
    named = {
        code: name for code in used if (name := spelled.get(code, spelled.get(code.casefold())))
    }
    if len(named) == len(used):
        return named, True
    if not all(map(str.isdecimal, used)):
        spare = [name for name in names if name not in named.values()]
        return named | dict(zip([c for c in used if c not in named], spare, strict=False)), False
    in_order = dict(zip(used, names, strict=False))
    if max(map(int, used)) >= len(names):
        return in_order, used == sorted(used, key=int)
    numbered = {code: names[int(code)] for code in used}
    return numbered, numbered == in_order


def read_geo(path: Path, request: Request) -> SampleRows:
    """Read a GEO series matrix, with its samples' characteristics as annotations."""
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
    samples = _features_in_rows(table, 0, "GEO series matrices are laid out so")
    return replace(samples, annotations=_geo_annotations(facts, len(samples)))


def _geo_annotations(facts: list[list[str]], n: int) -> dict[str, list[str]]:
    """Return the annotations of `n` samples from the lines that start with !Sample_."""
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
    return characteristics | {
        name: cells for name, cells in others.items() if name not in characteristics
    }
