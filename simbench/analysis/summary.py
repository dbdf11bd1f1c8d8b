"""From tasks to replicates, and from replicates to means with intervals."""

import numpy as np
import pandas as pd

from simbench.analysis.columns import RECOVERY, recorded_facts
from simbench.analysis.scoring import ScoredFits
from simbench.stats.intervals import bounded_mean_interval, clopper_pearson, wilson
from simbench.study.model import Study

ALWAYS = ("recall", "exact_recovery", "reference_stability")
BOUNDED = (*RECOVERY, "reference_stability", "accuracy", "natural_recall", "natural_precision")
PLAIN = ("natural_size", "by_lot", "seconds", "reference_is_truth")
OVER_REPLICATES = "over replicates"
CONDITIONAL = "conditional on the dataset"
# The labels are the paper's. It sets them by an N4 that runs close to our Bayes error.
DIFFICULTY = {"easy": 0.005, "medium": 0.1, "difficult": 0.35, "very difficult": np.inf}


def by_replicate(study: Study, scored: ScoredFits) -> pd.DataFrame:
    """Return a row per cell, k and replicate: the mean over its resamples, and their stability."""
    keys = ["cell", "shuffled", "k", "replicate"]
    tasks = scored.tasks.assign(n_runs=scored.tasks["status"] == "ok")
    scores = [name for name in (*ALWAYS, *BOUNDED, *PLAIN) if name in tasks or name in ALWAYS]
    scores = list(dict.fromkeys(scores))
    tasks = tasks.reindex(columns=[*keys, *scores, "n_runs"]).astype(dict.fromkeys(scores, float))
    groups = tasks.groupby(keys)
    table = groups[scores].mean()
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
    k = counts.index.get_level_values("k").to_numpy()
    p = np.array([cell.source.shape[1] for cell in cells])
    stabilities = [
        name for name in dict.fromkeys((*study.stability, "nogueira")) if name in replicates
    ]
    floors = replicates[replicates["shuffled"]].groupby(["cell", "k"])

    columns: dict[str, pd.Series | np.ndarray] = {}
    for name in dict.fromkeys((*ALWAYS, *stabilities, *BOUNDED)):
        if name not in replicates:
            continue
        n, mean = groups[name].count(), groups[name].mean()
        if name == "exact_recovery":
            low, high = clopper_pearson(n, mean)
        else:
            lowest, highest = 0.0, 100.0 if name == "success_index" else 1.0
            if name in ("reference_stability", "nogueira"):  # That of two disjoint sets.
                lowest = -np.minimum(k, p - k) / np.maximum(k, p - k)
            lowest = np.minimum(lowest, groups[name].min())
            highest = np.maximum(highest, groups[name].max())
            low, high = bounded_mean_interval(n, mean, groups[name].var(ddof=0), lowest, highest)
        if f"{name}_low" in replicates:
            low = np.where(is_conditional, groups[f"{name}_low"].mean(), low)
            high = np.where(is_conditional, groups[f"{name}_high"].mean(), high)
        elif name == "accuracy" and "n_tested" in replicates:
            # More resamples cannot make up for few test rows, so the rows set the width.
            low, high = np.where(is_real, wilson(groups["n_tested"].mean(), mean), (low, high))
        columns |= {name: mean, f"{name}_low": low, f"{name}_high": high}
        if floors.ngroups and name in (*stabilities, "accuracy"):
            columns[f"{name}_floor"] = floors[name].mean().reindex(counts.index)

    theory = ("f_test_recall", "f_test_exact_recovery", "solved_sigma", "effect_size")
    sizes = ("n_rows", "n_true", "n_missing")
    for name in (*PLAIN, *recorded_facts(study), *theory, *sizes):
        if name in replicates:
            columns[name] = groups[name].mean()
    summary = pd.DataFrame({name: np.asarray(values) for name, values in columns.items()})
    summary["difficulty"] = difficulty(summary)
    summary["intervals"] = np.select(
        [is_conditional & is_resampled, is_conditional], [CONDITIONAL, ""], OVER_REPLICATES
    )
    summary["replicates"] = [cell.replicates for cell in cells]
    summary["is_asked"] = [size in cell.ks for size, cell in zip(k, cells, strict=True)]
    return pd.concat([counts.reset_index(), summary], axis=1)


def difficulty(table: pd.DataFrame) -> pd.Series:
    """Label each row by its Bayes error or, where that is unknown, by its 1-NN error."""
    errors = table.reindex(columns=["bayes_error", "N3_relevant", "N3"]).astype(float)
    error = errors.bfill(axis=1).iloc[:, 0]
    labels = pd.cut(error, [-np.inf, *DIFFICULTY.values()], labels=list(DIFFICULTY))
    return labels.astype(object)
