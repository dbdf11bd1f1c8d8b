"""A rectangle of cells, which can be cut and transposed without copying them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from simbench.data.dataset import MAX_CELLS
from simbench.data.io import spelling
from simbench.data.io.spelling import EMPTY, MISSING, NUMBER, TEXT
from simbench.errors import InputError
from simbench.phrases import quoted

Indices = NDArray[np.intp]
_BLOCK_CELLS = 200_000


def check_size(n_cells: int, source: str) -> None:
    if n_cells > MAX_CELLS:
        raise InputError(
            f"{source} holds at least {n_cells:,} cells, and the limit is {MAX_CELLS:,}. "
            "Keep fewer samples or features."
        )


class TextCells:
    """Cells as they were typed, packed into blocks of rows.

    The text is kept because only the layout tells a value from a name such as 007 or 2310009E13.
    `points` says what the point in 1.234 is: always decimal, as in a workbook's own numbers;
    decimal unless other cells have decimal commas; or in doubt until some cell tells.
    """

    def __init__(
        self,
        rows: Iterable[list[str]],
        source: str,
        points: Literal["decimal", "likely", "doubtful"] = "likely",
    ) -> None:
        self.source, self._points = source, points
        self._blocks: list[tuple[int, int, int, pa.Array]] = []
        lengths: list[int] = []
        widest = 1
        for block in _in_blocks(rows):
            start, width = len(lengths), max(1, *map(len, block))
            lengths += map(len, block)
            widest = max(widest, width)
            check_size(len(lengths) * widest, source)
            flat: list[str] = []
            for row in block:
                flat += row
                flat += [""] * (width + 1 - len(row))  # The spare cell stands for all beyond.
            cells = pc.utf8_trim_whitespace(pa.array(flat, pa.string()))
            self._blocks.append((start, len(lengths), width + 1, cells))
        self.lengths = np.array(lengths, dtype=np.intp)
        self.kinds = np.full((len(lengths), widest), EMPTY, dtype=np.uint8)
        for start, stop, stride, cells in self._blocks:
            kinds = spelling.kinds_of(cells).reshape(-1, stride)
            self.kinds[start:stop, : stride - 1] = kinds[:, :-1]

    def _pieces(self, rows: Indices, columns: Indices) -> Iterator[tuple[Indices, pa.Array]]:
        for start, stop, stride, cells in self._blocks:
            inside = np.flatnonzero((rows >= start) & (rows < stop))
            if len(inside):
                places = (rows[inside, None] - start) * stride + np.minimum(columns, stride - 1)
                yield inside, cells.take(places.ravel())

    def worded(self) -> Iterator[tuple[Any, pa.Array]]:
        return ((np.s_[a:b, : stride - 1], cells) for a, b, stride, cells in self._blocks)

    def text(self, rows: Indices, columns: Indices) -> list[str]:
        return [text for _, cells in self._pieces(rows, columns) for text in cells.to_pylist()]

    def fill(self, out: NDArray[Any], rows: Indices, columns: Indices, mark: str | None) -> None:
        """Write the numbers into `out`, and NaN for the other cells."""
        mark = self._decimal_mark(rows, columns, mark)
        for inside, cells in self._pieces(rows, columns):
            is_number = self.kinds[np.ix_(rows[inside], columns)] == NUMBER
            values = np.full(is_number.shape, np.nan)
            values[is_number] = spelling.to_floats(cells.filter(is_number.ravel()), mark)
            out[inside] = values

    def _decimal_mark(self, rows: Indices, columns: Indices, given: str | None) -> str:
        """Return the one mark that fits all numbers. 1,234 and 1.234 fit both, so prove nothing."""
        pieces = self._pieces(rows, columns)
        commas = any(pc.any(pc.match_substring(cells, ",")).as_py() for _, cells in pieces)
        if not commas and (given == "." or (given is None and self._points != "doubtful")):
            return "."
        examples: dict[str, str] = {}
        for inside, cells in self._pieces(rows, columns):
            point, comma = spelling.fits(cells, "."), spelling.fits(cells, ",")
            either = point & comma & np.asarray(pc.match_substring_regex(cells, "[.,]"))
            if self._points == "decimal":
                comma &= ~(either & np.asarray(pc.match_substring(cells, ".")))
            for proof, found in {".": point & ~comma, ",": comma & ~point, "?": either}.items():
                if proof not in examples and found.any():
                    row, column = divmod(first := int(found.argmax()), len(columns))
                    place = f"row {rows[inside[row]] + 1}, column {columns[column] + 1}"
                    examples[proof] = f"{quoted(cells[first].as_py())} ({place})"
        proven = [mark for mark in ".," if mark in examples]
        if len(proven) == 2:
            raise InputError(
                f"{self.source} mixes decimal points, as in {examples['.']}, with decimal "
                f"commas, as in {examples[',']}. Write all numbers in one way."
            )
        if given and proven and proven != [given]:
            raise InputError(
                f"data.decimal does not fit {examples[proven[0]]} in {self.source}. "
                "Correct the cell, or leave the setting out."
            )
        if "?" in examples and not (given or proven):
            raise InputError(
                f"The mark in {examples['?']} of {self.source} may set off decimals or "
                "thousands. Name the decimal mark: data.decimal=point or data.decimal=comma."
            )
        return given or (proven[0] if proven else ".")


def _in_blocks(rows: Iterable[list[str]]) -> Iterator[list[list[str]]]:
    block: list[list[str]] = []
    width = 1
    for row in rows:
        width = max(width, len(row))
        if block and len(block) * width > _BLOCK_CELLS:
            yield block
            block, width = [], max(1, len(row))
        block.append(row)
    if block:
        yield block


class TypedCells:
    """A matrix of numbers under a row of names. `words` holds the columns that are text."""

    def __init__(
        self,
        matrix: NDArray[Any],
        names: Sequence[str],
        source: str,
        words: dict[int, list[str]] | None = None,
    ) -> None:
        self.source, self._matrix, self._names, self._words = source, matrix, names, words or {}
        self.kinds = np.full((len(matrix) + 1, len(names)), NUMBER, dtype=np.uint8)
        self.kinds[0] = spelling.kinds_of(pa.array(names, pa.string()))
        self.kinds[1:][np.isnan(matrix)] = MISSING
        for column, texts in self._words.items():
            cells = pa.array(texts, pa.string())
            kinds = spelling.kinds_of(cells)
            kinds[(kinds == NUMBER) & np.asarray(pc.match_substring(cells, ","))] = TEXT
            is_number = kinds == NUMBER
            self.kinds[1:, column] = kinds
            matrix[is_number, column] = spelling.to_floats(cells.filter(is_number), ".")

    def worded(self) -> Iterator[tuple[Any, pa.Array]]:
        return ((np.s_[1:, i : i + 1], pa.array(w, pa.string())) for i, w in self._words.items())

    def text(self, rows: Indices, columns: Indices) -> list[str]:
        return [self._cell(row, column) for row in rows.tolist() for column in columns.tolist()]

    def _cell(self, row: int, column: int) -> str:
        if row == 0:
            return self._names[column]
        if column in self._words:
            return self._words[column][row - 1]
        return spelling.as_text(self._matrix[row - 1, column])

    def fill(self, out: NDArray[Any], rows: Indices, columns: Indices, mark: str | None) -> None:
        for position, row in enumerate(rows.tolist()):
            out[position] = self._matrix[row - 1, columns] if row else np.nan


@dataclass(frozen=True, eq=False)
class Sheet:
    """Some rows and columns of the cells, in ascending order. If `transposed`, rows are columns."""

    cells: TextCells | TypedCells
    rows: Indices
    columns: Indices
    transposed: bool = False

    @classmethod
    def of(cls, cells: TextCells | TypedCells) -> Self:
        n_rows, n_columns = cells.kinds.shape
        return cls(cells, np.arange(n_rows), np.arange(n_columns))

    @property
    def source(self) -> str:
        return self.cells.source

    @property
    def T(self) -> Self:
        return replace(self, rows=self.columns, columns=self.rows, transposed=not self.transposed)

    @cached_property
    def kinds(self) -> NDArray[np.uint8]:
        if self.transposed:
            return self.T.kinds.T
        return self.cells.kinds.take(self.rows, axis=0).take(self.columns, axis=1)

    def take(self, rows: Any = slice(None), columns: Any = slice(None)) -> Self:
        return replace(self, rows=self.rows[rows], columns=self.columns[columns])

    def without_blanks(self) -> Self:
        filled = self.kinds != EMPTY
        return self.take(filled.any(axis=1), filled.any(axis=0))

    def with_missing(self, words: Sequence[str]) -> Self:
        """Count these words as missing values from now on, in any letter case."""
        kinds, lower = self.cells.kinds, pa.array([word.lower() for word in words], pa.string())
        for where, cells in self.cells.worded() if words else ():
            hits = np.asarray(pc.is_in(pc.utf8_lower(cells), lower))
            part = kinds[where]  # A view, so the cells' own kinds change.
            part[hits.reshape(len(part), -1)[:, : part.shape[1]] & (part == TEXT)] = MISSING
        return replace(self)

    def row(self, position: int) -> list[str]:
        one = self.rows[[position]]
        return self.cells.text(*((self.columns, one) if self.transposed else (one, self.columns)))

    def column(self, position: int) -> list[str]:
        return self.T.row(position)

    def numbers(self, decimal: str | None) -> NDArray[np.float64]:
        mark = {"point": ".", "comma": ",", None: None}[decimal]
        out = np.empty((len(self.rows), len(self.columns)))
        if self.transposed:
            self.cells.fill(out.T, self.columns, self.rows, mark)
        else:
            self.cells.fill(out, self.rows, self.columns, mark)
        return out

    def row_place(self, position: int) -> str:
        """Say where a row is in the source, counting from 1."""
        # A typed source's names are no row to its user.
        header = isinstance(self.cells, TypedCells) and not self.transposed
        return f"{'column' if self.transposed else 'row'} {self.rows[position] + 1 - header}"

    def place(self, row: int, column: int) -> str:
        places = sorted([self.row_place(row), self.T.row_place(column)], reverse=True)
        return f"{', '.join(places)} of {self.source}"

    def check_row_lengths(self, named: bool = True) -> None:
        """Refuse rows whose cells cannot be matched to the columns of the first row."""
        if not isinstance(self.cells, TextCells):
            return
        filled, lengths = self.kinds != EMPTY, self.cells.lengths[self.rows]
        ends = self.columns[filled.shape[1] - 1 - filled[:, ::-1].argmax(axis=1)] + 1
        uneven = filled.any(axis=1) & ((lengths < ends[0]) | (ends > lengths[0]))
        if uneven.any():
            row = int(uneven.argmax())
            raise InputError(
                f"In {self.source}, {self.row_place(row)} has {lengths[row]} cells, but "
                f"{self.row_place(0)} has {lengths[0]}. Give every row a cell for each column, "
                "and put quotes around a cell that holds the separator."
            )
        row_names = (self.kinds[1:, 0] == TEXT).all() or spelling.is_counter(self.column(0)[1:])
        last_is_data = (self.kinds[1:, -1] == NUMBER).mean() > 0.5 or filled[1:, -1].all()
        if named and row_names and last_is_data and filled[0, :-1].all() and not filled[0, -1]:
            raise InputError(
                f"The last column of {self.source} has no heading, so the header may lie one cell "
                "too far left, as when a spreadsheet opens a table from R. Move the header one "
                "cell to the right, or name the last column."
            )
