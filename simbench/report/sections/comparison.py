"""Every pair of selectors on simulated data, and their ranks."""

import pandas as pd

from simbench.analysis.inference import differences, overall_comparison
from simbench.analysis.results import Results, tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import joined
from simbench.report.charts import Chart, CriticalDifference, Panel
from simbench.report.content import Part, Section, Table, estimates
from simbench.report.sections.overview import PAIRED_TESTS
from simbench.stats.comparison import Comparison
from simbench.stats.estimate import ALPHA

PRECISIONS = (0.1, 0.05, 0.02, 0.01)
RANK_TESTS = (
    "Their ranks were compared by Friedman's test, with replicates as blocks, and Nemenyi's "
    "critical difference (Demšar, 2006)."
)


def comparison(results: Results) -> Section:
    tables, section = tables_of(results), Section("Selectors compared by their top k")
    if tables.main["is_real"].all():
        return section
    for measure in filter(tables.has, ("recall", tables.main_stability)):
        if (comparison := overall_comparison(tables, measure)) and comparison.is_enough:
            section.parts += _parts(tables, comparison)
            section.methods.append(PAIRED_TESTS)
            section.methods += [] if pd.isna(comparison.friedman_p) else [RANK_TESTS]
    return section


def _parts(tables: StudyTables, comparison: Comparison) -> list[Part]:
    name, labels = comparison.measure, tables.labels
    measure, parts = labels.of(name), list[Part]()
    needs = (f"{comparison.replicates_needed(each):,} for ±{each:g}" for each in PRECISIONS)
    text = f"Replicates needed to pin down every difference in mean {measure}: {joined(needs)}."
    if not pd.isna(p := comparison.friedman_p):
        verdict = "The selectors' ranks differ" if p < ALPHA else "Ranks alone show no difference"
        test = f"Friedman's test on {len(comparison.means)} replicates, p = {p:.2g}"
        text = f"{verdict} in {measure} ({test}). {text}"
        caption = (
            f"Selectors ranked by mean {labels.heading(name)} within each replicate; 1 is best. A "
            "black bar joins those that Nemenyi's test cannot tell apart. It sees only ranks, so "
            "it can differ from the paired differences, on which the report's verdicts rest."
        )
        panels, height = (
            [Panel("", CriticalDifference(comparison))],
            1.3 + 0.17 * comparison.means.shape[1],
        )
        parts.append(Chart(f"critical_difference_{name}", caption, panels, height=height))
    pairs = differences(tables, name, [])
    rows = pairs[["selector", "against"]].map(labels.series)
    rows = rows.assign(difference=estimates(pairs, "difference"), verdict=pairs["verdict"])
    caption = (
        f"Paired differences in mean {labels.heading(name)}, on the datasets that all selectors "
        "have. Their 95% intervals hold together."
    )
    table = Table(f"differences_{name}", caption, rows, len(rows) > 6, {"difference": "+.3f"})
    return [text, *parts, table]
