"""What a reading tells the user, and the phrases that its messages share."""

import shlex
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field

from simbench.errors import SimbenchWarning


@dataclass
class Notes:
    """Sentences for the report. The surprising ones also make up a single warning."""

    lines: list[str] = field(default_factory=list)
    surprises: list[str] = field(default_factory=list)

    def add(self, line: str, *, warn: bool = False) -> None:
        self.lines.append(line)
        if warn:
            self.surprises.append(line)

    def warn(self) -> None:
        if self.surprises:
            warnings.warn(" ".join(self.surprises), SimbenchWarning, stacklevel=3)


def quoted(text: str) -> str:
    """Quote a cell on one line, with any control characters spelled out."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listed(names: Iterable[str], limit: int = 8) -> str:
    """Return the first few names in quotes, and the count of the rest."""
    names = list(names)
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(map(quoted, names[:limit])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def setting(key: str, value: str) -> str:
    """Return a setting as it is typed in a shell."""
    return shlex.quote(f"data.{key}={value}")
