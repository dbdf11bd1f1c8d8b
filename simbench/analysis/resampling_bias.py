"""Each resampling scheme against fresh samples, which give the stability that it estimates."""

from typing import NamedTuple

import pandas as pd

from simbench.analysis.study_tables import StudyTables
from simbench.stats.estimate import MIN_REPLICATES, Estimate
from simbench.stats.intervals import t_estimate
from simbench.stats.paired import complete, fully_crossed, least_step, level_means


class Bias(NamedTuple):
    """On one dataset: the stability over fresh samples, and each scheme's difference from it."""

    dataset: pd.DataFrame
    fresh: float
    differences: dict[str, Estimate]


def biases_of_schemes(tables: StudyTables, factors: list[str]) -> list[Bias]:
    """Return a bias for each combination of `factors`; none without enough to compare."""
    table = tables.simulated_replicates
    if "scheme" not in table:
        return []
    table = complete(table, "nogueira")
    schemes = [scheme for scheme in table["scheme"].unique() if scheme != "fresh"]
    is_compared = 0 < len(schemes) < table["scheme"].nunique()
    if not is_compared or table["replicate"].nunique() < MIN_REPLICATES:
        return []
    biases = []
    for _, rows in table.groupby(factors, sort=False, dropna=False) if factors else [("", table)]:
        if len(rows := fully_crossed(rows, "scheme", ["series"])):
            means = level_means(rows, "nogueira", "scheme").reindex(columns=["fresh", *schemes])
            step = least_step(rows, "nogueira", len(schemes) + 1)
            gaps = {s: t_estimate(means[s] - means["fresh"], step, len(schemes)) for s in schemes}
            biases.append(Bias(rows, means["fresh"].mean(), gaps))
    return biases
