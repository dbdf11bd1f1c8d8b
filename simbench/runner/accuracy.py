"""How well a classifier does on a selection, on rows that the selector never saw."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from simbench.data.preprocess import standardise
from simbench.resampling import by_appearance
from simbench.runner.components import seeded_globals
from simbench.runner.samples import Sample


def balanced_accuracy(classifier: Any, sample: Sample, top: NDArray[Any], seed: int) -> float:
    """Train on the standardised `top` columns, and return the mean recall of the classes.

    It is NaN if the test rows lack a class, since chance would then lie elsewhere.
    """
    # Numbered by first appearance, so that tied votes do not depend on the names of classes.
    y = by_appearance(sample.train.y)
    classes = sample.train.y[np.unique(y, return_index=True)[1]]
    is_class = sample.test_y[:, None] == classes
    if not is_class.any(axis=0).all():
        return np.nan
    columns = top if sample.kept is None else np.searchsorted(sample.kept, top)
    X, test_X = standardise(sample.train.X[:, columns], sample.test_X[:, columns])
    model = clone(classifier)
    model.set_params(**{name: seed for name in model.get_params() if name.endswith("random_state")})
    with seeded_globals(seed):
        predicted = model.fit(X, y).predict(test_X)
    hits = is_class & (predicted[:, None] == np.arange(len(classes)))
    return float(np.mean(hits.sum(axis=0) / is_class.sum(axis=0)))
