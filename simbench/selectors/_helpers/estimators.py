"""What the wrappers need in order to run an estimator other than their own SVM."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier

from simbench.errors import InputError


def seeded_copy(estimator: Any, rng: np.random.Generator) -> Any:
    """Return an unfitted copy in which every unset `random_state` has a seed from `rng`."""
    if isinstance(estimator, type) or not all(
        hasattr(estimator, method) for method in ("fit", "score", "get_params")
    ):
        raise InputError(
            f"estimator is {estimator!r}, but it should be a scikit-learn estimator with `fit` "
            "and `score`, such as LogisticRegression(), or None for the linear SVM."
        )
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**{name: int(rng.integers(2**31)) for name in unset})


def fits_outcome(estimator: Any, outcome: str) -> bool:
    """A classifier takes only classes. A regressor also takes classes that are numbers."""
    return outcome == "classes" or not (
        isinstance(estimator, BaseEstimator) and is_classifier(estimator)
    )
