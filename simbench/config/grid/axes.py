"""Expand a section into its combinations. A list where a scalar is expected is an axis."""

import inspect
import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from simbench.config.grid.node_checks import find_target
from simbench.data.class_ratio import Ratio
from simbench.data.traits import traits_of
from simbench.errors import InputError
from simbench.parameters import annotations_of
from simbench.study.nodes import is_node

MAX_COMBINATIONS = 10_000
# Lists by nature, in scikit-learn and in Hydra, though no default or annotation says so.
LIST_PARAMETERS = ("steps", "estimators", "transformers", "transformer_list", "_args_")


class Expansion(NamedTuple):
    """Every combination of a section's axes, and the dotted names of those axes."""

    points: list[dict[str, Any]]
    axes: set[str]


def expand(section: dict[str, Any], where: str, target: Any = None) -> Expansion:
    """Expand the arguments of `target`, or of the section's own `_target_`, at any depth."""
    if is_node(section):
        target = find_target(section["_target_"], where)
    levels: dict[str, list[Any]] = {}
    axes: set[str] = set()
    for name, value in section.items():
        levels[name] = [value]
        if isinstance(value, list) and is_axis(target, name, value):
            if not value:
                raise InputError(f"{where}.{name} is an empty list. Give it at least one value.")
            levels[name] = value
            axes.add(name)
        elif is_node(value):
            levels[name], inner_axes = expand(value, f"{where}.{name}")
            axes |= {f"{name}.{axis}" for axis in inner_axes}
    if (count := math.prod(map(len, levels.values()))) > MAX_COMBINATIONS:
        raise InputError(
            f"The lists under {where} make {count:,} combinations, past the limit of "
            f"{MAX_COMBINATIONS:,}. Give fewer levels, or split the study."
        )
    points = [dict(zip(levels, values, strict=True)) for values in product(*levels.values())]
    return Expansion(points, axes)


def is_axis(target: Any, name: str, values: list[Any]) -> bool:
    """Return whether a list holds the levels of a parameter of `target`, and is not its value.

    For a parameter that takes a list, only a list of lists, or of ratios such as "9:1", is an axis.
    """
    if name in LIST_PARAMETERS:
        return False
    if not _takes_list(target, name):
        return True
    is_ratio = all(isinstance(value, str) and ":" in value for value in values if value is not None)
    is_ratio = is_ratio and not traits_of(target).is_reader  # A class may be named "1:1".
    return bool(values) and (is_ratio or all(isinstance(v, list | None) for v in values))


def ratio_readings(section: dict[str, Any], where: str, target: Any) -> Iterator[str]:
    """Yield a note on each list of numbers that is one class ratio, but looks like an axis."""
    for name, value in section.items():
        is_ratio = annotations_of(target).get(name) in (Ratio, Ratio | None)
        if is_ratio and isinstance(value, list) and not is_axis(target, name, value):
            ratio = ":".join(map(str, value))
            levels = ",".join(f'"{part}:1"' for part in value)
            yield (
                f"{where}.{name} is read as the one ratio {ratio}, and not as an axis. For an "
                f"axis, write ratios, as in '{where}.{name}=[{levels}]' for two classes. "
                f"{where}.{name}={ratio} gives no warning."
            )


def _takes_list(target: Any, name: str) -> bool:
    """Return whether a parameter's default or annotation says that it takes a list."""
    try:
        default = inspect.signature(target).parameters[name].default
        return isinstance(default, list | tuple) or _allows_list(annotations_of(target).get(name))
    except (KeyError, NameError, TypeError, ValueError):  # Foreign code need not say.
        return False


def _allows_list(annotation: Any) -> bool:
    """Return whether an annotation is a sequence type, or a union with one."""
    origin = get_origin(annotation) or annotation
    if origin is Annotated:
        return _allows_list(get_args(annotation)[0])
    return origin in (list, tuple, Sequence) or any(map(_allows_list, get_args(annotation)))
