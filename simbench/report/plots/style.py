"""One colour, marker and dash pattern per selector, the same in every figure."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib as mpl
import seaborn as sns
import yaml

from simbench.paths import CONF

# Okabe and Ito's palette, and some of Paul Tol's: both are made for colour-blind readers.
BLUE, ORANGE, GREEN, PINK, RED, SKY = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9",
)  # fmt: skip
INDIGO, WINE, OLIVE, FOREST = "#332288", "#882255", "#999933", "#117733"
COLOURS = (BLUE, ORANGE, GREEN, PINK, RED, SKY, INDIGO, WINE, OLIVE, FOREST)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "p", "d")
DASHES = ("", (5, 1.5), (3, 1, 1, 1), (7, 2), (2.5, 1))
SPARE_PLACES = range(30, 140)


class Style(NamedTuple):
    """How one series is drawn."""

    colour: str
    marker: str
    dashes: Any = ""


Styles = dict[str, Style]


def _nth(n: int) -> Style:
    """Return the nth style. The three lists have unequal lengths, so many styles differ."""
    return Style(COLOURS[n % len(COLOURS)], MARKERS[n % len(MARKERS)], DASHES[n % len(DASHES)])


@cache
def _fixed_styles() -> Styles:
    """Return the styles of the shipped selectors, which are the same in every study."""
    listed = yaml.safe_load((CONF / "styles.yaml").read_bytes())
    return {name: _nth(place) for name, place in listed["places"].items()} | {
        name: Style(each["colour"], each["marker"], tuple(each["dashes"]))
        for name, each in listed["controls"].items()
    }


def styles_for(names: Iterable[str]) -> Styles:
    """Return each name's style. A plug-in, or a selector's variant, gets one that is not taken."""
    names, fixed = list(dict.fromkeys(names)), _fixed_styles()
    spare = cycle(_spare_styles({fixed[name].colour for name in names if name in fixed}))
    return {name: fixed[name] if name in fixed else next(spare) for name in names}


def _spare_styles(taken_colours: set[str]) -> list[Style]:
    """Return the styles whose colour and marker no shipped selector has together.

    Each free colour comes once first, then the free colours again, and last the taken ones.
    """
    shipped = {(style.colour, style.marker) for style in _fixed_styles().values()}
    spare = [s for s in map(_nth, SPARE_PLACES) if (s.colour, s.marker) not in shipped]
    first_of_colour: dict[str, Style] = {}
    for style in spare:
        if style.colour not in taken_colours:
            first_of_colour.setdefault(style.colour, style)
    spare.sort(key=lambda style: style.colour in taken_colours)
    return list(dict.fromkeys([*first_of_colour.values(), *spare]))


@contextmanager
def themed(font_size: float) -> Iterator[None]:
    """Draw in our style, and leave the user's own settings as they were."""
    settings: Any = {
        **sns.axes_style("whitegrid"),
        **sns.plotting_context("paper"),
        **dict.fromkeys(("font.size", "axes.labelsize", "axes.titlesize"), font_size),
        **dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), font_size),
        "font.family": "sans-serif",
        "font.sans-serif": ["DejaVu Sans", "Verdana"],  # The second is for viewers of the SVG.
        "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
        "savefig.bbox": None,
        "grid.color": "#E6E6E6",
        "text.parse_math": False,  # A $ in a user's name stays a $.
        "text.usetex": False,
        "figure.autolayout": False,
        "figure.constrained_layout.use": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "simbench",  # The same results then give the same file.
    }
    with mpl.rc_context(settings):
        yield
