"""The parts that a report is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import pandas as pd

from simbench.analysis.labels import Labels
from simbench.phrases import Term, joined
from simbench.report.charts import Chart, Picture
from simbench.stats.estimate import Estimate


@dataclass(frozen=True)
class Table:
    """Its columns are the headings, and a cell is text, a number or an `Estimate`.

    It is also saved as tables/NAME.tex.
    """

    name: str
    caption: str
    rows: pd.DataFrame
    is_folded: bool = False
    #: The format of a column's numbers, such as "+.3f", by its heading.
    formats: Mapping[str, str] = field(default_factory=dict)

    def texts(self) -> list[list[str]]:
        styles = [self.formats.get(heading) for heading in self.rows.columns]
        return [list(map(_as_text, row, styles)) for row in self.rows.itertuples(index=False)]


def _as_text(value: Any, style: str | None) -> str:
    if isinstance(value, Estimate):
        return "" if pd.isna(value.value) else value.show(style or ".2f")
    if isinstance(value, float):
        usual = ".4g" if abs(value) < 1000 else ".0f"
        return "" if pd.isna(value) else Estimate(value).show(style or usual)
    return "" if value is None else str(value)


class Priority(IntEnum):
    """Which findings open the report, and in which order."""

    ANSWER = 0  # To what the study was made for.
    LEADER = 1
    CONTROL = 2
    CAUSE = 3
    OTHER = 4
    DETAIL = 5  # It stands in its own section only.


@dataclass(frozen=True)
class Finding:
    text: str
    #: The table or chart that shows it, in any section. Without one, its own section does.
    evidence: Table | Chart | None = None
    priority: Priority = Priority.ANSWER


Part = str | Chart | Picture | Table


@dataclass
class Section:
    """`findings` and then `parts` stand under the title. The chief findings also open the report.

    The command prints `in_terminal` of the first section that has any.
    """

    title: str
    parts: list[Part] = field(default_factory=list)
    findings: list[str | Finding] = field(default_factory=list)
    #: Warnings, which join those of the whole study.
    caveats: list[str] = field(default_factory=list)
    in_terminal: list[str | Table] = field(default_factory=list)
    #: Sentences for Methods, on the tests behind its findings.
    methods: list[str] = field(default_factory=list)
    #: Words of its own, which the page explains where they first appear.
    terms: list[Term] = field(default_factory=list)

    def all_findings(self) -> list[Finding]:
        return [Finding(each) if isinstance(each, str) else each for each in self.findings]


def estimates(table: pd.DataFrame, measure: str) -> list[Estimate]:
    """Return each row's value of a measure, with its interval if it has one."""
    values = table.reindex(columns=[measure, f"{measure}_low", f"{measure}_high"])
    return [Estimate(*row) for row in values.to_numpy(float).tolist()]


def score_table(
    labels: Labels, table: pd.DataFrame, axes: Sequence[str], measures: Sequence[str]
) -> pd.DataFrame:
    """Return the levels of some axes, and then each measure with its interval."""
    columns = [
        table[axis].tolist()
        if table[axis].dtype.kind in "iuf"
        else [labels.level(axis, level) for level in table[axis]]
        for axis in axes
    ]
    columns += [estimates(table, name) for name in measures]
    headings = [*map(labels.of, axes), *map(labels.heading, measures)]
    return pd.DataFrame(dict(enumerate(columns))).set_axis(headings, axis="columns")


def k_in_words(table: pd.DataFrame) -> str:
    """Say which k the rows of a table have."""
    if table["k"].nunique() > 1 and "n_true" in table and (table["k"] == table["n_true"]).all():
        return "k = the number of relevant features"
    return f"k = {joined(sorted(table['k'].unique()))}"
