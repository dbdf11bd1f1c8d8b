"""Which rows each resample of a dataset holds."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from simbench.errors import InputError
from simbench.parameters import AtLeastTwo, Count, OpenShare
from simbench.seeds import stream

Rows = NDArray[np.intp]
Scheme = Literal["none", "bootstrap", "subsample", "disjoint", "kfold", "fresh"]


@dataclass(frozen=True)
class Resampling:
    """A scheme and its number of resamples `n`; for `kfold`, `n` folds, `repeats` times."""

    method: Scheme = "none"
    n: AtLeastTwo = 100
    fraction: OpenShare = 0.5
    repeats: Count = 1
    stratified: bool = True

    @property
    def count(self) -> int:
        """How many samples of each dataset a selector is fitted on."""
        return {"none": 1, "kfold": self.n * self.repeats}.get(self.method, self.n)

    @property
    def identity(self) -> str:
        """What decides the rows of resample i. More resamples leave the earlier ones alone."""
        detail = {"subsample": self.fraction, "kfold": self.n}.get(self.method, "")
        return f"{self.method} {detail} {self.stratified}"

    @property
    def shared_rows(self) -> float:
        """The share of one resample's distinct rows that another is expected to hold too."""
        if self.method == "kfold":
            return (self.n - 2) / (self.n - 1) if self.repeats == 1 else 1 - 1 / self.n
        return {"bootstrap": 1 - np.exp(-1), "subsample": self.fraction}.get(self.method, 0.0)


class Resampler:
    """Draws resamples of whole units: groups where there are groups, else rows.

    A stratum holds the units with the same classes, so a patient sampled both before and after
    treatment is drawn whole.
    """

    def __init__(self, scheme: Resampling, y: NDArray[Any], groups: NDArray[Any] | None) -> None:
        self.scheme = scheme
        self.unit_of_row = np.arange(len(y)) if groups is None else by_appearance(groups)
        self.n_units = int(self.unit_of_row.max()) + 1
        stratum = np.zeros(self.n_units, dtype=np.intp)
        if scheme.stratified:
            classes = by_appearance(y)
            has_class = np.zeros((self.n_units, classes.max() + 1), dtype=bool)
            has_class[self.unit_of_row, classes] = True
            stratum = np.unique(has_class, axis=0, return_inverse=True)[1].ravel()
        self.strata = [np.flatnonzero(stratum == each) for each in range(stratum.max() + 1)]

    def rows(self, index: int, seed: int) -> Rows:
        """Return the rows of resample `index` in their original order, copies side by side."""
        scheme = self.scheme
        if scheme.method in ("disjoint", "kfold"):
            n_parts = 2 if scheme.method == "disjoint" else scheme.n
            split, part = divmod(index, n_parts)
            rng = stream(seed, scheme.method, split)
            # Dealt out like cards, so that the parts differ by one unit at most.
            deck = np.concatenate([rng.permutation(units) for units in self.strata])
            dealt = np.arange(self.n_units) % n_parts == part
            drawn = deck[dealt if scheme.method == "disjoint" else ~dealt]
        else:
            rng = stream(seed, scheme.method, index)
            drawn = np.concatenate([self._draw(units, rng) for units in self.strata])
        copies = np.bincount(drawn, minlength=self.n_units)[self.unit_of_row]
        return np.repeat(np.arange(len(copies)), copies)

    def _draw(self, units: Rows, rng: np.random.Generator) -> Rows:
        if self.scheme.method == "bootstrap":
            return units[rng.integers(len(units), size=len(units))]
        return rng.permutation(units)[: max(1, round(self.scheme.fraction * len(units)))]

    def check(self) -> None:
        """Refuse a scheme whose resamples could not differ, or could not be drawn."""
        scheme = self.scheme
        if scheme.method == "kfold" and scheme.n > self.n_units:
            raise InputError(
                f"resampling.n asks for {scheme.n} folds, but the data has only {self.n_units} "
                "rows or groups. Ask for fewer folds."
            )
        if scheme.method == "disjoint" and scheme.n % 2:
            raise InputError(
                f"resampling.n is {scheme.n}, but disjoint halves come in pairs. Make it even."
            )
        if scheme.method in ("bootstrap", "subsample") and all(
            len(units) == 1 or (scheme.method == "subsample" and self._takes_all(units))
            for units in self.strata
        ):
            raise InputError(
                "Every resample would be the whole dataset, so stability would be 1 by design. "
                "Lower resampling.fraction, or check that the groups are not the classes."
            )

    def _takes_all(self, units: Rows) -> bool:
        return round(self.scheme.fraction * len(units)) == len(units)


def by_appearance(values: NDArray[Any]) -> Rows:
    """Number distinct values in order of first appearance, so that their names cannot matter."""
    _, first, codes = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def shuffled_labels(
    y: NDArray[Any], groups: NDArray[Any] | None, rng: np.random.Generator
) -> NDArray[Any]:
    """Cut the tie between labels and features, and keep the one between labels and groups."""
    if groups is None:
        return rng.permutation(y)
    units = by_appearance(groups)
    label_of_unit = y[np.unique(units, return_index=True)[1]]
    if (label_of_unit[units] == y).all():
        return rng.permutation(label_of_unit)[units]
    shuffled = y.copy()
    shuffled[np.argsort(units, kind="stable")] = y[np.lexsort((rng.random(len(y)), units))]
    return shuffled
