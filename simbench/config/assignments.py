"""Apply the values of a command line to a composed config."""

import os
import re
from typing import Any

from omegaconf import DictConfig, OmegaConf

from simbench.config.overrides import TAKEN_AS_TYPED, ParsedOverride
from simbench.config.schema import as_list
from simbench.errors import InputError, suggest


def assign(config: DictConfig, change: ParsedOverride, value: Any) -> bool:
    """Set or remove a value, unless it belongs to a selector that this job does not run.

    Unknown keys are let in with or without Hydra's `+`; they are all checked later.
    """
    path = change.key.split(".")
    if path[0] == "selectors" and path[1] not in config.selectors:
        return False
    if change.prefix != "~":
        if change.key in TAKEN_AS_TYPED and isinstance(value, str):
            value = _with_references(config, change.key, value)
        if change.key == "sections" and change.prefix == "+":
            listed: Any = OmegaConf.to_container(config)
            value = [*as_list(listed.get("sections", [])), *as_list(value)]
        # A mapping is merged into what is there, and a list cannot take that.
        is_list = OmegaConf.is_list(
            OmegaConf.select(config, change.key, throw_on_resolution_failure=False)
        )
        OmegaConf.update(config, change.key, value, merge=not is_list, force_add=True)
        return True
    parent = OmegaConf.select(config, ".".join(path[:-1]))
    known = list(parent) if isinstance(parent, DictConfig) else []
    if path[-1] not in known:
        raise InputError(f"There is no {change.key} to remove. {suggest(path[-1], known)}")
    del parent[path[-1]]
    return True


def _with_references(config: DictConfig, key: str, text: str) -> str:
    """Keep `${...}` a reference if it names a setting or a resolver, and else escape it.

    A file's name is the user's to keep, whatever it holds. In `output`, a misspelt one is refused.
    """
    is_file = key != "output" and os.path.exists(text)  # noqa: PTH110 (It never raises.)

    def escaped(match: re.Match[str]) -> str:
        name = match["name"]
        is_known = name.partition(".")[0] in config or OmegaConf.has_resolver(name)
        is_reference = key == "output" or (is_known and not is_file)
        return 2 * match["backslashes"] + ("" if is_reference else "\\") + "${" + name

    return re.sub(r"(?P<backslashes>\\*)\$\{(?P<name>[\w.]*)", escaped, text)
