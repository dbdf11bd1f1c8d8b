"""The settings of one read, and the notes that it leaves for the user."""

import re
import shlex
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from simbench.data.io.spelling import folded
from simbench.errors import SimbenchWarning
from simbench.outcomes import OutcomeName

Orientation = Literal["rows", "columns"]


@dataclass(frozen=True)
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
    #: The log of the read, which only `note` appends to. Copies made by `replace` share it.
    notes: list[str] = field(default_factory=list)
    #: Those of the notes that are also warned of.
    surprises: list[str] = field(default_factory=list)

    def note(self, line: str, *, warn: bool = False, cure: str = "") -> None:
        """Log a sentence for the report. A `cure` names a setting, so only files get it."""
        self.notes.append(f"{line} {cure}" if cure and self.is_file else line)
        if warn:
            self.surprises.append(self.notes[-1])

    def warn(self) -> None:
        """Issue all surprising notes as one warning."""
        if self.surprises:
            warnings.warn(" ".join(self.surprises), SimbenchWarning, stacklevel=3)

    def is_declared_missing(self, cell: str) -> bool:
        """Tell whether `data.missing` names a label or group. Its 0 is for measurements."""
        return folded(cell) in set(map(folded, self.missing)) - {"0"}


def setting(key: str, value: str | Iterable[str]) -> str:
    """Return a setting as it is typed in a shell."""
    if not isinstance(value, str):
        items = (f'"{item}"' if re.search(r"^'|,", item) else item for item in value)
        value = f"[{','.join(items)}]"
    return shlex.quote(f"data.{key}={value}")
