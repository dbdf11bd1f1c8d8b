"""GenePattern's GCT files, and the CLS files that label them."""

import re
from pathlib import Path

import numpy as np

from simbench.data.io.formats.delimited import tabbed_rows
from simbench.data.io.formats.opening import open_text
from simbench.data.io.request import Request
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.sheet import Sheet, TextCells
from simbench.errors import InputError
from simbench.phrases import quoted_list


def features_in_rows(table: Sheet, n_notes: int, why: str) -> SampleRows:
    """Read a header of sample names over rows that start with a name and `n_notes` notes."""
    table.check_row_lengths()
    values = table.take(slice(1, None), slice(1 + n_notes, None))
    names, sample_names = table.column(0)[1:], table.row(0)[1 + n_notes :]
    return SampleRows(names, values.T, why, sample_names=sample_names)


def read_gct(path: Path, request: Request) -> SampleRows:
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
    samples = features_in_rows(genes, n_notes, "GCT files are laid out so")
    facts = map(table.row, range(1, 1 + n_facts))
    samples.annotations = {fact[0]: fact[1 + n_notes :] for fact in facts}
    return samples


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
    by_name = {name.casefold(): name for name in names} | {name: name for name in names}
    meaning = {
        c: by_name.get(c) or by_name[c.casefold()]
        for c in used
        if c in by_name or c.casefold() in by_name
    }
    if len(meaning) < len(used):
        # GSEA gives out the names in order of appearance, and GenePattern counts them from 0.
        if all(map(str.isdecimal, used)):
            meaning = {}
        spare = (name for name in names if name not in meaning.values())
        in_order = meaning | dict(zip([c for c in used if c not in meaning], spare, strict=False))
        numbered = {str(number): name for number, name in enumerate(names)}
        meaning = numbered if set(used) <= set(numbered) else in_order
        if (
            used != sorted(used, key=lambda code: (len(code), code))
            or not used[0].isdecimal()
            or any(meaning[code] != in_order[code] for code in used)
        ):
            pairs = ", ".join(f"{code} as {meaning[code]}" for code in used)
            request.note(
                f"{path.name} is read with {pairs}. Tools differ here: GSEA names the labels in "
                "order of appearance, and GenePattern by number.",
                warn=True,
                cure="To be sure, write the class names themselves in its third line.",
            )
    return Sheet.of(TextCells([["class"], *([meaning[code]] for code in codes)], path.name))
