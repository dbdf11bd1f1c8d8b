"""Each way of resampling against fresh samples, which give the stability that it estimates."""

import pandas as pd

from simbench.analysis.resampling_bias import biases_of_schemes
from simbench.analysis.results import Results, tables_of
from simbench.report.content import Section, Table
from simbench.report.plots.panels import split


def resampling_bias(results: Results) -> Section | None:
    tables = tables_of(results)
    factors = [factor for factor in tables.design.factors if factor != "scheme"]
    biases = biases_of_schemes(tables, factors)
    if not biases:
        return None
    rows = [
        {"dataset": split(bias.dataset, factors)[0][0] or "all", "fresh": f"{bias.fresh:.2f}"}
        | {scheme: difference.show("+.2f") for scheme, difference in bias.differences.items()}
        for bias in biases
    ]
    values = pd.DataFrame({s: gap.value for s, gap in bias.differences.items()} for bias in biases)
    ranges = (f"{scheme} {gaps.min():+.2f} to {gaps.max():+.2f}" for scheme, gaps in values.items())
    finding = (
        f"Against fresh samples, Nogueira stability is off by: {'; '.join(ranges)}. The ranges are "
        "over the datasets."
    )
    caption = (
        "Stability over fresh samples, and each scheme's difference from it, averaged over the "
        "selectors. The 95% intervals of a row hold together."
    )
    table = Table("resampling_bias", caption, pd.DataFrame(rows))
    methods = (
        "Each resampling scheme was compared with fresh samples by paired differences within "
        "replicates, with t intervals and Bonferroni's correction."
    )
    return Section("Resampling against fresh samples", [table], [finding], methods=[methods])
