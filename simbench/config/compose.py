"""Compose the config of each job of a command."""

import copy
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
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
from simbench.config.overrides import MAX_SWEEP, ParsedOverride, assign, read_override
from simbench.config.references import by_level, helper_names
from simbench.config.schema import as_list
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
    #: The user's own variables, which other settings refer to.
    helpers: dict[str, Any]


class Composer:
    """Reads a command's overrides, and lays them over what Hydra composes."""

    def __init__(self, command: Command) -> None:
        for word in (*command.overrides, *command.hydra):
            size_limits.check_override(word)
        self.command, self._options = command, find_options(command.config_dirs)
        self._groups = GroupComposer(command.config_dirs, command.hydra)
        # A config file may hold a sweep too, so Hydra's own settings are needed first.
        named = [
            word for word in command.overrides if word.lstrip("+~").partition("=")[0] in GROUPS
        ]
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
        """Whether the user has set one of the sweeper's settings, even to its default."""
        own = (
            path
            for path in self._options["experiment"].values()
            if path.stem == self.hydra.node.runtime.choices["experiment"]
        )
        texts = (
            str(self.command.primaries[0].body.get("hydra")),
            *(path.read_text("utf-8") for path in own),
        )
        is_in_file = any(re.search(rf"\b{sweeper_key}'?:", text) for text in texts)
        return is_in_file or self.hydra.is_typed(f"hydra.sweeper.{sweeper_key}")

    def _read(self, words: list[str], multirun: bool) -> list[ParsedOverride]:
        return [read_override(word, self._options, multirun) for word in words]

    @plain_errors()
    def jobs(self, *, allow_missing: bool = False) -> list[HydraJob]:
        """Return one job, or in a multirun one for each combination of the swept values."""
        command = self.command
        if command.trials:
            sweeps = [self._read([*command.overrides, *trial], False) for trial in command.trials]
        else:
            sweeps = [self._read(self.hydra.with_params(command.overrides), self.hydra.is_multirun)]
        n_jobs = len(command.primaries) * sum(
            math.prod(len(c.values) for c in changes) for changes in sweeps
        )
        if n_jobs > MAX_SWEEP:
            raise InputError(
                f"The sweep has {n_jobs:,} jobs, past the limit of {MAX_SWEEP:,}. Sweep fewer "
                "values."
            )
        jobs: list[HydraJob] = []
        self._unused = {change.key for changes in sweeps for change in changes}
        for primary, changes in product(command.primaries, sweeps):
            n_fixed = len(command.overrides) if command.trials else len(changes)
            for values in product(*(change.values for change in changes)):
                assignments = list(zip(changes, values, strict=True))
                swept = tuple(
                    f"{change.key}={as_setting(value)}"
                    for place, (change, value) in enumerate(assignments)
                    if len(change.values) > 1 or place >= n_fixed
                )
                jobs += self._resolved(primary, assignments, swept, allow_missing)
        for key in sorted(self._unused):
            name, running = key.split(".")[1], jobs[0].config["selectors"]
            cure = suggest(name, running)
            if name in self._options["selectors"]:
                cure = f"Add it with +selectors={name}, or leave the setting out."
            raise InputError(f"{key} is set, but no selector '{name}' is being run. {cure}")
        return jobs

    def _resolved(
        self,
        primary: Primary,
        assignments: list[Assignment],
        swept: tuple[str, ...],
        allow_missing: bool,
    ) -> Iterator[HydraJob]:
        config, choices = self._before_values(primary, assignments)
        for change, value in assignments:
            if change.key in GROUPS or assign(config, change, value):
                self._unused.discard(change.key)
        typed = primary.typed | {change.key for change, _ in assignments}
        typed |= {"data"} if self.command.data else set()
        unresolved: Any = OmegaConf.to_container(config)
        size_limits.check_references(unresolved)
        names = helper_names(unresolved, OmegaConf.to_container(self.hydra.node))
        for one in by_level(config):
            with hydra_resolver(self.hydra, one):
                plain: Any = OmegaConf.to_container(
                    one, resolve=True, throw_on_missing=not allow_missing
                )
            helpers = {name: plain.pop(name) for name in names}
            yield HydraJob(plain, choices, typed, self.hydra, swept, helpers)

    def _before_values(
        self, primary: Primary, assignments: list[Assignment]
    ) -> tuple[DictConfig, dict[str, Any]]:
        """Return the config of the groups, the primary file and the objects given in Python."""
        chosen = [each for each in assignments if each[0].key in GROUPS]
        replaced = {
            change.key for change, _ in chosen if change.prefix != "+" or change.key != "selectors"
        }
        composed: Composed = self._groups.compose(primary, chosen)
        usual = (composed.config.get("selectors_for") or {}).get(
            _typed_outcome(primary, assignments)
        )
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
        # An experiment keeps these apart from `selectors`, where they would bring in what they set.
        config.pop("selectors_for", None)
        for name, settings in (config.pop("selector_settings", None) or {}).items():
            if name in config.selectors:
                config.selectors[name].merge_with(settings)
        return config, composed.choices | {
            g: name for g, name in primary.choices.items() if g not in replaced
        }


def _typed_outcome(primary: Primary, assignments: list[Assignment]) -> str:
    data = primary.body.get("data")
    given = {f"data.{key}": value for key, value in data.items()} if isinstance(data, dict) else {}
    given |= {change.key: value for change, value in assignments}
    has_times = (given.get("data.time") or given.get("data.event")) and not given.get("data.label")
    return str(given.get("data.outcome") or ("survival" if has_times else ""))


def study_name(jobs: list[HydraJob]) -> str:
    return "+".join(as_list([job.choices["experiment"] for job in jobs]))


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
    """Return the configs with all else that is needed to run them again."""
    folders = [str(folder) for folder in command.config_dirs]
    origins = (
        {
            "experiment": job.choices["experiment"],
            "classifier": job.choices["classifier"],
            "typed": sorted(job.typed),
            "config_dirs": folders,
        }
        for job in jobs
    )
    return to_yaml(
        [
            replace(job, config=job.config | {"origin": origin})
            for job, origin in zip(jobs, origins, strict=True)
        ]
    )


def to_yaml(jobs: list[HydraJob], package: str | None = None) -> str:
    """Return the resolved configs, one YAML document per job."""
    configs: list[Any] = [job.config for job in jobs]
    for key in package.split(".") if package else ():
        if not all(isinstance(config, dict) and key in config for config in configs):
            raise InputError(f"--package {package} is not in the config. See --cfg job.")
        configs = [config[key] for config in configs]
    return str(yaml.safe_dump_all(configs, sort_keys=False, allow_unicode=True))
