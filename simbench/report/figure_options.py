"""The settings `figures.*`, which fit the figure files to a paper."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field

from simbench.errors import InputError, suggest
from simbench.parameters import check_arguments
from simbench.report.charts import Scale

PAGE_WIDTH, PAGE_FONT_SIZE = 7.6, 9.0
_LISTS = ("format", "selectors")


@dataclass(frozen=True)
class FigureOptions:
    """The format, size and content of the figure files. The page always shows the defaults."""

    format: Annotated[list[Literal["png", "svg", "pdf"]], Field(min_length=1)] = field(
        default_factory=lambda: ["png", "svg"]
    )
    #: In inches.
    width: Annotated[float, Field(ge=2, le=30)] = PAGE_WIDTH
    #: In points.
    font_size: Annotated[float, Field(ge=4, le=36)] = PAGE_FONT_SIZE
    #: None draws them all.
    selectors: Annotated[list[str], Field(min_length=1)] | None = None
    x_scale: Scale = "even"
    #: By the name of a selector, an axis or a measure. They hold for the whole report.
    labels: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, words: Sequence[str]) -> "FigureOptions":
        """Read words such as `figures.width=3.25`."""
        settings: dict[str, Any] = {}
        labels = {}
        keys = [f"figures.{each.name}" for each in fields(cls) if each.name != "labels"]
        for word in words:
            key, _, text = word.lstrip("+").partition("=")
            if key.startswith("figures.labels.") and text.strip():
                is_quoted = len(text) > 2 and text[0] == text[-1] and text[0] in "'\""
                labels[key.removeprefix("figures.labels.")] = text[1:-1] if is_quoted else text
            elif key.startswith("figures.labels"):
                raise InputError(f"{word} gives no label. Write, say, figures.labels.NAME=Text.")
            elif key in keys:
                name = key.removeprefix("figures.")
                settings[name] = _value(text, is_list=name in _LISTS)
            else:
                cure = "To change it, run the study's command again: it keeps what is stored."
                cure = suggest(key, keys) if key.startswith("fig") else cure
                raise InputError(f"simbench report takes only figures.*, not {key}. {cure}")
        return cls(**check_arguments(cls, settings, "figures."), labels=labels)


def _value(text: str, *, is_list: bool) -> Any:
    """Parse the text after the equals sign. What YAML cannot read stays text, to be refused."""
    if is_list:
        items = (each.strip(" '\"") for each in text.removeprefix("[").removesuffix("]").split(","))
        return list(dict.fromkeys(filter(None, items)))
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        return text
