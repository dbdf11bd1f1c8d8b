"""Which selector to trust: on simulated data, on real data, and on data like the user's."""

from dataclasses import replace

import pandas as pd

from simbench.analysis.advice import WANTED_RECALL, Advice
from simbench.analysis.columns import in_words
from simbench.analysis.comparison import Comparison
from simbench.analysis.intervals import ALPHA, MIN_REPLICATES
from simbench.analysis.paired import selectors_only
from simbench.analysis.pareto import pareto_front
from simbench.analysis.relation import Relation
from simbench.analysis.scores import Scores
from simbench.report.content import Chart, Section, Table, counted, listed, shown
from simbench.report.plots.inference import plot_critical_difference
from simbench.report.plots.panels import facets
from simbench.report.questions import NOT_ENOUGH
from simbench.report.score_charts import ScoreCharts

PRECISIONS = (0.1, 0.05, 0.02, 0.01)
MAX_DATASET_FINDINGS = 6
TOP_FEATURES = 15


def comparison_section(charts: ScoreCharts) -> Section:
    """Compare the selectors over the replicates of simulated data."""
    scores, section = charts.scores, Section("Selectors compared")
    stability = "nogueira" if scores.has("nogueira") else "reference_stability"
    for measure in ("recall", stability):
        comparison = Comparison.of(selectors_only(scores), measure, scores.design.factors)
        if comparison is None:
            continue
        section.findings.append(_who_leads(comparison))
        if comparison.is_enough:
            section.parts += _comparison_parts(comparison, charts)
    return section


def _who_leads(comparison: Comparison) -> str:
    best, *rest = comparison.means.columns
    measure = in_words(comparison.measure)
    start = f"{best} has the highest mean {measure}, {comparison.means[best].mean():.2f}"
    if not comparison.is_enough:
        replicates = counted(len(comparison.means), "replicate")
        return f"{start}, but there is {NOT_ENOUGH} in {replicates} to rank the selectors."
    level = [name for name in rest if not comparison.difference(best, name).low > 0]
    if not level:
        lead = comparison.difference(best, rest[0]).show()
        return f"{start}: ahead of the next, {rest[0]}, by {lead}."
    beaten = [name for name in rest if name not in level]
    ahead = f" It is ahead of {listed(beaten)}." if beaten else ""
    return f"{start}, but cannot be told apart from {listed(level)}.{ahead}"


def _comparison_parts(comparison: Comparison, charts: ScoreCharts) -> list[str | Chart | Table]:
    name, measure = comparison.measure, in_words(comparison.measure)
    needs = (f"{comparison.replicates_needed(each):,} for ±{each:g}" for each in PRECISIONS)
    parts: list[str | Chart | Table] = []
    text = f"Replicates needed to pin down every difference in mean {measure}: {listed(needs)}."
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


def real_data_section(scores: Scores) -> Section:
    """Say how stable each real dataset's selections are, and whether that predicts accuracy."""
    section = Section("Features that were kept most often")
    table = scores.main[scores.main["is_real"] & ~scores.main["is_control"]]
    if table.empty or not scores.has("nogueira"):
        return section
    table = table.dropna(subset="nogueira")
    signatures = []
    for dataset, rows in list(table.groupby("dataset", sort=False))[:MAX_DATASET_FINDINGS]:
        section.findings.append(_most_stable(str(dataset), rows))
        best = rows.loc[rows["nogueira"].idxmax()]
        features = scores.tables.features
        top = features[(features["cell"] == best["cell"]) & (features["k"] == best["k"])]
        signatures.append(top.head(TOP_FEATURES).assign(dataset=dataset, selector=best["series"]))
    if signatures:
        top = pd.concat(signatures)
        columns = top[["dataset", "selector", "feature"]].assign(
            frequency=shown(top, "frequency"),
            **{"mean rank": top["mean_rank"].map("{:.1f}".format)},
        )
        caption = (
            "The features that each dataset's most stable selector kept most often, with 95% "
            "intervals conditional on the dataset. features.csv has them all."
        )
        section.parts.append(Table("features", caption, columns, is_folded=len(signatures) > 1))

    # Perturbed copies of one dataset are no new evidence, so they share a unit.
    table = table.assign(origin=[scores.study.cells[cell].source.table for cell in table["cell"]])
    if relation := Relation.of(table, "nogueira", "accuracy", "origin"):
        verdict = {1: "yes", -1: "it goes the other way", 0: "no tie is shown"}[relation.sign]
        if relation.n_units < MIN_REPLICATES:
            verdict = f"{NOT_ENOUGH} from {counted(relation.n_units, 'dataset')}"
        section.findings.append(
            f"Whether stability predicts accuracy: {verdict}. Among a dataset's selectors, their "
            f"rank correlation is {relation.correlation.show()}."
        )
    return section


def _most_stable(dataset: str, rows: pd.DataFrame) -> str:
    best = rows.loc[[rows["nogueira"].idxmax()]]
    name, k = best["series"].iloc[0], best["k"].iloc[0]
    sentence = (
        f"On {dataset}, the most stable top {k} is that of {name}: Nogueira stability "
        f"{shown(best, 'nogueira')[0]}, conditional on this dataset"
    )
    if "nogueira_floor" in best and best["nogueira_floor"].notna().all():
        sentence += f", against {best['nogueira_floor'].iloc[0]:.2f} with shuffled labels"
    sentence += "."
    near = rows[(rows["nogueira_high"] >= best["nogueira_low"].iloc[0]) & (rows["series"] != name)]
    if len(near):
        sentence += f" Its interval overlaps with {listed(near['series'].unique())}."
    if "accuracy" in best and best["accuracy"].notna().all():
        front = pareto_front(rows, "nogueira", "accuracy")["series"].unique()
        sentence += f" Its balanced accuracy is {shown(best, 'accuracy')[0]}."
        if len(rows) > 1:
            sentence += f" The Pareto front holds {listed(front)}."
    return sentence


def advice_section(charts: ScoreCharts, advice: Advice) -> Section:
    """Answer which selector finds the truth on data like a file's, and with how many samples."""
    ranking, size, wanted = advice.ranking, advice.nearest_size, f"{WANTED_RECALL:.0%}"
    section = Section("Advice for data like yours")
    best = next((name for name in ranking if name not in charts.scores.design.controls), None)
    if best is None:
        return section
    if advice.has_evidence:
        section.findings.append(
            f"On data like yours, {best} finds the most of a planted signal: recall "
            f"{ranking[best].show()} with {size} samples. Samples needed for {wanted} recall: "
            f"{advice.samples_needed(best)}."
        )
    else:
        section.findings.append(
            f"Advice: {NOT_ENOUGH}. Set replicates to {MIN_REPLICATES} or more."
        )
    doubt = "the simulation's noise"
    doubt += " and the uncertainty in the signal's strength" if advice.is_estimated else " alone"
    section.parts += [
        Table(
            "advice",
            f"Selectors, best first. The 95% intervals allow for {doubt}.",
            advice_table(advice),
        ),
        *(
            replace(chart, caption=f"Recall by sample size. The 95% intervals allow for {doubt}.")
            for chart in charts.charts("advice", advice.curve, "n_samples", "recall", [])
        ),
    ]
    section.findings.append(assumptions(charts.scores, advice))
    return section


def advice_table(advice: Advice) -> pd.DataFrame:
    """Return the selectors, best first, with their recall and the samples that they need."""
    return pd.DataFrame(
        [(name, each.show(), advice.samples_needed(name)) for name, each in advice.ranking.items()],
        columns=[
            "selector",
            f"recall with {advice.nearest_size} samples",
            f"samples for {WANTED_RECALL:.0%} recall",
        ],
    )


def assumptions(scores: Scores, advice: Advice) -> str:
    """Say what planted data takes for granted, and where it extrapolates."""
    strength = (
        "a strength estimated from the file" if advice.is_estimated else "the chosen strength"
    )
    return (
        f"This assumes a sparse signal, of {scores.main['n_true'].max():.0f} features that differ "
        f"in their class means at {strength}, on a Gaussian background with your file's class "
        "ratio and shrunk correlations, and independent rows. Heavy tails, batch effects or many "
        "weak features would make the real task harder. A feature that is only correlated with "
        "the signal counts as a miss, though it may help a multivariate model to predict. "
        f"Sizes past your {advice.own_size} rows "
        "are an extrapolation: they depend on features too weak for the file to show."
    )
