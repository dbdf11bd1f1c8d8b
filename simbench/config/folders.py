"""Where config files are, and which options they offer."""

import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import yaml

from simbench.errors import InputError, SimbenchWarning
from simbench.paths import CONF

GROUPS = ("experiment", "data", "selectors", "resampling", "classifier", "design", "backend")


def find_options(user_folders: Sequence[Path] = ()) -> dict[str, dict[str, Path]]:
    """Return each config group's files by option name.

    A user's file takes the place of ours, so that an option of a later release breaks no study.
    """
    options: dict[str, dict[str, Path]] = {group: {} for group in GROUPS}
    for folder in dict.fromkeys([CONF, *user_folders]):
        if not folder.is_dir():
            raise InputError(f"--config-dir {folder} is not a folder. Check the path.")
        for path in sorted(folder.glob("*/*.y*ml")):
            group = path.parent.name
            if group not in GROUPS:
                continue
            if path.suffix == ".yml":
                raise InputError(f"Hydra reads only .yaml files. Rename {path} to end in .yaml.")
            other = options[group].get(path.stem)
            if other and not other.is_relative_to(CONF):
                raise InputError(
                    f"{path} has the name of {other}, so Hydra would ignore it. Rename it, for "
                    f"instance to my_{path.name}."
                )
            if other:
                warnings.warn(
                    f"{path} takes the place of simbench's own {group}={path.stem}, in the ready "
                    f"experiments too. To have both, rename it, for instance to my_{path.name}.",
                    SimbenchWarning,
                    stacklevel=1,
                )
            options[group][path.stem] = path
    return options


def summary_of(path: Path) -> str:
    """Return the comment that opens a config file."""
    for line in path.read_text(encoding="utf-8", errors="replace").splitlines():
        if not line.startswith("# @package"):
            return line.lstrip("# ") if line.startswith("#") else ""
    return ""


@cache
def experiment_settings() -> dict[str, tuple[str, str]]:
    """Return the top-level keys that belong to a shipped experiment, with its name and summary.

    An experiment declares one by giving it a default in its YAML file, and passing it to its
    `summary` as the argument of the same name. That argument's annotation holds its limits.
    """
    settings = {}
    for name, path in find_options()["experiment"].items():
        body = yaml.safe_load(path.read_bytes())
        summary = body.get("summary") or {}
        for key in body.keys() & summary.keys():
            settings[key] = name, summary["_target_"]
    return settings
