"""Advice from planted data: which selector finds the truth, and with how many samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simbench.analysis.intervals import MIN_REPLICATES, Estimate
from simbench.analysis.scores import Scores

WANTED_RECALL = 0.8


@dataclass(frozen=True)
class Advice:
    """`curve` has recall by selector and size, with intervals that allow for the strength."""

    curve: pd.DataFrame
    own_size: int
    is_estimated: bool
    has_evidence: bool

    @classmethod
    def of(cls, scores: Scores) -> "Advice | None":
        """Return advice for a planted study whose only axes are size and strength."""
        source = scores.study.cells[0].source
        table, factors = scores.main, set(scores.design.factors)
        is_planted = source.generator is not None and source.table is not None
        if not (is_planted and scores.has("recall") and factors <= {"n_samples", "strength"}):
            return None
        strengths = set(table["strength"]) if "strength" in table else set()
        is_estimated = strengths == {"low", "estimate", "high"}
        if len(strengths) > 1 and not is_estimated:
            return None
        curve = table
        if is_estimated:
            recall = table.pivot(index=["series", "n_samples"], columns="strength", values="recall")
            curve = table[table["strength"] == "estimate"].join(recall, on=["series", "n_samples"])
            # The doubts about the strength and about the simulation are independent.
            down = np.hypot(curve["recall"] - curve["recall_low"], curve["recall"] - curve["low"])
            up = np.hypot(curve["recall_high"] - curve["recall"], curve["high"] - curve["recall"])
            curve = curve.assign(
                recall_low=(curve["recall"] - down).clip(lower=0),
                recall_high=(curve["recall"] + up).clip(upper=1),
            )
        return cls(
            curve.dropna(subset="recall").sort_values("n_samples", kind="stable"),
            own_size=len(scores.store.table(str(source.table)).y),
            is_estimated=is_estimated,
            has_evidence=bool(table["n_runs"].min() >= MIN_REPLICATES),
        )

    @property
    def nearest_size(self) -> int:
        """The simulated size that is closest to the file's own."""
        return int(min(self.curve["n_samples"], key=lambda size: abs(size - self.own_size)))

    @property
    def ranking(self) -> dict[str, Estimate]:
        """Each selector's recall at the file's size, best first."""
        rows = self.curve[self.curve["n_samples"] == self.nearest_size]
        rows = rows.sort_values("recall", ascending=False, kind="stable")
        return {
            r.series: Estimate(r.recall, r.recall_low, r.recall_high) for r in rows.itertuples()
        }

    def samples_needed(self, series: str) -> str:
        """Return the size that gives the wanted recall, with its interval, in words."""
        if not self.has_evidence:
            return "not enough evidence"
        curve = self.curve[self.curve["series"] == series]
        value, fewest, most = (
            size_reaching(curve["n_samples"].to_numpy(), curve[column].to_numpy())
            for column in ("recall", "recall_high", "recall_low")
        )
        return value if fewest == most else f"{value} (interval: {fewest} to {most})"


def size_reaching(sizes: np.ndarray, recalls: np.ndarray) -> str:
    """Interpolate, in log size, where recall first reaches the wanted value. Never extrapolate."""
    reached = np.flatnonzero(recalls >= WANTED_RECALL)
    if not len(reached):
        return f"more than {sizes[-1]}"
    if reached[0] == 0:
        return f"{sizes[0]} or fewer"
    pair = slice(reached[0] - 1, reached[0] + 1)
    return f"{np.exp(np.interp(WANTED_RECALL, recalls[pair], np.log(sizes[pair]))):.0f}"
