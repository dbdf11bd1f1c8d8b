"""Whether stability goes with recovery, or with accuracy."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simbench.analysis.intervals import MIN_REPLICATES, Estimate, t_estimate

MIN_CELLS = 3


@dataclass(frozen=True)
class Relation:
    """Spearman's correlation among cells, averaged over independent units."""

    correlation: Estimate
    n_units: int

    @classmethod
    def of(cls, table: pd.DataFrame, x: str, y: str, unit: str) -> "Relation | None":
        """Correlate within each `unit`: a replicate of a simulation, or a real dataset."""
        if x not in table or y not in table:
            return None
        correlations = [
            cells[x].round(12).corr(cells[y].round(12), method="spearman")
            for _, cells in table.dropna(subset=[x, y]).groupby(unit)
            if len(cells) >= MIN_CELLS and (np.ptp(cells[[x, y]].to_numpy(), axis=0) > 1e-9).all()
        ]
        if not correlations:
            return None
        estimate = t_estimate(correlations, step=0.01)
        return cls(Estimate(*np.clip(estimate, -1, 1).tolist()), len(correlations))

    @property
    def sign(self) -> int:
        """1 or -1 if the evidence shows a direction, else 0."""
        _, low, high = self.correlation
        return int(np.sign(low)) if self.n_units >= MIN_REPLICATES and low * high > 0 else 0
