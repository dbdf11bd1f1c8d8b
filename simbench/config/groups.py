"""Let Hydra compose the chosen option of each config group."""

import copy
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf, read_write
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from simbench.config import size_limits
from simbench.config.folders import GROUPS
from simbench.config.hydra_settings import check_hydra_overrides
from simbench.config.overrides import ParsedOverride
from simbench.config.primary import Primary
from simbench.errors import InputError
from simbench.paths import CONF

Assignment = tuple[ParsedOverride, Any]


class Composed(NamedTuple):
    """The settings, the option of each group, and Hydra's own settings."""

    config: DictConfig
    choices: dict[str, Any]
    hydra: DictConfig
    #: The selectors that `+selectors=` adds, once all else has had its say.
    added: list[DictConfig]


_SHIPPED: dict[str, Composed] = {}


class GroupComposer:
    """Composing takes Hydra 0.1 s, so jobs that differ only in values share the work."""

    def __init__(self, folders: Sequence[Path], hydra_overrides: Sequence[str]) -> None:
        paths = (
            QuotedString(size_limits.search_path(folder), Quote.double).with_quotes()
            for folder in dict.fromkeys([*folders, CONF])
        )
        self._search_path = f"hydra.searchpath=[{','.join(paths)}]"
        self._hydra_overrides = check_hydra_overrides(hydra_overrides)
        # A user's files may be edited between two commands of one process. Ours are not.
        self._known = {} if folders else _SHIPPED

    def compose(self, primary: Primary, chosen: list[Assignment]) -> Composed:
        """Return a config that its caller must copy before changing it."""
        words: list[str] = []
        additions: list[str] = []
        for change, value in chosen:
            if change.prefix == "~":
                raise InputError(f"{change.key} cannot be removed. Choose an option of it instead.")
            if change.key == "selectors":
                value = (
                    f"[{','.join(dict.fromkeys(value if isinstance(value, list) else [value]))}]"
                )
            is_addition = change.key == "selectors" and change.prefix == "+"
            (additions if is_addition else words).append(f"{change.key}={value}")
        asked = primary.groups, primary.defaults, primary.body.get("hydra")
        key = repr((asked, words, additions, self._hydra_overrides))
        known = self._known.get(key) or self._composed(primary, words, additions)
        if known.hydra.runtime.cwd != str(Path.cwd()):  # Nothing else depends on the folder.
            known = known._replace(hydra=copy.deepcopy(known.hydra))
            with read_write(known.hydra):
                known.hydra.runtime.cwd = str(Path.cwd())
        self._known[key] = known
        return known

    def _composed(self, primary: Primary, words: list[str], additions: list[str]) -> Composed:
        typed = {
            word.partition("=")[0]: word
            for word in (*primary.groups, *words, *self._hydra_overrides)
        }
        with _hydra(primary):
            config = compose(
                "primary", [self._search_path, *typed.values()], return_hydra_config=True
            )
            added = [compose("config", [self._search_path, word]).selectors for word in additions]
        OmegaConf.set_struct(config, False)
        hydra = config.pop("hydra")
        choices = {group: hydra.runtime.choices.get(group) for group in GROUPS}
        return Composed(config, choices, hydra, added)


@contextmanager
def _hydra(primary: Primary) -> Iterator[None]:
    """Start Hydra, and leave a calling program's own Hydra as it was.

    Hydra searches the folder of config.yaml first. So it gets a copy that stands alone, and the
    user's options come before ours.
    """
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with tempfile.TemporaryDirectory() as folder:
            shutil.copyfile(CONF / "config.yaml", Path(folder, "config.yaml"))
            # Hydra's own settings must pass its schema, so only Hydra can merge them.
            own = {
                "defaults": ["config", *primary.defaults, "_self_"],
                "hydra": primary.body.get("hydra") or {},
            }
            Path(folder, "primary.yaml").write_text(yaml.safe_dump(own), encoding="utf-8")
            with initialize_config_dir(folder, version_base="1.3"):
                yield
    finally:
        GlobalHydra.instance().hydra = outer


@contextmanager
def plain_errors() -> Iterator[None]:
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
        if missing := re.search(
            r"Could not find 'hydra/(?:launcher|sweeper)/(joblib|submitit|optuna)", reason
        ):
            reason += f" For its plug-in, run in your clone: pip install '.[{missing[1]}]'"
        raise InputError(f"The config cannot be composed: {' '.join(reason.split())}") from None
