"""A setting that refers to an axis follows it, level by level, and is no axis of its own."""

import copy
import re
from collections.abc import Iterator
from itertools import product
from pkgutil import resolve_name
from typing import Any

from omegaconf import DictConfig, OmegaConf

from simbench.errors import InputError

MAX_LEVELS = 10_000
_SECTIONS = ("data", "perturb", "preprocess", "resampling", "selectors", "classifier", "k")
_REFERENCE = re.compile(r"(?<!\\)\$\{\s*(\.*)([\w.]+)\s*\}")


def by_level(config: DictConfig) -> Iterator[DictConfig]:
    """Yield the config once for each combination of the axes that other settings refer to."""
    plain: Any = OmegaConf.to_container(config)
    axes = {key: levels for key in _referred(plain, ()) if (levels := _levels(plain, key))}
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


def _referred(value: Any, path: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _referred(item, (*path, str(name)))
    elif isinstance(value, str):
        for dots, key in _REFERENCE.findall(value):
            yield ".".join((*path[: -len(dots)], key)) if dots else key


def _levels(config: Any, key: str) -> list[Any]:
    """Return the levels of a setting, or none unless it is an axis."""
    *parents, name = path = key.split(".")
    for parent in parents:
        config = config.get(parent) if isinstance(config, dict) else None
    levels = config.get(name) if isinstance(config, dict) else None
    if path[0] not in _SECTIONS or not isinstance(levels, list):
        return []
    from simbench.config.grid.axes import is_axis
    from simbench.study.nodes import is_ours

    # A user's module cannot be imported yet, so each of its lists that is referred to is an axis.
    target = config.get("_target_")
    is_known = isinstance(target, str) and is_ours(target)
    return levels if is_axis(resolve_name(target) if is_known else None, name, levels) else []
