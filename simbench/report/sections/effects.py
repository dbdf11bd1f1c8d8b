"""What affects recovery and stability, what matters most, and how the two relate."""

from collections.abc import Iterator

import pandas as pd

from simbench.analysis import inference
from simbench.analysis.labels import Labels, capitalised
from simbench.analysis.results import Results, tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import Term, joined
from simbench.report.charts import Chart, Panel, Shares
from simbench.report.content import Finding, Priority, Section, Table, estimates
from simbench.stats.effects import BOTH, DATA, SELECTOR, VarianceShares
from simbench.stats.estimate import MIN_REPLICATES, Estimate
from simbench.stats.relation import Relation

MEASURES = ("recall", "reference_stability", "nogueira")
MAX_TERMS, MAX_IN_A_SENTENCE = 9, 3
TIMES = " \N{MULTIPLICATION SIGN} "
SHARE = Term(
    "share of variance", "How much of the differences among the results a setting explains"
)


def effects(results: Results) -> Section:
    tables = tables_of(results)
    section, table = (
        Section("What matters to the top k", terms=[SHARE]),
        tables.simulated_replicates,
    )
    factors, labels = tables.design.factors, tables.labels
    measures = [each for each in MEASURES if each in table and table[each].notna().any()]
    effects = {m: rows for m in measures if len(rows := inference.effects(tables, m))}
    shares = {m: each for m in measures if (each := VarianceShares.of(table, m, factors))}
    has_intervals = any(rows["change_low"].notna().any() for rows in effects.values())

    if effects:
        changes = _effects_table(labels, effects, has_intervals)
        section.parts.append(changes)
        section.methods.append(
            "The effect of a characteristic is the largest paired difference between two of its "
            "levels"
            + ", with a t interval over replicates and Bonferroni's correction" * has_intervals
            + "."
        )
        for measure, rows in effects.items():
            priority = Priority.CAUSE if measure == measures[0] else Priority.DETAIL
            section.findings.append(
                Finding(_which_affect(labels, measure, rows), changes, priority)
            )
    if shares:
        chart = _shares_chart(labels, shares, has_intervals)
        section.parts += [chart, _shares_table(labels, shares)]
        section.methods.append(
            "Shares of variance come from an analysis of variance of the full grid"
            + ", with intervals jackknifed over replicates" * has_intervals
            + "."
        )
        for measure, each in shares.items():
            if each.n_replicates >= MIN_REPLICATES:
                priority = Priority.OTHER if measure == measures[0] else Priority.DETAIL
                section.findings.append(
                    Finding(_which_most(labels, measure, each), chart, priority)
                )
    if relations := list(_relations(tables)):
        section.findings += (Finding(text, priority=Priority.DETAIL) for text in relations)
        section.methods.append(
            "Stability was related to recall by Spearman's correlation among the cells of each "
            "replicate, with a t interval."
        )
    return section


def _levels(labels: Labels, effect: pd.Series) -> str:
    return " to ".join(labels.level(effect["factor"], effect[end]) for end in ("start", "end"))


def _which_affect(labels: Labels, measure: str, effects: pd.DataFrame) -> str:
    name, effects = labels.of(measure), effects.sort_values("change", key=abs, ascending=False)
    if effects["change_low"].isna().all():
        if not effects["change"].round(9).any():
            return f"No setting changes the mean {name} here."
        return f"The largest change here is that {name} {_change(labels, effects.iloc[0])}."
    shown = effects[effects["verdict"] == "has an effect"]
    changes = [_change(labels, row) for _, row in shown.head(MAX_IN_A_SENTENCE).iterrows()]
    sentences = [f"{capitalised(name)} {'; it '.join(changes)}."] if changes else []
    if smaller := list(map(labels.of, shown["factor"][MAX_IN_A_SENTENCE:])):
        sentences.append(f"It changes less with {joined(smaller)}.")
    if rest := list(map(labels.of, effects.query("verdict == 'no effect shown'")["factor"])):
        sentences.append(f"No effect of {joined(rest)} on {name} is shown.")
    return " ".join(sentences)


def _change(labels: Labels, effect: pd.Series) -> str:
    ends = sorted(abs(effect[end]) for end in ("change_low", "change_high"))
    size, factor = Estimate(abs(effect["change"]), *ends).show(), labels.of(effect["factor"])
    levels = _levels(labels, effect)
    if isinstance(effect["start"], str) or isinstance(effect["end"], str):
        start, end = (labels.at(effect["factor"], effect[each]) for each in ("start", "end"))
        return (
            f"is {size} {'higher' if effect['change'] > 0 else 'lower'} for {end} than for {start}"
        )
    cause = f"with {factor}" if levels == "no to yes" else f"as {factor} goes from {levels}"
    return f"{'rises' if effect['change'] > 0 else 'falls'} by {size} {cause}"


def _which_most(labels: Labels, measure: str, shares: VarianceShares) -> str:
    first, *rest = sorted(
        (factor for factor in shares.factors if factor != SELECTOR),
        key=lambda factor: -shares.share(factor).value,
    )
    sentences = []
    if SELECTOR in shares.factors:
        lead, verdict = (
            shares.lead(DATA, SELECTOR),
            "it is unclear whether the data or the selector matters more",
        )
        if lead.low * lead.high > 0:
            winner, loser = ("data", "selector") if lead.low > 0 else ("selector", "data")
            verdict = f"the {winner} matters more than the {loser}"
        data, selector = (shares.share(term).show(".0%") for term in (DATA, SELECTOR))
        sentences.append(
            f"{verdict}: the share of variance is {data} for the data and {selector} for the "
            "selector"
        )
    if rest:
        close = [
            labels.of(each) for each in rest if not shares.lead(first, each, len(rest)).low > 0
        ]
        size, name = shares.share(first).show(".0%"), labels.of(first)
        sentences.append(
            f"{name} has the largest share, {size}, but its lead over {joined(close)} is not shown"
            if close
            else f"{name} matters most in the data, with {size}"
        )
    return (
        ". ".join([f"For {labels.of(measure)}, {sentences[0]}", *map(capitalised, sentences[1:])])
        + "."
    )


def _relations(tables: StudyTables) -> Iterator[str]:
    table = tables.simulated_replicates
    for stability in MEASURES[1:]:
        relation = Relation.of(table, stability, "recall", "replicate")
        if relation is None or relation.n_units < MIN_REPLICATES:
            continue
        verdict = {1: "rises with", -1: "falls with", 0: "has no clear tie to"}[relation.sign]
        sentence = (
            f"{capitalised(tables.labels.of(stability))} {verdict} {tables.labels.of('recall')}; "
            f"their rank correlation is {relation.correlation.show()}."
        )
        if stability == "nogueira":
            yield f"{sentence} It is measured over resamples, without the truth, as on real data."
            continue
        sentence += (
            f" In {table['reference_is_truth'].mean():.0%} of runs that holds by construction, "
            "since the reference selection is the truth."
        )
        yield sentence + (
            "" if "nogueira" in table else " Add resampling=bootstrap for a fair test."
        )


def _term(labels: Labels, term: str) -> str:
    return TIMES.join(map(labels.of, term.split(TIMES)))


def _effects_table(labels: Labels, effects: dict[str, pd.DataFrame], has_intervals: bool) -> Table:
    table = pd.concat(effects, names=["measure"]).reset_index(level="measure")
    rows = pd.DataFrame(
        {
            "characteristic": list(map(labels.of, table["factor"])),
            "measure": list(map(labels.heading, table["measure"])),
            "from": [_levels(labels, row) for _, row in table.iterrows()],
            "change": estimates(table, "change"),
        }
    )
    caption = (
        "Each characteristic's largest effect, averaged over the others and over the selectors "
        "that have results at all its levels. Controls are left out."
    )
    if has_intervals:
        rows["verdict"] = table["verdict"].tolist()
        caption += " For each measure, the 95% intervals hold together over all pairs of levels."
    return Table("effects", caption, rows, formats={"change": "+.2f"})


def _largest_terms(shares: dict[str, VarianceShares]) -> list[str]:
    first = next(iter(shares.values()))
    return sorted(first.terms, key=lambda term: -first.share(term).value)


def _shares_chart(labels: Labels, shares: dict[str, VarianceShares], has_intervals: bool) -> Chart:
    terms = _largest_terms(shares)[:MAX_TERMS]
    panels = [
        Panel(
            labels.heading(measure),
            Shares({_term(labels, term): each.share(term) for term in terms if each.has(term)}),
        )
        for measure, each in shares.items()
    ]
    caption = (
        "The largest shares of the variance among dataset settings and selectors. They describe "
        "the chosen levels only: wider levels give a larger share."
    ) + " Lines give 95% intervals." * has_intervals
    is_alike = all(each.has(term) for each in shares.values() for term in terms)
    return Chart("variance_shares", caption, panels, len(panels), 1.0 + 0.3 * len(terms), is_alike)


def _shares_table(labels: Labels, shares: dict[str, VarianceShares]) -> Table:
    first = next(iter(shares.values()))
    terms = [*([DATA, BOTH] if SELECTOR in first.factors else []), *_largest_terms(shares)]
    columns = {
        labels.heading(measure): [each.share(term) if each.has(term) else None for term in terms]
        for measure, each in shares.items()
    }
    rows = pd.DataFrame({"term": [_term(labels, term) for term in terms], **columns})
    formats = dict.fromkeys(columns, ".1%")
    return Table("variance_shares", "All shares of variance", rows, is_folded=True, formats=formats)
