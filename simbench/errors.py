"""The error and the warning that speak to users."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The user's input is wrong. The message gives cause and cure; the command exits with 2."""


class TargetImportError(InputError):
    """What a `_target_` names cannot be imported."""


class SimbenchWarning(UserWarning):
    """The result stands, but the user should know something about it."""


def suggest(typed: object, known: Iterable[object], prefix: str = "") -> str:
    """Return a sentence that offers the nearest known name after `prefix`, or lists the names."""
    names = {str(name).casefold(): str(name) for name in known}
    if close := get_close_matches(str(typed).casefold(), names, n=1):
        return f"Did you mean '{prefix}{names[close[0]]}'?"
    shown = list(names.values())
    more = f" and {len(shown) - 40} more" if len(shown) > 40 else ""
    return f"Choose from: {', '.join(shown[:40])}{more}." if shown else "There are none."
