"""Find the column of classes, and check that it holds classes."""

import re
from collections import Counter

import numpy as np

from simbench.data.io.notes import Notes, setting
from simbench.data.io.sample_rows import USUAL_NAMES, SampleRows, is_id_name, names_features
from simbench.data.io.spelling import NO_LABEL, NUMBER, folded
from simbench.errors import InputError, suggest
from simbench.outcomes import MANY_CLASSES
from simbench.phrases import quoted, quoted_list


def looks_like_classes(cells: list[str]) -> bool:
    counts = Counter(cell.lower() for cell in cells if cell.lower() not in NO_LABEL)
    few = 2 <= len(counts) <= min(5 * MANY_CLASSES, (counts.total() + 1) // 2)
    return few and 2 * counts.total() >= len(cells)


def candidates(samples: SampleRows) -> dict[str, list[str]]:
    """Return the annotations, text columns and usually named columns that could be classes."""
    usual = [column for column, name in enumerate(samples.names) if name.lower() in USUAL_NAMES]
    columns = sorted({*samples.text_columns[:200], *samples.reserved, *usual})
    inner = {samples.title(column): samples.body.column(column) for column in columns}
    found = samples.annotations | {
        name: cells for name, cells in inner.items() if name not in samples.annotations
    }
    if samples.sheet_columns:
        found = {name: found[name] for name in samples.sheet_columns}
    return {name: cells for name, cells in found.items() if looks_like_classes(cells)}


def _coded_columns(samples: SampleRows) -> dict[str, list[str]]:
    """Return the columns of a few whole numbers, unless the features are like that too."""
    if samples.ids == "none" or samples.sheet_columns:
        return {}
    numeric = np.flatnonzero(2 * (samples.body.kinds == NUMBER).sum(axis=0) > len(samples)).tolist()
    found = {}
    for column in dict.fromkeys(numeric[:30] + numeric[-30:]):
        cells = samples.body.column(column)
        codes = set(cells) - {""}
        if len(codes) <= 10 and looks_like_classes(cells) and all(len(c) < 4 for c in codes):
            found[samples.title(column)] = cells
    return found if len(found) <= 10 else {}


def choose(samples: SampleRows) -> tuple[str, str]:
    """Return the label column and the reason for it, if only one column can be meant."""
    if samples.label is not None:
        return samples.label, "the file declares it"
    found = candidates(samples)
    usual = [name for name in found if folded(name) in USUAL_NAMES]
    if len(usual) == 1:
        return usual[0], "by its name"
    found = {name: cells for name, cells in found.items() if not is_id_name(name)} or found
    coded = _coded_columns(samples)
    groupings = {_grouping(cells) for cells in (found | coded).values()}
    # A table of genes has text columns too, such as the chromosome.
    of_genes = not (samples.annotations or samples.body.transposed) and (
        any(names_features(samples.names[column]) for column in samples.id_columns)
        or len(samples) > max(1000, 20 * len(samples.names))
    )
    if found and len(groupings) == 1 and not of_genes:
        return next(iter(found)), "no other column groups the samples in another way"
    raise undecided(found | coded, samples.body.source)


def undecided(found: dict[str, list[str]], source: str) -> InputError:
    if not found:
        return InputError(
            f"Nothing in {source} looks like classes. Name their column or row with "
            "data.label=NAME, or give a sample sheet or CLS file with data.label_file=FILE."
        )
    options = [
        f"{quoted(name)} ({quoted_list(dict.fromkeys(filter(None, cells)), 3)})"
        for name, cells in list(found.items())[:12]
    ]
    return InputError(
        f"The classes of {source} could be {' or '.join(options)}. Choose with data.label=NAME, "
        f"such as {setting('label', next(iter(found)))}, or give a data.label_file."
    )


def _grouping(cells: list[str]) -> tuple[int, ...]:
    codes: dict[str, int] = {}
    return tuple(codes.setdefault(folded(cell), len(codes)) for cell in cells)


def look_up(samples: SampleRows, name: str, key: str) -> tuple[str, list[str]]:
    """Return the heading and the cells of the annotation or column that `data.<key>` names."""
    outer = [known for known in samples.annotations if known == name] or [
        known for known in samples.annotations if folded(known) == folded(name)
    ]
    if outer:
        return outer[0], samples.annotations[outer[0]]
    columns = samples.find(name)
    if len(columns) == 1:
        return samples.title(columns[0]), samples.body.column(columns[0])
    if columns:
        places = " and ".join(samples.body.T.row_place(column) for column in columns[:3])
        raise InputError(
            f"data.{key} is '{name}', but {places} of {samples.body.source} have that name. "
            "Rename all but one."
        )
    hint = suggest(name, [*samples.annotations, *samples.names])
    if not hint.startswith("Did") and (likely := candidates(samples) | _coded_columns(samples)):
        hint = f"These could be meant: {quoted_list(likely, 12)}."
    raise InputError(
        f"data.{key} is '{name}', but nothing in {samples.body.source} has that name. {hint} "
        f"Set data.{key}=NAME, or give the table that holds it as data.label_file=FILE."
    )


def unify(cells: list[str], name: str, notes: Notes) -> list[str]:
    """Give each value one spelling, its commonest, and "" where there is none."""
    spellings: dict[str, list[str]] = {}
    for cell, _ in Counter(cells).most_common():
        if cell.casefold() not in NO_LABEL:
            spellings.setdefault(folded(cell).rstrip(".") or cell, []).append(cell)
    chosen: dict[str, str] = {}
    for key, alike in spellings.items():
        if len(alike) > 1 and re.fullmatch(r"[^\W\d]{1,2}", key):  # Such as the genotypes Aa, aa.
            raise InputError(
                f"'{name}' holds {quoted_list(alike)}, which may be one value or several. "
                "Spell them alike, or give them names that differ by more than letter case."
            )
        if len(alike) > 1:
            notes.add(f"In '{name}', {quoted_list(alike[1:])} is read as '{alike[0]}'.", warn=True)
        chosen |= dict.fromkeys(alike, key if re.fullmatch(r"-?\d+", key) else alike[0])
    return [chosen.get(cell, "") for cell in cells]
