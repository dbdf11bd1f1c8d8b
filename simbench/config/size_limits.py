"""Refuse a config so deep or so large that Hydra would crash or never finish."""

import re
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.sources_registry import SourcesRegistry
from hydra.plugins.config_source import ConfigResult

from simbench.errors import InputError

MAX_DEPTH = 30
MAX_VALUES = 20_000  # Counting what aliases and references repeat.
MAX_BYTES = 1_000_000
TOO_DEEP = f"nests deeper than the limit of {MAX_DEPTH} levels"
TOO_LARGE = f"holds more than the limit of {MAX_VALUES:,} values"
CURE = "Put what is so large in a file of its own, and give that file's path as an argument."


class CheckedFolder(FileConfigSource):
    """A user's config folder, in which each file is checked just before Hydra reads it."""

    @staticmethod
    def scheme() -> str:
        return "simbench"

    def load_config(self, config_path: str) -> ConfigResult:
        if (path := Path(self.path, self._normalize_file_name(config_path))).is_file():
            check_yaml(path)
        result = super().load_config(config_path)
        group, _, name = config_path.removesuffix(".yaml").rpartition("/")
        if not result.header.get("package"):  # Without that line, Hydra would misplace these two.
            if group == "selectors" and "_target_" in result.config:
                result.header["package"] = f"selectors.{name}"
            elif group == "experiment":
                result.header["package"] = "_global_"
        return result


def search_path(folder: Path) -> str:
    SourcesRegistry.instance().register(CheckedFolder)
    return f"{CheckedFolder.scheme()}://{folder}"


def check_yaml(path: Path) -> None:
    """Count what a file's aliases would expand to, from the parser's events alone."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES // 10**6} MB. {CURE}")
    anchors: dict[str | None, tuple[int, int]] = {}  # Each one's size and height.
    opened: list[tuple[str | None, int]] = []
    heights, size = [0], 0
    with path.open(encoding="utf-8") as file:
        for event in yaml.parse(file, yaml.SafeLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, size))
                heights.append(0)
                size += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                (anchor, start), height = opened.pop(), heights.pop() + 1
                anchors[anchor], heights[-1] = (size - start, height), max(heights[-1], height)
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor in dict(opened):
                    raise InputError(f"In {path}, *{event.anchor} stands within itself. Remove it.")
                more, height = anchors.get(event.anchor, (1, 0))
                size, heights[-1] = size + more, max(heights[-1], height)
            elif isinstance(event, yaml.ScalarEvent):
                size += 1
            if len(opened) + heights[-1] > MAX_DEPTH:
                raise InputError(f"{path} {TOO_DEEP}. {CURE}")
            if size > MAX_VALUES:
                raise InputError(f"{path} {TOO_LARGE}, counting what its aliases repeat. {CURE}")


def check_override(word: str) -> None:
    key, _, value = word.partition("=")
    depths = accumulate((sign in "[{(") - (sign in "]})") for sign in value)
    if key.count(".") + max(depths, default=0) > MAX_DEPTH:
        raise InputError(f"The setting {word[:40]}... {TOO_DEEP}. {CURE}")


def check_references(config: dict[Any, Any]) -> None:
    """Count what the `${...}` in an unresolved config would expand to."""

    @cache
    def size(path: tuple[str, ...]) -> int:
        value: Any = config
        for step in path:
            if not isinstance(value, dict | list):
                break
            value = _children(value).get(step)
        if isinstance(value, dict | list):
            return 1 + sum(size_of(child, (*path, key)) for key, child in _children(value).items())
        return size_of(value, path)

    def size_of(value: Any, path: tuple[str, ...]) -> int:
        if isinstance(value, dict | list):
            return size(path)
        found = re.findall(r"(?<!\\)\$\{\s*(\.*)([\w.\[\]-]+)\s*\}", str(value))
        starts = ((path[: -len(dots)] if dots else (), key) for dots, key in found)
        return 1 + sum(size((*start, *re.findall(r"[\w-]+", key))) for start, key in starts)

    if size(()) > MAX_VALUES:
        raise InputError(f"The config {TOO_LARGE}, counting what its references repeat. {CURE}")


def _children(value: dict[Any, Any] | list[Any]) -> dict[str, Any]:
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    return {str(key): child for key, child in pairs}
