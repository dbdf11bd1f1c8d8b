"""The top-level settings, and the check of any mapping against a signature."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from simbench.errors import InputError, suggest
from simbench.measures.catalogue import COMPLEXITY_MEASURES, STABILITY_MEASURES
from simbench.parameters import AtLeastTwo, Count, CountOrZero, Positive, check_arguments

Section = dict[str, Any]
MEASURES: dict[str, Section] = {"stability": STABILITY_MEASURES, "complexity": COMPLEXITY_MEASURES}


@dataclass(frozen=True)
class Shuffles:
    n: CountOrZero
    resamples: AtLeastTwo


@dataclass(frozen=True)
class BackendChoice:
    name: Literal["local", "dask"]
    address: str | None = None


@dataclass(frozen=True)
class Settings:
    """The keys of conf/config.yaml."""

    k: Count | list[Count] | Literal["auto"]
    k_curve: Count | list[Count] | Literal["auto"]
    replicates: Count
    seed: CountOrZero
    stability: str | list[str]
    complexity: str | list[str]
    shuffles: Section
    preprocess: Section
    perturb: Section
    title: str | None
    x_axis: str | list[str]
    heatmap: Annotated[list[str], Field(min_length=2, max_length=2)] | Literal["auto"]
    output: str | None
    workers: Count | Literal["auto"]
    timeout: Positive | None
    dry_run: bool
    data: Section
    selectors: Section
    resampling: Section
    classifier: Section
    backend: Section


def as_list(value: Any) -> list[Any]:
    """Return a setting that may be one value or several as a list without repeats."""
    return list(dict.fromkeys(value)) if isinstance(value, list) else [value]


def check_keys(section: Section, known: Iterable[str], prefix: str) -> None:
    """Refuse a key that nothing would read."""
    known = list(known)
    for key in section:
        if key not in known:
            nearest = suggest(key, known).replace("mean '", f"mean '{prefix}")
            raise InputError(f"There is no setting {prefix}{key}. {nearest}")


def make(kind: Any, section: Section, prefix: str) -> Any:
    """Return an instance of a dataclass from a section whose keys and values are checked."""
    parameters = inspect.signature(kind).parameters
    check_keys(section, parameters, prefix)
    for name, parameter in parameters.items():
        if name not in section and parameter.default is parameter.empty:
            raise InputError(f"{prefix}{name} is missing. Give it a value.")
    return kind(**check_arguments(kind, section, prefix))


def read_settings(config: Section) -> Settings:
    """Check the top level of a job's config."""
    for key in config.keys() - inspect.signature(Settings).parameters.keys():
        for section in ("data", "resampling", "preprocess"):
            if isinstance(config.get(section), dict) and key in config[section]:
                raise InputError(f"There is no setting {key}. Did you mean '{section}.{key}'?")
    settings: Settings = make(Settings, config, "")
    if settings.k == []:
        raise InputError("k is an empty list. Give the number of features to keep.")
    for kind in MEASURES:
        check_measures(kind, as_list(config[kind]))
    return settings


def check_measures(kind: str, names: list[str]) -> None:
    for name in names:
        if name not in MEASURES[kind]:
            raise InputError(
                f"There is no {kind} measure '{name}'. {suggest(name, MEASURES[kind])}"
            )
