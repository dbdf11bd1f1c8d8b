"""What the user asked of a reading, and the notes that it gives back."""

import re
import shlex
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from simbench.errors import SimbenchWarning
from simbench.outcomes import OutcomeName

Orientation = Literal["rows", "columns"]


@dataclass
class Request:
    """The settings of `read_dataset`, with every list as text. Arrays have no settings."""

    label: str | None = None
    outcome: OutcomeName | None = None
    time: str | None = None
    event: str | None = None
    group: str | None = None
    orientation: Orientation | None = None
    sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None
    id_column: str | None = None
    features: str | None = None
    layer: str | None = None
    encoding: str | None = None
    ignore: Sequence[str] = ()
    classes: Sequence[str] = ()
    missing: Sequence[str] = ()
    long: Sequence[str] = ()
    #: The annotations that a setting names, with that setting. They are no features and no label.
    annotations: dict[str, str] = field(default_factory=dict)
    is_file: bool = True
    #: A test cohort need not have all that the settings name.
    is_test_cohort: bool = False
    needs_labels: bool = True
    notes: list[str] = field(default_factory=list)
    surprises: list[str] = field(default_factory=list)

    def note(self, line: str, *, warn: bool = False, cure: str = "") -> None:
        """Keep a sentence for the report. A `cure` by some setting is of use only for a file."""
        self.notes.append(f"{line} {cure}" if cure and self.is_file else line)
        if warn:
            self.surprises.append(self.notes[-1])

    def warn(self) -> None:
        if self.surprises:
            warnings.warn(" ".join(self.surprises), SimbenchWarning, stacklevel=3)


def setting(key: str, value: str | Iterable[str]) -> str:
    """Return a setting as it is typed in a shell."""
    if not isinstance(value, str):
        items = (f'"{item}"' if re.search(r"^'|,", item) else item for item in value)
        value = f"[{','.join(items)}]"
    return shlex.quote(f"data.{key}={value}")
