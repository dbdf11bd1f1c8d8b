"""Each feature's own difference between the classes, tested on a whole dataset."""

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from simbench.data.dataset import Dataset
from simbench.linear import Matrix, indicators, without
from simbench.outcomes import by_appearance, levels_by_appearance
from simbench.resampling import shuffled_labels
from simbench.seeds import stream
from simbench.selectors._helpers.moderation import Design, ModeratedFit

N_SHUFFLES = 499
LEAST_DISTINCT = 100  # With fewer ways to shuffle, as with four pairs, the shuffles prove nothing.
SHUFFLES_AT_ONCE = 50


def class_differences(dataset: Dataset) -> pd.DataFrame:
    """Return `effect`, `direction` and `q_value` by feature, allowing for the study's design."""
    classes, y = levels_by_appearance(dataset.y)
    groups = None if dataset.groups is None else by_appearance(dataset.groups)
    varies = (dataset.X[0] != dataset.X).any(axis=0)
    fit = ModeratedFit(Design.of(dataset.X[:, varies], y, groups, dataset.nuisance()))
    q_values = false_discovery_control(fit.p_values)

    rows, rng = fit.design.rows, stream("signature")
    groups, batch = (None if each is None else each[rows] for each in (groups, dataset.batch))
    shuffles = np.array([shuffled_labels(y[rows], groups, rng, batch) for _ in range(N_SHUFFLES)])
    if len(np.unique(shuffles, axis=0)) >= LEAST_DISTINCT:
        q_values = np.maximum(q_values, _shuffled_q_values(fit, shuffles))

    members = without(indicators(fit.design.y), fit.design.nuisance)
    means = np.linalg.pinv(members, rcond=1e-9) @ fit.adjusted
    with np.errstate(divide="ignore", invalid="ignore"):
        effects = np.ptp(means, axis=0) / np.sqrt(fit.variances)
    directions = [f"higher in {label}" for label in classes[means.argmax(axis=0)]]
    columns = {"effect": effects, "direction": directions, "q_value": q_values}
    return pd.DataFrame(columns, pd.Index(np.array(dataset.feature_names, object)[varies]))


def _shuffled_q_values(fit: ModeratedFit, shuffles: np.ndarray) -> Matrix:
    """Return q-values that hold for zeros, heavy tails and correlation, where the F law does not.

    None is below the share of shuffles whose best feature beats the true best. So on data without
    a signal, any feature passes a level no more often than that level says.
    """
    order = np.argsort(fit.f)
    ranked, n_as_high, n_beaten = fit.f[order] * (1 - 1e-9), np.zeros(len(order)), 0
    for start in range(0, len(shuffles), SHUFFLES_AT_ONCE):
        null = fit.f_of(_contrasts(fit, shuffles[start : start + SHUFFLES_AT_ONCE]))
        n_beaten += int((null.max(axis=1) >= ranked[-1]).sum())
        n_as_high += null.size - np.searchsorted(np.sort(null, axis=None), ranked)
    rates = n_as_high / len(shuffles) / (len(order) - np.searchsorted(fit.f[order], ranked))
    least = (1 + n_beaten) / (1 + len(shuffles))
    return np.clip(np.minimum.accumulate(rates), least, 1)[np.argsort(order)]


def _contrasts(fit: ModeratedFit, shuffles: np.ndarray) -> Matrix:
    """Return what `Design.contrasts` does, for many shuffles at once."""
    members = (shuffles[..., None] == np.arange(shuffles.max() + 1)).astype(np.float64)
    directions, lengths, _ = np.linalg.svd(
        without(members, fit.design.nuisance), full_matrices=False
    )
    return (directions * (lengths > 1e-9)[:, None])[..., : fit.n_contrasts]
