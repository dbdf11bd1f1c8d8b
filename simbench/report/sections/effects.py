"""What affects recovery and stability, what matters most, and how the two relate."""

from collections.abc import Iterator

import pandas as pd

from simbench.analysis.columns import label_of
from simbench.analysis.results import Results, tables_of
from simbench.phrases import counted, joined
from simbench.report.content import NOT_ENOUGH, Chart, Section, Table
from simbench.report.plots.inference import plot_shares
from simbench.report.plots.panels import facets
from simbench.stats.effects import BOTH, DATA, SELECTOR, Effect, VarianceShares, factor_effects
from simbench.stats.estimate import MIN_REPLICATES
from simbench.stats.paired import complete
from simbench.stats.relation import Relation
from simbench.study.design import level_text

MEASURES = ("recall", "reference_stability", "nogueira")
MAX_TERMS = 9
TERMS = {
    "n_samples": "sample size",
    "n_features": "feature count",
    "redundant": "redundancy",
    "outliers": "outlier rate",
    "problem": "the problem",
    "scheme": "resampling",
}


def effects(results: Results) -> Section:
    tables = tables_of(results)
    section, table = Section("What matters to the top k"), tables.simulated_replicates
    factors = tables.design.factors
    measures = [each for each in MEASURES if each in table and table[each].notna().any()]
    if not measures:
        return section
    effects = {measure: factor_effects(table, measure, factors) for measure in measures}
    found = {measure: VarianceShares.of(table, measure, factors) for measure in measures}
    shares = {measure: each for measure, each in found.items() if each is not None}
    relations = list(_relations(table))

    n_replicates = complete(table, measures[0])["replicate"].nunique()
    if n_replicates >= MIN_REPLICATES:
        # At the top, one stability is enough; the tables have both.
        for measure in measures[:1] + measures[1:][-1:]:
            section.findings += _which_affect(measure, effects[measure])
            if measure in shares:
                section.findings.append(_which_most(measure, shares[measure]))
        section.findings += relations
    elif factors:
        section.findings.append(
            "Which data characteristics matter, and whether they matter more than the selector: "
            f"{NOT_ENOUGH} from {counted(n_replicates, 'complete replicate')}. "
            f"A verdict needs {MIN_REPLICATES}; add replicates=10 to the command."
        )
    if any(effects.values()):
        section.parts += [
            "The replicate is the unit of every comparison here, since the datasets of one "
            "replicate share their random draws. The controls are left out, and so are "
            "selectors and settings that lack a result at some level of the characteristic.",
            _effects_table(effects),
        ]
    if any(effects.values()) and n_replicates > 1:
        section.methods.append(
            "The effect of a characteristic is the largest paired difference between two of its "
            "levels, with a t interval over replicates and Bonferroni's correction over all pairs."
        )
    if shares:
        section.parts += [_shares_chart(shares), _shares_table(shares)]
        section.methods.append(
            "Shares of variance come from an analysis of variance of the full grid, with "
            "intervals jackknifed over replicates."
        )
    elif factors:
        section.parts.append(
            "There are no shares of variance: they need a full grid of at least two factors, the "
            "selector counted, in which the scores vary."
        )
    section.parts += relations
    if relations:
        section.methods.append(
            "Stability was related to recall by Spearman's correlation among the cells of each "
            "replicate, with a t interval."
        )
    return section


def _change(effect: Effect) -> str:
    return f"{level_text(effect.start)} to {level_text(effect.end)}"


def _which_affect(measure: str, effects: list[Effect]) -> Iterator[str]:
    shown = sorted((e for e in effects if e.is_shown), key=lambda e: -abs(e.change.value))
    changes = [
        f"by {e.change.show('+.2f')} "
        + (
            f"with {_term(e.factor)}"
            if _change(e) == "False to True"
            else f"as {_term(e.factor)} goes from {_change(e)}"
        )
        for e in shown
    ]
    sentence = f"{_sentence_case(measure)} changes {'; '.join(changes)}." if shown else ""
    if rest := [
        _term(effect.factor) for effect in effects if effect.is_enough and not effect.is_shown
    ]:
        sentence += f" No effect of {joined(rest)} on {label_of(measure)} is shown."
    if sentence:
        yield sentence.strip()


def _which_most(measure: str, shares: VarianceShares) -> str:
    if shares.n_replicates < MIN_REPLICATES:
        return f"What matters most for {label_of(measure)}: {NOT_ENOUGH}."
    first, *rest = sorted(
        (factor for factor in shares.factors if factor != SELECTOR),
        key=lambda factor: -shares.share(factor).value,
    )
    size = f"{shares.share(first).show('.0%')} of the variance among the chosen levels"
    close = [_term(rival) for rival in rest if not shares.lead(first, rival, len(rest)).low > 0]
    sentence = f"For {label_of(measure)}, {_term(first)} matters most in the data: {size}."
    if close:
        sentence = (
            f"For {label_of(measure)}, {_term(first)} has the largest share, {size}, but its lead "
            f"over {joined(close)} is not shown."
        )
    if SELECTOR not in shares.factors:
        return sentence
    lead = shares.lead(DATA, SELECTOR)
    verdict = "Whether the data or the selector matters more is unclear"
    if lead.low * lead.high > 0:
        winner, loser = ("data", "selector") if lead.low > 0 else ("selector", "data")
        verdict = f"The {winner} matters more than the {loser}"
    data, selector = (shares.share(term).show(".0%") for term in (DATA, SELECTOR))
    detail = f"{verdict}: the data has {data} and the selector {selector}."
    return f"{sentence} {detail}" if rest else f"For {label_of(measure)}: {detail}"


def _relations(table: pd.DataFrame) -> Iterator[str]:
    for stability in MEASURES[1:]:
        relation = Relation.of(table, stability, "recall", "replicate")
        if relation is None:
            continue
        verdict = {1: "rises with", -1: "falls with", 0: "has no clear tie to"}[relation.sign]
        sentence = f"{_sentence_case(stability)} {verdict} recall"
        if relation.n_units < MIN_REPLICATES:
            sentence = f"How {label_of(stability)} relates to recall: {NOT_ENOUGH}"
        sentence += f"; their rank correlation is {relation.correlation.show()}."
        if stability == "nogueira":
            yield f"{sentence} It is measured over resamples, without the truth, as on real data."
            continue
        sentence += (
            f" In {table['reference_is_truth'].mean():.0%} of runs that holds by construction, "
            "since the reference selection is the truth."
        )
        has_resamples = "nogueira" in table
        yield sentence + ("" if has_resamples else " Add resampling=bootstrap for a fair test.")


def _sentence_case(measure: str) -> str:
    words = label_of(measure)
    return words[0].upper() + words[1:]


def _term(term: str) -> str:
    return " × ".join(TERMS.get(f, label_of(f)) for f in term.split(" × "))  # noqa: RUF001


def _effects_table(effects: dict[str, list[Effect]]) -> Table:
    def verdict(effect: Effect) -> str:
        if not effect.is_enough:
            return NOT_ENOUGH
        return "has an effect" if effect.is_shown else "no effect shown"

    def change(effect: Effect) -> str:
        return effect.change.show("+.3f") if effect.is_enough else f"{effect.change.value:+.3f}"

    rows = [
        (label_of(measure), _term(effect.factor), _change(effect), change(effect), verdict(effect))
        for measure, its_effects in effects.items()
        for effect in its_effects
    ]
    return Table(
        "effects",
        "Each characteristic's largest effect, averaged over the others and the selectors. For "
        "each measure, the 95% intervals hold together over all pairs of levels.",
        pd.DataFrame(rows, columns=["measure", "characteristic", "from", "change", "verdict"]),
    )


def _largest_terms(shares: dict[str, VarianceShares]) -> list[str]:
    first = next(iter(shares.values()))
    return sorted(first.terms, key=lambda term: -first.share(term).value)


def _shares_chart(shares: dict[str, VarianceShares]) -> Chart:
    terms = _largest_terms(shares)[:MAX_TERMS]
    panels = [
        (label_of(measure), {_term(term): each.share(term) for term in terms if term in each.terms})
        for measure, each in shares.items()
    ]
    return Chart(
        "variance_shares",
        "The largest shares of the variance among dataset settings and selectors. They describe "
        f"the chosen levels only: wider levels give a larger share. From {MIN_REPLICATES} "
        "replicates on, lines give 95% intervals.",
        lambda: facets(panels, plot_shares, n_columns=len(panels), height=0.9 + 0.24 * len(terms)),
    )


def _shares_table(shares: dict[str, VarianceShares]) -> Table:
    first = next(iter(shares.values()))
    terms = [*([DATA, BOTH] if SELECTOR in first.factors else []), *_largest_terms(shares)]
    columns = {
        label_of(measure): [
            each.share(term).show(".1%") if each.has(term) else "" for term in terms
        ]
        for measure, each in shares.items()
    }
    rows = pd.DataFrame({"term": [_term(term) for term in terms], **columns})
    return Table("variance_shares", "All shares of variance", rows, is_folded=True)
