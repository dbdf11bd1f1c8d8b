"""The front door to every stability measure: its value, and its interval."""

from inspect import signature
from typing import Any

import numpy as np
from scipy.special import stdtrit

from simbench.errors import InputError, suggest
from simbench.measures.measure import Measure
from simbench.measures.nogueira import ROUNDING_NOISE, nogueira_interval
from simbench.measures.registry import STABILITY_MEASURES
from simbench.measures.runs import (
    Floats,
    PairScores,
    Selections,
    Undefined,
    read_runs,
    read_weights,
)
from simbench.parameters import check_arguments

RUNS_PER_BLOCK = 64


def stability(
    selections: Selections, n_features: int, measure: str = "nogueira", **options: Any
) -> float:
    """Return how well the selections of several runs agree. Higher is more stable.

    Parameters
    ----------
    selections : list of lists of int, or array of shape (n_runs, k)
        Per run, the selected columns, from 0; best first for the measures by rank. For
        "pearson", a weight for every feature.
    n_features : int
        The number of features that the runs chose from.
    measure : str
        A name from `STABILITY_MEASURES`.
    **options
        `penalty` for "davis"; `persistence` for "rank_biased_overlap"; `similarity` and
        `threshold` for the measures of similar sets, and `correction`, `n_draws` and
        `random_state` for those of them that are corrected for chance.

    Returns
    -------
    float
        NaN where the measure is undefined, with a `SimbenchWarning` that gives the reason.

    Examples
    --------
    >>> stability([[0, 1], [1, 2]], n_features=5, measure="dice")
    0.5
    """
    try:
        score, n_runs = _evaluate(selections, n_features, _look_up(measure, options), options)
        if callable(score):
            return float(_sum_per_run(score, n_runs).sum() / (n_runs * (n_runs - 1)))
        return float(score)
    except Undefined as reason:
        reason.warn(measure)
        return np.nan


def stability_interval(
    selections: Selections, n_features: int, measure: str = "nogueira", **options: Any
) -> tuple[float, float]:
    """Return a 95% interval for `stability`, conditional on the dataset.

    It says how far the value would move with other resamples of the same data, not with new
    data. "nogueira" has its own interval, and a mean over pairs of runs gets a jackknife over
    runs. The result is (NaN, NaN) for the other measures, for a jackknife of two runs, and where
    the width would be zero.

    Parameters
    ----------
    selections : list of lists of int
        For each run, the columns that it selected, counted from 0.
    n_features : int
        The number of features that the runs chose from.
    measure : str
        A name from `STABILITY_MEASURES`.
    **options
        The measure's options, as for `stability`.

    Returns
    -------
    low, high : float
        The ends of the interval.
    """
    entry = _look_up(measure, options)
    if measure == "nogueira":
        return nogueira_interval(selections, n_features)
    try:
        score, n_runs = _evaluate(selections, n_features, entry, options)
        if not callable(score) or n_runs < 3:
            return np.nan, np.nan
        sums = _sum_per_run(score, n_runs)
    except Undefined as reason:
        reason.warn(measure)
        return np.nan, np.nan

    without_one = (sums.sum() - 2 * sums) / ((n_runs - 1) * (n_runs - 2))
    error = np.sqrt((n_runs - 1) * without_one.var())
    if error < ROUNDING_NOISE:
        return np.nan, np.nan
    ends = without_one.mean() + stdtrit(n_runs - 1, [0.025, 0.975]) * error
    if options.get("correction") != "none":  # Without it the score is a count of features.
        ends = ends.clip(entry.lowest, entry.highest)
    return float(ends[0]), float(ends[1])


def _look_up(name: str, options: dict[str, Any]) -> Measure:
    if not isinstance(name, str) or name not in STABILITY_MEASURES:
        raise InputError(f"{name!r} is no stability measure. {suggest(name, STABILITY_MEASURES)}")
    known = list(signature(STABILITY_MEASURES[name].load()).parameters)[1:]
    for option in options:
        if option not in known:
            raise InputError(f"{name} has no option {option!r}. {suggest(option, known)}")
    return STABILITY_MEASURES[name]


def _evaluate(
    selections: Selections, n_features: int, measure: Measure, options: dict[str, Any]
) -> tuple[float | PairScores, int]:
    function = measure.load()
    runs = (
        read_weights(selections, n_features)
        if measure.input == "weights"
        else read_runs(selections, n_features, ordered=measure.input in ("top lists", "rankings"))
    )
    return function(runs, **check_arguments(function, options)), len(runs)


def _sum_per_run(scores: PairScores, n_runs: int) -> Floats:
    """Return each run's summed score with all others, without holding all pairs at once."""
    sums = np.zeros(n_runs)
    for start in range(0, n_runs, RUNS_PER_BLOCK):
        stop = min(start + RUNS_PER_BLOCK, n_runs)
        with np.errstate(divide="ignore", invalid="ignore"):
            block = scores(start, stop)
        block[:, : stop - start] = np.triu(block[:, : stop - start], 1)
        sums[start:stop] += block.sum(axis=1)
        sums[start:] += block.sum(axis=0)
    if not np.isfinite(sums).all():
        raise Undefined(
            "a run selected nothing or all features, or chance alone gives the highest score, so "
            "the score of a pair of runs is 0 / 0"
        )
    return sums
