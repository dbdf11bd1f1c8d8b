"""Resolve references to axes: a `${...}` follows its axis level by level, and is no axis itself."""

import copy
import math
import re
from collections.abc import Iterable, Iterator
from itertools import product
from pkgutil import resolve_name
from typing import Any

from omegaconf import DictConfig, OmegaConf

from simbench.config.folders import experiment_settings
from simbench.config.ranges import dotted, is_range, leaves
from simbench.config.schema import Settings
from simbench.config.size_limits import children_of
from simbench.errors import InputError
from simbench.study.nodes import is_ours

MAX_LEVELS = 10_000
_SECTIONS = ("data", "perturb", "preprocess", "resampling", "selectors", "classifier", "k")
_REFERENCE = re.compile(r"(?<!\\)\$\{\s*(\.*)([\w.]+)\s*\}")


def referred_axes(config: dict[str, Any]) -> dict[str, list[Any]]:
    """Return the levels of each axis that some setting of an unresolved config refers to."""
    return {
        key: levels
        for key, referrer in _references(config, ())
        if (levels := _levels(config, key, referrer))
    }


def by_level(config: DictConfig, axes: dict[str, list[Any]]) -> Iterator[DictConfig]:
    """Yield the config once for each combination of these axes' levels."""
    if not axes:
        yield config
        return
    if math.prod(map(len, axes.values())) > MAX_LEVELS:
        raise InputError(
            f"The axes {', '.join(axes)} are past the limit of {MAX_LEVELS:,} combinations."
        )
    for chosen in product(*axes.values()):
        one = copy.deepcopy(config)
        for key, level in zip(axes, chosen, strict=True):
            OmegaConf.update(one, key, level, merge=False)
        yield one


def name_referred_ranges(config: DictConfig) -> None:
    """Give each range that is referred to a name, which its followers then share.

    Without it, they would be copies that are drawn apart.
    """
    plain: Any = OmegaConf.to_container(config)
    values = {dotted(path): value for path, value in leaves(plain)}
    ranged = [key for key, value in values.items() if is_range(value)]
    for key, *followers in with_followers(plain, ranged) if ranged else ():
        for follower in followers:
            if not _REFERENCE.fullmatch(values[follower]):
                raise InputError(
                    f"{follower} is {values[follower]!r}, but {key} has a range, which a setting "
                    "can only follow as it is. Leave the reference alone in its value."
                )
        if followers and not values[key].get("name"):
            OmegaConf.update(config, f"{key}.name", key, force_add=True)


def with_followers(config: dict[str, Any], keys: Iterable[str]) -> list[tuple[str, ...]]:
    """Return each key together with the keys that refer to it, directly or through others."""
    references = list(_references(config, ()))
    groups = []
    for key in keys:
        group = [key]
        for leader in group:  # The list grows as it is read.
            group += [
                follower
                for referred, follower in references
                if referred == leader and follower not in group
            ]
        groups.append(tuple(group))
    return groups


def helper_names(config: dict[str, Any], hydra: Any) -> list[str]:
    """Return the helper variables: top-level keys that are no settings but are referred to."""
    used = {
        name.partition(".")[0]
        for name in re.findall(r"\$\{\s*(?:oc\.select:\s*)?([\w.]+)", f"{config} {hydra}")
    }
    unknown = [name for name in config if name in used and name not in Settings.model_fields]
    return [name for name in unknown if name not in experiment_settings()]


def _references(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Yield each key that is referred to, with the key that refers to it."""
    for name, item in children_of(value).items():
        yield from _references(item, (*path, name))
    if isinstance(value, str):
        for dots, key in _REFERENCE.findall(value):
            start = path[: -len(dots)] if dots else ()
            yield ".".join((*start, key)), ".".join(path)


def _levels(config: Any, key: str, referrer: str) -> list[Any]:
    """Return the levels of a setting, or none unless it is an axis.

    A helper variable's list is an axis if it would be one as the value of `referrer`.
    """
    levels = _parent_section(config, key).get(key.rpartition(".")[2])
    place = key if key.partition(".")[0] in Settings.model_fields else referrer
    if place.partition(".")[0] not in _SECTIONS or not isinstance(levels, list):
        return []
    from simbench.config.grid.axes import is_axis  # It imports the numeric libraries.

    # A user's module cannot be imported yet, so each of its lists that is referred to is an axis.
    target = _parent_section(config, place).get("_target_")
    is_known = isinstance(target, str) and is_ours(target)
    name = place.rpartition(".")[2]
    return levels if is_axis(resolve_name(str(target)) if is_known else None, name, levels) else []


def _parent_section(config: Any, key: str) -> dict[str, Any]:
    """Return the mapping that holds a dotted key, or an empty one."""
    for parent in key.split(".")[:-1]:
        config = config.get(parent) if isinstance(config, dict) else None
    return config if isinstance(config, dict) else {}
