"""The settings under `hydra`: the folders, the launcher and the sweeper."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from simbench.errors import InputError

_HYDRAS_OWN_DIRS = (
    "outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}",
    "multirun/${now:%Y-%m-%d}/${now:%H-%M-%S}",
)
_REFUSED = {
    "hydra.job.chdir": "simbench stays in the current folder, so that relative paths hold",
    "hydra.searchpath": "name further folders with --config-dir",
}


def check_hydra_overrides(words: Sequence[str]) -> list[str]:
    """Return the overrides as Hydra takes them. A folder's name is taken as it is typed."""
    checked = []
    for word in words:
        key, _, value = word.partition("=")
        if (key := key.lstrip("+")) in _REFUSED and value.lower() != "false":
            raise InputError(f"{key} cannot be set: {_REFUSED[key]}.")
        if key in ("hydra.run.dir", "hydra.sweep.dir") and not re.fullmatch(r"(['\"]).*\1", value):
            word = "{}='{}'".format(key, value.replace("'", "\\'"))
        checked.append(word)
    return checked


@dataclass(frozen=True)
class HydraSettings:
    """`node` is unresolved, since it may refer to a job's settings."""

    node: DictConfig
    overrides: tuple[str, ...]
    has_multirun_flag: bool

    def is_typed(self, key: str) -> bool:
        return any(word.lstrip("+").startswith(f"{key}=") for word in self.overrides)

    @property
    def is_multirun(self) -> bool:
        """A launcher or a sweeper on the command line needs no `-m`."""
        is_implied = self.is_typed("hydra/launcher") or self.is_typed("hydra/sweeper")
        return self.has_multirun_flag or is_implied or self.node.mode == RunMode.MULTIRUN

    def _has(self, plugin: str) -> bool:
        return self.is_multirun and not self.node[plugin]._target_.startswith("hydra._internal.")

    @property
    def has_launcher(self) -> bool:
        return self._has("launcher")

    @property
    def has_sweeper(self) -> bool:
        return self._has("sweeper")

    def with_params(self, overrides: Sequence[str]) -> list[str]:
        """Put the sweep of `hydra.sweeper.params` before the command's overrides, which win."""
        params = (self.is_multirun and self.node.sweeper.get("params")) or {}
        typed = {word.lstrip("+~").partition("=")[0] for word in overrides}
        plain: Any = OmegaConf.to_container(OmegaConf.create(params))
        return [
            *(f"{key}={v}" for key, v in plain.items() if key.lstrip("+") not in typed),
            *overrides,
        ]

    def beside(self, settings: Any) -> DictConfig:
        """Return a whole config as Hydra's plug-ins take it."""
        return OmegaConf.create({**settings, "hydra": self.node})

    def folder(self, settings: Any) -> Path | None:
        """Return `hydra.sweep.dir` or `hydra.run.dir`, if the user has set one."""
        for part in ("sweep", "run") if self.is_multirun else ("run", "sweep"):
            unresolved: Any = OmegaConf.to_container(self.node[part])
            if unresolved["dir"] not in _HYDRAS_OWN_DIRS:
                return Path(self.beside(settings).hydra[part].dir).expanduser()
        return None


@contextmanager
def hydra_resolver(hydra: HydraSettings, config: DictConfig) -> Iterator[None]:
    """Make `${hydra:...}` work, and leave a calling program's own values as they were."""
    holder, plain = HydraConfig.instance(), OmegaConf.to_container(config)
    outer = holder.cfg
    if "${hydra:" in str(plain):
        whole = hydra.beside(plain)
        whole.hydra.runtime.output_dir = str(
            Path(hydra.folder(plain) or whole.hydra.run.dir).absolute()
        )
        holder.set_config(whole)
    try:
        yield
    finally:
        holder.cfg = outer
