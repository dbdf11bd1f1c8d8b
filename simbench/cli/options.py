"""`simbench list` and shell completion: show what there is to choose from."""

import os
import re
import shlex
from contextlib import suppress
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.errors import ConfigCompositionException
from hydra.plugins.completion_plugin import CompletionPlugin
from hydra.types import RunMode
from omegaconf import OmegaConf

from simbench.cli.terminal import print_table
from simbench.config.command import Primary, parse_command
from simbench.config.folders import find_options, summary_of
from simbench.config.groups import initialized_hydra, search_path_override
from simbench.config.overrides import is_sweep
from simbench.config.size_limits import children_of
from simbench.errors import InputError
from simbench.hydra_internals import current_config_loader
from simbench.measures.registry import STABILITY_MEASURES, measures_of
from simbench.report.sections import FINDINGS, SECTIONS

COMPLETION_ACTIONS = ["install", "uninstall", "query"]


def list_options(words: list[str]) -> int:
    """Run `simbench list`: print each group's options, the measures and the sections."""
    command = parse_command(words)
    if command.overrides:
        raise InputError(f"simbench list takes only --config-dir, not '{command.overrides[0]}'.")
    for group, options in find_options(command.config_dirs).items():
        print_table(f"{group}=", ["", ""], [(n, summary_of(path)) for n, path in options.items()])
    print_table(
        "stability=",
        ["measure", "compares", "range", "corrected for chance", "source"],
        [
            (
                name,
                measure.input,
                measure.range,
                "yes" if measure.corrected else "no",
                measure.source,
            )
            for name, measure in STABILITY_MEASURES.items()
        ],
    )
    for title, measures in (
        ("complexity=", measures_of("dataset")),
        (
            "Other columns of the results",
            measures_of("fits", "task", "classifier", "selector", "population", "summary"),
        ),
    ):
        print_table(title, ["", ""], [(measure.name, measure.meaning) for measure in measures])
    sections = [(name, entry.shows) for name, entry in SECTIONS.items()]
    print_table("sections=", ["", ""], [(FINDINGS, "What the other sections found"), *sections])
    return 0


def complete(words: list[str]) -> int:
    """Run `simbench --shell-completion ACTION=SHELL`, with `install`, `uninstall` or `query`.

    Hydra's plug-ins write each shell's script. The queries are answered here, since Hydra's own
    answer builds an argument parser that Python 3.14 refuses.
    """
    shells = dict(word.partition("=")[::2] for word in words)
    actions = [action for action in COMPLETION_ACTIONS if action in shells]
    with initialized_hydra(Primary()):
        loader = current_config_loader()
        if "query" in actions:
            separator = "\n" if shells["query"] == "fish" else " "
            with suppress(Exception):  # The line is half typed, and a shell wants no complaints.
                print(separator.join(_completions(loader, os.environ["COMP_LINE"])))
            return 0
        classes: Any = Plugins.instance().discover(CompletionPlugin)
        plugins = {each.provides(): each(loader) for each in classes}
        if len(actions) != 1:
            reason = f"Expecting one subcommand from {COMPLETION_ACTIONS} to be set"
        elif (shell := shells[actions[0]]) not in plugins:
            reason = f"No completion plugin for '{shell}' found, available : {' '.join(plugins)}"
        else:
            getattr(plugins[shell], actions[0])()
            return 0
    raise InputError(f'{reason}. For bash, write: eval "$(simbench -sc install=bash)"')


def _completions(loader: ConfigLoader, line: str) -> list[str]:
    """Return what the last word of a line can become: a file, an option, a key or a value."""
    words = shlex.split(line)[1:]
    word = words.pop() if words and not line.endswith(" ") else ""
    if word.startswith("-"):
        return []
    key, _, value = word.rpartition("=")
    if key and re.match(r"[./\\]|[A-Za-z]:[/\\]", value):
        return sorted(f"{key}={path}" for path in CompletionPlugin.complete_files(value))
    command = parse_command(words)
    # Hydra composes one config, which can hold no range and no list of options.
    single = [word for word in command.overrides if not is_sweep(word)]
    overrides = [search_path_override(command.config_dirs), *single, *command.hydra]
    found = _group_completions(loader, word, overrides)
    if not (key and found):
        mode = RunMode.MULTIRUN if command.multirun else RunMode.RUN
        with suppress(ConfigCompositionException):
            config = loader.load_configuration("primary", overrides, mode)
            found += _key_completions(OmegaConf.to_container(config), word)
    return sorted({each for each in found if each.startswith(word)})


def _group_completions(loader: ConfigLoader, word: str, overrides: list[str]) -> list[str]:
    """Return the options of the group that a word names, or the groups that it may begin."""

    def listed(group: str, kind: ObjectType) -> list[str]:
        return loader.get_group_options(group, kind, "primary", overrides)

    bare = word.lstrip("+~")
    sign = word.removesuffix(bare)
    if group := bare.rpartition("=")[0]:
        return [f"{sign}{group}={option}" for option in listed(group, ObjectType.CONFIG)]
    parent, slash, start = bare.rpartition("/")
    groups = [parent + slash + n for n in listed(parent, ObjectType.GROUP) if n.startswith(start)]
    after_group = "" if sign == "~" else "="
    return [
        sign + group + (after_group if listed(group, ObjectType.CONFIG) else "/")
        for group in groups
    ]


def _key_completions(config: Any, word: str) -> list[str]:
    """Return the keys at the depth of a dotted word, or after `KEY=` that key's present value."""
    has_equals = word.endswith("=")
    path = word[:-1] if has_equals else word.rpartition(".")[0]
    for name in filter(None, path.split(".")):
        config = children_of(config).get(name)
    if isinstance(config, dict | list):
        start = f"{path}." if path else ""
        return [
            start + name + ("." if isinstance(value, dict | list) else "=")
            for name, value in children_of(config).items()
        ]
    if not has_equals or config in (None, "???"):
        return []
    return [word + (str(config).lower() if isinstance(config, bool) else str(config))]
