"""How numbers, missing values and names are spelled in cells."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from simbench.arrays import Floats, Mask

EMPTY, MISSING, TEXT, NUMBER = range(4)

NOT_AVAILABLE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "?"})
MISSING_CODES = (-9, -99, -666, -999, -9999)  # No label, but possibly a measurement.
_MISSING = "|".join(map(re.escape, sorted(NOT_AVAILABLE))) + (
    r"|\.|~|'?--|n\.a\.|#(div/0|num|value|null|ref)!|\[(not [a-z ]+|unknown|pending|discrepancy)\]"
    r"|unknown|missing(:.*)?|restricted access|not[ _](available|applicable|assessed|collected"
    r"|determined|evaluated|known|provided|recorded|reported|specified)"
)
_NO_LABEL = re.compile(rf"{_MISSING}|({'|'.join(map(str, MISSING_CODES))})([.,]0+)?")
_NO_NUMBER = f"^({_MISSING}|none|null)$"  # The last two can name a class.
_MINUS = "\N{MINUS SIGN}"
_GAPS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_WHOLE = re.compile(r"(-?\d+)[.,]0+")


def _number_pattern(mark: str, thousands: str) -> str:
    """Return the regular expression of a number with this decimal and thousands mark."""
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}{_GAPS}]\d{{3}})+)"
    digits = rf"({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"
    return rf"^[-+{_MINUS}]?({digits}|(?i:inf|infinity))$"


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def fits(cells: pa.Array, decimal: str) -> Mask:
    """Tell which cells are numbers when `decimal` is the decimal mark."""
    return np.array(pc.match_substring_regex(cells, _PATTERNS[decimal]), dtype=bool)


def kinds_of(cells: pa.Array) -> NDArray[np.uint8]:
    """Return each cell's kind. A number may have either decimal mark."""
    kinds = np.full(len(cells), NUMBER, dtype=np.uint8)
    others = np.flatnonzero(~fits(cells, "."))
    words = pc.utf8_lower(cells.take(others))
    kinds[others] = np.select(
        [
            np.asarray(pc.equal(words, "")),
            np.asarray(pc.match_substring_regex(words, _NO_NUMBER)),
            fits(words, ","),
        ],
        [EMPTY, MISSING, NUMBER],
        TEXT,
    )
    return kinds


def to_floats(cells: pa.Array, decimal: str) -> Floats:
    """Convert cells that all fit `decimal`."""
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
    try:
        return np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:  # Cleaning every cell first would double the time of plain files.
        cells = pc.replace_substring_regex(cells, f"[,{_GAPS}]", "")
        return np.asarray(pc.replace_substring(cells, _MINUS, "-").cast(pa.float64()))


def as_text(value: object) -> str:
    """Spell a typed value as a text file would: 3.0 as "3", and NaN as nothing."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    return "" if value is None else str(value).strip()


def as_numbers(texts: Iterable[str]) -> Floats | None:
    """Return the numbers that these texts spell, or None if any of them is not one."""
    cells = pa.array(list(texts), pa.string())
    for decimal in ".,":
        if len(cells) and fits(cells, decimal).all():
            return to_floats(cells, decimal)
    return None


def is_no_label(cell: str) -> bool:
    """Tell whether a cell is a word or a code for a missing label."""
    return bool(_NO_LABEL.fullmatch(cell.casefold()))


def is_counter(texts: list[str]) -> bool:
    """Tell whether these are row numbers: 0, 1, 2, ... or 1, 2, 3, ..."""
    values = distinct_integers(texts)
    return values is not None and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def distinct_integers(texts: list[str]) -> Floats | None:
    """Return the numbers if all are whole and none repeats, or else None."""
    values = as_numbers(texts)
    if values is None or len(set(texts)) < len(texts) or not np.isfinite(values).all():
        return None
    return None if (values % 1).any() else values


def folded(text: str) -> str:
    """Return a name in the form for comparison: without letter case, extra spaces or ".0"."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def as_label(cell: str) -> str:
    """Return the form that all spellings of one label share."""
    return folded(cell).rstrip(".") or cell


def without_r_mangling(name: str) -> str:
    """Return a form that a name shares with what R's `make.names` makes of it, as 1-a and X1.a."""
    return re.sub(r"^x(?=\d)", "", re.sub(r"\W", ".", folded(name)))
