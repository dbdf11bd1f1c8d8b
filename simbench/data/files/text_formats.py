"""The text formats that declare their layout: GCT, CLS, GEO series matrix, Orange and ARFF."""

import re
from pathlib import Path

import numpy as np

from simbench.data.files.delimited import check_text_size, open_text, rows_of
from simbench.data.files.layout import check_row_lengths
from simbench.data.files.notes import listed
from simbench.data.files.samples import Samples
from simbench.data.files.spelling import EMPTY, as_text
from simbench.data.files.table import Table, TextCells, TypedCells, check_size
from simbench.errors import InputError

_ORANGE_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "text", "t", "time"}
_ORANGE_FLAGS = re.compile(r"([cmiw]?[CDST]|[CDST]?[cmiw])#(.+)")


def _features_in_rows(table: Table, n_notes: int, why: str) -> Samples:
    """Read a header of sample names over rows that start with a name and `n_notes` notes."""
    check_row_lengths(table)
    values = table.take(slice(1, None), slice(1 + n_notes, None))
    names, sample_names = table.column(0)[1:], table.row(0)[1 + n_notes :]
    return Samples(names, values.T, why, sample_names=sample_names, ids="none")


def read_gct(path: Path) -> Samples:
    whole = Table.of(TextCells(rows_of(path, "\t"), path.name)).without_blanks()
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
    samples.annotations = {fact[0]: fact[1 + n_notes :] for fact in facts}
    return samples


def read_cls(path: Path) -> Table:
    """Return the classes as a sample sheet of one column."""
    with open_text(path) as text:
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
            f"{len(codes)} labels of {len(used)} kinds and names {listed(names)}. Make them agree."
        )
    numbers = [str(number) for number in range(n_classes)]
    # Labels are the names, or count them from 0, or else take them in order of appearance.
    keys = next((keys for keys in (names, numbers) if set(used) <= set(keys)), used)
    meaning = dict(zip(keys, names, strict=False))
    return Table.of(TextCells([["class"], *([meaning[code]] for code in codes)], path.name))


def read_geo(path: Path) -> Samples:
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

    rows = map(blank_if_metadata, rows_of(path, "\t"))
    table = Table.of(TextCells(rows, path.name)).without_blanks()
    if not ended:
        raise InputError(f"{path.name} ends before !series_matrix_table_end. Download it again.")
    if len(table.rows) < 2:
        raise InputError(
            f"{path.name} describes samples but holds no values, as is usual for sequencing "
            "series. Give the series' table of counts as data.path, with a data.label_file."
        )
    samples = _features_in_rows(table, 0, "GEO series matrices are laid out so")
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


def read_orange(table: Table) -> Samples | None:
    """Read Orange's header of three lines, or of one with flags. None if there is neither."""
    if len(table.rows) < 4:
        return None
    table = table.take(columns=(table.kinds != EMPTY).any(axis=0))
    names, types, roles = map(table.row, range(3))
    known_roles = {"class", "c", "meta", "m", "ignore", "i", "weight", "w"}
    flags = [{word for word in role.lower().split() if "=" not in word} for role in roles]
    if _ORANGE_TYPES & set(map(str.lower, types)) and all(role <= known_roles for role in flags):
        letters, start = ["".join(word[0] for word in role) for role in flags], 3
    elif any(matches := [_ORANGE_FLAGS.fullmatch(name) for name in names]):
        letters, start = [match[1] if match else "" for match in matches], 1
        names = [match[2] if match else name for match, name in zip(matches, names, strict=True)]
    else:
        return None
    rows = np.flatnonzero((table.kinds != EMPTY).any(axis=1))
    rows = rows[rows >= start]
    check_row_lengths(table.take(np.r_[0, rows]))
    samples = Samples(names, table.take(rows), "Orange files are laid out so", ids="named")
    classes = [name for name, role in zip(names, letters, strict=True) if "c" in role]
    samples.label = classes[0] if len(classes) == 1 else None
    for column, role in enumerate(letters):
        if set(role) & set("cmiw") and column not in samples.text_columns:
            samples.reserved[column] = "the file marks it as no feature"
    return samples


def _check_arff(path: Path) -> None:
    """Refuse what SciPy's reader does not take, and the spare values that it would drop."""
    check_text_size(path, ",")
    n_attributes = 0
    with open_text(path) as text:
        for number, line in enumerate(map(str.strip, text), 1):
            if line.startswith("{") or re.fullmatch(r"(?i)@attribute\s.+\sstring", line):
                raise InputError(
                    f"{path.name} has {'sparse rows' if line[0] == '{' else 'string attributes'}, "
                    "which the ARFF reader does not take. Save it from Weka as CSV."
                )
            n_attributes += line[:10].lower() == "@attribute"
            if n_attributes and line and line[0] not in "@%":
                bare = re.sub("'[^']*'|\"[^\"]*\"", "x", line).rstrip(",")
                n_values = bare.count("," if "," in bare else "\t") + 1
                if n_values != n_attributes:
                    raise InputError(
                        f"Line {number} of {path.name} has {n_values} values for {n_attributes} "
                        "attributes. Give one value for each, with ? for a missing one."
                    )


def read_arff(path: Path) -> Samples:
    from scipy.io.arff import loadarff

    _check_arff(path)
    with open_text(path) as text:
        records, attributes = loadarff(text)
    names, types = attributes.names(), attributes.types()
    check_size(len(records) * len(names), path.name)
    matrix = np.full((len(records), len(names)), np.nan)
    words = {}
    for column, name in enumerate(names):
        if types[column] == "numeric":
            matrix[:, column] = records[name]
        else:
            words[column] = list(map(as_text, records[name]))
    names = [name.strip("'\"") for name in names]
    body = Table.of(TypedCells(matrix, names, path.name, words)).take(slice(1, None))
    label = names[-1] if types[-1] == "nominal" else None
    return Samples(names, body, "ARFF files are laid out so", label=label, ids="named")
