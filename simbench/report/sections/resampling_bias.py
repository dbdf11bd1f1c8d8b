"""Each way of resampling against fresh samples, which give the stability that it estimates."""

import pandas as pd

from simbench.analysis.study_tables import StudyTables
from simbench.report.content import Section, Table
from simbench.report.plots.panels import split
from simbench.stats.estimate import MIN_REPLICATES
from simbench.stats.intervals import t_estimate
from simbench.stats.paired import complete, fully_crossed, least_step, level_means


def bias_section(tables: StudyTables) -> Section:
    """Say how far each scheme's stability lies from that over fresh samples."""
    section, table = Section("Resampling against fresh samples"), tables.simulated_replicates
    if "scheme" not in table:
        return section
    table = complete(table, "nogueira")
    schemes = [scheme for scheme in table["scheme"].unique() if scheme != "fresh"]
    is_compared = 0 < len(schemes) < table["scheme"].nunique()
    if not is_compared or table["replicate"].nunique() < MIN_REPLICATES:
        return section

    rows, biases = [], {}
    for title, cells in split(table, [f for f in tables.design.factors if f != "scheme"]):
        cells = fully_crossed(cells, "scheme", ["series"])
        if cells.empty:
            continue
        means = level_means(cells, "nogueira", "scheme").reindex(columns=["fresh", *schemes])
        step = least_step(cells, "nogueira", len(schemes) + 1)
        gaps = {s: t_estimate(means[s] - means["fresh"], step, len(schemes)) for s in schemes}
        biases[title] = {scheme: gap.value for scheme, gap in gaps.items()}
        fresh = f"{means['fresh'].mean():.2f}"
        rows.append([title or "all", fresh, *(gap.show("+.2f") for gap in gaps.values())])
    ranges = (
        f"{scheme} {bias.min():+.2f} to {bias.max():+.2f}"
        for scheme, bias in pd.DataFrame(biases).iterrows()
    )
    section.findings.append(
        f"Against fresh samples, Nogueira stability is off by: {'; '.join(ranges)}. The ranges are "
        "over the datasets."
    )
    caption = (
        "Stability over fresh samples, and each scheme's difference from it, averaged over the "
        "selectors. The 95% intervals of a row hold together."
    )
    columns = ["dataset", "fresh", *schemes]
    section.parts.append(Table("resampling_bias", caption, pd.DataFrame(rows, columns=columns)))
    return section
