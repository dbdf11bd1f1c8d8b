"""The space that a sampled design covers: its factors, and how points map to the unit cube."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import qmc

from simbench.arrays import Mask, Matrix
from simbench.errors import InputError, suggest
from simbench.study.design import level_text
from simbench.study.model import Factor, Range


@dataclass(frozen=True)
class FactorSpace:
    """Factors that each have a range or else a few levels. A point is a row with a column for each.

    Listed levels are categories even if they are numbers, since nothing was run between them.
    """

    factors: Sequence[Factor]
    #: The design's points that were run, and those that cannot exist.
    possible: pd.DataFrame
    impossible: pd.DataFrame

    @property
    def names(self) -> list[str]:
        """The factors' columns."""
        return [factor.name for factor in self.factors]

    @property
    def ranges(self) -> dict[str, Range]:
        """The range of each factor that has one, by its name."""
        return {each.name: each.range for each in self.factors if each.range is not None}

    @property
    def inputs(self) -> list[tuple[Factor, Any]]:
        """The factor behind each column of `encode`, with the level that it indicates, if any."""
        inputs: list[tuple[Factor, Any]] = []
        for factor in self.factors:
            # Of two levels, one indicator says all.
            levels = factor.levels[1:] if len(factor.levels) == 2 else factor.levels
            inputs += [(factor, None)] if factor.range else [(factor, each) for each in levels]
        return inputs

    def factor(self, name: str) -> Factor:
        """Return the factor of this name, or raise."""
        if name not in self.names:
            raise InputError(f"This study has no factor {name!r}. {suggest(name, self.names)}")
        return self.factors[self.names.index(name)]

    def encode(self, points: pd.DataFrame) -> Matrix:
        """Return points in the unit cube: a column per range, and indicators of the levels."""
        columns = [
            factor.range.position(points[factor.name].to_numpy(float))
            if factor.range
            else _has_level(points[factor.name], level)
            for factor, level in self.inputs
        ]
        return np.column_stack(columns).astype(float)

    def from_unit(self, unit: Matrix) -> pd.DataFrame:
        """Return the points for numbers from 0 to 1, with a column for each factor."""
        columns = {}
        for factor, shares in zip(self.factors, unit.T, strict=True):
            if factor.range:
                columns[factor.name] = factor.range.value_at(shares)
            else:
                n_levels = len(factor.levels)
                numbers = np.minimum((shares * n_levels).astype(int), n_levels - 1)
                columns[factor.name] = pd.Series([factor.levels[n] for n in numbers], dtype=object)
        return pd.DataFrame(columns)

    def spread_evenly(self, n_points: int) -> pd.DataFrame:
        """Return points that fill the space. `n_points` is a power of two."""
        return self.from_unit(qmc.Sobol(len(self.factors), rng=0).random(n_points))

    def along(self, name: str, n_values: int) -> list[Any]:
        """Return a factor's levels, or values that are evenly spaced on its range's scale."""
        factor = self.factor(name)
        if factor.range is None:
            return list(factor.levels)
        spacing = np.geomspace if factor.range.log else np.linspace
        return spacing(factor.range.low, factor.range.high, n_values).tolist()

    def can_exist(self, points: pd.DataFrame) -> Mask:
        """Return for each point whether the nearest of the design's points could exist."""
        if self.impossible.empty:
            return np.ones(len(points), dtype=bool)
        return self._neighbours.query(self.encode(points))[1] < len(self.possible)

    @cached_property
    def _neighbours(self) -> KDTree:
        return KDTree(np.vstack([self.encode(self.possible), self.encode(self.impossible)]))

    def checked(self, points: Any) -> pd.DataFrame:
        """Return a user's points as a table. Raise unless each has all factors, within bounds."""
        if isinstance(points, Mapping | pd.Series) and all(map(_is_scalar, dict(points).values())):
            points = [dict(points)]
        try:
            table = pd.DataFrame(points)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"points is no table ({error}). Give a DataFrame with the columns {self.names}."
            ) from None
        if missing := [name for name in self.names if list(table).count(name) != 1]:
            raise InputError(
                f"points needs one column {missing[0]!r}. This study's factors are {self.names}."
            )
        for factor in self.factors:
            check_values(factor, table[factor.name])
        return table


def _is_scalar(value: Any) -> bool:
    return np.ndim(value) == 0


def _has_level(values: pd.Series, level: Any) -> Mask:
    """Compare values with a level. pandas may have turned None into NaN, and 4 into 4.0."""
    if level is None:
        return values.isna().to_numpy()
    return values.astype(object).eq(level).to_numpy(bool, na_value=False)


def is_among(values: pd.Series, levels: Sequence[Any]) -> Mask:
    """Return which values equal one of some levels."""
    return np.any([_has_level(values, level) for level in levels], axis=0)


def check_values(factor: Factor, values: pd.Series) -> None:
    """Raise unless all values lie in a factor's range, or are among its levels."""
    if factor.range is None:
        is_known = is_among(values, factor.levels)
        allowed = f"only the levels {', '.join(map(level_text, factor.levels))}"
    else:
        low, high = factor.range.low, factor.range.high
        slack = 1e-9 * (high - low)  # A value computed as exp(log(high)) may lie just outside.
        numbers = pd.to_numeric(values, errors="coerce").astype(float)
        is_known, allowed = numbers.between(low - slack, high + slack), f"{low:g} to {high:g}"
    if not is_known.all():
        raise InputError(
            f"{factor.name} is {values[~is_known].tolist()[0]!r}, but the study covers {allowed}, "
            "and a surface says nothing beyond that. Run a study that covers it."
        )
