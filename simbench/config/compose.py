"""Compose the config of each job of a command with Hydra."""

import copy
import math
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from simbench.config import size_limits
from simbench.config.command import Command
from simbench.config.folders import GROUPS, find_options
from simbench.config.overrides import MAX_SWEEP, TAKEN_AS_TYPED, ParsedOverride, read_override
from simbench.config.references import by_level
from simbench.config.schema import as_list
from simbench.errors import InputError, suggest
from simbench.paths import CONF

Assignment = tuple[ParsedOverride, Any]


@dataclass(frozen=True)
class HydraJob:
    """One resolved config, the option chosen in each group, and the keys that the user typed."""

    config: dict[str, Any]
    choices: dict[str, Any]
    typed: frozenset[str]


def compose_jobs(command: Command, *, allow_missing: bool = False) -> list[HydraJob]:
    """Return one job, or in a multirun one for each combination of the swept values."""
    options = find_options(command.config_dirs)
    for word in command.overrides:
        size_limits.check_override(word)
    changes = [read_override(word, options, command.multirun) for word in command.overrides]
    if (n_jobs := math.prod(len(change.values) for change in changes)) > MAX_SWEEP:
        raise InputError(
            f"The sweep has {n_jobs:,} jobs, past the limit of {MAX_SWEEP:,}. Sweep fewer values."
        )
    typed = frozenset(change.key for change in changes)
    composed: dict[str, tuple[DictConfig, dict[str, Any]]] = {}
    replaced = {change.key for change in changes if change.prefix != "+"}

    def with_groups(chosen: list[Assignment]) -> tuple[DictConfig, dict[str, Any]]:
        """Composing takes Hydra 0.1 s, so jobs that differ only in values share the work."""
        if (name := repr([value for _, value in chosen])) not in composed:
            composed[name] = _compose_groups(chosen, command.config_dirs)
        return composed[name]

    jobs, unused = [], set(typed)
    with _hydra(), _plain_errors():
        for values in product(*(change.values for change in changes)):
            assignments = list(zip(changes, values, strict=True))
            chosen = [each for each in assignments if each[0].key in GROUPS]
            usual = with_groups(chosen)[0].get("selectors_for") or {}
            if "selectors" not in replaced and (names := usual.get(_typed_outcome(assignments))):
                chosen = [(ParsedOverride("", "selectors", []), list(names)), *chosen]
            config, choices = copy.deepcopy(with_groups(chosen))
            _apply_selector_settings(config)
            for change, value in assignments:
                if change.key in GROUPS or _apply(config, change, value):
                    unused.discard(change.key)
            unresolved: Any = OmegaConf.to_container(config)
            size_limits.check_references(unresolved)
            for one in by_level(config):
                plain: Any = OmegaConf.to_container(
                    one, resolve=True, throw_on_missing=not allow_missing
                )
                jobs.append(HydraJob(plain, choices, typed))
    for key in sorted(unused):
        name, running = key.split(".")[1], jobs[0].config["selectors"]
        cure = suggest(name, running)
        if name in options["selectors"]:
            cure = f"Add it with +selectors={name}, or leave the setting out."
        raise InputError(f"{key} is set, but no selector '{name}' is being run. {cure}")
    return jobs


def _typed_outcome(assignments: list[Assignment]) -> str:
    given = {change.key: value for change, value in assignments}
    is_survival = (given.get("data.time") or given.get("data.event")) and not given.get(
        "data.label"
    )
    return str(given.get("data.outcome") or ("survival" if is_survival else ""))


def _apply_selector_settings(config: DictConfig) -> None:
    """An experiment keeps these apart from `selectors`, where they would bring in what they set."""
    config.pop("selectors_for", None)
    for name, settings in (config.pop("selector_settings", None) or {}).items():
        if name in config.selectors:
            config.selectors[name].merge_with(settings)


def _compose_groups(
    chosen: list[Assignment], folders: tuple[Path, ...]
) -> tuple[DictConfig, dict[str, Any]]:
    paths = (
        QuotedString(size_limits.search_path(folder), Quote.double).with_quotes()
        for folder in dict.fromkeys([*folders, CONF])
    )
    words = [f"hydra.searchpath=[{','.join(paths)}]"]
    additions: list[str] = []
    for change, value in chosen:
        if change.prefix == "~":
            raise InputError(f"{change.key} cannot be removed. Choose an option of it instead.")
        if change.key == "selectors":
            value = f"[{','.join(dict.fromkeys(value if isinstance(value, list) else [value]))}]"
        is_addition = change.key == "selectors" and change.prefix == "+"
        (additions if is_addition else words).append(f"{change.key}={value}")
    config = compose("config", words, return_hydra_config=True)
    OmegaConf.set_struct(config, False)
    hydra = config.pop("hydra")
    if hydra.sweeper.params or hydra.runtime.choices["hydra/launcher"] != "basic":
        raise InputError(
            "The config sets hydra.sweeper.params or a launcher, but simbench runs sweeps itself. "
            "Give the values as lists (sigma: [1, 3]), and use workers=N or backend=dask."
        )
    for addition in additions:
        config.selectors.merge_with(compose("config", [words[0], addition]).selectors)
    return config, {group: hydra.runtime.choices.get(group) for group in GROUPS}


def _apply(config: DictConfig, change: ParsedOverride, value: Any) -> bool:
    """Set or remove a value, unless it belongs to a selector that this job does not run.

    Unknown keys are let in with or without Hydra's `+`; they are all checked later.
    """
    path = change.key.split(".")
    if path[0] == "selectors" and path[1] not in config.selectors:
        return False
    if change.prefix != "~":
        if change.key in TAKEN_AS_TYPED and isinstance(value, str):
            value = _with_references(config, change.key, value)
        if change.key == "sections" and change.prefix == "+":
            listed: Any = OmegaConf.to_container(config)
            value = [*as_list(listed.get("sections", [])), *as_list(value)]
        # A mapping is merged into what is there, and a list cannot take that.
        is_list = OmegaConf.is_list(
            OmegaConf.select(config, change.key, throw_on_resolution_failure=False)
        )
        OmegaConf.update(config, change.key, value, merge=not is_list, force_add=True)
        return True
    parent = OmegaConf.select(config, ".".join(path[:-1]))
    known = list(parent) if isinstance(parent, DictConfig) else []
    if path[-1] not in known:
        raise InputError(f"There is no {change.key} to remove. {suggest(path[-1], known)}")
    del parent[path[-1]]
    return True


def _with_references(config: DictConfig, key: str, text: str) -> str:
    """Keep `${...}` a reference if it names a setting or a resolver, and else escape it.

    A file's name is the user's to keep, whatever it holds. In `output`, a misspelt one is refused.
    """
    is_file = key != "output" and os.path.exists(text)  # noqa: PTH110 (It never raises.)

    def escaped(match: re.Match[str]) -> str:
        name = match["name"]
        is_known = name.partition(".")[0] in config or OmegaConf.has_resolver(name)
        is_reference = key == "output" or (is_known and not is_file)
        return 2 * match["backslashes"] + ("" if is_reference else "\\") + "${" + name

    return re.sub(r"(?P<backslashes>\\*)\$\{(?P<name>[\w.]*)", escaped, text)


@contextmanager
def _hydra() -> Iterator[None]:
    """Start Hydra, and leave a calling program's own Hydra as it was.

    Hydra searches the folder of config.yaml first. So it gets a copy that stands alone, and the
    user's options come before ours.
    """
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with tempfile.TemporaryDirectory() as folder:
            shutil.copyfile(CONF / "config.yaml", Path(folder, "config.yaml"))
            with initialize_config_dir(folder, version_base="1.3"):
                yield
    finally:
        GlobalHydra.instance().hydra = outer


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except RecursionError:
        raise InputError(
            "The config cannot be composed: a ${...} or a defaults list leads back to itself, or "
            "through too many others. Remove that reference."
        ) from None
    except MissingMandatoryValue as error:
        key = error.full_key
        raise InputError(f"{key} has no value. Add {key}=... to the command.") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError, TypeError) as error:
        reason = str(error).split("Config search path")[0].split("    reference_type")[0]
        raise InputError(f"The config cannot be composed: {' '.join(reason.split())}") from None


def to_yaml(jobs: list[HydraJob], package: str | None = None) -> str:
    """Return the resolved configs, one YAML document per job."""
    configs: list[Any] = [job.config for job in jobs]
    for key in package.split(".") if package else ():
        if not all(isinstance(config, dict) and key in config for config in configs):
            raise InputError(f"--package {package} is not in the config. See --cfg job.")
        configs = [config[key] for config in configs]
    return str(yaml.safe_dump_all(configs, sort_keys=False, allow_unicode=True))
