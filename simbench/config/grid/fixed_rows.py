"""Tell whether a user's "generator" really hands out the rows of a fixed table."""

from collections import Counter

import numpy as np

from simbench.data.dataset import Dataset


def is_same_table(first: Dataset, second: Dataset) -> bool:
    """Whether two draws hold the same labelled rows, in any order."""
    labelled = [Counter(zip(_rows(each), each.y.tolist(), strict=True)) for each in (first, second)]
    return labelled[0] == labelled[1]


def share_rows(first: Dataset, second: Dataset) -> bool:
    """Whether two draws have more rows in common than independent ones would."""
    own, other = Counter(_rows(first)), Counter(_rows(second))
    between = sum(count * other[row] for row, count in own.items())
    # Only rows of a few discrete levels coincide by chance, and then within a draw as often.
    if any(2 * len(set(column)) > len(own) > 20 for column in first.X.T[:50]):
        return between > 0
    within = sum(count * (count - 1) for count in own.values())
    return between > 2 * within + 5


def _rows(dataset: Dataset) -> list[bytes]:
    by_name = dataset.X[:, np.argsort(dataset.feature_names)]
    return [row.tobytes() for row in by_name]
