"""Which columns are features, their numbers and names, and what is suspect about them."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simbench.data.io.guessing import headings
from simbench.data.io.guessing.ids import SAMPLE_NAMES
from simbench.data.io.outcome_columns import OutcomeColumns
from simbench.data.io.request import Request, setting
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.spelling import MISSING_CODES, NUMBER, TEXT, as_numbers, folded
from simbench.errors import InputError
from simbench.outcomes import CLASSES
from simbench.phrases import counted, quoted, quoted_list

Matrix = NDArray[np.float64]

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|sept|oct|nov|dec)"
_DATE = re.compile(rf"(?i)\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d+")
_NOT_NUMBERS = "text, not numbers"
_UNMATCHED = "data.features does not match it"


def measure(
    samples: SampleRows, used: set[int], request: Request
) -> tuple[Matrix, tuple[str, ...], dict[int, str]]:
    """Return the features' numbers and names, and why each other column is none."""
    aside = {c: why for c, why in _no_features(samples, request).items() if c not in used}
    columns = [i for i in range(len(samples.names)) if i not in aside and i not in used]
    if not columns:
        raise InputError(
            f"{samples.body.source} has no column of numbers to select from, only "
            f"{quoted_list(map(samples.title, range(len(samples.names))))}. Code categories as "
            "numbers, and write numbers without units."
        )
    X = numbers_in(samples, columns, request)
    may_be_total = samples.guessed and request.features is None and len(columns) > 2
    if may_be_total and headings.SUMMARY.fullmatch(folded(samples.names[columns[-1]])):
        total = np.nansum(X[:, :-1], axis=1)
        if any(np.allclose(X[:, -1], total / n, rtol=1e-3) for n in (1, len(columns) - 1)):
            aside[columns.pop()] = "the total of the other columns"
            X = X[:, :-1].copy()
    return X, _unique_names(samples, columns, request), aside


def _no_features(samples: SampleRows, request: Request) -> dict[int, str]:
    ids, texts = samples.id_columns, samples.text_columns
    aside = {column: _NOT_NUMBERS for column in texts if not _is_measured(samples, column)}
    for column in ids.keys() & aside.keys():
        # Later text that never repeats may be values with their units.
        first = column == min(ids) and all(
            i in aside or i in samples.reserved for i in range(column)
        )
        if first or headings.is_id_name(samples.names[column]):
            aside[column] = SAMPLE_NAMES
    guesses = {column: why for column, why in ids.items() if column not in texts}
    if request.features is not None:
        aside |= {column: why for column, why in guesses.items() if why == SAMPLE_NAMES}
        guesses = dict.fromkeys(_unmatched(samples.names, request.features), _UNMATCHED)
        return aside | guesses | samples.reserved
    if samples.guessed:
        guesses |= dict.fromkeys(headings.bookkeeping(samples.names), "bookkeeping, by its name")
    return guesses | aside | samples.reserved


def _is_measured(samples: SampleRows, column: int) -> bool:
    """Tell a marker that is mostly "< LOD" from a column of text."""
    kinds, body = samples.body.kinds[:, column], samples.body
    if not (numbers := body.take(kinds == NUMBER, [column]).column(0)):
        return False
    words = {folded(word) for word in body.take(kinds == TEXT, [column]).column(0)}
    fractions = sum(bool(re.fullmatch(r"-?\d*[.,]\d+", number)) for number in numbers)
    bounds = any(word.startswith(("<", ">")) for word in words)
    few = len(words) <= 2 and not headings.is_id_name(samples.names[column])
    return bounds or few or fractions > max(1, len(kinds) // 20)


def _unmatched(names: list[str], pattern: str) -> list[int]:
    hits = [fnmatchcase(name, pattern) for name in names]
    # As a regular expression, a wildcard such as g* would match everything.
    if not any(hits) and not re.search(r"(^|(?<!\\)\w)\*", pattern):
        try:
            hits = [bool(re.search(pattern, name)) for name in names]
        except re.error as error:
            raise InputError(f"data.features is no valid pattern ({error}). Mend it.") from None
    if not any(hits):
        raise InputError(
            f"data.features is '{pattern}', which matches none of {quoted_list(names)}. Write * "
            f"for any text, as in {setting('features', names[-1][:2] + '*')}."
        )
    return [column for column, hit in enumerate(hits) if not hit]


def numbers_in(samples: SampleRows, columns: list[int], request: Request) -> Matrix:
    """Return these columns as finite numbers and NaN, or name the first cell that is neither."""
    body = samples.body.take(columns=np.array(columns))
    faulty, fault = body.kinds == TEXT, "is not a number"
    if not faulty.any():
        X = body.numbers(request.decimal)
        codes = [
            number[0] for word in request.missing if (number := as_numbers([word])) is not None
        ]
        if codes and (coded := np.isin(X, codes)).any():
            X[coded] = np.nan
            cure = "If it was meant for the labels only, use data.classes in its place."
            count = counted(int(coded.sum()), "measurement")
            low, high = np.fmin.reduce(X, axis=None), np.fmax.reduce(X, axis=None)
            in_range = any(low - 1 <= code <= high + 1 for code in codes)
            request.note(f"data.missing makes {count} missing.", warn=in_range, cure=cure)
        faulty, fault = np.isinf(X), "is infinite"
    if faulty.any():
        row, column = divmod(int(faulty.argmax()), faulty.shape[1])
        name, cell, count = samples.title(columns[column]), body.row(row)[column], faulty.sum()
        others = f", like {counted(int(count) - 1, 'other cell')}" if count > 1 else ""
        cure = "mark it as missing (NaN), or leave the feature out"
        if request.is_file:
            cure = f"or count it as missing with {setting('missing', [*request.missing, cell])}"
        if request.is_file and not request.long:
            cure += f", or leave the feature out with {setting('ignore', [*request.ignore, name])}"
        raise InputError(
            f"{quoted(cell)} in feature {quoted(name)} ({body.place(row, column)}) {fault}"
            f"{others}. Write a finite number, {cure}."
        )
    if np.isnan(X).all():
        raise InputError(f"Every value in {body.source} is missing. Give a table of numbers.")
    return X


def _unique_names(samples: SampleRows, columns: list[int], request: Request) -> tuple[str, ...]:
    names = [samples.title(column) for column in columns]
    if unnamed := [samples.title(column) for column in columns if not samples.names[column]]:
        request.note(f"Unnamed features are named by place: {quoted_list(unnamed)}.", warn=True)
    if dates := list(dict.fromkeys(filter(_DATE.fullmatch, names))):
        request.note(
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
        request.note(f"Repeated feature names are numbered: {quoted_list(renamed)}.", warn=True)
    return tuple(names)


def note_set_aside(samples: SampleRows, aside: dict[int, str], request: Request) -> str:
    """Say which columns are no features, with a warning if that is a guess."""
    by_reason: dict[str, list[str]] = {}
    for column, why in aside.items():
        by_reason.setdefault(why, []).append(samples.title(column))
    text = "; ".join(f"{quoted_list(titles)} ({why})" for why, titles in by_reason.items())
    guesses = by_reason.keys() - {SAMPLE_NAMES, _UNMATCHED, *samples.reserved.values()}
    for_text = "name it in data.categorical" if request.is_file else "code it as numbers"
    cure = f" To make text a feature, {for_text}." if _NOT_NUMBERS in guesses else ""
    if guesses - {_NOT_NUMBERS}:
        way = f"set {setting('features', '*')}" if request.is_file else "rename it"
        cure += f" To keep a column of numbers, {way}."
    if text:
        request.note(f"Not taken as features: {text}.{cure}", warn=bool(guesses))
    return text


def point_out(
    X: Matrix, names: Sequence[str], outcome: OutcomeColumns, request: Request, guessed: bool
) -> None:
    """Name the features that may be none, and the values that may stand for missing ones."""

    def suspect(columns: NDArray[np.intp], sentence: str) -> None:
        if found := [names[column] for column in columns.tolist()]:
            cure = f"To leave out, set {setting('ignore', [*request.ignore, *found[:8]])}."
            request.note(sentence.format(quoted_list(found)), warn=True, cure=cure)

    y, low, high = outcome.y, np.fmin.reduce(X), np.fmax.reduce(X)
    if empty := [names[column] for column in np.flatnonzero(np.isnan(low)).tolist()]:
        request.note(
            f"No value at all in {counted(len(empty), 'feature')}: {quoted_list(empty, 3)}."
        )
    # Among fewer samples, real features do this by chance.
    if len(y) >= 12 and outcome.kind is not CLASSES:
        for part in [y[name] for name in y.dtype.names] if y.dtype.names else [y]:
            suspect(_in_other_units(X, part), "The values of {} follow the outcome exactly.")
    elif len(y) >= 12:
        _, first, codes = np.unique(y, return_index=True, return_inverse=True)
        columns = np.flatnonzero(low < high)
        for row in range(len(X)):
            columns = columns[X[row, columns] == X[first[codes[row]], columns]]
        suspect(columns, "Each class has a single value of {}, as if it were the label recoded.")
    follow_up = [
        i for i, name in enumerate(names) if len(name) < 30 and headings.is_follow_up(name)
    ]
    suspect(
        np.array(follow_up), "Kept as features, but named like a follow-up, which would leak: {}."
    )
    if request.is_file and request.features is None:
        odd = np.zeros(len(names), dtype=bool)
        odd[headings.bookkeeping(names)] = True
        if guessed and len(y) >= 8:
            constant = (high == X).all(axis=0) & (high != 0)  # Count tables are full of zeros.
            suspect(np.flatnonzero(constant), "All samples have the same value of {}.")
            for column in np.flatnonzero((high - low == len(y) - 1) & (low == 1)).tolist():
                odd[column] |= set(X[:, column]) == set(range(1, len(y) + 1))
            for column in [i for i, name in enumerate(names) if name.lower().endswith("id")]:
                is_id = headings.is_id_name(names[column])
                odd[column] |= is_id and low[column] >= 0 and not (X[:, column] % 1).any()
        suspect(np.flatnonzero(odd), "Kept as features, but like IDs or bookkeeping: {}.")
    least = np.nanmin(low)
    if request.is_file and least in (0, *MISSING_CODES):
        following = np.min(X, where=least < X, initial=np.inf)
        if (0 if least else 1000) <= following < np.inf:
            code, count = f"{least:g}", counted(int((least == X).sum()), "value")
            request.note(
                f"Far below all others, which start at {following:g}: {count} of {code}"
                f"{'' if least else ' (zeros)'}.",
                warn=True,
                cure=f"If they are missing, set {setting('missing', [*request.missing, code])}.",
            )


def _in_other_units(X: Matrix, values: NDArray[Any]) -> NDArray[np.intp]:
    """Return the columns that only rise, or only fall, as the values do."""
    order = np.argsort(values)
    columns, rises, falls = np.arange(X.shape[1]), *np.zeros((2, X.shape[1]), np.intp)
    for before, after in pairwise(order):
        step = X[after, columns] - X[before, columns]
        is_tied = values[before] == values[after]
        rises[columns] += (step > 0) | (is_tied & (step != 0)) | np.isnan(step)
        falls[columns] += (step < 0) | (is_tied & (step != 0)) | np.isnan(step)
        columns = columns[(rises[columns] == 0) | (falls[columns] == 0)]
    # A feature that is constant but for one extreme sample does this by chance.
    return columns[
        2 * (rises + falls)[columns] >= len(np.unique(values)) - 1 + (np.ptp(values * 1.0) == 0)
    ]
