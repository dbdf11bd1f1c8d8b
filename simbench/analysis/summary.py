"""From tasks to replicates, and from replicates to means with intervals."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy, SeriesGroupBy

from simbench.analysis.columns import PER_TASK, difficulty_columns
from simbench.analysis.difficulty import difficulty
from simbench.analysis.own_measures import measures_in, metric_columns
from simbench.analysis.scoring import ScoredFits
from simbench.measures.measure import Measure
from simbench.measures.registry import MEASURES, measures_of
from simbench.outcomes import CLASSES
from simbench.stats.intervals import (
    Bounds,
    Z,
    bounded_mean_interval,
    clopper_pearson,
    concordance_interval,
    plain_t_interval,
    r2_interval,
    rmse_interval,
    share_error,
    standard_error,
    unbounded_mean_interval,
    wilson,
)
from simbench.study.model import Study

OVER_REPLICATES = "over replicates"
CONDITIONAL = "conditional on the dataset"


def by_replicate(study: Study, scored: ScoredFits) -> pd.DataFrame:
    """Return a row per cell, k and replicate: the mean over its resamples, and their stability."""
    keys = ["cell", "shuffled", "k", "replicate"]
    tasks = scored.tasks.assign(n_runs=scored.tasks["status"] == "ok")
    scores = [name for name in PER_TASK if name in tasks or MEASURES[name].is_always_a_column]
    others = ("reference_is_truth", *metric_columns(study))
    scores += [name for name in others if name in tasks and name not in scores]
    tasks = tasks.reindex(columns=[*keys, *scores, "n_runs"]).astype(dict.fromkeys(scores, float))
    groups = tasks.groupby(keys)
    table = groups[scores].mean()
    for name in filter(scores.__contains__, metric_columns(study)):
        table[f"{name}_spread"] = groups[name].std()
    table["n_runs"] = groups["n_runs"].sum()
    table["n_missing_runs"] = groups.size() - table["n_runs"]
    if len(scored.stability):
        table = table.join(scored.stability.set_index(keys))
    elif any(cell.resampling.method != "none" for cell in study.cells):
        table[list(study.stability)] = np.nan

    dataset_of: dict[str, int] = {}
    datasets = [dataset_of.setdefault(cell.data_key, len(dataset_of)) for cell in study.cells]
    table = table.reset_index()
    table["data"] = np.take(datasets, table["cell"])
    facts = scored.facts.assign(data=np.take(datasets, scored.facts["cell"].astype(int)))
    facts = facts.drop(columns="cell").astype({"replicate": int})
    return table.merge(facts, on=["data", "replicate"], how="left").drop(columns="data")


def summarise(study: Study, replicates: pd.DataFrame) -> pd.DataFrame:
    """Return a row per cell and k, the sizes that only the curves show included."""
    groups = replicates[~replicates["shuffled"]].groupby(["cell", "k"])
    counts = groups[["n_runs", "n_missing_runs"]].sum()
    cells = [study.cells[number] for number in counts.index.get_level_values("cell")]
    is_real = np.array([cell.source.is_real for cell in cells])
    is_conditional = is_real | [cell.replicates == 1 for cell in cells]
    is_resampled = np.array([cell.resampling.method != "none" for cell in cells])
    has_classes = np.array([cell.source.outcome is CLASSES for cell in cells])
    k = counts.index.get_level_values("k").to_numpy()
    p = np.array([cell.source.shape[1] for cell in cells])
    floors = replicates[replicates["shuffled"]].groupby(["cell", "k"])

    columns: dict[str, pd.Series | np.ndarray] = {}
    for measure in _with_intervals(study):
        if (name := measure.name) not in replicates:
            continue
        values, names = groups[name], [name + end for end in ("_low", "_high", "_se")]
        ends: Any = (
            *interval_over_replicates(study, measure, values, k, p),
            standard_error(values.count(), values.var(ddof=0)),
        )
        if f"{name}_low" in replicates:
            ends = np.where(is_conditional, groups[names].mean().T, ends)
        elif measure.topic == "accuracy" and "n_tested" in replicates:
            ends = np.where(is_real, _by_test_rows(measure, groups, has_classes), ends)
        columns |= {name: values.mean(), **dict(zip(names, ends, strict=True))}
        if floors.ngroups and (
            measure.is_stability or measure.topic == "accuracy" or name == "natural_nogueira"
        ):
            columns[f"{name}_floor"] = floors[name].mean().reindex(counts.index)

    if floors.ngroups and "nogueira_matched" in replicates:
        columns["nogueira_p"] = _shuffle_p(groups, floors).reindex(counts.index)
    plain = [name for name in PER_TASK if MEASURES[name].interval == "none"]
    theory = [measure.name for measure in measures_of("population")]
    sizes = ("n_rows", "n_true", "n_missing")
    for name in (*plain, "reference_is_truth", *difficulty_columns(study), *theory, *sizes):
        if name in replicates:
            columns[name] = groups[name].mean()
    if floors.ngroups and "natural_size" in replicates:
        columns["natural_size_floor"] = floors["natural_size"].mean().reindex(counts.index)
    for name in ("promised_fdr", "promised_false_positives"):
        if any(promised := [getattr(cell.selector, name) for cell in cells]):
            columns[name] = np.array(promised, dtype=float)
    summary = pd.DataFrame({name: np.asarray(values) for name, values in columns.items()})
    summary["difficulty"] = difficulty(summary)
    summary["intervals"] = np.select(
        [is_conditional & is_resampled, is_conditional], [CONDITIONAL, ""], OVER_REPLICATES
    )
    summary["replicates"] = [cell.replicates for cell in cells]
    summary["is_asked"] = [size in cell.ks for size, cell in zip(k, cells, strict=True)]
    return pd.concat([counts.reset_index(), summary], axis=1)


def _shuffle_p(groups: DataFrameGroupBy, floors: DataFrameGroupBy) -> pd.Series:
    """Return how often shuffled labels are as stable as the true ones, over as many resamples."""
    observed = groups["nogueira_matched"].first()
    p_values = {
        key: (1 + (shuffled.dropna() >= observed[key] - 1e-12).sum()) / (1 + shuffled.count())
        for key, shuffled in floors["nogueira"]
        if pd.notna(observed.get(key)) and shuffled.count()
    }
    return pd.Series([p_values.get(key, np.nan) for key in observed.index], observed.index)


def _with_intervals(study: Study) -> list[Measure]:
    """Return the measures that have intervals, in the order of their columns."""
    measures = measures_in(study)
    always = [name for name in PER_TASK if measures[name].is_always_a_column]
    # The curves against k show Nogueira's measure, chosen or not.
    names = dict.fromkeys(
        (
            *always,
            *study.stability,
            "nogueira",
            *PER_TASK,
            "natural_nogueira",
            *metric_columns(study),
        )
    )
    return [measures[name] for name in names if measures[name].interval != "none"]


def _by_test_rows(
    measure: Measure, groups: DataFrameGroupBy, has_classes: np.ndarray
) -> tuple[Any, Any, Any]:
    """Return a metric's interval and standard error on real data.

    More resamples cannot make up for few test rows.
    """
    mean, n, fewest = (
        groups[name].mean() for name in (measure.name, "n_tested", "n_tested_fewest")
    )
    if measure.interval == "test rows":
        return *wilson(n, mean), share_error(n, mean)
    if measure.interval == "events":
        return *concordance_interval(n, mean), share_error(2 * n, mean)
    if measure.interval == "error ratio" and measure.highest == 1:
        return *r2_interval(n, mean), 2 * (1 - mean) / np.sqrt(n)
    if measure.interval == "error ratio":
        return *rmse_interval(n, mean), mean / np.sqrt(n)
    # A metric that is no share of the classes' rows gets its spread over the resamples.
    lowest = measure.lowest if measure.lowest > -np.inf else 0
    shares = ((mean - lowest) / (1 - lowest)).clip(0, 1)
    ends = lowest + (1 - lowest) * np.array(wilson(fewest, shares))
    spread = groups[f"{measure.name}_spread"].mean()
    low, high, error = np.where(
        mean.between(lowest, 1) & has_classes,
        (*ends, (1 - lowest) * share_error(fewest, shares)),
        (mean - Z * spread, mean + Z * spread, spread),
    )
    return low, high, error


def of_disjoint_sets(k: Any, n_features: Any) -> Any:
    """Return the Nogueira stability of two sets of k features that share as few as they can."""
    return -np.minimum(k, n_features - k) / np.maximum(k, n_features - k)


def interval_over_replicates(
    study: Study, measure: Measure, values: SeriesGroupBy, k: Any, n_features: Any, n_cells: Any = 1
) -> Bounds:
    """Return the interval that a measure asks for, around the mean of each group of replicates."""
    n, mean, variance = values.count(), values.mean(), values.var(ddof=0)
    if study.intervals == "t":
        return plain_t_interval(n, mean, variance)
    if measure.interval in ("t", "none") or (
        measure.topic == "accuracy" and measure.highest - measure.lowest == np.inf
    ):
        return unbounded_mean_interval(n, mean, variance)
    # Far below 0 or above 1 a score is so rare that only a value seen there moves the bound.
    least = measure.lowest if measure.input == "classifier" else 0
    lowest, highest = max(least, measure.lowest), measure.highest if measure.highest < np.inf else 1
    if measure.interval == "from disjoint sets":
        lowest = of_disjoint_sets(k, n_features)
    # The values of a mean over cells are centred, which can move one past a bound.
    lowest = np.maximum(measure.lowest, np.minimum(lowest, values.min()))
    highest = np.minimum(measure.highest, np.maximum(highest, values.max()))
    ends = bounded_mean_interval(n, mean, variance, (lowest, highest), measure.step(k), n_cells)
    if measure.interval != "binomial":
        return ends
    low, high = np.where(np.asarray(n_cells) == 1, clopper_pearson(n, mean), ends)
    return low, high
