"""Find the column of classes, and the way to read a table that has it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from simbench.data.io.guessing.headings import (
    USUAL_LABELS,
    is_follow_up,
    is_id_name,
    names_features,
)
from simbench.data.io.request import Request, setting
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.spelling import NUMBER, folded, is_no_label
from simbench.errors import InputError
from simbench.phrases import quoted, quoted_list

MANY_CLASSES = 20
ASK_ORIENTATION = (
    "Set data.orientation=rows if each row is a sample, or else data.orientation=columns."
)


def looks_like_classes(cells: list[str]) -> bool:
    """Tell whether most cells have a label, and these are a few labels that repeat."""
    counts = Counter(cell.lower() for cell in cells if not is_no_label(cell))
    few = 2 <= len(counts) <= min(5 * MANY_CLASSES, (counts.total() + 1) // 2)
    return few and 2 * counts.total() >= len(cells)


def candidates(samples: SampleRows) -> dict[str, list[str]]:
    """Return the annotations, text columns and usually named columns that could be classes."""
    usual = [column for column, name in enumerate(samples.names) if name.lower() in USUAL_LABELS]
    columns = sorted({*samples.body.text_columns[:200], *samples.reserved, *usual})
    inner = {samples.title(column): samples.body.column(column) for column in columns}
    found = samples.annotations | {
        name: cells for name, cells in inner.items() if name not in samples.annotations
    }
    if samples.sheet_columns:
        found = {name: found[name] for name in samples.sheet_columns}
    return {name: cells for name, cells in found.items() if looks_like_classes(cells)}


def coded_columns(samples: SampleRows) -> dict[str, list[str]]:
    """Return the columns of a few whole numbers, unless the features are like that too."""
    if samples.id_search == "none" or samples.sheet_columns:
        return {}
    numeric = np.flatnonzero(2 * (samples.body.kinds == NUMBER).sum(axis=0) > len(samples)).tolist()
    found = {}
    for column in dict.fromkeys(numeric[:30] + numeric[-30:]):
        cells = samples.body.column(column)
        codes = set(cells) - {""}
        if len(codes) <= 10 and looks_like_classes(cells) and all(len(c) < 4 for c in codes):
            found[samples.title(column)] = cells
    return found if len(found) <= 10 else {}


def choose(samples: SampleRows, taken: Iterable[str] = ()) -> tuple[str, str]:
    """Return the label column and the reason for it. Raise unless only one can be meant.

    The columns `taken` are named by other settings.
    """
    others = set(map(folded, taken))
    if samples.label is not None and folded(samples.label) not in others:
        return samples.label, "by the format's rule"

    def unused(columns: dict[str, list[str]]) -> dict[str, list[str]]:
        return {name: cells for name, cells in columns.items() if folded(name) not in others}

    found, coded = unused(candidates(samples)), unused(coded_columns(samples))
    usual = [name for name in found if folded(name) in USUAL_LABELS]
    if len(usual) == 1:
        return usual[0], "by its name"
    found = {name: cells for name, cells in found.items() if not is_id_name(name)} or found
    groupings = {_grouping(cells) for cells in (found | coded).values()}
    # A table of genes has text columns too, such as the chromosome.
    if found and len(groupings) == 1 and not _may_have_features_in_rows(samples):
        return next(iter(found)), "no other column groups the samples in another way"
    raise _undecided(found | coded, samples.body.source)


def _may_have_features_in_rows(samples: SampleRows) -> bool:
    """Tell whether the rows of a plain table are headed like features, or are very many."""
    if samples.annotations or samples.body.transposed:
        return False
    is_headed = any(names_features(samples.names[column]) for column in samples.id_columns)
    return is_headed or len(samples) > max(1000, 20 * len(samples.names))


def _undecided(found: dict[str, list[str]], source: str) -> InputError:
    """Return the error for a table in which no column, or several, could be the label."""
    if not found:
        return InputError(
            f"Nothing in {source} looks like classes. Name their column or row with "
            "data.label=NAME, or give a sample sheet or CLS file with data.label_file=FILE. "
            "Add data.outcome=continuous for a response, or data.time and data.event for survival."
        )
    options = [
        f"{quoted(name)} ({quoted_list(dict.fromkeys(filter(None, cells)), 3)})"
        for name, cells in list(found.items())[:12]
    ]
    has_follow_up = any(map(is_follow_up, found))
    survival = " For survival, name data.time and data.event." if has_follow_up else ""
    return InputError(
        f"The classes of {source} could be {' or '.join(options)}. Choose with data.label=NAME, "
        f"such as {setting('label', next(iter(found)))}, or give a data.label_file.{survival}"
    )


def _grouping(cells: list[str]) -> tuple[int, ...]:
    """Return the partition that a column makes of the samples, whatever it calls the parts."""
    codes: dict[str, int] = {}
    return tuple(codes.setdefault(folded(cell), len(codes)) for cell in cells)


def has_label_and_group(ways: list[SampleRows], request: Request) -> bool:
    """Tell whether the table of measurements itself has the label and the group."""
    if request.label is None and not any(map(_has_usual_label, ways)):
        return False
    names = [name for name in (request.label, request.group) if name is not None]
    return any(all(map(way.find, names)) for way in ways)


def _has_usual_label(way: SampleRows) -> bool:
    """Tell whether a candidate for the label has a name such as "class"."""
    return any(folded(name) in USUAL_LABELS for name in candidates(way))


def way_with_label(ways: list[SampleRows], label: str | None) -> SampleRows:
    """Return the way in which the label is a column. Raise if both ways fit equally."""
    if len(ways) == 1:
        return ways[0]
    if label is None:
        fitting = list(filter(_has_usual_label, ways)) or list(filter(candidates, ways))
        if len(fitting) == 2:
            found = candidates(ways[0]) | candidates(ways[1])
            if len(found) > 1:
                raise _undecided(found, ways[0].body.source)
            return way_with_label(ways, next(iter(found)))
    else:
        fitting = [way for way in ways if way.find(label)]
        if len(fitting) == 2:  # The name is in the corner, and heads both a row and a column.
            columns = {way: way.body.column(way.find(label)[0]) for way in ways}
            fitting = [way for way in ways if looks_like_classes(columns[way])] or ways[:1]
        if len(fitting) == 2:
            raise InputError(
                f"'{label}' heads both a row and a column of classes. {ASK_ORIENTATION}"
            )
    if not fitting:  # The next step says what is lacking, and offers the likelier way's names.
        return next(filter(candidates, ways), ways[0])
    way = fitting[0]
    return replace(way, why=f"the labels are in a {'row' if way.body.transposed else 'column'}")


def way_without_label(ways: list[SampleRows], request: Request) -> SampleRows:
    """Return the likelier way to read a table whose classes do not matter."""
    if len(ways) == 1 or request.label is not None or any(map(candidates, ways)):
        return way_with_label(ways, request.label)
    by_rows, by_columns = ways
    if any(names_features(by_rows.names[column]) for column in by_rows.id_columns):
        way = replace(by_columns, why="the first heading suggests it")
    else:
        way = replace(by_rows, why="nothing says otherwise")
    request.note(
        f"The samples are taken to be the {way.orientation}.", warn=True, cure=ASK_ORIENTATION
    )
    return way
