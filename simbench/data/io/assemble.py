"""The step that every source shares: from samples to a checked dataset and its description."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simbench.data.dataset import Dataset
from simbench.data.io.guessing import labels
from simbench.data.io.guessing.layout import SUMMARY
from simbench.data.io.notes import Notes, setting
from simbench.data.io.sample_rows import GUESSED_ID, HEADER, NOT_NUMBERS, SAMPLE_NAMES, SampleRows
from simbench.data.io.sheet import Sheet
from simbench.data.io.spelling import NO_LABEL, NUMBER, TEXT, as_numbers, folded
from simbench.errors import InputError, suggest
from simbench.outcomes import CLASSES
from simbench.phrases import counted, quoted, quoted_list

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|sept|oct|nov|dec)"
_DATE = re.compile(rf"(?i)\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d+")
_TOTAL = "the total of the other columns"


@dataclass(frozen=True)
class Reading:
    """A dataset, and how its file was understood."""

    dataset: Dataset
    _facts: tuple[tuple[str, str], ...]

    def describe(self) -> list[tuple[str, str]]:
        """Return what was understood, as pairs of a heading and plain text."""
        return list(self._facts)


def assemble(
    samples: SampleRows,
    notes: Notes,
    *,
    format: str,
    label: str | None,
    group: str | None = None,
    ignore: Sequence[str] = (),
    mark: str | None = None,
) -> Reading:
    label, reason = labels.choose(samples) if label is None else (label, "")
    label, cells = labels.look_up(samples, label, "label")
    row_names = samples.row_names()
    ignored_columns, ignored_rows = _ignored(samples, ignore, row_names)
    rows = _labelled_rows(samples, cells, ignored_rows, row_names, notes)
    row_names = [row_names[row] for row in rows]
    y = labels.unify([cells[row] for row in rows], label, notes)
    for warning in CLASSES.check_column(y, as_numbers(dict.fromkeys(y)), label, row_names):
        notes.add(warning, warn=True)
    if group is not None and folded(group) == folded(label):
        raise InputError(f"'{label}' is both label and group. Set data.group to the patient.")
    groups = _groups(samples, group, rows, row_names, notes)

    used = {column for name in (label, group) if name is not None for column in _own(samples, name)}
    aside = dict.fromkeys(samples.text_columns, NOT_NUMBERS) | samples.id_columns | samples.reserved
    aside |= dict.fromkeys(ignored_columns, "data.ignore names it")
    X, columns = _features(samples, rows, aside, used, mark)
    names = _unique_names(samples, columns, notes)
    by_reason: dict[str, list[str]] = {}
    for column in sorted(aside.keys() - used):
        if aside[column] != HEADER:
            by_reason.setdefault(aside[column], []).append(samples.title(column))
    set_aside = "; ".join(f"{quoted_list(titles)} ({why})" for why, titles in by_reason.items())
    missing = np.isnan(X)
    if empty := [names[column] for column in np.flatnonzero(missing.all(axis=0))]:
        notes.add(f"No value at all in {counted(len(empty), 'feature')}: {quoted_list(empty, 3)}.")
    _note_label_copies(X, np.array(y), names, notes)
    remarks = list(notes.lines)
    if reason:
        notes.add(f"The classes are taken from '{label}' ({reason}).")
    if set_aside:
        surprising = bool(by_reason.keys() & {NOT_NUMBERS, _TOTAL, GUESSED_ID})
        notes.add(f"Set aside, as no features: {set_aside}.", warn=surprising)

    classes = ", ".join(f"{name} ({count})" for name, count in sorted(Counter(y).items()))
    facts = [
        ("Format", format),
        ("Shape", f"{counted(len(X), 'sample')} x {counted(len(names), 'feature')}"),
        ("Orientation", f"samples in {samples.orientation}: {samples.why}"),
        ("Features", quoted_list(names, 5)),
        ("Label", f"{label} ({reason})" if reason else label),
        ("Classes", classes),
        *([("Groups", f"{len(set(groups))}, from {group}")] if groups else []),
        ("Missing cells", f"{missing.sum():,} ({missing.mean():.1%})"),
        ("Set aside", set_aside or "nothing"),
        *(("Note", remark) for remark in remarks),
    ]
    dataset = Dataset(
        X,
        np.array(y),
        names,
        groups=np.array(groups) if groups else None,
        notes=tuple(notes.lines),
        sample_names=tuple(row_names),
        obs=_annotations(samples, aside.keys() - used, rows, row_names),
    )
    return Reading(dataset, tuple(facts))


def _own(samples: SampleRows, name: str) -> list[int]:
    """Return the columns that hold the label or group, or repeat it from a sample sheet."""
    only_outside = name in samples.annotations and (
        samples.ids == "none" or not samples.sheet_columns
    )
    return [] if only_outside else samples.find(name)


def _ignored(
    samples: SampleRows, ignore: Sequence[str], row_names: list[str]
) -> tuple[list[int], list[int]]:
    columns, rows = [], []
    for name in ignore:
        found = samples.find(name)
        named = [] if found else [row for row, known in enumerate(row_names) if known == name]
        if not found and not named:
            raise InputError(
                f"data.ignore names '{name}', which is no column or sample of "
                f"{samples.body.source}. {suggest(name, samples.names + row_names)}"
            )
        columns += found
        rows += named
    return columns, rows


def _labelled_rows(
    samples: SampleRows, cells: list[str], ignored: list[int], row_names: list[str], notes: Notes
) -> list[int]:
    kinds = samples.body.kinds
    # Units and gene descriptions have no number, and text where the samples have numbers.
    numeric = np.setdiff1d(np.arange(kinds.shape[1]), samples.text_columns)
    blank = np.flatnonzero(~(kinds == NUMBER).any(axis=1))
    wordy = blank[(kinds[np.ix_(blank, numeric)] == TEXT).sum(axis=1) > 1]
    reasons = {row: "no label" for row, cell in enumerate(cells) if cell.casefold() in NO_LABEL}
    reasons |= dict.fromkeys(wordy.tolist(), "text in place of numbers")
    reasons |= dict.fromkeys(ignored, "data.ignore")
    for why in dict.fromkeys(reasons.values()):
        names = [row_names[row] for row in reasons if reasons[row] == why]
        count = counted(len(names), samples.orientation[:-1])
        notes.add(f"Left out for {why}: {count} ({quoted_list(names)}).", warn=why != "data.ignore")
    return [row for row in range(len(samples)) if row not in reasons]


def _groups(
    samples: SampleRows, group: str | None, rows: list[int], row_names: list[str], notes: Notes
) -> list[str] | None:
    if group is None:
        if repeated := [name for name, count in Counter(row_names).items() if count > 1]:
            notes.add(
                f"Sample names repeat ({quoted_list(repeated, 3)}). If such samples come from one "
                "patient, name the patient's column with data.group=NAME.",
                warn=True,
            )
        return None
    group, cells = labels.look_up(samples, group, "group")
    groups = labels.unify([cells[row] for row in rows], group, notes)
    if lacking := [name for name, value in zip(row_names, groups, strict=True) if not value]:
        raise InputError(
            f"'{group}' is missing for {quoted_list(lacking)}. Give every sample a group."
        )
    if len(set(groups)) < 2:
        raise InputError(f"'{group}' is the same for all samples, so they cannot be split by it.")
    return groups


def _features(
    samples: SampleRows, rows: list[int], aside: dict[int, str], used: set[int], mark: str | None
) -> tuple[NDArray[np.float64], list[int]]:
    """Return the numbers and their columns. A column of totals is added to `aside`."""
    body = samples.body.take(np.array(rows))
    # Fractions among text are measurements, most of them lost to entries such as "<LOD".
    for column in [column for column, why in aside.items() if why in (NOT_NUMBERS, SAMPLE_NAMES)]:
        numbers = body.take(body.kinds[:, column] == NUMBER, [column]).column(0)
        fractions = sum(bool(re.fullmatch(r"-?\d*[.,]\d+", number)) for number in numbers)
        if column not in samples.reserved and fractions > max(1, len(rows) // 20):
            del aside[column]
    columns = [i for i in range(len(samples.names)) if i not in aside and i not in used]
    if not columns:
        raise InputError(
            f"{body.source} has no column of numbers to select from, only "
            f"{quoted_list(map(samples.title, range(len(samples.names))))}. Code categories as "
            "numbers, and write numbers without units."
        )
    body = body.take(columns=np.array(columns))
    _refuse(body.kinds == TEXT, "is not a number", body, samples, columns)
    X = body.numbers(mark)
    _refuse(np.isinf(X), "is infinite", body, samples, columns)
    if np.isnan(X).all():
        raise InputError(f"Every value in {body.source} is missing. Give a table of numbers.")
    if len(columns) > 2 and SUMMARY.fullmatch(folded(samples.names[columns[-1]])):
        total = np.nansum(X[:, :-1], axis=1)
        if any(np.allclose(X[:, -1], total / n, rtol=1e-3) for n in (1, len(columns) - 1)):
            aside[columns.pop()] = _TOTAL
            X = X[:, :-1].copy()
    return X, columns


def _refuse(
    faulty: NDArray[np.bool_], fault: str, body: Sheet, samples: SampleRows, columns: list[int]
) -> None:
    if not faulty.any():
        return
    row, column = divmod(int(faulty.argmax()), faulty.shape[1])
    name, count = samples.title(columns[column]), int(faulty.sum())
    others = f", like {counted(count - 1, 'other cell')}" if count > 1 else ""
    raise InputError(
        f"{quoted(body.row(row)[column])} in feature {quoted(name)} ({body.place(row, column)}) "
        f"{fault}{others}. Write a finite number, mark it as missing (empty or NA), or leave "
        f"the feature out{'' if samples.ids == 'none' else ' with ' + setting('ignore', name)}."
    )


def _note_label_copies(
    X: NDArray[np.float64], y: NDArray[np.str_], names: Sequence[str], notes: Notes
) -> None:
    """Point out features that may be the label in another coding."""
    if len(y) < 12:  # Among fewer samples, real features do this by chance.
        return
    _, first, codes = np.unique(y, return_index=True, return_inverse=True)
    columns = np.flatnonzero((X[first] != X[0]).any(axis=0))
    for row in range(len(X)):
        columns = columns[X[row, columns] == X[first[codes[row]], columns]]
        if not len(columns):
            return
    notes.add(
        f"Each class has a single value of {quoted_list(names[i] for i in columns.tolist())}. "
        "If that is the label in another coding, leave it out.",
        warn=True,
    )


def _unique_names(samples: SampleRows, columns: list[int], notes: Notes) -> tuple[str, ...]:
    names = [samples.title(column) for column in columns]
    if unnamed := [samples.title(column) for column in columns if not samples.names[column]]:
        notes.add(f"Features without a name are named by place: {quoted_list(unnamed)}.", warn=True)
    if dates := list(dict.fromkeys(filter(_DATE.fullmatch, names))):
        notes.add(
            f"Some feature names look like dates ({quoted_list(dates)}), as when a spreadsheet "
            "converts gene symbols. They are kept as they are.",
            warn=len(dates) < len(names),
        )
    taken, copies, renamed = set(names), Counter[str](), []
    for position, name in enumerate(names):
        copies[name] += 1
        if copies[name] > 1:
            while (new := f"{name} ({copies[name]})") in taken:
                copies[name] += 1
            names[position] = new
            renamed.append(new)
    if renamed:
        notes.add(f"Repeated feature names are numbered: {quoted_list(renamed)}.", warn=True)
    return tuple(names)


def _annotations(
    samples: SampleRows, columns: Set[int], rows: list[int], row_names: list[str]
) -> pd.DataFrame:
    """Return, as text, all that the file and its sample sheet hold beside the features."""
    own = {
        samples.title(column): samples.body.column(column)
        for column in sorted(columns)
        if samples.reserved.get(column) != HEADER
    }
    table = pd.DataFrame(own | samples.annotations, index=range(len(samples)), dtype=object)
    return table.iloc[rows].set_axis(row_names)
