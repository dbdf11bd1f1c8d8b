"""How stable the selections on real data are, and whether that predicts accuracy."""

from collections.abc import Iterator

import pandas as pd

from simbench.analysis.caveats import stability_at_chance
from simbench.analysis.results import Results, tables_of
from simbench.analysis.standings import Standing, standings
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import counted, joined
from simbench.report.charts import Chart
from simbench.report.content import Finding, Priority, Section, Table, estimates, score_table
from simbench.report.data_charts import frequency_chart
from simbench.report.score_charts import split
from simbench.report.signature import (
    Chosen,
    members_of,
    signature_in_words,
    signature_methods,
    signature_parts,
    signature_terms,
)
from simbench.stats.estimate import MIN_REPLICATES, Estimate
from simbench.stats.relation import Relation

MAX_CASES = 8


def features(results: Results) -> Section:
    tables = tables_of(results)
    section = Section("The signature, from the top k", [*frequency_chart(tables)])
    table = tables.main[tables.main["is_real"] & ~tables.main["is_control"]]
    if not tables.has("nogueira") or (table := table.dropna(subset="nogueira")).empty:
        return section
    others = [factor for factor in tables.design.factors if factor not in ("problem", "dataset")]
    # Selectors are compared only under one scheme, classifier and so on, which the title names.
    by = ["dataset", *others]
    cases, found = split(tables.labels, table, by), standings(tables, "nogueira", by, table)
    chosen = [
        (title, rows[rows["series"] == standing.ranked[0]].iloc[0])
        for (title, rows), standing in zip(cases[:MAX_CASES], found, strict=False)
    ]
    parts = list(signature_parts(tables, chosen))
    best = _table_of(tables, chosen)
    section.parts[:0] = [best, *parts]
    section.findings += _findings(tables, chosen, found, best, parts[0])
    section.findings += (Finding(text, best) for text in stability_at_chance(tables))
    if len(cases) > MAX_CASES:
        section.parts.insert(0, f"signature.csv has the other {len(cases) - MAX_CASES} settings.")
    section.methods.append(signature_methods(tables.study))
    section.terms += signature_terms(tables.study)
    section.caveats += [
        f"On {name}, the signature has no q-values and so is empty. {reason}"
        for name, reason in tables.signatures.faults.items()
    ]
    _add_relation(section, tables, table, by)
    return section


def _table_of(tables: StudyTables, chosen: list[Chosen]) -> Table:
    names = [name + end for name in ("nogueira", *tables.metrics) for end in ("", "_floor")]
    table = pd.DataFrame([row for _, row in chosen])
    rows = score_table(tables.labels, table, ["series"], list(filter(tables.has, names)))
    rows.insert(0, "data", [title for title, _ in chosen], allow_duplicates=True)
    rows["features in signature"] = [len(members_of(tables, row)) for _, row in chosen]
    return Table("most_stable", "The most stable selector, whose signature is shown here", rows)


def _findings(
    tables: StudyTables,
    chosen: list[Chosen],
    found: list[Standing],
    best: Table,
    members: Table | Chart,
) -> Iterator[Finding]:
    labels, is_one = tables.labels, len(chosen) == 1
    if not is_one:
        wins: dict[str, list[str]] = {}
        for title, row in chosen:
            wins.setdefault(labels.series(row["series"]), []).append(title)
        places = "; ".join(f"{name} on {joined(titles)}" for name, titles in wins.items())
        values = [row["nogueira"] for _, row in chosen]
        start = (
            "The most stable selector changes with the data"
            if len(wins) > 1
            else "The most stable selector is"
        )
        text = (
            f"{start}: {places}. Its {labels.of('nogueira')} runs from {min(values):.2f} to "
            f"{max(values):.2f}."
        )
        if n_close := sum(bool(each.tied) for each in found[: len(chosen)]):
            text += (
                f" In {n_close} of these {len(chosen)} cases, another cannot be told apart from it."
            )
        yield Finding(text, best)
        sizes = (f"{len(members_of(tables, row))} on {title}" for title, row in chosen)
        yield Finding(f"The number of features in its signature is {'; '.join(sizes)}.", members)
    priority = Priority.ANSWER if is_one else Priority.DETAIL
    for (title, row), standing in zip(chosen, found, strict=False):
        yield Finding(_most_stable(tables, title, row, standing), best, priority)
        yield Finding(signature_in_words(tables, title, row), members, priority)
        if pd.notna(row.get("nogueira_p")):
            test = _shuffle_test(row["nogueira_p"], tables.study.cells[row["cell"]].n_shuffles)
            text = f"On {title}, a test of the highest stability against chance gives {test}."
            yield Finding(text, priority=Priority.DETAIL)
        if is_one:
            yield from (Finding(text, best) for text in _prediction(tables, row))


def _most_stable(tables: StudyTables, title: str, row: pd.Series, standing: Standing) -> str:
    labels, name = tables.labels, tables.labels.series(row["series"])
    verb = "gives the most stable" if len(standing.ranked) > 1 else "gives a"
    sentence = (
        f"On {title}, {name} {verb} top {row['k']}, with a {labels.of('nogueira')} of "
        f"{standing.estimate(row['series']).show()}{_chance(row, 'nogueira')}"
    )
    if level := labels.of_series([*standing.leaders[1:], *standing.tied]):
        sentence += f". It cannot be told apart from {joined(level)}"
    return f"{sentence}."


def _prediction(tables: StudyTables, row: pd.Series) -> Iterator[str]:
    for metric in (name for name in tables.metrics if pd.notna(row[name])):
        value = estimates(row.to_frame().T, metric)[0].show()
        yield (
            f"A model on the top {row['k']} of {tables.labels.series(row['series'])} predicts "
            f"unseen samples with {tables.labels.of(metric)} {value}{_chance(row, metric)}."
        )


def _chance(row: pd.Series, measure: str) -> str:
    floor = row.get(f"{measure}_floor")
    return "" if pd.isna(floor) else f", where chance gives {Estimate(floor).show()}"


def _shuffle_test(p: float, n_shuffles: int) -> str:
    if n_shuffles >= 19 or p > 1 / (n_shuffles + 1) + 1e-9:
        return f"p = {p:.2g}"
    shuffles = counted(n_shuffles, "shuffle")
    return f"p = {p:.2g}, the least that {shuffles} can give; shuffles.n=19 allows 0.05"


def _add_relation(
    section: Section, tables: StudyTables, table: pd.DataFrame, by: list[str]
) -> None:
    # Perturbed copies of one dataset are no new evidence, so they share a unit.
    table = table.assign(origin=[tables.study.cells[cell].source.table for cell in table["cell"]])
    metric = next(iter(tables.metrics), "accuracy")
    if (relation := Relation.of(table, "nogueira", metric, "origin", by)) is None:
        return
    verdict = {1: "predict better", -1: "predict worse", 0: "are not shown to predict better"}
    text, priority = f"More stable selectors {verdict[relation.sign]}", Priority.OTHER
    if relation.n_units < MIN_REPLICATES:
        text = (
            f"Whether more stable selectors predict better takes {MIN_REPLICATES} datasets to say"
        )
        priority = Priority.DETAIL
    correlation = f"Here their rank correlation is {relation.correlation.show()}."
    section.findings.append(Finding(f"{text}. {correlation}", priority=priority))
    section.methods.append(
        f"Stability was related to {tables.labels.of(metric)} by Spearman's correlation among the "
        "selectors of each dataset"
        + ", with a t interval over the datasets" * (relation.n_units > 1)
        + "."
    )
