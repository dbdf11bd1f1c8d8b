"""Read the ranges of a sampled design, and carry them through the composition of a config.

In a composed config a range is a mapping such as `{low: 30, high: 500, log: true}`. This module
imports no numeric library. `grid.sampled` draws the points.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from simbench.errors import InputError

#: The sections whose settings may have ranges.
RANGED_SECTIONS = ("data", "perturb", "preprocess")
#: Ranges of one `name` are one factor. A range gets its key for a name if `${...}` refers to it.
RANGE_KEYS = ("low", "high", "log", "integer", "name")
EXAMPLE = "'data.n_samples=int(tag(log,interval(30,500)))'"
_PACKED = "<range>"
_IN_GRAMMAR = re.compile(r"((int|float|tag)\(.*)?interval\(.*\)")

#: The keys and list positions that lead to a value.
Path = tuple[str | int, ...]


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def is_range(value: Any) -> bool:
    """Return whether a config value has the form of a range."""
    return isinstance(value, dict) and {"low", "high"} <= value.keys() and "_target_" not in value


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield each range and each scalar within a config, with its path."""
    is_section = path in (("data", "reference"), ("selectors",), *zip(RANGED_SECTIONS))
    if isinstance(value, list) or (isinstance(value, dict) and (is_section or not is_range(value))):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, name))
    else:
        yield path, value


def value_at(config: Any, path: Path) -> Any:
    for step in path:
        config = config[step]
    return config


def with_value(config: Any, path: Path, value: Any) -> Any:
    """Return a config with another value at a path. Only what leads there is copied."""
    if not path:
        return value
    copied = config.copy()
    copied[path[0]] = with_value(config[path[0]], path[1:], value)
    return copied


def misplaced(key: str) -> InputError:
    """Return the error for a range on a setting that cannot have one."""
    return InputError(
        f"{key} has a range, but only the numbers under data, perturb and preprocess take one. "
        "Give it a value or a list. To search a selector's settings, add tune.replicates to a "
        "list, or hydra/sweeper=optuna to a range."
    )


def range_of_interval(key: str, interval: IntervalSweep, text: str) -> dict[str, Any]:
    """Return the range that Hydra parsed from `text`."""
    if unknown := sorted(interval.tags - {"log"}):
        raise InputError(f"{key} has the tag {unknown[0]}, but a range knows only the tag log.")
    found = {"low": interval.start, "high": interval.end, "log": "log" in interval.tags}
    # Hydra makes floats of the ends unless they are cast, so only the text shows float().
    is_cast = isinstance(interval.start, int) or "float(" in text
    return found | {"integer": isinstance(interval.start, int) if is_cast else None}


def packed_ranges(config: dict[str, Any]) -> dict[str, Any]:
    """Return settings that are to be merged into others, with each range as one piece of text.

    OmegaConf cannot merge a mapping into a list, and a range often takes the place of an option's
    list. `design: sobol` is completed too, so that it keeps `design.n`.
    """
    for path, value in leaves(config):
        if path[0] in RANGED_SECTIONS and is_range(value) and value.keys() <= set(RANGE_KEYS):
            config = with_value(config, path, _PACKED + json.dumps(value))
    if isinstance(config.get("design"), str):
        config = config | {"design": {"method": config["design"]}}
    return config


def unpack_ranges(config: DictConfig) -> None:
    """Undo `packed_ranges`, and read the ranges that a YAML file wrote in Hydra's grammar."""
    for path, text in leaves(OmegaConf.to_container(config)):
        if isinstance(text, str) and (found := _range_in(text, dotted(path))):
            value_at(config, path[:-1])[path[-1]] = found


def _range_in(text: str, key: str) -> Any:
    """Return the range that a config's text stands for, or None."""
    if text.startswith(_PACKED):
        return json.loads(text.removeprefix(_PACKED))
    if _IN_GRAMMAR.fullmatch(text):
        with suppress(HydraException):  # It is other text, then.
            parsed = OverridesParser.create().parse_override(f"key={text}").value()
            if isinstance(parsed, IntervalSweep):
                return range_of_interval(key, parsed, text)
    return None
