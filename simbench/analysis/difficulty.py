"""How hard a study's datasets are."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from simbench.stats.intervals import t_estimate

MAX_CANDIDATES = 6
# The labels are the paper's. It sets them by an N4 that runs close to our Bayes error.
DIFFICULTY = {"easy": 0.005, "medium": 0.1, "difficult": 0.35, "very difficult": np.inf}


def difficulty(table: pd.DataFrame) -> pd.Series:
    """Label each row by its Bayes error or, where that is unknown, by its 1-NN error."""
    errors = table.reindex(columns=["bayes_error", "N3_relevant", "N3"]).astype(float)
    error = errors.bfill(axis=1).iloc[:, 0]
    labels = pd.cut(error, [-np.inf, *DIFFICULTY.values()], labels=list(DIFFICULTY))
    return labels.astype(object)


def mean_complexity(
    replicates: pd.DataFrame, factors: list[str], columns: list[str]
) -> pd.DataFrame:
    """Return `complexity` and its interval by dataset, with the measure's name as the `series`."""
    long = replicates.drop_duplicates([*factors, "replicate"]).drop(columns="series")
    long = long.melt(
        [*factors, "cell", "n_rows"], columns, var_name="series", value_name="complexity"
    )
    groups = long.groupby([*factors, "series"], sort=False, dropna=False)
    estimates = [t_estimate(rows["complexity"], 1 / rows["n_rows"].max()) for _, rows in groups]
    _, low, high = np.clip(estimates, 0, 1).T
    table = groups.agg(complexity=("complexity", "mean"), cell=("cell", "first"))
    return table.assign(complexity_low=low, complexity_high=high).reset_index()


def best_separating_pair(dataset: Any) -> tuple[str, ...]:
    """Return the two relevant features on which the closest two classes are farthest apart."""
    columns = sorted(dataset.truth.relevant, key=dataset.feature_names.__getitem__)[:MAX_CANDIDATES]
    means = pd.DataFrame(dataset.X[:, columns], columns=columns).groupby(dataset.y).mean()
    pair = max(combinations(columns, 2), key=lambda pair: pdist(means[list(pair)]).min())
    return tuple(dataset.feature_names[column] for column in pair)
