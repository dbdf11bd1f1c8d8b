"""How well a classifier does on a selection, on rows that the selector never saw."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from simbench.execution.task_data import TaskData
from simbench.preprocessing.steps import standardise
from simbench.seeds import seed_globals


def scores_on_test_rows(
    classifier: Any, data: TaskData, order: NDArray[Any], ks: Sequence[int], seed: int
) -> Iterator[float]:
    """For each k, train on the standardised top k columns and yield the outcome's metric."""
    model, train = clone(classifier), data.train
    if seeds := {name: seed for name in model.get_params() if name.endswith("random_state")}:
        model.set_params(**seeds)
    for k in ks:
        columns = order[:k] if data.kept is None else np.searchsorted(data.kept, order[:k])
        X, test_X = standardise(train.X[:, columns], data.test_X[:, columns])
        seed_globals(seed)
        yield train.outcome.test_score(deepcopy(model), X, train.y, test_X, data.test_y)
