"""Every use of Hydra's private modules and global state, for which it has no public interface.

pyproject.toml bounds hydra-core, its Optuna sweeper and its submitit launcher to the versions that
this was tried with. Check each function here before raising a bound.
"""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.config_loader import ConfigLoader
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import HydraContext
from omegaconf import DictConfig

#: The class that reads a folder of config files. Only its abstract base is public.
FolderSource = FileConfigSource


@contextmanager
def global_hydra_cleared() -> Iterator[None]:
    """Let Hydra be initialised within the block, and restore a calling program's Hydra after it."""
    holder = GlobalHydra.instance()
    outer = holder.hydra
    holder.clear()
    try:
        yield
    finally:
        GlobalHydra.instance().hydra = outer


def current_config_loader() -> ConfigLoader:
    """Return the loader of the Hydra that is initialised, which can list a group's options."""
    return GlobalHydra.instance().config_loader()


@contextmanager
def hydra_config_restored(config: DictConfig | None = None) -> Iterator[None]:
    """Restore what `${hydra:...}` resolves to after the block, and within it use `config`, if any.

    A launcher sets that for the whole process, which may be a Hydra application itself.
    """
    holder = HydraConfig.instance()
    outer = holder.cfg
    if config is not None:
        holder.set_config(config)
    try:
        yield
    finally:
        holder.cfg = outer


def plugin_context(config: DictConfig, config_loader: Any = None) -> HydraContext:
    """Return the context that a launcher or sweeper is set up with, with the config's callbacks."""
    return HydraContext(config_loader, Callbacks(config))


def is_built_in(plugin: DictConfig) -> bool:
    """Return whether the node of a launcher or sweeper names Hydra's basic one."""
    return bool(plugin["_target_"].startswith("hydra._internal."))


def replace_launcher(sweeper: Any, launcher: Any) -> None:
    """Have a sweeper hand its trials to `launcher`. Optuna's keeps its own in an inner object."""
    getattr(sweeper, "sweeper", sweeper).launcher = launcher


def submitted_jobs(error: BaseException) -> list[Any]:
    """Return submitit's jobs, given what Hydra's launcher raised, or none if it submitted none.

    The launcher raises at the first job that died, and hands out no job. The others are still
    queued or running, and only its frame knows them.
    """
    if submitit := sys.modules.get("submitit"):
        for frame, _ in traceback.walk_tb(error.__traceback__):
            jobs = frame.f_locals.get("jobs")
            if isinstance(jobs, list) and jobs and isinstance(jobs[0], submitit.Job):
                return jobs
    return []
