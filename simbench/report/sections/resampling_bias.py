"""Each way of resampling against fresh samples, which give the stability that it estimates."""

import pandas as pd

from simbench.analysis.resampling_bias import biases_of_schemes
from simbench.analysis.results import Results, tables_of
from simbench.phrases import Term
from simbench.report.content import Finding, Section, Table
from simbench.stats.estimate import Estimate

TERMS = [
    Term("fresh samples", "Wholly new samples of the same population, as another study would have"),
    Term("disjoint", "Two halves of the samples that have none in common"),
    Term("subsample", "A random share of the samples, such as 0.9 of them"),
    Term("bootstrap", "As many samples as there are, drawn with replacement"),
]


def resampling_bias(results: Results) -> Section | None:
    tables = tables_of(results)
    factors = [factor for factor in tables.design.factors if factor != "scheme"]
    biases = biases_of_schemes(tables, factors)
    if not biases:
        return None
    rows = pd.DataFrame(
        {"dataset": tables.labels.place(bias.dataset.iloc[0], factors) or "all"}
        | {"fresh": Estimate(bias.fresh), **bias.differences}
        for bias in biases
    )
    gaps = pd.DataFrame({s: gap.value for s, gap in bias.differences.items()} for bias in biases)
    order = gaps.abs().mean().sort_values(kind="stable").index

    def off_by(scheme: str) -> str:
        ends = (Estimate(end).show("+.2f") for end in (gaps[scheme].min(), gaps[scheme].max()))
        return f"{scheme}, which is off by {' to '.join(dict.fromkeys(ends))}"

    measure = tables.labels.of("nogueira")
    finding = f"The {measure} over fresh samples is estimated by {off_by(order[0])}."
    if len(order) > 1:
        finding = (
            f"The scheme that comes closest to the {measure} over fresh samples is "
            f"{off_by(order[0])}. The farthest is {off_by(order[-1])}."
        )
    finding += " The ranges are over the datasets." * (len(biases) > 1)
    caption = (
        f"{tables.labels.heading('nogueira')} over fresh samples, and each scheme's difference "
        "from it, averaged over the selectors. The 95% intervals of a row hold together."
    )
    table = Table("resampling_bias", caption, rows, formats=dict.fromkeys(order, "+.2f"))
    methods = (
        "Each resampling scheme was compared with fresh samples by paired differences within "
        "replicates, with t intervals and Bonferroni's correction."
    )
    return Section(
        "Stability of the top k: resampling against fresh samples",
        [table],
        [Finding(finding, table)],
        methods=[methods],
        terms=TERMS,
    )
