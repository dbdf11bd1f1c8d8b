"""A table with its samples in rows, and which of its columns hold names, text or numbers."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from simbench.data.io.sheet import Sheet, TypedCells
from simbench.data.io.spelling import NUMBER, TEXT, as_numbers, folded

Orientation = Literal["rows", "columns"]

USUAL_NAMES = frozenset({"class", "classes", "label", "labels", "target", "y"})
# Reasons why a column is no feature.
HEADER = "the header"
SAMPLE_NAMES = "sample names"
NOT_NUMBERS = "text, not numbers"
GUESSED_ID = "looks like an ID: it comes first, and its whole numbers never repeat"

_THING = "sample|patient|subject|participant|individual|donor|animal|mouse|specimen|record"
_FEATURE = "gene|probe|probe ?set|entrez|feature|transcript|protein|otu"
_ID_NAME = re.compile(
    rf"|unnamed \d+|index level \d+|id|id .+|.+ ids?|identifier|barcode|accession|mrn|name"
    rf"|({_THING}|{_FEATURE}|row)s? ?(id|no|nr|num|number|code|name|index)?s?"
    r"|(case|cell|study|pat|subj) ?(id|no|nr|code)"
)
# These may also head a measurement, so the values must agree.
_VAGUE_NAME = re.compile(rf"|unnamed \d+|({_FEATURE})s?")
_COUNTER_NAME = re.compile(r"index|idx|no|nr|num|number|n|obs|case|order|pid|sid|uid|level 0")
_WORD, _CAMEL_ID = re.compile(r"[^\W_]+"), re.compile(r"(?<=[a-z])(?=I[Dd]s?$)")


def _words(name: str) -> str:
    return " ".join(_WORD.findall(_CAMEL_ID.sub(" ", name).lower()))


def is_id_name(name: str) -> bool:
    """Tell whether a heading announces names. The genes ID1 and BID do not."""
    return bool(_ID_NAME.fullmatch(_words(name)))


def names_features(heading: str) -> bool:
    return bool(re.search(rf"\b({_FEATURE}|ensgene|ensembl|symbol|id ref)", _words(heading)))


def is_counter(texts: list[str]) -> bool:
    """Tell whether these are row numbers: 0, 1, 2, ... or 1, 2, 3, ..."""
    values = as_numbers(texts)
    return values is not None and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def distinct_integers(texts: list[str]) -> NDArray[np.float64] | None:
    values = as_numbers(texts)
    if values is None or len(set(texts)) < len(texts) or not np.isfinite(values).all():
        return None
    return None if (values % 1).any() else values


@dataclass(eq=False)
class SampleRows:
    """What a format reader or the layout step understood.

    Attributes
    ----------
    names : list of str
        The heading of each column of `body`.
    body : Sheet
        A row per sample.
    why : str
        The reason to think that these rows are the samples.
    annotations : dict
        Facts about the samples that come from outside the body, such as a sample sheet.
    sample_names : list of str or None
        Names that the format keeps outside the body.
    label : str or None
        The column that the format declares to be the class.
    reserved : dict
        The columns that are known to be no features, each with the reason.
    ids : {"guess", "named", "none"}
        How to find numeric ID columns: by values and heading, by heading alone, or not at all.
    sheet_columns : list of str
        The annotations that a sample sheet gave.
    """

    names: list[str]
    body: Sheet
    why: str
    annotations: dict[str, list[str]] = field(default_factory=dict)
    sample_names: list[str] | None = None
    label: str | None = None
    reserved: dict[int, str] = field(default_factory=dict)
    ids: Literal["guess", "named", "none"] = "guess"
    sheet_columns: list[str] = field(default_factory=list)

    @classmethod
    def of_matrix(
        cls, matrix: NDArray[Any], names: list[str] | None, source: str, why: str
    ) -> "SampleRows":
        """Wrap numbers that are all features."""
        names = names or [f"x{column}" for column in range(matrix.shape[1])]
        body = Sheet.of(TypedCells(matrix, names, source)).take(slice(1, None))
        return cls(names, body, why, ids="none")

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
        found: dict[int, str] = {}
        if self.ids == "none":
            return found
        body, text_columns = self.body.take(self.data_rows), set(self.text_columns)
        leading = True  # No feature has come yet.
        for column, name in enumerate(self.names):
            if column in self.reserved:
                continue
            if column in text_columns:
                texts = body.column(column)
                if 2 * len(set(texts)) > len(texts) or (name and is_id_name(name)):
                    # Later text that never repeats may be values with their units.
                    first = leading and SAMPLE_NAMES not in found.values()
                    found[column] = SAMPLE_NAMES if first or is_id_name(name) else NOT_NUMBERS
            elif why := self._numeric_id(body, column, leading):
                found[column] = why
            else:
                leading = False
        return found

    def _numeric_id(self, body: Sheet, column: int, leading: bool) -> str | None:
        name, words = self.names[column], _words(self.names[column])
        announced = _ID_NAME.fullmatch(words)
        if announced and not _VAGUE_NAME.fullmatch(words):
            return "an ID, by its heading"
        numbered = _COUNTER_NAME.fullmatch(words)
        guessing = self.ids == "guess" and (leading or column == len(self.names) - 1)
        if not (numbered or guessing or (announced and leading and not body.transposed)):
            return None
        texts = body.column(column)
        if not name and column == 0 and all(map(str.isdecimal, texts)):
            return "an index, as it has no heading"
        if (values := distinct_integers(texts)) is None:
            return None
        gapless = np.ptp(values) == len(values) - 1
        if ((announced or numbered) and leading) or (numbered and gapless):
            return "an ID, by its heading"
        if guessing and len(values) >= 6 and is_counter(texts):
            return "a row number"
        if not (guessing and leading and len(values) >= 8):
            return None
        # Codes have one length, and are far larger or closer together than the values beside them.
        beside = as_numbers(body.column(min(column + 2, len(self.names) - 1)))
        codes = (
            len(set(map(len, texts))) == 1
            and (values.min() >= 1e5 or (values.min() >= 1000 and np.ptp(values) < 10 * len(texts)))
            and (beside is None or np.median(beside) < 1000)
        )
        return GUESSED_ID if codes or gapless or (np.diff(values) > 0).all() else None

    def name_columns(self) -> list[tuple[str, list[str]]]:
        """Return each way in which the samples are named: a heading and the names."""
        inner = [(self.names[column], self.body.column(column)) for column in self.id_columns]
        return [("", self.sample_names), *inner] if self.sample_names else inner

    def row_names(self) -> list[str]:
        """Return what to call each row in a message."""
        ways = [names for _, names in self.name_columns() if not is_counter(names)]
        best = max(ways, key=lambda names: len(set(names)), default=[""] * len(self))
        return [name or self.body.row_place(row) for row, name in enumerate(best)]
