"""Which characteristics of the data matter, and how much beside the choice of selector."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simbench.measures.registry import MEASURES
from simbench.stats.estimate import MIN_REPLICATES, Estimate
from simbench.stats.intervals import t_estimate, t_interval
from simbench.stats.paired import complete, fully_crossed, least_step, level_means

DATA, SELECTOR, BOTH = "all data characteristics", "series", "selector with data"


@dataclass(frozen=True)
class Effect:
    """The change in a measure from one level of a factor to another, averaged over all else."""

    factor: str
    start: object
    end: object
    change: Estimate
    n_replicates: int

    @property
    def is_enough(self) -> bool:
        return self.n_replicates >= MIN_REPLICATES

    @property
    def is_shown(self) -> bool:
        return self.is_enough and self.change.low * self.change.high > 0


def factor_effects(table: pd.DataFrame, measure: str, factors: list[str]) -> list[Effect]:
    """Return each factor's largest change between two levels.

    The intervals hold together over all pairs of levels, so picking the largest does no harm.
    """
    table = complete(table, measure)
    tables = {
        f: fully_crossed(table, f, [o for o in (*factors, SELECTOR) if o != f]) for f in factors
    }
    means = {f: level_means(rows, measure, f) for f, rows in tables.items() if len(rows)}
    n_pairs = sum(levels.shape[1] * (levels.shape[1] - 1) // 2 for levels in means.values())
    span = MEASURES[measure].highest - MEASURES[measure].lowest if measure in MEASURES else np.inf
    effects = []
    for factor, levels in means.items():
        if levels.shape[1] > 1:
            first, last = sorted((levels.mean().argmax(), levels.mean().argmin()))
            first, last = (0, levels.shape[1] - 1) if first == last else (first, last)
            step = least_step(tables[factor], measure, levels.shape[1])
            change = t_estimate(levels.iloc[:, last] - levels.iloc[:, first], step, n_pairs)
            change = Estimate(*np.clip(change, -span, span).tolist())
            start, end = levels.columns[first], levels.columns[last]
            effects.append(Effect(factor, start, end, change, len(levels)))
    return effects


class VarianceShares:
    """Splits the variance among a full grid's cells into that of each factor and each pair.

    Sums of squares are taken from products of different replicates, so that the noise of
    sampling adds nothing to them. Intervals come from leaving out one replicate at a time.
    The shares describe the chosen levels only.
    """

    def __init__(self, values: NDArray[np.float64], factors: list[str]) -> None:
        """`values` has an axis for the replicates, then one for each factor."""
        self.n_replicates, self.factors = len(values), factors
        axes = range(1, values.ndim)

        def mean_keeping(*kept: int) -> NDArray[np.float64]:
            return values.mean(axis=tuple(a for a in axes if a not in kept), keepdims=True)

        grand = mean_keeping()
        parts: dict[tuple[int, ...], NDArray[np.float64]]
        parts = {(axis,): mean_keeping(axis) - grand for axis in axes}
        for a, b in combinations(axes, 2):
            parts[a, b] = mean_keeping(a, b) - parts[a,] - parts[b,] - grand
        total = _variance(values - grand)
        self._parts = {
            " × ".join(factors[axis - 1] for axis in term): _variance(part)  # noqa: RUF001
            for term, part in parts.items()
        }
        #: The factors, then their pairs.
        self.terms = list(self._parts)
        if SELECTOR in factors and len(factors) > 1:
            data_axes = [axis for axis in axes if factors[axis - 1] != SELECTOR]
            self._parts[DATA] = _variance(mean_keeping(*data_axes) - grand)
            self._parts[BOTH] = total - self._parts[DATA] - self._parts[SELECTOR]
        self._total = np.where(total > 1e-12, total, np.nan)

    @classmethod
    def of(cls, table: pd.DataFrame, measure: str, factors: list[str]) -> "VarianceShares | None":
        """Return the shares, or None unless the cells make a full grid whose scores vary."""
        table = complete(table, measure)
        factors = [f for f in (*factors, SELECTOR) if table[f].nunique(dropna=False) > 1]
        codes = [pd.factorize(table[f], use_na_sentinel=False)[0] for f in ("replicate", *factors)]
        if len(factors) < 2 or len(table) != np.prod(shape := [c.max() + 1 for c in codes]):
            return None
        values = np.full(shape, np.nan)
        values[tuple(codes)] = table[measure]
        shares = cls(values, factors)
        return None if np.isnan(shares._total[0]) else shares

    def has(self, term: str) -> bool:
        return term in self._parts

    def share(self, term: str) -> Estimate:
        """Return a term's share of the variance among cells."""
        estimate = self._jackknife(self._parts[term] / self._total, 1)
        return Estimate(*np.clip(estimate, 0, 1).tolist())

    def lead(self, term: str, rival: str, n_comparisons: int = 1) -> Estimate:
        """Return by how much one term's share exceeds another's."""
        return self._jackknife(
            (self._parts[term] - self._parts[rival]) / self._total, n_comparisons
        )

    def _jackknife(self, values: NDArray[np.float64], n_comparisons: int) -> Estimate:
        n = self.n_replicates
        if n < MIN_REPLICATES:
            return Estimate(float(values[0]))
        error = np.sqrt((n - 1) * values[1:].var())
        # Replicates that agree exactly do not make a share certain.
        return t_interval(float(values[0]), max(error, 0.001), n - 1, n_comparisons)


def _variance(part: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the mean square of what the replicates share: from all, then without each one."""
    flat = part.reshape(len(part), -1)
    n = len(flat)
    if n == 1:
        return np.array([(flat**2).mean()])
    with_others = (flat * (flat.sum(axis=0) - flat)).mean(axis=1)
    overall = with_others.sum() / (n * (n - 1))
    if n == 2:
        return np.array([overall])
    return np.append(overall, (with_others.sum() - 2 * with_others) / ((n - 1) * (n - 2)))
