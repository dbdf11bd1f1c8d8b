"""A setting that refers to an axis follows it, level by level, and is no axis of its own."""

import copy
import re
from collections.abc import Iterator
from itertools import product
from pkgutil import resolve_name
from typing import Any

from omegaconf import DictConfig, OmegaConf

from simbench.config.schema import Settings
from simbench.errors import InputError
from simbench.study.nodes import is_ours

MAX_LEVELS = 10_000
_SECTIONS = ("data", "perturb", "preprocess", "resampling", "selectors", "classifier", "k")
_REFERENCE = re.compile(r"(?<!\\)\$\{\s*(\.*)([\w.]+)\s*\}")


def by_level(config: DictConfig) -> Iterator[DictConfig]:
    """Yield the config once for each combination of the axes that other settings refer to."""
    plain: Any = OmegaConf.to_container(config)
    axes = {
        key: levels
        for key, referrer in _referred(plain, ())
        if (levels := _levels(plain, key, referrer))
    }
    if not axes:
        yield config
        return
    for number, chosen in enumerate(product(*axes.values())):
        if number == MAX_LEVELS:
            raise InputError(
                f"The axes {', '.join(axes)} are past the limit of {MAX_LEVELS:,} combinations."
            )
        one = copy.deepcopy(config)
        for key, level in zip(axes, chosen, strict=True):
            OmegaConf.update(one, key, level, merge=False)
        yield one


def helper_names(config: dict[str, Any], hydra: Any) -> list[str]:
    """Return the top-level keys that are no settings, but that something refers to."""
    used = {
        name.partition(".")[0]
        for name in re.findall(r"\$\{\s*(?:oc\.select:\s*)?([\w.]+)", f"{config} {hydra}")
    }
    return [name for name in config if name in used and name not in Settings.model_fields]


def _referred(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Yield each key that is referred to, with the key that refers to it."""
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _referred(item, (*path, str(name)))
    elif isinstance(value, str):
        for dots, key in _REFERENCE.findall(value):
            yield ".".join((*path[: -len(dots)], key)) if dots else key, ".".join(path)


def _levels(config: Any, key: str, referrer: str) -> list[Any]:
    """Return the levels of a setting, or none unless it is an axis.

    A helper's list is one if it would be in the place of the setting that refers to it.
    """
    levels = _holder(config, key).get(key.rpartition(".")[2])
    place = key if key.partition(".")[0] in Settings.model_fields else referrer
    if place.partition(".")[0] not in _SECTIONS or not isinstance(levels, list):
        return []
    from simbench.config.grid.axes import is_axis

    # A user's module cannot be imported yet, so each of its lists that is referred to is an axis.
    target = _holder(config, place).get("_target_")
    is_known = isinstance(target, str) and is_ours(target)
    name = place.rpartition(".")[2]
    return levels if is_axis(resolve_name(str(target)) if is_known else None, name, levels) else []


def _holder(config: Any, key: str) -> dict[str, Any]:
    for parent in key.split(".")[:-1]:
        config = config.get(parent) if isinstance(config, dict) else None
    return config if isinstance(config, dict) else {}
