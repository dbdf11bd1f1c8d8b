"""Selectors against each other, paired by replicate."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from simbench.stats.estimate import ALPHA, MIN_REPLICATES, Estimate
from simbench.stats.intervals import t_estimate
from simbench.stats.paired import complete, fully_crossed, least_step, level_means


@dataclass(frozen=True)
class Comparison:
    """Each selector's mean over the datasets, a row per replicate and the best column first."""

    measure: str
    means: pd.DataFrame
    step: float

    @classmethod
    def of(cls, table: pd.DataFrame, measure: str, factors: list[str]) -> "Comparison | None":
        """Compare the selectors on the datasets that all of them have, if there are any."""
        table = fully_crossed(complete(table, measure), "series", factors)
        if table["series"].nunique() < 2:
            return None
        means = level_means(table, measure, "series")
        best_first = means.mean().sort_values(ascending=False, kind="stable").index
        return cls(measure, means[best_first], least_step(table, measure, len(best_first)))

    @property
    def is_enough(self) -> bool:
        return len(self.means) >= MIN_REPLICATES

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return list(combinations(self.means.columns, 2))

    def difference(self, first: str, second: str) -> Estimate:
        """Return a paired difference. The intervals of all pairs hold together."""
        estimate = t_estimate(self.means[first] - self.means[second], self.step, len(self.pairs))
        return estimate if self.is_enough else Estimate(estimate.value)

    def not_behind(self, leader: str) -> list[str]:
        """Return the other selectors that `leader` is not shown to be ahead of."""
        rivals = (name for name in self.means.columns if name != leader)
        return [name for name in rivals if not self.difference(leader, name).low > 0]

    @property
    def mean_ranks(self) -> pd.Series:
        # Rounded, so that equal means summed in another order still tie.
        return self.means.round(12).rank(axis=1, ascending=False).mean().sort_values(kind="stable")

    @property
    def friedman_p(self) -> float:
        """Friedman's test with replicates as blocks. It needs three selectors."""
        means = self.means.round(12)
        if not self.is_enough or means.shape[1] < 3:
            return np.nan
        if (means.nunique(axis=1) == 1).all():
            return 1.0
        return float(stats.friedmanchisquare(*means.to_numpy().T).pvalue)

    @property
    def critical_difference(self) -> float:
        """Nemenyi's least gap between mean ranks that is more than chance."""
        n, m = self.means.shape
        studentized = stats.studentized_range.ppf(1 - ALPHA, m, np.inf)
        return float(studentized * np.sqrt(m * (m + 1) / (12 * n)))

    def replicates_needed(self, precision: float) -> int:
        """Return how many replicates pin every difference down to plus or minus `precision`."""
        spread = max((self.means[a] - self.means[b]).std() for a, b in self.pairs)
        level = 1 - ALPHA / 2 / len(self.pairs)
        n = max(MIN_REPLICATES, math.ceil((stats.norm.ppf(level) * spread / precision) ** 2))
        while stats.t.ppf(level, n - 1) ** 2 * (spread**2 + 2 * self.step**2 / (n - 1)) > (
            n * precision**2
        ):
            n += 1
        return n
