"""Each feature's own tie to the outcome, tested on a whole dataset."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import false_discovery_control

from simbench.data.dataset import Dataset
from simbench.linear import Matrix, indicators, without
from simbench.outcomes.base import levels_by_appearance
from simbench.resampling import shuffled_labels
from simbench.seeds import stream
from simbench.selectors._helpers.moderation import Design, ModeratedFit
from simbench.selectors.cox import wald_test

N_SHUFFLES = 499
LEAST_DISTINCT = 100  # With fewer ways to shuffle, as with four pairs, the shuffles prove nothing.
SHUFFLES_AT_ONCE = 50

Effects = tuple[Matrix, Any]


def own_effects(dataset: Dataset) -> pd.DataFrame:
    """Return `effect`, `direction` and `q_value` by feature, allowing for the study's design."""
    y = dataset.outcome.numeric(dataset.y)
    groups = None if dataset.groups is None else dataset.units()
    dataset = dataset.take_columns(np.flatnonzero((dataset.X[0] != dataset.X).any(axis=0)))
    fit = ModeratedFit(Design.of(dataset.X, y, groups, dataset.nuisance()))
    q_values = false_discovery_control(fit.p_values)

    rows, rng = fit.design.rows, stream("signature")
    groups, batch = (None if each is None else each[rows] for each in (groups, dataset.batch))
    shuffles = np.array([shuffled_labels(y[rows], groups, rng, batch) for _ in range(N_SHUFFLES)])
    if len(np.unique(shuffles, axis=0)) >= LEAST_DISTINCT:
        q_values = np.maximum(q_values, _shuffled_q_values(fit, shuffles))

    with np.errstate(divide="ignore", invalid="ignore"):
        effects, directions = _EFFECTS[dataset.outcome.name](dataset, fit)
    columns = {"effect": effects, "direction": directions, "q_value": q_values}
    return pd.DataFrame(columns, pd.Index(dataset.feature_names, dtype=object))


def _class_differences(dataset: Dataset, fit: ModeratedFit) -> Effects:
    members = without(indicators(fit.design.y), fit.design.nuisance)
    means = np.linalg.pinv(members, rcond=1e-9) @ fit.adjusted
    highest = levels_by_appearance(dataset.y)[0][means.argmax(axis=0)]
    return np.ptp(means, axis=0) / np.sqrt(fit.variances), [f"higher in {each}" for each in highest]


def _partial_correlations(dataset: Dataset, fit: ModeratedFit) -> Effects:
    response = without(fit.design.y, fit.design.nuisance)
    r = response @ fit.adjusted / np.linalg.norm(response) / np.sqrt(fit.total_squares)
    return np.abs(r), np.where(r > 0, "rises with the outcome", "falls with the outcome")


def _log_hazard_ratios(dataset: Dataset, fit: ModeratedFit) -> Effects:
    logs = wald_test(dataset.X, dataset.y, dataset.nuisance())[0] * dataset.X.std(axis=0)
    return np.abs(logs), np.where(logs > 0, "higher with early events", "lower with early events")


_EFFECTS = {
    "classes": _class_differences,
    "continuous": _partial_correlations,
    "survival": _log_hazard_ratios,
}


def _shuffled_q_values(fit: ModeratedFit, shuffles: NDArray[Any]) -> Matrix:
    """Return q-values that hold for zeros, heavy tails and correlation, where the F law does not.

    None is below the share of shuffles whose best feature beats the true best. So on data without
    a signal, any feature passes a level no more often than that level says.
    """
    order = np.argsort(fit.f)
    ranked, n_as_high, n_beaten = fit.f[order] * (1 - 1e-9), np.zeros(len(order)), 0
    for start in range(0, len(shuffles), SHUFFLES_AT_ONCE):
        null = fit.f_of(fit.design.contrasts_of(shuffles[start : start + SHUFFLES_AT_ONCE]))
        n_beaten += int((null.max(axis=1) >= ranked[-1]).sum())
        n_as_high += null.size - np.searchsorted(np.sort(null, axis=None), ranked)
    rates = n_as_high / len(shuffles) / (len(order) - np.searchsorted(fit.f[order], ranked))
    least = (1 + n_beaten) / (1 + len(shuffles))
    return np.clip(np.minimum.accumulate(rates), least, 1)[np.argsort(order)]
