"""A drawing as SVG, and as a part of the page: with its selectors marked and its marks' values."""

import io
import re
from typing import Any
from xml.etree import ElementTree

import numpy as np

from simbench.analysis.labels import Labels
from simbench.report.plots.panels import Drawing

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_OWNED = re.compile(r"selector-(\d+)-\d+")


def _number_of(series: str | None, labels: Labels) -> int | None:
    """The page knows a selector by its number, so that no name is ever part of its code."""
    name = labels.selector_of(series or "")
    return None if name is None else list(labels.selectors).index(name)


def as_svg(drawing: Drawing, labels: Labels, dpi: int) -> str:
    for count, (artist, series) in enumerate(drawing.owners.items()):
        if (number := _number_of(series, labels)) is not None:
            artist.set_gid(f"selector-{number}-{count}")
    text = io.StringIO()
    drawing.figure.savefig(text, format="svg", dpi=dpi, metadata={"Date": None})
    return _NOT_IN_XML.sub("", text.getvalue())


def for_page(svg: str, drawing: Drawing, labels: Labels, name: str) -> dict[str, Any]:
    """Return the markup, its shape, the text in it, and each mark's tip."""
    root = ElementTree.fromstring(svg)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
        element.tail = None
    for parent in list(root.iter()):
        # Its style sheet would apply to the whole page, whose own has the same rule.
        parent[:] = [child for child in parent if child.tag not in ("metadata", "style")]
        _rename(parent, name)
    root.attrib = {"viewBox": root.attrib["viewBox"], "aria-hidden": "true"}
    return {
        "svg": ElementTree.tostring(root, "unicode"),
        "ratio": " / ".join(root.attrib["viewBox"].split()[2:]),
        "text": " ".join(element.text or "" for element in root.iter("text")),
        "tips": _tips(drawing, labels),
    }


def _rename(element: ElementTree.Element, prefix: str) -> None:
    """Keep only the ids that are referred to, and make them unique in the page."""
    if (own := element.get("id")) and element.tag == "g":
        del element.attrib["id"]
        if owned := _OWNED.fullmatch(own):
            element.set("data-selector", owned[1])
    elif own:
        element.set("id", f"{prefix}-{own}")
    for key, value in element.items():
        if key == "href" and value.startswith("#"):
            element.set(key, f"#{prefix}-{value[1:]}")
        elif "url(#" in value:
            element.set(key, value.replace("url(#", f"url(#{prefix}-"))


def _tips(drawing: Drawing, labels: Labels) -> list[list[Any]]:
    """Return each mark's selector and text, and its point and box as shares of the figure."""
    tips = []
    for canvas in (each for each in drawing.canvases if each.tips):
        to_figure = canvas.ax.transData - drawing.figure.transFigure
        points = np.array([(tip.point, *tip.corners) for tip in canvas.tips], dtype=float)
        places = to_figure.transform(points.reshape(-1, 2)) * (1, -1) + (0, 1)
        start = f"{title}\n" if (title := " ".join(canvas.ax.get_title().split())) else ""
        for tip, place in zip(canvas.tips, places.reshape(-1, 6).round(4), strict=True):
            if np.isfinite(place).all():
                text = tip.text if canvas.series else start + tip.text
                tips.append([_number_of(tip.series, labels), text, *place.tolist()])
    return tips
