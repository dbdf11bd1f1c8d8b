"""What a reading tells the user, and the phrases that its messages share."""

import shlex
import warnings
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


def setting(key: str, value: str) -> str:
    """Return a setting as it is typed in a shell."""
    return shlex.quote(f"data.{key}={value}")
