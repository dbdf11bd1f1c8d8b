"""Advice from planted data: which selector finds the truth, and with how many samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simbench.analysis.study_tables import StudyTables
from simbench.stats.comparison import Comparison
from simbench.stats.estimate import MIN_REPLICATES, Estimate
from simbench.stats.sample_size import SizeNeeded, size_needed

WANTED_RECALL = 0.8
ESTIMATED = {"low", "estimate", "high"}


def advice_factors(tables: StudyTables) -> list[str] | None:
    """Return the factors whose levels each get their own advice, or None if nothing is planted."""
    sources = (cell.source for cell in tables.study.cells)
    if not (all(each.generator and each.table for each in sources) and tables.has("recall")):
        return None
    is_interval = "strength" in tables.main and set(tables.main["strength"]) == ESTIMATED
    within = ("n_samples", "strength") if is_interval else ("n_samples",)
    return [factor for factor in tables.design.factors if factor not in within]


@dataclass(frozen=True)
class Advice:
    """`curve` has recall by selector and size, with intervals that allow for the strength."""

    curve: pd.DataFrame
    #: The simulated size that is closest to the file's own. The selectors are compared there.
    size: int
    own_size: int
    comparison: Comparison | None
    has_strength_interval: bool
    has_evidence: bool

    @classmethod
    def of(cls, tables: StudyTables, table: pd.DataFrame) -> "Advice":
        """Use rows of `tables.main` that differ only in selector, size and strength."""
        curve = table
        if has_interval := "strength" in table and set(table["strength"]) == ESTIMATED:
            recall = table.pivot(index=["series", "n_samples"], columns="strength", values="recall")
            curve = table[table["strength"] == "estimate"].join(recall, on=["series", "n_samples"])
            # The doubts about the strength and about the simulation are independent.
            down = np.hypot(curve["recall"] - curve["recall_low"], curve["recall"] - curve["low"])
            up = np.hypot(curve["recall_high"] - curve["recall"], curve["high"] - curve["recall"])
            curve = curve.assign(
                recall_low=(curve["recall"] - down).clip(lower=0),
                recall_high=(curve["recall"] + up).clip(upper=1),
            )
        source = tables.study.cells[table["cell"].iloc[0]].source
        own_size = len(tables.store.table(str(source.table)).training_rows().y)
        size = int(min(table["n_samples"], key=lambda size: abs(size - own_size)))
        curve = curve.dropna(subset="recall").sort_values("n_samples", kind="stable")
        replicates = tables.replicates[tables.replicates["cell"].isin(curve["cell"])]
        at_size = replicates[(replicates["n_samples"] == size) & ~replicates["is_control"]]
        fewest = replicates.groupby("cell")["recall"].count().min()
        comparison = Comparison.of(at_size, "recall", [])
        return cls(curve, size, own_size, comparison, has_interval, bool(fewest >= MIN_REPLICATES))

    @property
    def ranking(self) -> dict[str, Estimate]:
        """Each selector's recall at the file's size, best first."""
        rows = self.curve[self.curve["n_samples"] == self.size]
        rows = rows.sort_values("recall", ascending=False, kind="stable")
        return {
            r.series: Estimate(r.recall, r.recall_low, r.recall_high) for r in rows.itertuples()
        }

    def samples_needed(self, series: str) -> SizeNeeded:
        """Return the size that gives the wanted recall, with its interval, in words."""
        curve = self.curve[self.curve["series"] == series]
        sizes = curve["n_samples"].to_numpy()
        value, fewest, most = (
            size_needed(sizes, curve[column].to_numpy(), WANTED_RECALL)
            for column in ("recall", "recall_high", "recall_low")
        )
        return SizeNeeded.of(value, fewest, most, sizes)
