"""Find the column of classes, and the reading of a table that has it."""

from collections import Counter
from collections.abc import Iterable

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
ASK = "Set data.orientation=rows if each row is a sample, or else data.orientation=columns."


def looks_like_classes(cells: list[str]) -> bool:
    counts = Counter(cell.lower() for cell in cells if not is_no_label(cell))
    few = 2 <= len(counts) <= min(5 * MANY_CLASSES, (counts.total() + 1) // 2)
    return few and 2 * counts.total() >= len(cells)


def candidates(samples: SampleRows) -> dict[str, list[str]]:
    """Return the annotations, text columns and usually named columns that could be classes."""
    usual = [column for column, name in enumerate(samples.names) if name.lower() in USUAL_LABELS]
    columns = sorted({*samples.text_columns[:200], *samples.reserved, *usual})
    inner = {samples.title(column): samples.body.column(column) for column in columns}
    found = samples.annotations | {
        name: cells for name, cells in inner.items() if name not in samples.annotations
    }
    if samples.sheet_columns:
        found = {name: found[name] for name in samples.sheet_columns}
    return {name: cells for name, cells in found.items() if looks_like_classes(cells)}


def coded_columns(samples: SampleRows) -> dict[str, list[str]]:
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


def choose(samples: SampleRows, taken: Iterable[str] = ()) -> tuple[str, str]:
    """Return the label column and the reason for it, if only one column can be meant."""
    others = set(map(folded, taken))
    if samples.label is not None and folded(samples.label) not in others:
        return samples.label, "by the format's rule"
    found, coded = (
        {name: cells for name, cells in each.items() if folded(name) not in others}
        for each in (candidates(samples), coded_columns(samples))
    )
    usual = [name for name in found if folded(name) in USUAL_LABELS]
    if len(usual) == 1:
        return usual[0], "by its name"
    found = {name: cells for name, cells in found.items() if not is_id_name(name)} or found
    groupings = {_grouping(cells) for cells in (found | coded).values()}
    # A table of genes has text columns too, such as the chromosome.
    of_genes = not (samples.annotations or samples.body.transposed) and (
        any(names_features(samples.names[column]) for column in samples.id_columns)
        or len(samples) > max(1000, 20 * len(samples.names))
    )
    if found and len(groupings) == 1 and not of_genes:
        return next(iter(found)), "no other column groups the samples in another way"
    raise _undecided(found | coded, samples.body.source)


def _undecided(found: dict[str, list[str]], source: str) -> InputError:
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
    survival = " For survival, name data.time and data.event." * any(map(is_follow_up, found))
    return InputError(
        f"The classes of {source} could be {' or '.join(options)}. Choose with data.label=NAME, "
        f"such as {setting('label', next(iter(found)))}, or give a data.label_file.{survival}"
    )


def _grouping(cells: list[str]) -> tuple[int, ...]:
    codes: dict[str, int] = {}
    return tuple(codes.setdefault(folded(cell), len(codes)) for cell in cells)


def holds_all(ways: list[SampleRows], request: Request) -> bool:
    """Tell whether the measurements' own sheet has the label and the group."""
    if request.label is None and not any(map(_has_usual, ways)):
        return False
    names = [name for name in (request.label, request.group) if name is not None]
    return any(all(map(way.find, names)) for way in ways)


def _has_usual(way: SampleRows) -> bool:
    return any(folded(name) in USUAL_LABELS for name in candidates(way))


def way_with_label(ways: list[SampleRows], label: str | None) -> SampleRows:
    """Return the reading in which the label is a column."""
    if len(ways) == 1:
        return ways[0]
    if label is None:
        fitting = list(filter(_has_usual, ways)) or list(filter(candidates, ways))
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
            raise InputError(f"'{label}' heads both a row and a column of classes. {ASK}")
    if not fitting:  # The next step says what is lacking, and offers the likelier reading's names.
        return next(filter(candidates, ways), ways[0])
    fitting[0].why = f"the labels are in a {'row' if fitting[0].body.transposed else 'column'}"
    return fitting[0]


def way_without_label(ways: list[SampleRows], request: Request) -> SampleRows:
    """Return the likelier reading of a table whose classes do not matter."""
    if len(ways) == 1 or request.label is not None or any(map(candidates, ways)):
        return way_with_label(ways, request.label)
    way = ways[any(names_features(ways[0].names[column]) for column in ways[0].id_columns)]
    way.why = "the first heading suggests it" if way is ways[1] else "nothing says otherwise"
    request.note(f"The samples are taken to be the {way.orientation}.", warn=True, cure=ASK)
    return way
