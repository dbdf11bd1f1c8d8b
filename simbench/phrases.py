"""Small pieces of sentences that messages and the report share."""

from collections.abc import Iterable
from typing import NamedTuple


class Term(NamedTuple):
    """What the report calls a selector, a setting or a measure, and what it means, in one line."""

    label: str
    meaning: str = ""
    #: As in "Guyon et al. (2002)"; report/references.yaml has each in full.
    source: str = ""
    #: Where the form for a continuous or survival outcome has another source than that for classes.
    response_source: str = ""


def quoted(text: str) -> str:
    """Quote a cell on one line, with any control characters spelled out."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def quoted_list(names: Iterable[str], limit: int = 8) -> str:
    """Return the first few names in quotes, and the count of the rest."""
    names = list(names)
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(map(quoted, names[:limit])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(names: Iterable[object]) -> str:
    """Join names as "a, b and c"."""
    words = list(map(str, names))
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
