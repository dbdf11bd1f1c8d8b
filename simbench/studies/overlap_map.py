"""At which class overlap each selector breaks down, and whether N4 alone predicts that."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simbench.analysis.labels import Labels
from simbench.analysis.maps import RECALL_LEVEL, complexity_model
from simbench.analysis.results import Results, tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.analysis.surface_model import SurfaceModel, TooFewPointsError
from simbench.phrases import joined
from simbench.report.content import Finding, Priority, Section, SeriesName, Table
from simbench.report.sections.maps import SURFACES, threshold_in_words
from simbench.stats.estimate import Estimate
from simbench.stats.intervals import t_estimate
from simbench.study.model import Range

N4_COLUMNS = ("N4_relevant", "N4")
#: N4 alone is enough if it is shown to explain at most this much less of the variance.
TOLERATED_LOSS = 0.05
METHODS = (
    f"A selector broke down where its mean recall fell to {RECALL_LEVEL:g}. To test N4, we "
    "predicted each point's recall from the other points, by a surface over N4 alone and by one "
    "over the factors, and compared the squared errors by paired t intervals with Bonferroni's "
    "correction over the selectors."
)


@dataclass(frozen=True)
class Breakdowns:
    """Where each selector's recall falls to its level along one axis, in each of some cases."""

    axis: str
    range: Range
    #: By the sample size, which is None for the mean over all, and then by series.
    thresholds: dict[float | None, dict[str, Estimate]]


@dataclass(frozen=True)
class N4Test:
    """The shares of one selector's variance in recall that two surfaces explain."""

    column: str
    series: str
    by_n4: float
    by_factors: float
    #: How much more the factors explain.
    loss: Estimate

    @property
    def verdict(self) -> str:
        """Whether N4 alone predicts about as well as the factors."""
        if self.loss.high < TOLERATED_LOSS:
            return "enough"
        return "not enough" if self.is_worse else "unclear"

    @property
    def is_worse(self) -> bool:
        """Whether N4 alone is shown to lose more than is tolerated."""
        return bool(self.loss.low > TOLERATED_LOSS)


def breakdown(results: Results) -> Section | None:
    """Return the section, if the study has surfaces of recall over sigma and the sample size."""
    tables = tables_of(results)
    if not (tables.design.is_sampled and {"sigma", "n_samples"} <= tables.space.ranges.keys()):
        return None
    try:
        model = tables.surface_model("recall")
    except TooFewPointsError:  # The overview says so.
        return None
    if not model.competitors:
        return None
    breakdowns, tests = [_breakdowns(model, "sigma")], []
    for column in tables.cell_scores.present(*N4_COLUMNS):
        tests += _n4_tests(tables, model, column)
    if tables.cell_scores.has(N4_COLUMNS[0]):
        with_size = complexity_model(tables, model, N4_COLUMNS[0], beside=("n_samples",))
        breakdowns += [_breakdowns(with_size, N4_COLUMNS[0])] if with_size else []
    return _section(tables.scores.labels, breakdowns, tests)


def _breakdowns(model: SurfaceModel, axis: str) -> Breakdowns:
    """Find the thresholds on average, and at the least and the greatest sample size."""
    sizes, thresholds = model.space.ranges["n_samples"], {}
    for size in (None, sizes.low, sizes.high):
        at = {} if size is None else {"n_samples": size}
        thresholds[size] = {
            s: model.threshold(s, axis, RECALL_LEVEL, at) for s in model.competitors
        }
    return Breakdowns(axis, model.space.ranges[axis], thresholds)


def _n4_tests(tables: StudyTables, model: SurfaceModel, column: str) -> list[N4Test]:
    """Compare the errors of both surfaces on the points that they did not see."""
    by_n4 = complexity_model(tables, model, column)
    if by_n4 is None:
        return []
    tests = []
    for series in by_n4.competitors:
        errors = pd.concat([by_n4.left_out_errors(series), model.left_out_errors(series)], axis=1)
        variance = model.values[series].var(ddof=0)
        if variance > 0:
            alone, of_factors = (errors.dropna().to_numpy() ** 2 / variance).T
            loss = t_estimate(alone - of_factors, 0.0, len(model.competitors))
            tests.append(N4Test(column, series, 1 - alone.mean(), 1 - of_factors.mean(), loss))
    return tests


def _section(labels: Labels, breakdowns: list[Breakdowns], tests: list[N4Test]) -> Section:
    """Put the thresholds and the tests into tables and findings."""
    tables = [_breakdown_table(labels, each) for each in breakdowns]
    section = Section("Where each selector breaks down", [*tables], methods=[SURFACES, METHODS])
    section.findings.append(Finding(_breakdown_in_words(labels, breakdowns[0]), tables[0]))
    if tests:
        table = _tests_table(labels, tests)
        section.parts.append(table)
        first = [each for each in tests if each.column == tests[0].column]
        section.findings.append(Finding(_tests_in_words(labels, first), table, Priority.LEADER))
    return section


def _breakdown_table(labels: Labels, found: Breakdowns) -> Table:
    """Return a row per selector, and a column per sample size."""
    columns: dict[str, list[object]] = {
        "selector": [SeriesName(name, labels.series(name)) for name in found.thresholds[None]]
    }
    for size, by_series in found.thresholds.items():
        heading = "on average" if size is None else labels.at("n_samples", size)
        columns[heading] = [threshold_in_words(each, found.range) for each in by_series.values()]
    caption = (
        f"The {labels.of(found.axis)} at which the mean recall falls to {RECALL_LEVEL:g}, averaged "
        "over the other factors, with its 95% interval"
    )
    return Table(f"breakdown_by_{found.axis}", caption, pd.DataFrame(columns))


def _breakdown_in_words(labels: Labels, found: Breakdowns) -> str:
    """Give each selector's threshold on average, the most robust first."""
    values = pd.Series({name: each.value for name, each in found.thresholds[None].items()})
    values = values.sort_values(ascending=False, kind="stable")
    is_throughout = np.isclose(values, found.range.high) | np.isclose(values, found.range.low)
    crossing = values[values.notna() & ~is_throughout]
    sentences = []
    if len(crossing):
        places = joined(
            f"{value:.2g} for {labels.series(name)}" for name, value in crossing.items()
        )
        sentences.append(
            f"On average, recall falls to {RECALL_LEVEL:g} at {labels.of(found.axis)} {places}."
        )
    if always := labels.of_series(values.index[is_throughout]):
        sentences.append(f"Recall stays above {RECALL_LEVEL:g} throughout for {joined(always)}.")
    if never := labels.of_series(values.index[values.isna()]):
        sentences.append(f"Recall is below {RECALL_LEVEL:g} throughout for {joined(never)}.")
    return " ".join(sentences)


def _tests_table(labels: Labels, tests: list[N4Test]) -> Table:
    """Return a row per kind of N4 and selector."""
    rows = pd.DataFrame(
        {
            "predictor": labels.of(each.column),
            "selector": SeriesName(each.series, labels.series(each.series)),
            "explained by it alone": each.by_n4,
            "by the factors": each.by_factors,
            "difference": each.loss,
            "alone it is": each.verdict,
        }
        for each in tests
    )
    caption = (
        "The share of the variance of recall that is explained, on points left out of the fit. N4 "
        f"alone is enough if its interval shows a loss below {TOLERATED_LOSS:.0%}, and not enough "
        "if it shows a greater one."
    )
    return Table("n4_alone", caption, rows, formats=dict.fromkeys(rows.columns[2:5], ".0%"))


def _tests_in_words(labels: Labels, tests: list[N4Test]) -> str:
    """Say for how many selectors N4 alone is not enough, and how much it explains."""

    def span(shares: list[float]) -> str:
        return " to ".join(dict.fromkeys(f"{max(0, v):.0%}" for v in (min(shares), max(shares))))

    return (
        f"{labels.of(tests[0].column)} alone explains {span([t.by_n4 for t in tests])} of the "
        f"variance of recall, and the factors {span([t.by_factors for t in tests])}. It is shown "
        f"to be not enough for {sum(t.is_worse for t in tests)} of the {len(tests)} selectors."
    )
