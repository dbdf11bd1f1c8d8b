"""Have Hydra compose the chosen option of each group, and read the settings under `hydra`."""

import copy
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, read_write
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from simbench import hydra_internals
from simbench.config import size_limits
from simbench.config.command import Primary
from simbench.config.folders import GROUPS
from simbench.config.overrides import ParsedOverride, as_list, key_of_override
from simbench.errors import InputError
from simbench.paths import CONF

Assignment = tuple[ParsedOverride, Any]
_HYDRA_DEFAULT_DIRS = (
    "outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}",
    "multirun/${now:%Y-%m-%d}/${now:%H-%M-%S}",
)
_PLUGIN_OF_AN_EXTRA = re.compile(r"hydra/(?:launcher|sweeper)/(joblib|submitit|optuna)")
_REFUSED = {
    "hydra.job.chdir": "simbench stays in the current folder, so that relative paths hold",
    "hydra.searchpath": "name further folders with --config-dir",
}


class Composed(NamedTuple):
    """The settings, the option of each group, and Hydra's own settings."""

    config: DictConfig
    choices: dict[str, Any]
    hydra: DictConfig
    #: The selectors that `+selectors=` adds, which are merged in after the primary config.
    added: list[DictConfig]


# Compositions of our files alone, kept for the process, as in a loop of `simbench.run`.
_SHIPPED_CACHE: dict[str, Composed] = {}


class GroupComposer:
    """Composes each choice of options once, since Hydra takes 0.1 s and most jobs share theirs."""

    def __init__(self, folders: Sequence[Path], hydra_overrides: Sequence[str]) -> None:
        self._search_path = search_path_override(folders)
        self._hydra_overrides = check_hydra_overrides(hydra_overrides)
        # A user's files may be edited between two commands of one process. Ours are not.
        self._cache = {} if folders else _SHIPPED_CACHE

    def compose(self, primary: Primary, chosen: list[Assignment]) -> Composed:
        """Return the config of these options. It is shared, so copy it before changing it."""
        words: list[str] = []
        additions: list[str] = []
        for change, value in chosen:
            if change.prefix == "~":
                raise InputError(f"{change.key} cannot be removed. Choose an option of it instead.")
            if change.key != "selectors":
                words.append(f"{change.key}={value}")
            elif change.prefix != "+":
                words.append(f"selectors=[{','.join(as_list(value))}]")
            elif value:
                additions.append(f"selectors=[{','.join(as_list(value))}]")
        asked = primary.groups, primary.defaults, primary.body.get("hydra")
        key = repr((asked, words, additions, self._hydra_overrides))
        known = self._cache.get(key) or self._composed(primary, words, additions)
        if known.hydra.runtime.cwd != str(Path.cwd()):  # Nothing else depends on the folder.
            known = known._replace(hydra=copy.deepcopy(known.hydra))
            with read_write(known.hydra):
                known.hydra.runtime.cwd = str(Path.cwd())
        self._cache[key] = known
        return known

    def _composed(self, primary: Primary, words: list[str], additions: list[str]) -> Composed:
        """Call Hydra. Of several overrides of one key, the last holds."""
        typed = {
            word.partition("=")[0]: word
            for word in (*primary.groups, *words, *self._hydra_overrides)
        }
        with initialized_hydra(primary):
            config = compose(
                "primary", [self._search_path, *typed.values()], return_hydra_config=True
            )
            added = [compose("config", [self._search_path, word]).selectors for word in additions]
        OmegaConf.set_struct(config, False)
        hydra = config.pop("hydra")
        choices = {group: hydra.runtime.choices.get(group) for group in GROUPS}
        return Composed(config, choices, hydra, added)


@contextmanager
def initialized_hydra(primary: Primary) -> Iterator[None]:
    """Initialise Hydra with a config named "primary", which holds config.yaml and then `primary`.

    Hydra searches the folder of config.yaml first. So it gets a copy that stands alone, and the
    user's options come before ours.
    """
    with hydra_internals.global_hydra_cleared(), tempfile.TemporaryDirectory() as folder:
        shutil.copyfile(CONF / "config.yaml", Path(folder, "config.yaml"))
        # Hydra's own settings must pass its schema, so only Hydra can merge them.
        body = {
            "defaults": ["config", *primary.defaults, "_self_"],
            "hydra": primary.body.get("hydra") or {},
        }
        Path(folder, "primary.yaml").write_text(yaml.safe_dump(body), encoding="utf-8")
        with initialize_config_dir(folder, version_base="1.3"):
            yield


def search_path_override(folders: Sequence[Path]) -> str:
    """Return the override that has Hydra search the user's folders, and then ours."""
    paths = (
        QuotedString(size_limits.search_path(folder), Quote.double).with_quotes()
        for folder in dict.fromkeys([*folders, CONF])
    )
    return f"hydra.searchpath=[{','.join(paths)}]"


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn the errors of Hydra, OmegaConf and YAML into an `InputError` of one line."""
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
        absent = error.missing_cfg_file if isinstance(error, MissingConfigException) else None
        if missing := _PLUGIN_OF_AN_EXTRA.match(absent or ""):
            reason += f" For its plug-in, run in your clone: pip install '.[{missing[1]}]'"
        raise InputError(f"The config cannot be composed: {' '.join(reason.split())}") from None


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
    """The settings under `hydra`: the folders, the launcher and the sweeper."""

    #: Unresolved, since it may refer to a job's settings.
    node: DictConfig
    overrides: tuple[str, ...]
    has_multirun_flag: bool

    def is_typed(self, key: str) -> bool:
        """Return whether the command line sets this key of Hydra's."""
        return any(word.lstrip("+").startswith(f"{key}=") for word in self.overrides)

    @property
    def is_multirun(self) -> bool:
        """Whether commas make jobs. A launcher or a sweeper on the command line implies `-m`."""
        is_implied = self.is_typed("hydra/launcher") or self.is_typed("hydra/sweeper")
        return self.has_multirun_flag or is_implied or self.node.mode == RunMode.MULTIRUN

    def _has_plugin(self, plugin: str) -> bool:
        """Return whether the "launcher" or "sweeper" is in use, and is not Hydra's basic one."""
        return self.is_multirun and not hydra_internals.is_built_in(self.node[plugin])

    @property
    def has_launcher(self) -> bool:
        return self._has_plugin("launcher")

    @property
    def has_sweeper(self) -> bool:
        return self._has_plugin("sweeper")

    def with_params(self, overrides: Sequence[str]) -> list[str]:
        """Put the sweep of `hydra.sweeper.params` before the command's overrides, which win."""
        params = (self.is_multirun and self.node.sweeper.get("params")) or {}
        typed = set(map(key_of_override, overrides))
        plain: Any = OmegaConf.to_container(OmegaConf.create(params))
        return [
            *(f"{key}={v}" for key, v in plain.items() if key.lstrip("+") not in typed),
            *overrides,
        ]

    def whole_config(self, settings: Any) -> DictConfig:
        """Return a job's settings together with `hydra`, as Hydra's plug-ins take them."""
        return OmegaConf.create({**settings, "hydra": self.node})

    def folder(self, settings: Any) -> Path | None:
        """Return `hydra.sweep.dir` or `hydra.run.dir`, if the user has set one."""
        for part in ("sweep", "run") if self.is_multirun else ("run", "sweep"):
            unresolved: Any = OmegaConf.to_container(self.node[part])
            if unresolved["dir"] not in _HYDRA_DEFAULT_DIRS:
                return Path(self.whole_config(settings).hydra[part].dir).expanduser()
        return None


def hydra_resolver(hydra: HydraSettings, config: DictConfig) -> AbstractContextManager[None]:
    """Return a context in which a job's `${hydra:...}` can be resolved."""
    plain = OmegaConf.to_container(config)
    if "${hydra:" not in str(plain):
        return nullcontext()
    whole = hydra.whole_config(plain)
    folder = Path(hydra.folder(plain) or whole.hydra.run.dir)
    whole.hydra.runtime.output_dir = str(folder.absolute())
    return hydra_internals.hydra_config_restored(whole)
