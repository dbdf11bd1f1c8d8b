"""The features of real data that a selector keeps often, and that truly go with the outcome."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from simbench.analysis.store_reader import task_data_of
from simbench.arrays import Floats, Labels
from simbench.data.dataset import Dataset
from simbench.errors import InputError, SimbenchWarning
from simbench.execution.task_data import unsupervised
from simbench.linear import indicators
from simbench.outcomes.base import levels_by_appearance
from simbench.resampling import label_shuffler
from simbench.seeds import stream
from simbench.selectors.cox import wald_test
from simbench.selectors.moderated_t import LinearDesign, ModeratedFit
from simbench.store.database import Store
from simbench.study.drawing import preprocessed
from simbench.study.model import Cell, Study

N_SHUFFLES = 499
# If a larger share of the shuffles repeats the true labels, as with five pairs, they can show
# nothing at the usual level of 0.05.
MAX_REPEATS = 0.045
SHUFFLES_AT_ONCE = 50
UNCHECKED = (
    "The samples are too few for shuffled labels to check the q-values, so these hold only for "
    "features that are about normal. On skewed values, noise often passes."
)
TEST_COLUMNS = ["effect", "direction", "q_value"]

#: Each feature's effect size, and its direction in words.
EffectSizes = tuple[Floats, Any]


class SignatureFinder:
    """Joins each selector's frequencies to the features' tests, which it runs once per dataset."""

    def __init__(self, study: Study, store: Store) -> None:
        self._study, self._store = study, store
        self._tests: dict[str, pd.DataFrame] = {}
        #: By a dataset's name, why its features could not be tested.
        self.faults: dict[str, str] = {}
        #: The names of the datasets that have a signature of which `UNCHECKED` is true.
        self.unchecked: set[str] = set()

    def table(self, features: pd.DataFrame) -> pd.DataFrame:
        """Return a row for each cell on real data, k and feature that was ever kept."""
        if features.empty:
            return pd.DataFrame()
        parts = []
        kept = features[features["frequency"] > 0]
        for (number, _), rows in kept.groupby(["cell", "k"], sort=False):
            cell = self._study.cells[number]
            if cell.source.is_real:
                parts.append(self._signature(cell, rows))
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

    def _signature(self, cell: Cell, frequencies: pd.DataFrame) -> pd.DataFrame:
        """Mark the features that are both frequent and significant, and put them first."""
        rows = frequencies.join(self._tests_of(cell), on="feature")
        is_significant = rows["q_value"] <= self._study.error_rate
        is_frequent = rows["frequency"] >= self._study.min_frequency
        rows["in_signature"] = is_significant & is_frequent & (not cell.selector.is_control)
        name = cell.source.name
        if not rows["is_checked"][rows["in_signature"]].all() and name not in self.unchecked:
            self.unchecked.add(name)
            warnings.warn(f"The signature of {name}: {UNCHECKED}", SimbenchWarning, stacklevel=1)
        rows = rows.sort_values(["in_signature", "frequency"], ascending=False, kind="stable")
        columns = ["cell", "k", "feature", "in_signature", "frequency", "null_frequency"]
        return rows.reindex(columns=[*columns, *TEST_COLUMNS])

    def _tests_of(self, cell: Cell) -> pd.DataFrame:
        """Return the tests of a cell's features, or no rows if they cannot be run."""
        key = f"{cell.data_key} {cell.preprocessing}"
        if key not in self._tests:
            try:
                self._tests[key] = univariate_tests(self.whole_dataset(cell, adjusted=False))
            except (InputError, ImportError, AttributeError) as error:  # Or a user's step is gone.
                self.faults[cell.source.name] = str(error)
                self._tests[key] = pd.DataFrame(columns=[*TEST_COLUMNS, "is_checked"], dtype=float)
        return self._tests[key]

    def whole_dataset(self, cell: Cell, *, adjusted: bool) -> Dataset:
        """Return the training rows, preprocessed but for the scaling and the prefilter.

        Steps that see the outcome are left out too, since behind them noise looks significant.
        """
        adjust = adjusted and cell.preprocessing.adjust
        steps = replace(cell.preprocessing, prefilter=None, scale="raw", adjust=adjust)
        with task_data_of(self._study, self._store, cell) as cache:
            train = cache.split(cell, 0)[0]
            steps, no_rows = unsupervised(steps, train), train.take_rows(np.arange(0))
            return preprocessed(steps, train, no_rows, np.random.default_rng(0))[0]


def univariate_tests(dataset: Dataset) -> pd.DataFrame:
    """Test each feature that varies against the outcome, allowing for the study's design.

    Return `TEST_COLUMNS` and `is_checked` by feature. A q-value is the larger of Benjamini and
    Hochberg's and of one from shuffled labels, unless the samples are too few to shuffle.
    """
    y = dataset.outcome.numeric(dataset.y)
    groups = None if dataset.groups is None else dataset.units()
    dataset = dataset.take_columns(np.flatnonzero((dataset.X[0] != dataset.X).any(axis=0)))
    fit = ModeratedFit(LinearDesign.of(dataset.X, y, groups, dataset.nuisance()))
    q_values = false_discovery_control(fit.p_values)

    rows, rng = fit.design.rows, stream("signature")
    groups = None if groups is None else groups[rows]
    batch = None if dataset.batch is None else dataset.batch[rows]
    shuffle = label_shuffler(y[rows], groups, batch)
    shuffles = (shuffle(rng) for _ in range(N_SHUFFLES))
    if (checks := _permutation_q_values(fit, shuffles)) is not None:
        q_values = np.maximum(q_values, checks)

    with np.errstate(divide="ignore", invalid="ignore"):
        effects, directions = _EFFECT_SIZES[dataset.outcome.name](dataset, fit)
    columns = {"effect": effects, "direction": directions, "q_value": q_values}
    table = pd.DataFrame(columns, pd.Index(dataset.feature_names, dtype=object))
    return table.assign(is_checked=checks is not None)


def _class_differences(dataset: Dataset, fit: ModeratedFit) -> EffectSizes:
    """Return the largest gap between class means, in standard deviations within classes."""
    members = fit.design.residuals(indicators(fit.design.y))
    means = np.linalg.pinv(members, rcond=1e-9) @ fit.adjusted
    highest = levels_by_appearance(dataset.y)[0][means.argmax(axis=0)]
    return np.ptp(means, axis=0) / np.sqrt(fit.variances), [f"higher in {each}" for each in highest]


def _partial_correlations(dataset: Dataset, fit: ModeratedFit) -> EffectSizes:
    """Return the absolute correlation with the outcome, given batch and covariates."""
    response = fit.design.residuals(fit.design.y[:, None])[:, 0]
    r = response @ fit.adjusted / np.linalg.norm(response) / np.sqrt(fit.total_squares)
    return np.abs(r), np.where(r > 0, "rises with the outcome", "falls with the outcome")


def _log_hazard_ratios(dataset: Dataset, fit: ModeratedFit) -> EffectSizes:
    """Return the absolute log hazard ratio for one standard deviation."""
    logs = wald_test(dataset.X, dataset.y, dataset.nuisance())[0] * dataset.X.std(axis=0)
    return np.abs(logs), np.where(logs > 0, "higher with early events", "lower with early events")


_EFFECT_SIZES = {
    "classes": _class_differences,
    "continuous": _partial_correlations,
    "survival": _log_hazard_ratios,
}


def _permutation_q_values(fit: ModeratedFit, shuffles: Iterator[Labels]) -> Floats | None:
    """Return q-values that hold for zeros, heavy tails and correlation, where the F law does not.

    A feature's false discovery rate is the mean number of shuffled statistics that reach its own,
    over the number of true ones that do. No q-value is below the share of shuffles whose best
    feature beats the true best. So on data without a signal, any feature passes a level no more
    often than that level says. Return None if too many shuffles repeat the true labels.
    """
    contrasts = fit.design.contrasts
    f = fit.f_of(contrasts[None])[0]
    order = np.argsort(f)
    thresholds = f[order] * (1 - 1e-9)  # A statistic that differs by rounding still counts.
    n_null_as_high, n_beating_best, n_repeats = np.zeros(len(order)), 0, 0
    while some := list(islice(shuffles, SHUFFLES_AT_ONCE)):
        shuffled = fit.design.contrasts_of(np.array(some))
        overlaps = ((contrasts.T @ shuffled) ** 2).sum(axis=(1, 2))
        n_repeats += int((overlaps > fit.n_contrasts - 1e-9).sum())
        null = fit.f_of(shuffled)
        n_beating_best += int((null.max(axis=1) >= thresholds[-1]).sum())
        n_null_as_high += null.size - np.searchsorted(np.sort(null, axis=None), thresholds)
    if n_repeats > MAX_REPEATS * N_SHUFFLES:
        return None
    n_true_as_high = len(order) - np.searchsorted(f[order], thresholds)
    rates = n_null_as_high / N_SHUFFLES / n_true_as_high
    global_p = (1 + n_beating_best) / (1 + N_SHUFFLES)
    return np.clip(np.minimum.accumulate(rates), global_p, 1)[np.argsort(order)]
