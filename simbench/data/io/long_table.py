"""Tables with a row for each sample and feature: notice them, and make them wide."""

from collections.abc import Set
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from simbench.arrays import Indices
from simbench.data.io.features import numbers_in
from simbench.data.io.guessing.headings import SAMPLE_ID, words
from simbench.data.io.labels import look_up
from simbench.data.io.request import Request, setting
from simbench.data.io.sample_rows import IGNORED, SampleRows
from simbench.data.io.sheet import check_size
from simbench.data.io.spelling import folded
from simbench.errors import InputError

_MAX_COLUMNS, _FIRST_ROWS = 60, 50_000  # A long table has few columns, and its start shows it.


def _codes(cells: list[str]) -> tuple[Indices, list[str]]:
    """Return a code for each cell, and the distinct values in order of appearance."""
    codes, names = pd.factorize(np.array(cells, object))
    return codes, list(names)


def _crossing(codes: pd.DataFrame, named: set[int]) -> tuple[int, int, int] | None:
    """Return two columns that could name the samples and the features, and the column of values.

    The two cross: nearly every row has another pair of their values. The values are in one of the
    few columns that vary with both. `named` are the columns of text or IDs.
    """
    levels, found = codes.nunique(), []
    repeating = [column for column in codes if 2 <= levels[column] <= len(codes) / 2]
    for a, b in (pair for pair in combinations(repeating, 2) if named & set(pair)):
        full = levels[a] * levels[b] <= 1.25 * len(codes)
        sparse = named >= {a, b} and 3 * max(levels[a], levels[b]) <= len(codes)
        if not (full or sparse) or codes.duplicated([a, b]).mean() > (0.1 if full else 0):
            continue
        varies = (codes.groupby(a).nunique().max() > 1) & (codes.groupby(b).nunique().max() > 1)
        values = [column for column in varies.index[varies] if column not in named]
        if values and 2 * len(values) <= min(levels[a], levels[b]):
            found.append((a, b, max(values, key=lambda column: (levels[column], column))))
    # Of columns that say the same, the sample's name tends to come first and the feature's last.
    return max(found, key=lambda c: (len(named & set(c)), -c[0], c[1]), default=None)


def may_be_long(table: SampleRows, request: Request) -> bool:
    """Tell whether a table is narrow enough to be checked, and no setting says that it is wide."""
    return len(table.names) <= _MAX_COLUMNS and request.features is None


def refuse_if_long(table: SampleRows, known: Set[str], request: Request) -> None:
    """Raise if the rows look like pairs of a sample and a feature. With `data.group`, only warn."""
    label, body = table.find(request.label or ""), table.body.take(slice(_FIRST_ROWS))
    if not (named := {*table.body.text_columns, *table.id_columns} - set(label)):
        return
    codes = pd.DataFrame({i: _codes(body.column(i))[0] for i in range(len(table.names))})
    if (found := _crossing(codes.drop(columns=label), named)) is None:
        return

    def likeness(column: int) -> tuple[bool, ...]:
        """Rate a column as the samples: by one label each, the sample sheet, its heading."""
        return (
            bool(label) and codes.groupby(column)[label[0]].nunique().max() == 1,
            folded(body.column(column)[0]) in known,
            bool(SAMPLE_ID.fullmatch(words(table.names[column]))),
        )

    sample, feature = map(table.title, sorted(found[:2], key=likeness, reverse=True))
    value = table.title(found[2])
    message = (
        f"{table.body.source} looks like a long table, with a row for each '{sample}' and "
        f"'{feature}'. Make it wide with {setting('long', [sample, feature, value])}, which names "
        f"the sample, feature and value. If each row is a sample, set {setting('features', '*')}."
    )
    if request.group is None:
        raise InputError(message)
    request.note(message, warn=True)  # Visits of patients look the same.


def widen(table: SampleRows, request: Request) -> SampleRows:
    """Return a row for each sample. The other columns become annotations."""
    if len(set(request.long)) != 3:
        raise InputError("data.long needs three columns: 'data.long=[SAMPLE,FEATURE,VALUE]'.")
    samples, features, _ = (look_up(table, name, "long")[1] for name in request.long)
    used, body = [column for name in request.long for column in table.find(name)], table.body
    if "" in samples or "" in features:
        place = body.row_place((samples if "" in samples else features).index(""))
        raise InputError(f"In {body.source}, {place} names no sample or no feature. Name both.")
    values = numbers_in(table, used[-1:], request)[:, 0]
    (rows, row_names), (columns, names) = _codes(samples), _codes(features)
    check_size(len(row_names) * len(names), body.source)
    X = np.full((len(row_names), len(names)), np.nan)
    present = ~np.isnan(values)
    X[rows[present], columns[present]] = values[present]
    wide = SampleRows.of_matrix(X, names, body.source, "data.long says so")
    wide = replace(wide, sample_names=row_names, verbatim=table.verbatim).with_settings(request)
    clash = present & (X[rows, columns] != values)
    ignored = [row for row, why in wide.left_out.items() if why == IGNORED]
    clash &= ~np.isin(rows, ignored) & ~np.isin(columns, list(wide.reserved))
    if clash.any():
        row = int(clash.argmax())
        raise InputError(
            f"'{samples[row]}' has several values of '{features[row]}', one in "
            f"{body.row_place(row)} of {body.source}. Keep one, name a column that tells them "
            f"apart in data.long, or set {setting('ignore', [*request.ignore, features[row]])}."
        )
    places = [group.tolist() for _, group in sorted(pd.Series(rows).groupby(rows).indices.items())]
    others = sorted(set(range(len(table.names))) - set(used[1:]))
    return wide.with_annotations(((table.title(j), body.column(j)) for j in others), places, body)
