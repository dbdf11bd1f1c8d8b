"""A table with its samples in rows, and what is known of its rows and columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from simbench.data.io.guessing.ids import SAMPLE_NAMES, Search, find_ids
from simbench.data.io.request import Orientation, Request
from simbench.data.io.sheet import Sheet, TypedCells
from simbench.data.io.spelling import NUMBER, TEXT, as_label, folded, is_counter

HEADER = "the header"
IGNORED, WORDY, UNLISTED = "data.ignore", "text in place of numbers", "no label"
# Why a row is no sample, and how to make it one.
LEFT_OUT = {
    IGNORED: "",
    WORDY: "To keep a sample, name its words in data.missing.",
    UNLISTED: "To keep a sample, list it in the sample sheet.",
}


@dataclass(eq=False)
class SampleRows:
    """What a format reader or the layout step understood."""

    names: list[str]  # The heading of each column of the body.
    body: Sheet
    why: str  # The reason to think that its rows are the samples.
    annotations: dict[str, list[str]] = field(default_factory=dict)  # From outside the body.
    sheet_columns: list[str] = field(default_factory=list)  # Those that a sample sheet gave.
    conflicts: dict[str, str] = field(default_factory=dict)  # Those with two values for a sample.
    sample_names: list[str] | None = None  # Names from outside the body, or by a setting.
    label: str | None = None  # The column that the format declares to be the class.
    reserved: dict[int, str] = field(default_factory=dict)  # Columns known to be no features.
    left_out: dict[int, str] = field(default_factory=dict)  # Rows known to be no samples.
    unmet: list[str] = field(default_factory=list)  # What data.ignore names in vain.
    ids: Search = "none"
    guessed: bool = False  # No format says which columns are features.
    verbatim: bool = False  # The labels are declared values, and not what someone typed.

    @classmethod
    def of_matrix(
        cls, matrix: NDArray[Any], names: list[str] | None, source: str, why: str
    ) -> Self:
        """Wrap numbers that are all features."""
        names = names or [f"x{column}" for column in range(matrix.shape[1])]
        body = Sheet.of(TypedCells(matrix, names, source)).take(slice(1, None))
        return cls(names, body, why, verbatim=True)

    def __len__(self) -> int:
        return len(self.body.rows)

    @property
    def orientation(self) -> Orientation:
        return "columns" if self.body.transposed else "rows"

    def title(self, column: int) -> str:
        """Return a column's heading, or else its place."""
        return self.names[column] or self.body.T.row_place(column).replace(" ", "_")

    def find(self, name: str) -> list[int]:
        """Return the columns of this name, or else those that differ from it only in case."""
        titles = [self.title(column) for column in range(len(self.names))]
        exact = [column for column, title in enumerate(titles) if title == name]
        key = folded(name)
        return exact or [column for column, title in enumerate(titles) if folded(title) == key]

    @cached_property
    def data_rows(self) -> NDArray[np.bool_]:
        """False for rows that hold few numbers, such as units or gene descriptions."""
        counts = (self.body.kinds == NUMBER).sum(axis=1)
        return np.asarray(2 * counts >= counts.max(initial=0))

    @cached_property
    def text_columns(self) -> list[int]:
        kinds = self.body.kinds[self.data_rows]
        return np.flatnonzero((kinds == TEXT).sum(axis=0) > (kinds == NUMBER).sum(axis=0)).tolist()

    @cached_property
    def id_columns(self) -> dict[int, str]:
        """The columns that name or number the samples, each with the evidence."""
        texts = {column for column in self.text_columns if self.reserved.get(column) != HEADER}
        body = self.body.take(self.data_rows)
        return find_ids(body, self.names, texts, set(self.reserved), self.ids)

    def name_columns(self) -> list[tuple[str, list[str]]]:
        """Return each way in which the samples are named: a heading and the names."""
        inner = [(self.names[column], self.body.column(column)) for column in self.id_columns]
        return [("", self.sample_names), *inner] if self.sample_names else inner

    def row_names(self) -> list[str]:
        """Return what to call each row."""
        ways = [names for _, names in self.name_columns() if not is_counter(names)]
        ways = [self.sample_names, *ways] if self.sample_names else ways
        best = max(ways, key=lambda names: len(set(names)), default=[""] * len(self))
        return [name or self.body.row_place(row) for row, name in enumerate(best)]

    def apply(self, request: Request) -> None:
        """Mark the column of names, and the rows and columns that are to be left out."""
        columns = [] if request.id_column is None else self.find(request.id_column)
        if columns and self.reserved.get(columns[0]) != HEADER:
            self.sample_names, self.id_columns = self.body.column(columns[0]), {}
            self.reserved.setdefault(columns[0], SAMPLE_NAMES)
        elif request.id_column in self.annotations:
            self.sample_names = self.annotations[request.id_column]
        for name, key in request.annotations.items():
            for column in self.find(name):
                self.reserved.setdefault(column, f"data.{key} names it")
        row_names = self.row_names()
        # Units and gene descriptions have no number, and text where the samples have numbers.
        kinds = self.body.kinds
        numeric = np.setdiff1d(np.arange(kinds.shape[1]), [*self.text_columns, *self.reserved])
        few = np.flatnonzero(~self.data_rows)
        below = kinds[np.ix_(few, numeric)]
        wordy = few[((below == TEXT).sum(axis=1) > 1) & ~(below == NUMBER).any(axis=1)]
        self.left_out = dict.fromkeys(wordy.tolist(), WORDY)
        for name in request.ignore:
            columns = self.find(name)
            rows = [] if columns else [i for i, known in enumerate(row_names) if known == name]
            if not columns and not rows:
                columns, rows = _matching(self.names, name), _matching(row_names, name)
            self.reserved |= dict.fromkeys(columns, "data.ignore names it")
            self.left_out |= dict.fromkeys(rows, IGNORED)
            self.unmet += [] if columns or rows else [name]

    def take(self, rows: list[int]) -> Self:
        """Return these rows, under the names and with the IDs that the whole table showed."""
        names = self.row_names()
        annotations = {name: [cells[i] for i in rows] for name, cells in self.annotations.items()}
        some = replace(self, body=self.body.take(rows), annotations=annotations, left_out={})
        some.sample_names, some.id_columns = [names[row] for row in rows], self.id_columns
        return some

    def annotate(
        self, name: str, cells: list[str], rows: Sequence[list[int]], sheet: Sheet
    ) -> None:
        """Add a column of `sheet`, which has any number of `rows` for each sample."""
        self.annotations[name] = []
        for sample, own in enumerate(rows):
            first, *others = [row for row in own if cells[row]] or [-1]
            self.annotations[name].append(cells[first] if first >= 0 else "")
            differing = (
                row
                for row in others
                if cells[row] != cells[first] and as_label(cells[row]) != as_label(cells[first])
            )
            if name not in self.conflicts and (other := next(differing, None)) is not None:
                self.conflicts[name] = (
                    f"{sheet.source} describes '{self.row_names()[sample]}' twice, in "
                    f"{sheet.row_place(first)} and {sheet.row_place(other)}, and they differ in "
                    f"'{name}'. Make them agree."
                )


def _matching(names: list[str], pattern: str) -> list[int]:
    return [place for place, name in enumerate(names) if fnmatchcase(name, pattern)]
