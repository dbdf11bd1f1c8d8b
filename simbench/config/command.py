"""The flags and overrides of a command line."""

import argparse
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn

from simbench.config.primary import Primary, read_primary
from simbench.errors import InputError, suggest

FLAGS = (
    "--multirun",
    "--config-dir",
    "--config-name",
    "--cfg",
    "--resolve",
    "--package",
    "--shell-completion",
    "--help",
    "--version",
)


@dataclass(frozen=True)
class Command:
    """What the user typed, with Hydra's flags taken out."""

    overrides: tuple[str, ...]
    multirun: bool
    config_dirs: tuple[Path, ...]
    show_config: bool
    package: str | None
    text: str
    #: Those of the overrides that are for Hydra itself, such as a launcher.
    hydra: tuple[str, ...] = ()
    #: What the overrides apply to, in place of the defaults. A saved sweep has one for each job.
    primaries: tuple[Primary, ...] = (Primary(),)
    #: The further overrides of each job, where a sweeper has chosen them.
    trials: tuple[tuple[str, ...], ...] = ()
    #: The nodes of selectors and of a generator that were handed over in Python.
    selectors: dict[str, dict[str, Any]] = field(default_factory=dict)
    data: dict[str, Any] | None = None
    #: More folders to import plug-ins from.
    plugin_dirs: tuple[str, ...] = ()


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See simbench --help.")


def split_line(line: str) -> list[str]:
    """Split a command as a POSIX shell would, but keep the backslashes of Windows paths."""
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if re.search(r"\\[\w.]", line):  # No shell needs these escaped.
        words.escape = ""
    try:
        return list(words)
    except ValueError as error:
        raise InputError(f"The command cannot be split: {error}. Give a list of words.") from None


def parse_command(arguments: Sequence[str]) -> Command:
    """Read flags wherever they stand among the overrides."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-cd", "--config-dir", "-cp", "--config-path", action="append", default=[])
    parser.add_argument("-cn", "--config-name")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("--resolve", action="store_true")  # The config is always shown resolved.
    parser.add_argument("-p", "--package")
    flags, overrides = parser.parse_known_args(arguments)
    for word in overrides:
        if word.startswith("-"):
            cure = (
                f"Settings take no dashes: write {word.lstrip('-')}."
                if "=" in word
                else f"{suggest(word, FLAGS)} Settings are written KEY=VALUE, without dashes."
            )
            raise InputError(f"There is no flag {word}. {cure}")
    hydra = tuple(word for word in overrides if re.match(r"[+~]*hydra[./]", word))
    folders = tuple(Path(folder).expanduser().resolve() for folder in flags.config_dir)
    command = Command(
        overrides=tuple(word for word in overrides if word not in hydra),
        hydra=hydra,
        multirun=flags.multirun,
        config_dirs=folders,
        show_config=flags.cfg is not None,
        package=flags.package,
        text=shlex.join(["simbench", *arguments]),
    )
    return (
        based_on(command, read_primary(flags.config_name, folders))
        if flags.config_name
        else command
    )


def based_on(command: Command, primaries: Sequence[Primary]) -> Command:
    folders = (*command.config_dirs, *(each for primary in primaries for each in primary.folders))
    return replace(command, primaries=tuple(primaries), config_dirs=tuple(dict.fromkeys(folders)))
