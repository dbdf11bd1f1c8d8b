"""Parse a command line: its flags, its overrides, and the config file that it names.

That file, Hydra's primary config, is a user's own or the one that a study saved.
"""

import argparse
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any, NoReturn

import yaml
from omegaconf import DictConfig, OmegaConf

from simbench.config import size_limits
from simbench.config.folders import GROUPS, experiment_settings, find_options
from simbench.config.ranges import is_range, packed_ranges
from simbench.errors import InputError, suggest
from simbench.paths import CONF, CONFIG_HEADER

#: What a user's defaults list may call conf/config.yaml, which comes first in any case.
OUR_NAMES = ("config", "simbench")
#: A group's node that has one of these keys says what it is, and so replaces the default one.
_DEFINING = {
    "data": "_target_",
    "classifier": "_target_",
    "resampling": "method",
    "design": "method",
    "backend": "name",
}
#: In `Primary.typed`, `GROUP.*` says that the user wrote the group's whole section.
ALL_KEYS = "*"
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
class Primary:
    """Settings that lie between our defaults and the command line."""

    body: dict[str, Any] = field(default_factory=dict)
    #: The options that its defaults list chooses, as overrides, and the list's other entries.
    groups: tuple[str, ...] = ()
    defaults: tuple[Any, ...] = ()
    #: For some groups, the name of the option that `body` stands for.
    choices: dict[str, str] = field(default_factory=dict)
    #: The keys that count as typed by the user.
    typed: frozenset[str] = frozenset()
    folders: tuple[Path, ...] = ()
    is_saved: bool = False
    #: The `HydraJob.axes` of a saved job. Its body holds only one level of each.
    axes: tuple[tuple[str, ...], ...] = ()

    def apply(self, config: DictConfig, chosen_groups: set[str]) -> None:
        """Lay the body over a composed config, but for the groups that the command chooses."""
        for key, value in self.body.items():
            if key == "hydra" or key in chosen_groups:
                continue
            if self.is_saved or is_whole(key, value):
                config.pop(key, None)
            config.merge_with(packed_ranges({key: value}))


def is_whole(key: str, value: Any) -> bool:
    """Return whether a group's value replaces the default one, and is not merged into it."""
    if not isinstance(value, dict):
        return False
    if key == "selectors":
        return all(isinstance(node, dict) and "_target_" in node for node in value.values())
    return _DEFINING.get(key) in value


def dotted_settings(section: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """Yield a section's values by their dotted keys. A node or a range counts as one value."""
    for name, value in section.items():
        if isinstance(value, dict) and value and "_target_" not in value and not is_range(value):
            yield from dotted_settings(value, f"{prefix}.{name}")
        else:
            yield f"{prefix}.{name}", value


def read_primary(name: str, folders: Sequence[Path]) -> list[Primary]:
    """Find a config by its path, or by its name in a config folder or the current one."""
    names = [name] if name.endswith((".yaml", ".yml")) else [f"{name}.yaml", f"{name}/config.yaml"]
    places = product((*folders, Path.cwd()), names)
    paths = (Path(folder, Path(each).expanduser()) for folder, each in places)
    if (path := next(filter(Path.is_file, paths), None)) is None:
        if name.removesuffix(".yaml") in OUR_NAMES:
            return [Primary()]
        raise InputError(
            f"--config-name {name}: there is no {names[0]} in a --config-dir or in the current "
            "folder. Check the name, or give the file's path."
        )
    try:
        text = path.read_text(encoding="utf-8-sig")
        if text.startswith(CONFIG_HEADER):
            return saved_primaries(text, _experiment_of_older_config(text, path))
        size_limits.check_yaml(path)
        body: Any = OmegaConf.to_container(OmegaConf.create(text))
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(
            f"{path} is no valid YAML in UTF-8: {' '.join(str(error).split())}"
        ) from None
    if not isinstance(body, dict) or not isinstance(body.get("defaults", []), list):
        raise InputError(
            f"{path} must hold settings, each as key: value, and any defaults as a list."
        )
    return [_user_primary(body, path.resolve())]


def _user_primary(body: dict[str, Any], path: Path) -> Primary:
    """Return a user's config file, with the options that its defaults list chooses set apart."""
    groups, others = _split_defaults(body.pop("defaults", []))
    # Some settings of the data do not amount to choosing other data.
    typed = {key for key, value in body.items() if key != "data" or is_whole(key, value)}
    for group in GROUPS:
        if is_whole(group, section := body.get(group)):
            typed.add(f"{group}.{ALL_KEYS}")
        elif isinstance(section, dict):
            typed.update(key for key, _ in dotted_settings(section, group))
    return Primary(
        body,
        groups=tuple(f"{group}={option}" for group, option in groups.items() if option is not None),
        defaults=tuple(others),
        choices={} if groups.get("experiment") else {"experiment": path.stem},
        typed=frozenset({*groups, *typed}),
        folders=() if path.parent == CONF else (path.parent,),
    )


def _split_defaults(entries: list[Any]) -> tuple[dict[str, Any], list[Any]]:
    """Return the option that a defaults list chooses in each group, and its other entries."""
    groups, others = {}, []
    for entry in entries:
        key, option = entry, None
        if isinstance(entry, dict) and entry:
            key, option = next(iter(entry.items()))
        group = str(key).removeprefix("override ").lstrip("/")
        if group in GROUPS or group.startswith("hydra/"):
            groups[group] = f"[{','.join(option)}]" if isinstance(option, list) else option
        elif group not in (*OUR_NAMES, "_self_"):
            others.append(entry)
    return groups, others


def saved_jobs(text: str) -> list[dict[str, Any]]:
    """Return the resolved config of each job that a study saved."""
    return list(filter(None, yaml.safe_load_all(text)))


def saved_primaries(text: str, experiment: str) -> list[Primary]:
    """Read the resolved config of a study, which has a document for each job.

    `experiment` names the study if the documents do not, as in version 0.1.0.
    """
    bodies = [_escaped(body) for body in yaml.safe_load_all(text)]
    if not bodies or not all(isinstance(body, dict) for body in bodies):
        raise InputError("The saved config is incomplete. Write it again with: simbench report DIR")
    primaries = []
    for body in bodies:
        if not body.get("origin"):
            body = _completed_older_config(body, experiment)
        origin = body.pop("origin")
        primary = Primary(
            {"question": None} | _with_experiment_references(body),
            choices={group: origin[group] for group in ("experiment", "classifier")},
            typed=frozenset(origin.get("typed", ())),
            folders=tuple(filter(Path.is_dir, map(Path, origin.get("config_dirs", ())))),
            is_saved=True,
            axes=tuple(map(tuple, origin.get("axes", ()))),
        )
        primaries.append(primary)
    return primaries


def _with_experiment_references(body: dict[str, Any]) -> dict[str, Any]:
    """Have a saved summary and sections refer to their experiment's settings again.

    They were saved resolved, and would ignore a new value.
    """
    nodes = [body.get("summary"), *size_limits.children_of(body.get("sections")).values()]
    for key, node in product(body.keys() & experiment_settings().keys(), nodes):
        if isinstance(node, dict) and key in node and node[key] == body[key]:
            node[key] = f"${{{key}}}"
    return body


def _experiment_of_older_config(text: str, path: Path) -> str:
    """Return the experiment of a config.yaml of 0.1.0, which only its heading's command names."""
    named = re.search(r"\bexperiment=(\w+)", text.partition("\n")[0])
    return named[1] if named else path.resolve().parent.name


def _completed_older_config(body: dict[str, Any], experiment: str) -> dict[str, Any]:
    """Return a job's config that 0.1.0 saved, with the `origin` that it lacks."""
    node = body.get("classifier") or {}
    options = {
        yaml.safe_load(path.read_bytes()).get("_target_"): name
        for name, path in find_options()["classifier"].items()
    }
    is_auto = node.get("auto") or not node
    classifier = "auto" if is_auto else options.get(node.get("_target_"), "none")
    if "+" in experiment:  # Several experiments in one study, which no single title fits.
        body = body | {"title": None}
    return body | {"origin": {"experiment": experiment, "classifier": classifier}}


def _escaped(value: Any) -> Any:
    """Return a resolved config with each `${` escaped, as one in a file's name is no reference."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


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


class _FlagParser(argparse.ArgumentParser):
    """Raises an `InputError` where argparse would exit."""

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
    """Return the command that some words stand for. Flags may stand among the overrides."""
    parser = _FlagParser(add_help=False, allow_abbrev=False)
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
    if flags.config_name:
        return based_on(command, read_primary(flags.config_name, folders))
    return command


def based_on(command: Command, primaries: Sequence[Primary]) -> Command:
    """Return the command with its overrides applied to these configs, and with their folders."""
    folders = (*command.config_dirs, *(each for primary in primaries for each in primary.folders))
    return replace(command, primaries=tuple(primaries), config_dirs=tuple(dict.fromkeys(folders)))
