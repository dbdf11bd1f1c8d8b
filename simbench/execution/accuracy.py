"""How well a classifier does on a selection, on rows that the selector never saw."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from simbench.execution.task_data import TaskData
from simbench.preprocessing.steps import standardise
from simbench.resampling import by_appearance
from simbench.seeds import seed_globals


def balanced_accuracies(
    classifier: Any, data: TaskData, order: NDArray[Any], ks: Sequence[int], seed: int
) -> Iterator[float]:
    """For each k, train on the standardised top k columns and yield the mean recall of the classes.

    It is NaN if the test rows lack a class, since chance would then lie elsewhere.
    """
    # Numbered by first appearance, so that tied votes do not depend on the names of classes.
    y = by_appearance(data.train.y)
    classes = data.train.y[np.unique(y, return_index=True)[1]]
    is_class = data.test_y[:, None] == classes
    if not is_class.any(axis=0).all():
        yield from (np.nan for _ in ks)
        return
    model = clone(classifier)
    if seeds := {name: seed for name in model.get_params() if name.endswith("random_state")}:
        model.set_params(**seeds)
    for k in ks:
        columns = order[:k] if data.kept is None else np.searchsorted(data.kept, order[:k])
        X, test_X = standardise(data.train.X[:, columns], data.test_X[:, columns])
        seed_globals(seed)
        predicted = deepcopy(model).fit(X, y).predict(test_X)
        hits = is_class & (predicted[:, None] == np.arange(len(classes)))
        yield float(np.mean(hits.sum(axis=0) / is_class.sum(axis=0)))
