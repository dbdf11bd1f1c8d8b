"""How stable the selections on real data are, and whether that predicts accuracy."""

import pandas as pd

from simbench.analysis.columns import heading_of, label_of
from simbench.analysis.results import Results, tables_of
from simbench.phrases import counted, joined
from simbench.report.content import NOT_ENOUGH, Section, formatted
from simbench.report.data_charts import frequency_chart
from simbench.report.plots.panels import split
from simbench.report.score_charts import ScoreCharts
from simbench.report.signature import signature_in_words, signature_methods, signature_parts
from simbench.stats.estimate import MIN_REPLICATES
from simbench.stats.pareto import pareto_front
from simbench.stats.relation import Relation
from simbench.study.model import Cell

MAX_FINDINGS = 8


def features(results: Results) -> Section:
    tables = tables_of(results)
    section = Section("The signature", [*frequency_chart(ScoreCharts(tables))])
    table = tables.main[tables.main["is_real"] & ~tables.main["is_control"]]
    if table.empty or not tables.has("nogueira"):
        return section
    table = table.dropna(subset="nogueira")
    chosen = []
    others = [factor for factor in tables.design.factors if factor not in ("problem", "dataset")]
    # Selectors are compared only under one scheme, classifier and so on, which the title names.
    cases = split(table, ["dataset", *others])
    for dataset, rows in cases[:MAX_FINDINGS]:
        section.findings.append(
            _most_stable(dataset, rows, tables.study.cells[rows["cell"].iloc[0]])
        )
        chosen.append((dataset, rows.loc[rows["nogueira"].idxmax()]))
        section.findings.append(signature_in_words(tables, *chosen[-1]))
    if len(cases) > MAX_FINDINGS:
        section.findings.append(f"The tables have the other {len(cases) - MAX_FINDINGS} settings.")
    section.parts[:0] = signature_parts(tables, chosen)
    section.methods.append(signature_methods(tables.study))
    section.caveats += [
        f"On {name}, the signature has no q-values and so is empty. {reason}"
        for name, reason in tables.signatures.faults.items()
    ]

    # Perturbed copies of one dataset are no new evidence, so they share a unit.
    table = table.assign(origin=[tables.study.cells[cell].source.table for cell in table["cell"]])
    metric = next(iter(tables.metrics), "accuracy")
    if relation := Relation.of(table, "nogueira", metric, "origin", ["dataset", *others]):
        verdict = {1: "yes", -1: "it goes the other way", 0: "no tie is shown"}[relation.sign]
        if relation.n_units < MIN_REPLICATES:
            verdict = f"{NOT_ENOUGH} from {counted(relation.n_units, 'dataset')}"
        section.findings.append(
            f"Whether stability predicts {heading_of(metric)}: {verdict}. Among a dataset's "
            f"selectors, their rank correlation is {relation.correlation.show()}."
        )
        section.methods.append(
            f"Stability was related to {heading_of(metric)} by Spearman's correlation among the "
            "selectors of each dataset, with a t interval over the datasets."
        )
    return section


def _most_stable(dataset: str, rows: pd.DataFrame, cell: Cell) -> str:
    best = rows.loc[[rows["nogueira"].idxmax()]]
    name, k = best["series"].iloc[0], best["k"].iloc[0]
    subject = f"the most stable top {k} is that of {name}" if len(rows) > 1 else f"{name}'s top {k}"
    sentence = (
        f"On {dataset}, {subject}: Nogueira stability "
        f"{formatted(best, 'nogueira')[0]}, conditional on this dataset"
    )
    if "nogueira_floor" in best and best["nogueira_floor"].notna().all():
        sentence += f", against {best['nogueira_floor'].iloc[0]:.2f} with shuffled labels"
    if "nogueira_p" in best and best["nogueira_p"].notna().all():
        sentence += f" ({_shuffle_test(best['nogueira_p'].iloc[0], cell.n_shuffles)})"
    sentence += "."
    near = rows[(rows["nogueira_high"] >= best["nogueira_low"].iloc[0]) & (rows["series"] != name)]
    if len(near):
        sentence += f" Its interval overlaps with {joined(near['series'].unique())}."
    if (metric := cell.source.outcome.metrics[0]) in best and best[metric].notna().all():
        front = pareto_front(rows, "nogueira", metric)["series"].unique()
        sentence += f" Its {label_of(metric)} is {formatted(best, metric)[0]}."
        if len(rows) > 1:
            sentence += f" The Pareto front holds {joined(front)}."
    return sentence


def _shuffle_test(p: float, n_shuffles: int) -> str:
    if n_shuffles >= 19 or p > 1 / (n_shuffles + 1) + 1e-9:
        return f"p = {p:.2g}"
    shuffles = counted(n_shuffles, "shuffle")
    return f"p = {p:.2g}, the least that {shuffles} can give; shuffles.n=19 allows 0.05"
