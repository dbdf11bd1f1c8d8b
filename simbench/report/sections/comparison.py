"""Which selector is ahead on simulated data."""

import pandas as pd

from simbench.analysis.columns import label_of
from simbench.analysis.results import Results, tables_of
from simbench.phrases import counted, joined
from simbench.report.content import NOT_ENOUGH, Chart, Section, Table
from simbench.report.plots.inference import plot_critical_difference
from simbench.report.plots.panels import facets
from simbench.report.score_charts import ScoreCharts
from simbench.stats.comparison import Comparison
from simbench.stats.estimate import ALPHA

PRECISIONS = (0.1, 0.05, 0.02, 0.01)
PAIRED_TESTS = (
    "Selectors were compared by their paired differences within replicates, with t intervals and "
    "Bonferroni's correction over all pairs."
)
RANK_TESTS = (
    "Their ranks were compared by Friedman's test, with replicates as blocks, and Nemenyi's "
    "critical difference."
)


def comparison(results: Results) -> Section:
    charts = ScoreCharts(tables_of(results))
    tables, section = charts.tables, Section("Selectors compared by their top k")
    for measure in ("recall", tables.main_stability):
        comparison = Comparison.of(tables.simulated_replicates, measure, tables.design.factors)
        if comparison is None:
            continue
        section.findings.append(_who_leads(comparison))
        if comparison.is_enough:
            section.parts += _comparison_parts(comparison, charts)
            section.methods.append(PAIRED_TESTS)
            section.methods += [] if pd.isna(comparison.friedman_p) else [RANK_TESTS]
    return section


def _who_leads(comparison: Comparison) -> str:
    best, *rest = comparison.means.columns
    measure = label_of(comparison.measure)
    start = f"{best} has the highest mean {measure}, {comparison.means[best].mean():.2f}"
    if not comparison.is_enough:
        replicates = counted(len(comparison.means), "replicate")
        return f"{start}, but there is {NOT_ENOUGH} in {replicates} to rank the selectors."
    level = comparison.not_behind(best)
    if not level:
        lead = comparison.difference(best, rest[0]).show()
        return f"{start}: ahead of the next, {rest[0]}, by {lead}."
    beaten = [name for name in rest if name not in level]
    ahead = f" It is ahead of {joined(beaten)}." if beaten else ""
    return f"{start}, but cannot be told apart from {joined(level)}.{ahead}"


def _comparison_parts(comparison: Comparison, charts: ScoreCharts) -> list[str | Chart | Table]:
    name, measure = comparison.measure, label_of(comparison.measure)
    needs = (f"{comparison.replicates_needed(each):,} for ±{each:g}" for each in PRECISIONS)
    parts: list[str | Chart | Table] = []
    text = f"Replicates needed to pin down every difference in mean {measure}: {joined(needs)}."
    if not pd.isna(p := comparison.friedman_p):
        verdict = "The selectors differ" if p < ALPHA else "No difference is shown"
        test = f"Friedman's test on {len(comparison.means)} replicates, p = {p:.2g}"
        text = f"{verdict} in {measure} ({test}). {text}"
        ranks, gap = comparison.mean_ranks, comparison.critical_difference
        parts.append(
            Chart(
                f"critical_difference_{name}",
                f"Selectors ranked by mean {measure} within each replicate; 1 is best. A black bar "
                "joins those that Nemenyi's test cannot tell apart. It sees only ranks, so the "
                "paired differences below can part more of them.",
                lambda: facets(
                    [("", ranks)],
                    lambda ranks, ax: plot_critical_difference(ranks, gap, ax, charts.styles),
                    height=1.0 + 0.17 * len(ranks),
                ),
            )
        )
    rows = []
    for first, second in comparison.pairs:
        difference = comparison.difference(first, second)
        verdict = "ahead" if difference.low > 0 else "no difference shown"
        rows.append((first, second, difference.show("+.3f"), verdict))
    table = Table(
        f"differences_{name}",
        f"Paired differences in mean {measure}; their 95% intervals hold together",
        pd.DataFrame(rows, columns=["selector", "against", "difference", "verdict"]),
        is_folded=len(rows) > 6,
    )
    return [text, *parts, table]
