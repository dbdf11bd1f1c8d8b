"""What `Results.surface` returns."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from simbench.analysis.factor_space import check_values
from simbench.analysis.regions import confirmed_regions, is_ahead, paired_difference, regions_table
from simbench.analysis.surface_model import ESTIMATE, SurfaceModel
from simbench.errors import InputError, SimbenchWarning, suggest
from simbench.parameters import AtLeastTwo, checked
from simbench.phrases import counted, joined

#: Given a point's number, some series and a count, return a row for each of so many fresh draws at
#: that point, with the measure in a column per series.
DrawAgain = Callable[[int, Sequence[str], int], pd.DataFrame]


class Surface:
    """One measure as a smooth function of the factors of a sampled design, for each selector.

    `Results.surface` returns it; you never build one yourself. It describes the mean over all
    populations that the generator makes at a point. A selector whose own settings vary has a
    surface for each combination, with a name such as "relieff (n_neighbors=3)".
    """

    def __init__(self, model: SurfaceModel, draw_again: DrawAgain) -> None:
        self._model, self._draw_again = model, draw_again

    @property
    def quality(self) -> pd.DataFrame:
        """A row per selector, on how well its surface fits.

        `cv_error` is the root mean squared error at each point, of the surface fitted without that
        point, and `cv_r2` the share of variance that this explains. Both include the noise of a
        single draw. `median_width` is that of the 95% intervals. `is_poor` is true, and a warning
        was given, if these are wider than 0.3 of the measure's range, or if neighbouring points err
        alike, which shows a pattern that the surface misses.
        """
        return self._model.quality.copy()

    def predict(self, points: Any) -> pd.DataFrame:
        """Return each selector's mean at some points.

        Parameters
        ----------
        points : DataFrame or dict
            A column for each factor, named as in `summary`. Values outside the ranges are refused.

        Returns
        -------
        DataFrame
            For each `selector` the points in their order, with `estimate`, and its 95% interval
            from `low` to `high`.
        """
        points, model = self._checked(points), self._model
        parts = []
        for series in model.series:
            parts.append(pd.concat([points, model.at(series, points).table()], axis=1))
            parts[-1].insert(0, "selector", series)
        return pd.concat(parts, ignore_index=True)

    def compare(self, first: str, second: str, points: Any) -> pd.DataFrame:
        """Return the paired difference of two selectors at some points.

        Parameters
        ----------
        first, second : str
            The selectors. The difference is the first's mean minus the second's.
        points : DataFrame or dict
            As for `predict`.

        Returns
        -------
        DataFrame
            The points with `estimate`, `low` and `high`. Each 95% interval holds for its own point,
            so among many points a few exclude 0 by chance. `regions` allows for that.
        """
        points, model = self._checked(points), self._model
        difference = model.at(self._known(first), points) - model.at(self._known(second), points)
        return pd.concat([points, difference.table()], axis=1)

    def threshold(
        self, factor: str, level: float, at: Mapping[str, Any] | None = None
    ) -> pd.DataFrame:
        """Return the value of a factor at which each selector's mean reaches a level.

        Parameters
        ----------
        factor : str
            A factor that has a range. If the mean rises with it, the result is the least value
            that reaches the level; if it falls, the greatest.
        level : float
            A value of the measure.
        at : dict, optional
            The values of other factors. The mean is averaged over those that are left out.

        Returns
        -------
        DataFrame
            A row per `selector` with `estimate`, `low` and `high`. The estimate is NaN if no value
            in the range reaches the level, and the range's end if all do. An end of the 95%
            interval is infinite if the level may not be reached in the range.
        """
        space, at = self._model.space, dict(at or {})
        if space.factor(factor).range is None:
            raise InputError(f"{factor} has levels, and no range. {suggest('', space.ranges)}")
        if factor in at:
            raise InputError(f"at fixes {factor}, whose threshold is sought. Leave it out of at.")
        if not isinstance(level, Real) or not np.isfinite(float(level)):
            raise InputError(f"level is {level!r}, but it should be a number, such as 0.8.")
        for name, value in at.items():
            check_values(space.factor(name), pd.Series([value], dtype=object))
        rows = [(s, *self._model.threshold(s, factor, level, at)) for s in self._model.series]
        return pd.DataFrame(rows, columns=["selector", *ESTIMATE])

    def sensitivity(self) -> pd.DataFrame:
        """Return each factor's share of the variance of each selector's mean (Sobol indices).

        Returns
        -------
        DataFrame
            A row per `selector` and `factor`. `first_order` is the factor's share alone, and
            `total` that with all its interactions. They describe the chosen ranges only, and are
            0 for a selector whose mean is not shown to vary.
        """
        model = self._model
        if not model.space.impossible.empty:
            warnings.warn(
                f"{counted(len(model.space.impossible), 'point')} of the design cannot exist, but "
                "shares of variance are over all combinations of the ranges, so they rest in part "
                "on extrapolation. Choose ranges in which all combinations can exist.",
                SimbenchWarning,
                stacklevel=2,
            )
        parts = {series: model.sobol_indices(series) for series in model.series}
        return pd.concat(parts, names=["selector"]).reset_index(0).reset_index(drop=True)

    def regions(self) -> pd.DataFrame:
        """Part the space into a few regions, and say which selector wins in each.

        A shallow tree is grown on the first half of the points. Its verdicts come from the second
        half alone, whose datasets it never saw. Controls do not compete.

        Returns
        -------
        DataFrame
            A row per `region`, which is given in words and, in `query`, for `DataFrame.query`.
            `share` is its part of the space. `winner` is a selector that is shown to be ahead of
            every other there, or "tied". `best` lists the `leader` of the first half, with those
            that it is not shown to be ahead of. `estimate`, `low` and `high` give its lead over
            its closest `rival` on the `n_points` fresh points. The 95% intervals hold together.
        """
        return regions_table(confirmed_regions(self._model))

    @checked
    def worst_case(self, selector: str, *, replicates: AtLeastTwo = 30) -> pd.DataFrame:
        """Find the point at which a selector trails its best rival most, and check it afresh.

        A search flatters what it finds. So both selectors are fitted again, in this process, on
        new populations at that point. Those fits are not stored.

        Parameters
        ----------
        selector : str
            The selector. All others but the controls are its rivals.
        replicates : int
            The number of fresh draws.

        Returns
        -------
        DataFrame
            One row: `selector`, `rival`, the point's factors, and the difference between the two,
            the selector's mean minus the rival's. `predicted` is the surface's. `estimate`, `low`
            and `high` are from the fresh draws alone, as are `verdict` and `replicates`.
        """
        model, selector = self._model, self._known(selector)
        rivals = [name for name in model.competitors if name != selector]
        if not rivals:
            raise InputError(f"{selector} has no rival in this study. Add a selector.")
        points = model.space.possible[model.values[selector].notna()]
        inputs = model.space.encode(points)
        mine = model.model(selector).predict(inputs)
        gaps = pd.DataFrame(
            {r: mine - model.model(r).predict(inputs) for r in rivals}, points.index
        )
        gaps = gaps.where(model.values[rivals].notna())  # A rival that failed there has no lead.
        point, rival = (model.sign * gaps).stack().idxmin()

        fresh = self._draw_again(point, [selector, rival], replicates)
        fresh = fresh.dropna()
        found = paired_difference(fresh[selector], fresh[rival], model.step)
        verdict = "not enough evidence" if np.isnan(found.low) else "no difference shown"
        if is_ahead(found, model.sign):
            verdict = "ahead"
        elif is_ahead(found, -model.sign):
            verdict = "behind"
        row = {"selector": selector, "rival": rival, **points.loc[[point]].to_dict("records")[0]}
        row |= {"predicted": gaps.loc[point, rival], **dict(zip(ESTIMATE, found, strict=True))}
        return pd.DataFrame([row | {"verdict": verdict, "replicates": len(fresh)}])

    def _known(self, selector: str) -> str:
        """Return a selector's name, and raise if it has no surface."""
        if selector not in self._model.series:
            raise InputError(
                f"There is no surface of {selector!r}. {suggest(selector, self._model.series)}"
            )
        return selector

    def _checked(self, points: Any) -> pd.DataFrame:
        """Return a user's points as a table, and warn of those that seem unable to exist."""
        table = self._model.space.checked(points).reset_index(drop=True)
        if taken := [name for name in ("selector", *ESTIMATE) if name in table]:
            raise InputError(
                f"points has a column {taken[0]!r}, which the result needs. Give only the factors, "
                f"as in points[{self._model.space.names}]."
            )
        if n_doubtful := int((~self._model.space.can_exist(table)).sum()):
            warnings.warn(
                f"{counted(n_doubtful, 'point')} of these lie among combinations of the factors "
                "that cannot exist. The surface is extrapolated there.",
                SimbenchWarning,
                stacklevel=3,
            )
        return table

    def __repr__(self) -> str:
        model = self._model
        errors = model.quality["cv_error"]
        return (
            f"<Surface of {model.measure.name} over {joined(model.space.names)}, for "
            f"{counted(len(model.series), 'selector')}; cross-validated error {errors.min():.2g} "
            f"to {errors.max():.2g}>"
        )
