"""The parts that a report is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure

from simbench.phrases import joined
from simbench.stats.estimate import Estimate

NOT_ENOUGH = "not enough evidence"


@dataclass(frozen=True)
class Chart:
    """A figure, which is saved as figures/NAME.png and .svg."""

    name: str
    caption: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Table:
    """A table of text, which is also saved as tables/NAME.tex."""

    name: str
    caption: str
    rows: pd.DataFrame
    is_folded: bool = False


@dataclass
class Section:
    """`parts` stand under the title, and `findings` at the top of the report.

    The command prints `in_terminal` of the first section that has any.
    """

    title: str
    parts: list[str | Chart | Table] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    #: Warnings, which join those of the whole study.
    caveats: list[str] = field(default_factory=list)
    in_terminal: list[str | Table] = field(default_factory=list)
    #: Sentences for Methods, on the tests behind its findings.
    methods: list[str] = field(default_factory=list)


def formatted(table: pd.DataFrame, measure: str) -> list[str]:
    """Return each row's value of a measure as text, with its interval if it has one."""
    values = table.reindex(columns=[measure, f"{measure}_low", f"{measure}_high"])
    return ["" if pd.isna(row[0]) else Estimate(*row).show() for row in values.to_numpy(float)]


def k_in_words(table: pd.DataFrame) -> str:
    """Say which k the rows of a table have."""
    if table["k"].nunique() > 1 and "n_true" in table and (table["k"] == table["n_true"]).all():
        return "k = the number of relevant features"
    return f"k = {joined(sorted(table['k'].unique()))}"
