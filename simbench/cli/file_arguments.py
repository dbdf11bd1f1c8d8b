"""The arguments of the subcommands that take a file and then some settings."""

from collections.abc import Iterable
from typing import Any

from simbench.config.overrides import read_plain_value
from simbench.config.schema import check_keys
from simbench.errors import InputError


def file_and_settings(
    words: list[str], keys: Iterable[str], usage: str
) -> tuple[str, dict[str, Any]]:
    """Return the file that comes first, as typed, and the KEY=VALUE settings after it."""
    keys = list(keys)
    if not words or words[0].partition("=")[0] in keys:
        raise InputError(f"Name a file first, as in: {usage}")
    settings = dict(map(read_plain_value, words[1:]))
    check_keys(settings, keys, "")
    return words[0].removeprefix("data.path="), settings
