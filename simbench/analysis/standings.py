"""Which selector is best at each place in a study, and which cannot be told from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simbench.analysis.overview import means_over_cells
from simbench.analysis.study_tables import StudyTables
from simbench.stats.comparison import Comparison, sign_of
from simbench.stats.estimate import Estimate


@dataclass(frozen=True)
class Standing:
    """The selectors at one place. Controls do not compete, nor do those that lack a dataset."""

    #: A row per series, controls too, with its mean and its levels.
    means: pd.DataFrame
    measure: str
    #: Best first.
    ranked: list[str]
    #: Those whose mean equals the best.
    leaders: list[str]
    #: The others that the first leader is not shown to be ahead of; none without a verdict.
    tied: list[str]
    has_verdict: bool
    comparison: Comparison | None
    n_datasets: int

    def estimate(self, series: str) -> Estimate:
        row = self.means[self.means["series"] == series].iloc[0]
        return Estimate(*(row.get(self.measure + end, np.nan) for end in ("", "_low", "_high")))

    def is_behind(self, series: str) -> bool:
        """Whether a competitor is shown to be worse than the leader."""
        is_level = series in self.leaders or series in self.tied
        return self.has_verdict and series in self.ranked and not is_level


def standings(
    tables: StudyTables, measure: str, by: Sequence[str] = (), rows: pd.DataFrame | None = None
) -> list[Standing]:
    """Return a standing for each combination of the levels of `by`, among rows of the summary."""
    rows = (tables.main if rows is None else rows).dropna(subset=measure)
    if rows.empty:
        return []
    rows = rows.assign(place=rows.groupby(list(by), sort=False, dropna=False).ngroup() if by else 0)
    names = list(filter(tables.has, (measure, f"{measure}_floor")))
    means = means_over_cells(tables, names, ["place", *by], rows).groupby("place")
    replicates = tables.replicates_of(rows).merge(rows[["cell", "k", "place"]]).groupby("place")
    return [
        _standing(tables, measure, own, means.get_group(n), replicates.get_group(n), means.ngroups)
        for n, own in rows.groupby("place")
    ]


def _standing(
    tables: StudyTables,
    measure: str,
    rows: pd.DataFrame,
    means: pd.DataFrame,
    replicates: pd.DataFrame,
    n_places: int,
) -> Standing:
    counts = rows.loc[~rows["is_control"], "series"].value_counts()
    table = means[means["series"].isin(counts.index[counts == counts.max()])].set_index("series")
    scores = (sign_of(measure) * table[measure]).round(12)
    ranked = list(scores.sort_values(ascending=False, kind="stable").index)
    leaders = [name for name in ranked if scores[name] == scores.max()]
    comparison, level = None, None
    if len(ranked) > 1 and not rows["is_real"].any():
        replicates = replicates[replicates["series"].isin(ranked)]
        comparison = Comparison.of(replicates, measure, tables.design.factors, n_places)
        if comparison and comparison.is_enough:
            level = comparison.not_behind(ranked[0])
    elif len(ranked) > 1 and counts.max() == 1 and f"{measure}_low" in table:
        # One real dataset has no replicates to pair, so only intervals that lie apart count.
        low, high = (table[measure + end].fillna(table[measure]) for end in ("_low", "_high"))
        if table[f"{measure}_low"].notna().any():
            level = list(table.index[(high >= low[ranked[0]]) & (low <= high[ranked[0]])])
    tied = [name for name in ranked if name in (level or ()) and name not in leaders]
    n_datasets = int(counts.max()) if len(counts) else 0
    return Standing(
        means, measure, ranked, leaders, tied, level is not None, comparison, n_datasets
    )
