"""A real dataset's units, from which studies of other sizes are made up."""

import numpy as np
from numpy.typing import NDArray

from simbench.data.class_ratio import apportion
from simbench.data.dataset import Dataset
from simbench.resampling import Resampler, Resampling

Rows = NDArray[np.intp]


class Units:
    """Its groups, or else its rows, in strata of those that hold the same classes."""

    def __init__(self, dataset: Dataset) -> None:
        resampler = Resampler(
            Resampling(), dataset.outcome.strata(dataset.y, dataset.groups), dataset.groups
        )
        self.of_row, self.strata = resampler.unit_of_row, resampler.strata
        order = np.argsort(self.of_row, kind="stable")
        self._rows = np.split(order, np.bincount(self.of_row).cumsum()[:-1])

    def counts_for(self, n_samples: int) -> Rows:
        """Return the units to take from each stratum, for about this many rows."""
        sizes = np.array([len(units) for units in self.strata], dtype=np.float64)
        return apportion(round(n_samples * sizes.sum() / len(self.of_row)), sizes)

    def repeated(self, n_samples: int, rng: np.random.Generator) -> tuple[Rows, Rows]:
        """Return the rows that a new study is patterned on, and the number of each one's unit."""
        counts = zip(self.strata, self.counts_for(n_samples), strict=True)
        chosen = np.concatenate([np.resize(rng.permutation(units), n) for units, n in counts])
        rows = [self._rows[unit] for unit in rng.permutation(chosen)]
        return np.concatenate(rows), np.arange(len(rows)).repeat([len(each) for each in rows])

    def one_of_two(
        self, n_samples: int, second: bool, rng: np.random.Generator
    ) -> NDArray[np.bool_]:
        """Mark the rows of one of two disjoint subsamples. The same `rng` gives the other."""
        chosen = []
        for units, wanted in zip(self.strata, self.counts_for(n_samples), strict=True):
            n = min(wanted, len(units) // 2)
            chosen.append(rng.permutation(units)[n * second :][:n])
        return np.isin(self.of_row, np.concatenate(chosen))
