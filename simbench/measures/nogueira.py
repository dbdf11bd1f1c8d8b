"""Nogueira's measure, with its variance, interval and tests.

All of it is conditional on the dataset, and rests on a normal approximation for many runs.

Nogueira, Sechidis and Brown (2018). On the Stability of Feature Selection Algorithms. Journal of
Machine Learning Research 18(174), 1-54.
"""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import ndtr, ndtri

from simbench.measures.inputs import Runs, Selections, Undefined, read_runs
from simbench.parameters import OpenShare, check_arguments

ROUNDING_NOISE = 1e-12  # A standard error below this is zero.


class ZTest(NamedTuple):
    """A statistic that is standard normal under the null hypothesis, and its p-value."""

    statistic: float
    p_value: float


def nogueira(runs: Runs) -> float:
    """Return 1 - m / (m - 1) * sum f (1 - f) / (k (1 - k / p)).

    A feature is selected in a share f of the m runs, and k is their mean size.
    """
    runs.require_variation()
    m = len(runs)
    shares, k = runs.counts / m, len(runs.indices) / m
    return float(1 - m / (m - 1) * (shares @ (1 - shares)) / (k * (1 - k / runs.n_features)))


def nogueira_variance(selections: Selections, n_features: int) -> float:
    """Return the estimated variance of Nogueira's measure; always 0 for two runs of one size.

    Parameters
    ----------
    selections : list of lists of int
        For each run, the columns that it selected, counted from 0.
    n_features : int
        The number of features that the runs chose from.

    Returns
    -------
    float
        NaN where the measure is undefined.
    """
    return _estimate(selections, n_features)[1]


def nogueira_interval(
    selections: Selections, n_features: int, *, confidence: OpenShare = 0.95
) -> tuple[float, float]:
    """Return the interval of Nogueira's measure, or (NaN, NaN) if it would have no width.

    Parameters
    ----------
    selections : list of lists of int
        For each run, the columns that it selected, counted from 0.
    n_features : int
        The number of features that the runs chose from.
    confidence : float
        The level of the interval.

    Returns
    -------
    low, high : float
        From the normal approximation. They are not cut to the measure's range.
    """
    check_arguments(nogueira_interval, {"confidence": confidence})
    value, variance = _estimate(selections, n_features)
    margin = float(ndtri((1 + confidence) / 2) * np.sqrt(variance or np.nan))
    return value - margin, value + margin


def nogueira_test(
    selections: Selections, n_features: int, threshold: Annotated[float, Field(ge=-1, le=1)]
) -> ZTest:
    """Test, one-sided, whether the stability is above `threshold`.

    Parameters
    ----------
    selections : list of lists of int
        For each run, the columns that it selected, counted from 0.
    n_features : int
        The number of features that the runs chose from.
    threshold : float
        The stability under the null hypothesis.

    Returns
    -------
    ZTest
        A named tuple of the `statistic` and its `p_value`. Both are NaN if the estimated variance
        is 0.
    """
    check_arguments(nogueira_test, {"threshold": threshold})
    value, variance = _estimate(selections, n_features)
    statistic = _standardise(value - threshold, variance)
    return ZTest(statistic, float(ndtr(-statistic)))


def nogueira_compare(
    first: Selections, second: Selections, n_features: int, n_features_second: int | None = None
) -> ZTest:
    """Test, two-sided, whether two independent sets of runs differ in stability.

    The statistic is positive when `second` is the more stable.

    Parameters
    ----------
    first : list of lists of int
        For each run of the first set, the columns that it selected.
    second : list of lists of int
        The same for the second set.
    n_features : int
        The number of features that the runs chose from.
    n_features_second : int, optional
        That number for the second set, if it differs.

    Returns
    -------
    ZTest
        A named tuple of the `statistic` and its `p_value`. Both are NaN if the estimated variance
        is 0.
    """
    value, variance = _estimate(first, n_features)
    other, other_variance = _estimate(
        second, n_features if n_features_second is None else n_features_second
    )
    statistic = _standardise(other - value, variance + other_variance)
    return ZTest(statistic, float(2 * ndtr(-abs(statistic))))


def _estimate(selections: Selections, n_features: int) -> tuple[float, float]:
    """Return the measure and its variance, which comes from the influence of each run."""
    runs = read_runs(selections, n_features)
    try:
        value = nogueira(runs)
    except Undefined as reason:
        reason.warn("nogueira")
        return np.nan, np.nan
    m, p = len(runs), runs.n_features
    shares = runs.sizes / p
    share = shares.mean()
    agreement = np.bincount(runs.run_of_entry, runs.counts[runs.codes], minlength=m) / (m * p)
    # Terms that are the same for every run are left out: they add no variance.
    influence = agreement - shares * share + value * shares * (share - 0.5)
    variance = float(4 / m * (influence / (share * (1 - share))).var())
    return value, variance if variance > ROUNDING_NOISE**2 else 0.0


def _standardise(difference: float, variance: float) -> float:
    """Return the z statistic; NaN, with a warning, if the variance is 0."""
    if variance == 0:
        Undefined("the estimated variance is 0; use more runs").warn("The test")
        return np.nan
    return float(difference / np.sqrt(variance))
