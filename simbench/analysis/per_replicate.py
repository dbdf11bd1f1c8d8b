"""What the resamples of one dataset say together: stability, and how often each feature is kept."""

import warnings
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simbench import measures
from simbench.analysis.own_measures import OwnMeasures, measures_in
from simbench.analysis.store_reader import FitBlock, StoreReader, task_data_of
from simbench.errors import SimbenchWarning
from simbench.measures.measure import Measure
from simbench.preprocessing.columns import impute
from simbench.stats.estimate import Estimate
from simbench.stats.intervals import (
    MAX_JACKKNIFE_GROUPS,
    bounded_mean_interval,
    error_behind,
    grouped_jackknife,
    plain_t_interval,
    share_error,
    standard_error,
    unbounded_mean_interval,
    wilson,
)
from simbench.study.model import Cell

MIN_RUNS_FOR_NOGUEIRA = 50  # With fewer, her own interval covers too seldom.
MAX_PAIRWISE_RUNS = 1000  # Measures other than Nogueira's compare all pairs, so they stop here.

ENDS = ("", "_low", "_high", "_se")


class Scored(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan
    error: float = np.nan

    def columns(self, name: str) -> dict[str, float]:
        return {name + end: value for end, value in zip(ENDS, self, strict=True)}


def _jackknifed(runs: NDArray[Any], statistic: Callable[[NDArray[Any]], float]) -> Scored:
    estimate, degrees = grouped_jackknife(runs, statistic), min(MAX_JACKKNIFE_GROUPS, len(runs)) - 1
    return Scored(*estimate, error_behind(estimate, degrees, (-np.inf, np.inf)))


class StabilityScorer:
    """Scores the agreement among each replicate's resamples."""

    def __init__(self, reader: StoreReader) -> None:
        self._reader = reader
        self._measures = measures_in(reader.study)
        self.own = OwnMeasures(reader.study)
        self._similarity: dict[tuple[str, int], Any] = {}

    def rows(self, block: FitBlock, ks: tuple[int, ...]) -> Iterator[dict[str, Any]]:
        """Yield a row per replicate and k. Its intervals are conditional on that dataset."""
        cell = block.tasks[0].cell
        replicates = np.array([block.tasks[i].replicate for i in block.ok])
        resamples = np.array([block.tasks[i].resample for i in block.ok])
        needs_interval = cell.purpose == "study" and (cell.replicates == 1 or cell.source.is_real)
        for replicate in np.unique(replicates).tolist():
            runs = np.arange(*np.searchsorted(replicates, [replicate, replicate + 1]))
            natural = self._natural_stability(block, runs, resamples[runs], needs_interval)
            for k in ks:
                row = {"replicate": replicate, "k": k, **natural}
                # The curves against k show Nogueira's measure alone.
                for name in self._reader.study.stability if k in cell.ks else ["nogueira"]:
                    used = runs if name == "nogueira" else runs[:MAX_PAIRWISE_RUNS]
                    row |= self._estimate(name, block, k, used, needs_interval).columns(name)
                if (
                    cell.shuffled_cell and "nogueira" in row
                ):  # For a fair test against the shuffles.
                    few = runs[resamples[runs] < cell.shuffled_cell.resampling.count]
                    row["nogueira_matched"] = self._estimate("nogueira", block, k, few, False).value
                yield row

    def _natural_stability(
        self,
        block: FitBlock,
        runs: NDArray[np.intp],
        resamples: NDArray[np.intp],
        needs_interval: bool,
    ) -> dict[str, float]:
        """The subsets vary in size, which Nogueira's measure allows and Kuncheva's does not."""
        subsets = np.fromiter((block.natural_subsets[run] for run in runs), object)
        if len(runs) < 2 or any(subset is None for subset in subsets):
            return {}
        options = {"n_features": len(block.features.names)}

        def value(some: NDArray[Any]) -> float:
            return self._value(some, "nogueira", options)

        with warnings.catch_warnings(action="ignore", category=SimbenchWarning):
            if block.tasks[0].cell.resampling.scheme.is_paired:
                estimate = self._within_pairs(subsets, resamples, "nogueira", options)
            else:
                estimate = _jackknifed(subsets, value) if needs_interval else Scored(value(subsets))
        return Scored(*np.clip(estimate, -1, 1)).columns("natural_nogueira")

    def _estimate(
        self, name: str, block: FitBlock, k: int, runs: NDArray[np.intp], needs_interval: bool
    ) -> Scored:
        if not len(runs):
            return Scored(np.nan)
        tasks = [block.tasks[i] for i in block.ok[runs]]
        values = _input_of(self._measures[name], block, k)[runs]
        options = self._options(name, tasks[0].cell, tasks[0].replicate, block, runs)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SimbenchWarning)  # NaN says it here.
            if tasks[0].cell.resampling.scheme.is_paired:
                resamples = np.array([task.resample for task in tasks])
                return self._within_pairs(values, resamples, name, options)
            return self._across_runs(values, name, options, needs_interval)

    def _value(self, values: NDArray[Any], name: str, options: dict[str, Any]) -> float:
        if name in self.own:
            return self.own.value(name, values, **options)
        return measures.stability(values, measure=name, **options)

    def _across_runs(
        self, values: NDArray[Any], name: str, options: dict[str, Any], needs_interval: bool
    ) -> Scored:
        if len(values) < 2:
            return Scored(np.nan)
        if needs_interval and name in self.own:
            return _jackknifed(values, lambda some: self._value(some, name, options))
        value = self._value(values, name, options)
        if not needs_interval:
            return Scored(value)
        # At a fixed k Kuncheva's index equals Nogueira's. Its jackknife holds with few runs.
        is_few = name == "nogueira" and len(values) < MIN_RUNS_FOR_NOGUEIRA
        used = self._measures["kuncheva" if is_few else name]
        estimate = Estimate(
            value, *measures.stability_interval(values, measure=used.name, **options)
        )
        degrees = np.inf if used.name == "nogueira" else len(values) - 1
        return Scored(*estimate, error_behind(estimate, degrees, (used.lowest, used.highest)))

    def _within_pairs(
        self, values: NDArray[Any], resamples: NDArray[np.intp], name: str, options: dict[str, Any]
    ) -> Scored:
        """Halves of different splits overlap, so only the two of one split are compared."""
        firsts = np.flatnonzero(resamples[:-1] // 2 == resamples[1:] // 2)
        scores = np.array([self._value(values[i : i + 2], name, options) for i in firsts])
        scores = scores[~np.isnan(scores)]  # As for two empty natural subsets.
        if not len(scores):
            return Scored(np.nan)
        n, mean, variance = len(scores), scores.mean(), scores.var()
        if self._reader.study.intervals == "t":
            low, high = plain_t_interval(n, mean, variance)
        elif self._measures[name].interval == "t":
            low, high = unbounded_mean_interval(n, mean, variance)
        else:
            bounds = min(0, scores.min()), max(1, scores.max())
            step = 1 / max(1, *map(len, values))
            low, high = bounded_mean_interval(n, mean, variance, bounds, step)
        return Scored(mean, float(low), float(high), float(standard_error(n, variance)))

    def _options(
        self, name: str, cell: Cell, replicate: int, block: FitBlock, runs: NDArray[np.intp]
    ) -> dict[str, Any]:
        options: dict[str, Any] = {"n_features": len(block.features.names)}
        if self._measures[name].input != "similar sets":
            return options
        key = cell.resample_key, replicate
        if key not in self._similarity:
            with task_data_of(self._reader.study, self._reader.store, cell) as cache:
                X = cell.preprocessing.take_log(cache.split(cell, replicate)[0].X)
            X = impute(X, X[:0])[0][:, np.argsort(block.places[block.ok[runs[0]]])]
            self._similarity = {key: measures.correlation_similarity(X)}
        return options | {"similarity": self._similarity[key]}


def _input_of(measure: Measure, block: FitBlock, k: int) -> NDArray[Any]:
    kind = measure.input
    if kind != "weights":
        return block.orders if kind == "rankings" else block.orders[:, :k]
    # A score that is missing or infinite counts as the least or the greatest of its run.
    finite = np.where(np.isfinite(block.scores), block.scores, np.nan).astype(np.float64)
    least, greatest = (each.reduce(finite, axis=1, keepdims=True) for each in (np.fmin, np.fmax))
    weights = np.where(block.scores == np.inf, greatest, np.where(np.isnan(finite), least, finite))
    return np.nan_to_num(weights)


def count_features(block: FitBlock, ks: tuple[int, ...]) -> Iterator[pd.DataFrame]:
    """Yield, for each k, how often each feature was kept in a block and the sum of its ranks."""
    n_runs, n_features = block.orders.shape
    rank_sums = np.zeros(n_features)
    for order in block.orders:
        rank_sums[order] += np.arange(1, n_features + 1)
    for k in ks:
        kept = np.bincount(block.orders[:, :k].ravel(), minlength=n_features)
        yield pd.DataFrame(
            {"k": k, "feature": block.features.names, "kept": kept, "ranks": rank_sums, "n": n_runs}
        )


def feature_frequencies(counts: list[pd.DataFrame], cell: Cell) -> pd.DataFrame:
    """Add up a cell's counts into each feature's frequency, its interval and its mean rank."""
    totals = pd.concat(counts, ignore_index=True)
    if len(counts) > len(cell.ks):
        totals = totals.groupby(["k", "feature"], sort=False, as_index=False).sum()
    frequency = totals["kept"] / totals["n"]
    is_conditional = cell.replicates == 1 or cell.source.is_real
    n_trials = totals["n"] if is_conditional else cell.replicates
    low, high = wilson(n_trials, frequency)
    table = totals[["k", "feature"]].assign(
        frequency=frequency,
        frequency_low=low,
        frequency_high=high,
        frequency_se=share_error(n_trials, frequency),
        mean_rank=totals["ranks"] / totals["n"],
        column=totals.groupby("k").cumcount(),
    )
    return table.sort_values(["k", "frequency", "mean_rank"], ascending=[True, False, True])


def shuffled_frequencies(
    block: FitBlock, ks: tuple[int, ...]
) -> Iterator[tuple[int, NDArray[Any]]]:
    """Yield k and the features' frequencies, highest first, for each shuffle of the labels."""
    shuffles = np.array([block.tasks[i].replicate for i in block.ok])
    for shuffle, k in product(np.unique(shuffles), ks):
        tops = block.orders[shuffles == shuffle, :k]
        counts = np.bincount(tops.ravel(), minlength=block.orders.shape[1])
        yield k, np.sort(counts)[::-1] / len(tops)


def with_null_frequencies(
    table: pd.DataFrame, nulls: list[tuple[int, NDArray[Any]]]
) -> pd.DataFrame:
    """Give each feature the mean frequency of the one that has its place under shuffled labels."""
    table = table.assign(null_frequency=np.nan)
    for k in {k for k, _ in nulls}:
        table.loc[table["k"] == k, "null_frequency"] = np.mean(
            [f for own, f in nulls if own == k], axis=0
        )
    return table
