"""Find the columns that name or number the samples."""

from typing import Literal

import numpy as np

from simbench.data.io.guessing.headings import COUNTER, SAMPLE_ID, SOME_ID, is_id_name, words
from simbench.data.io.sheet import Sheet
from simbench.data.io.spelling import as_numbers, distinct_integers, is_counter

# How far to go: a numeric ID by its values too, only by a plain heading, or not at all.
Search = Literal["guess", "named", "none"]

SAMPLE_NAMES = "sample names"
_BY_HEADING = "an ID, by its heading"


def find_ids(
    body: Sheet, names: list[str], text_columns: set[int], skipped: set[int], search: Search
) -> dict[int, str]:
    """Return each such column with the evidence."""
    found: dict[int, str] = {}
    leading = True  # No feature has come yet.
    for column, name in enumerate(names if search != "none" else []):
        if column in text_columns:
            texts = body.column(column)
            if 2 * len(set(texts)) > len(texts) or (name and is_id_name(name)):
                found[column] = SAMPLE_NAMES
        elif column not in skipped:
            edge = search == "guess" and (leading or column == len(names) - 1)
            if why := _numeric_id(body, column, name, leading and edge, edge):
                found[column] = why
            elif search == "guess" and COUNTER.fullmatch(words(name)):
                values = distinct_integers(body.column(column))
                if values is not None and np.ptp(values) == len(values) - 1:
                    found[column] = _BY_HEADING
            leading = leading and column in found
    return found


def _numeric_id(body: Sheet, column: int, name: str, leading: bool, edge: bool) -> str | None:
    heading = words(name)
    plain = SAMPLE_ID.fullmatch(heading)
    if not (plain or edge):
        return None
    texts = body.column(column)
    if plain or SOME_ID.fullmatch(heading):
        numbers = as_numbers(text for text in texts if text[-1:].isdecimal())
        whole = numbers is None or not ((numbers < 0) | (numbers != np.floor(numbers))).any()
        # Fractions are measurements, unless they are plainly a sample number such as 2.1.
        numbered = plain and leading and heading.endswith((" no", " nr"))
        return _BY_HEADING if whole or numbered else None
    if not name and column == 0 and all(map(str.isdecimal, texts)):
        return SAMPLE_NAMES
    if (values := distinct_integers(texts)) is None:
        return None
    counting = is_id_name(name) and heading.split()[1:] != ["index"]  # Not a "protein index".
    if leading and (counting or COUNTER.fullmatch(heading)):
        return _BY_HEADING
    if len(values) >= 6 and is_counter(texts):
        return "a row number"
    if not leading or len(values) < 8:
        return None
    # Codes have one length, and are far larger or closer together than the values beside them.
    beside = as_numbers(body.column(min(column + 2, len(body.columns) - 1)))
    codes = (
        len(set(map(len, texts))) == 1
        and (values.min() >= 1e5 or (values.min() >= 1000 and np.ptp(values) < 10 * len(texts)))
        and (beside is None or np.median(beside) < 1000)
    )
    if codes or np.ptp(values) == len(values) - 1 or (np.diff(values) > 0).all():
        return "looks like an ID: it comes first, and its whole numbers never repeat"
    return None
