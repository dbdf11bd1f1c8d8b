"""Compose the config of each job of a command."""

import copy
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, product
from pathlib import Path
from typing import Any

import yaml
from omegaconf import DictConfig, OmegaConf

from simbench.config import size_limits
from simbench.config.command import Command, Primary
from simbench.config.folders import GROUPS, find_options
from simbench.config.groups import (
    Assignment,
    Composed,
    GroupComposer,
    HydraSettings,
    hydra_resolver,
    plain_errors,
)
from simbench.config.overrides import (
    MAX_SWEEP,
    ParsedOverride,
    as_list,
    assign,
    key_of_override,
    read_override,
)
from simbench.config.references import by_level, helper_names, referred_axes, with_followers
from simbench.config.size_limits import children_of
from simbench.errors import InputError, suggest
from simbench.study.nodes import as_setting


@dataclass(frozen=True)
class HydraJob:
    """One resolved config, the option chosen in each group, and the keys that the user typed."""

    config: dict[str, Any]
    choices: dict[str, Any]
    typed: frozenset[str]
    hydra: HydraSettings
    #: The overrides that set it apart from the other jobs.
    swept: tuple[str, ...]
    #: The user's helper variables, which other settings refer to.
    helpers: dict[str, Any]
    #: The axes along which the jobs differ, so that `config` has one level of each. An axis is the
    #: key that was varied, and then the keys that follow it through `${...}`.
    axes: tuple[tuple[str, ...], ...]


class Composer:
    """Reads a command's overrides, and lays them over what Hydra composes."""

    def __init__(self, command: Command) -> None:
        for word in (*command.overrides, *command.hydra):
            size_limits.check_override(word)
        self.command, self._options = command, find_options(command.config_dirs)
        self._groups = GroupComposer(command.config_dirs, command.hydra)
        # A config file may hold a sweep too, so Hydra's own settings are needed first.
        named = [word for word in command.overrides if key_of_override(word) in GROUPS]
        first = [(change, change.values[0]) for change in self._read(named, multirun=True)]
        with plain_errors():
            node = self._groups.compose(command.primaries[0], first).hydra
        self.hydra = HydraSettings(node, command.hydra, command.multirun)

    def of_trials(self, fixed: Sequence[str], trials: Sequence[Sequence[str]]) -> "Composer":
        """Return the composer of the jobs that a sweeper has chosen."""
        twin = copy.copy(self)
        twin.command = replace(
            self.command, overrides=tuple(fixed), trials=tuple(map(tuple, trials))
        )
        return twin

    def sets(self, sweeper_key: str) -> bool:
        """Return whether the user has set one of the sweeper's settings, even to its default."""
        bodies: list[Any] = [self.command.primaries[0].body]
        if path := self._options["experiment"].get(self.hydra.node.runtime.choices["experiment"]):
            bodies.append(yaml.safe_load(path.read_bytes()))
        for section in bodies:
            for name in ("hydra", "sweeper"):
                section = children_of(section).get(name)
            if sweeper_key in children_of(section):
                return True
        return self.hydra.is_typed(f"hydra.sweeper.{sweeper_key}")

    def _read(self, words: list[str], multirun: bool) -> list[ParsedOverride]:
        return [read_override(word, self._options, multirun) for word in words]

    @plain_errors()
    def jobs(self, *, allow_missing: bool = False) -> list[HydraJob]:
        """Return one job, or in a multirun one for each combination of the swept values."""
        command, sweeps = self.command, self._sweeps()
        jobs: list[HydraJob] = []
        self._unused = {change.key for changes in sweeps for change in changes}
        for primary, changes in product(command.primaries, sweeps):
            # A trial's overrides come last. They hold one value each, yet vary between trials.
            n_fixed = len(command.overrides) if command.trials else len(changes)
            is_swept = [len(c.values) > 1 or place >= n_fixed for place, c in enumerate(changes)]
            for values in product(*(change.values for change in changes)):
                assignments = list(zip(changes, values, strict=True))
                swept = list(compress(assignments, is_swept))
                jobs += self._resolved(primary, assignments, swept, allow_missing)
        if self._unused:
            key = min(self._unused)
            name = key.split(".")[1]
            cure = suggest(name, jobs[0].config["selectors"])
            if name in self._options["selectors"]:
                cure = f"Add it with +selectors={name}, or leave the setting out."
            raise InputError(f"{key} is set, but no selector '{name}' is being run. {cure}")
        return jobs

    def _sweeps(self) -> list[list[ParsedOverride]]:
        """Return the command's overrides, or those of each of a sweeper's trials."""
        command = self.command
        if command.trials:
            sweeps = [self._read([*command.overrides, *trial], False) for trial in command.trials]
        else:
            sweeps = [self._read(self.hydra.with_params(command.overrides), self.hydra.is_multirun)]
        sizes = (math.prod(len(change.values) for change in changes) for changes in sweeps)
        if (n_jobs := len(command.primaries) * sum(sizes)) > MAX_SWEEP:
            raise InputError(
                f"The sweep has {n_jobs:,} jobs, past the limit of {MAX_SWEEP:,}. Sweep fewer "
                "values."
            )
        return sweeps

    def _resolved(
        self,
        primary: Primary,
        assignments: list[Assignment],
        swept: list[Assignment],
        allow_missing: bool,
    ) -> Iterator[HydraJob]:
        """Yield the job of these values, or one for each level of the axes that are referred to."""
        config, choices = self._base_config(primary, assignments)
        for change, value in assignments:
            if change.key in GROUPS or assign(config, change, value):
                self._unused.discard(change.key)
        typed = primary.typed | {change.key for change, _ in assignments}
        if self.command.data:
            typed |= {"data"}
        unresolved: Any = OmegaConf.to_container(config)
        size_limits.check_references(unresolved)
        names = helper_names(unresolved, OmegaConf.to_container(self.hydra.node))
        referred = referred_axes(unresolved)
        axes = (*primary.axes, *with_followers(unresolved, self._varied_keys(swept, referred)))
        words = tuple(f"{change.key}={as_setting(value)}" for change, value in swept)
        for one in by_level(config, referred):
            with hydra_resolver(self.hydra, one):
                plain: Any = OmegaConf.to_container(
                    one, resolve=True, throw_on_missing=not allow_missing
                )
            helpers = {name: plain.pop(name) for name in names}
            yield HydraJob(plain, choices, typed, self.hydra, words, helpers, axes)

    def _varied_keys(self, swept: list[Assignment], referred: dict[str, list[Any]]) -> list[str]:
        """Return the keys that are axes between jobs.

        A sweep over a group's options is none: the settings in which those differ stand for it.
        Among a sweeper's scattered trials they could not, so there it counts.
        """
        keys = [
            change.key for change, _ in swept if self.command.trials or change.key not in GROUPS
        ]
        return keys + [key for key, levels in referred.items() if len(levels) > 1]

    def _base_config(
        self, primary: Primary, assignments: list[Assignment]
    ) -> tuple[DictConfig, dict[str, Any]]:
        """Return the config of the groups, the primary file and the objects given in Python."""
        chosen = [each for each in assignments if each[0].key in GROUPS]
        replaced = {
            change.key for change, _ in chosen if change.prefix != "+" or change.key != "selectors"
        }
        composed: Composed = self._groups.compose(primary, chosen)
        by_outcome = composed.config.get("selectors_for") or {}
        usual = by_outcome.get(_typed_outcome(primary, assignments))
        if usual and "selectors" not in replaced | primary.typed:
            chosen = [(ParsedOverride("", "selectors", []), list(usual)), *chosen]
            composed = self._groups.compose(primary, chosen)

        config = copy.deepcopy(composed.config)
        primary.apply(config, replaced)
        if self.command.selectors and "selectors" not in replaced:
            config.selectors = {}
        for added in (*composed.added, self.command.selectors):
            config.selectors.merge_with(added)
        if self.command.data:
            config.data = self.command.data
        config.pop("selectors_for", None)
        _apply_selector_settings(config)
        named = {group: name for group, name in primary.choices.items() if group not in replaced}
        return config, composed.choices | named


def _apply_selector_settings(config: DictConfig) -> None:
    """Move an experiment's `selector_settings` into those of its selectors that are run.

    Written under `selectors`, they would bring in a selector that the user has left out.
    """
    for name, settings in (config.pop("selector_settings", None) or {}).items():
        if name in config.selectors:
            config.selectors[name].merge_with(settings)


def _typed_outcome(primary: Primary, assignments: list[Assignment]) -> str:
    """Return the kind of outcome that the user's settings name or imply, or else empty text."""
    data = primary.body.get("data")
    given = {f"data.{key}": value for key, value in data.items()} if isinstance(data, dict) else {}
    given |= {change.key: value for change, value in assignments}
    has_times = (given.get("data.time") or given.get("data.event")) and not given.get("data.label")
    return str(given.get("data.outcome") or ("survival" if has_times else ""))


def experiments_of(jobs: list[HydraJob]) -> list[str]:
    return as_list([job.choices["experiment"] for job in jobs])


def study_name(jobs: list[HydraJob]) -> str:
    return "+".join(experiments_of(jobs))


def output_folder(jobs: list[HydraJob], output: str | None) -> Path:
    """Return the folder that `output` names, or else Hydra's, or else one named for the study."""
    first = jobs[0]
    if output is not None:
        if not output.strip():
            raise InputError("output is empty. Name a folder, or leave the setting out.")
        return Path(output).expanduser()
    with plain_errors():
        if (folder := first.hydra.folder(first.config | first.helpers)) is not None:
            return folder
    name, data = study_name(jobs), first.config.get("data")
    if isinstance(data, dict) and isinstance(path := data.get("path"), str):
        name += "_" + re.sub(r"(\.\w+)?(\.gz)?$", "", Path(path).name, count=1)
    return Path("outputs", name)


def saved_config(jobs: list[HydraJob], command: Command) -> str:
    """Return the jobs' configs as YAML, each with an `origin` that holds what a rerun needs too."""
    saved = []
    for job in jobs:
        origin = {
            "experiment": job.choices["experiment"],
            "classifier": job.choices["classifier"],
            "typed": sorted(job.typed),
            "config_dirs": [str(folder) for folder in command.config_dirs],
        }
        if job.axes:
            origin["axes"] = [list(axis) for axis in dict.fromkeys(job.axes)]
        saved.append(replace(job, config=job.config | {"origin": origin}))
    return to_yaml(saved)


def to_yaml(jobs: list[HydraJob], package: str | None = None) -> str:
    """Return the resolved configs, one YAML document per job."""
    configs: list[Any] = [job.config for job in jobs]
    for key in package.split(".") if package else ():
        if not all(isinstance(config, dict) and key in config for config in configs):
            raise InputError(f"--package {package} is not in the config. See --cfg job.")
        configs = [config[key] for config in configs]
    return str(yaml.safe_dump_all(configs, sort_keys=False, allow_unicode=True))
