"""Simulated batch effects."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from simbench.data.dataset import Dataset
from simbench.data.value_kinds import is_counts


def in_two_batches(
    dataset: Dataset, shifts: NDArray[np.float64], confounding: float, rng: np.random.Generator
) -> Dataset:
    """Part the samples, and move each feature by its shift, in standard deviations.

    The shifts follow the features' names in sorted order, so that the layout decides nothing.
    """
    levels = dataset.outcome.sides(dataset.y)
    units = dataset.units()
    level_of_unit = levels[np.unique(units, return_index=True)[1]]
    is_second = np.zeros(len(level_of_unit), dtype=bool)
    for level in np.unique(level_of_unit):
        own = rng.permutation(np.flatnonzero(level_of_unit == level))
        share = (1 + confounding if level % 2 else 1 - confounding) / 2
        is_second[own[: round(share * len(own))]] = True
    is_second = is_second[units]

    shifts = shifts[np.argsort(np.argsort(dataset.feature_names))]
    lowered = np.abs(shifts) * (is_second[:, None] == (shifts > 0))
    X, training = dataset.X, dataset.training_rows().X
    if is_counts(X):  # Thinning keeps counts whole.
        left = np.exp(-lowered * np.nan_to_num(np.nanstd(np.log1p(training), axis=0)))
        X = np.where(np.isnan(X), X, rng.binomial(np.nan_to_num(X).astype(np.int64), left))
    else:
        X = X - lowered * np.nan_to_num(np.nanstd(training, axis=0))
    batch = np.where(is_second, "2", "1")
    if dataset.batch is not None:
        batch = np.char.add(np.char.add(dataset.batch.astype(str), "/"), batch)
    return replace(dataset, X=X, batch=batch)
