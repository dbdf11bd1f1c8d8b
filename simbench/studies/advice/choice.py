"""Which selector to use, and how many samples it needs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simbench.stats.sample_size import size_needed

Targets = dict[str, float]

ACCURACY_MARGIN = 0.05  # A selector that predicts worse by more is not worth its reproducibility.
CLOSE = 0.05  # The simulation's own noise can reverse a smaller lead in reproducibility.


def samples_needed(curve: pd.DataFrame, targets: Targets, end: str = "") -> float:
    """Return the size at which one selector meets every target, by its values or an `end`."""
    sizes = curve["n_samples"].to_numpy()
    return max(size_needed(sizes, curve[name + end].to_numpy(), v) for name, v in targets.items())


@dataclass(frozen=True)
class Choice:
    series: str
    #: Those that do about as well.
    rivals: list[str]

    @classmethod
    def of(cls, predicted: pd.DataFrame, targets: Targets, metric: str) -> "Choice | None":
        """Take the one that meets the targets soonest, or else the most reproducible."""
        predicted = predicted[~predicted["is_control"]].dropna(subset="reproducibility")
        if predicted.empty:
            return None
        groups = predicted.groupby("series", sort=False)
        means = groups[["reproducibility", metric]].mean()
        means["needed"] = [samples_needed(curve, targets) for _, curve in groups]
        means = means[~(means[metric] < means[metric].max() - ACCURACY_MARGIN)]
        means = means.sort_values(["needed", "reproducibility"], ascending=[True, False])
        is_close = means["reproducibility"] >= means["reproducibility"].iloc[0] - CLOSE
        is_close &= np.isfinite(means["needed"]) == np.isfinite(means["needed"].iloc[0])
        return cls(means.index[0], list(means.index[is_close][1:]))
