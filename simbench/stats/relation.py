"""Whether stability goes with recovery, or with accuracy."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simbench.stats.estimate import MIN_REPLICATES, Estimate
from simbench.stats.intervals import t_estimate

MIN_CELLS = 3


@dataclass(frozen=True)
class Relation:
    """Spearman's correlation among cells, averaged over independent units."""

    correlation: Estimate
    n_units: int

    @classmethod
    def of(
        cls, table: pd.DataFrame, x: str, y: str, unit: str, within: Sequence[str] = ()
    ) -> "Relation | None":
        """Correlate within each `unit`: a replicate of a simulation, or a real dataset.

        Cells that differ in the columns `within` are correlated apart, and averaged in their unit.
        """
        if x not in table or y not in table:
            return None
        by_unit = defaultdict(list)
        for key, cells in table.dropna(subset=[x, y]).groupby([unit, *within], dropna=False):
            values = cells[[x, y]].round(12)
            if len(values) >= MIN_CELLS and (values.nunique() > 1).all():
                by_unit[key[0]].append(values[x].corr(values[y], method="spearman"))
        if not by_unit:
            return None
        correlations = [np.mean(each) for each in by_unit.values()]
        estimate = t_estimate(correlations, step=0.01)
        return cls(Estimate(*np.clip(estimate, -1, 1).tolist()), len(correlations))

    @property
    def sign(self) -> int:
        """1 or -1 if the evidence shows a direction, else 0."""
        _, low, high = self.correlation
        return int(np.sign(low)) if self.n_units >= MIN_REPLICATES and low * high > 0 else 0
