"""Input that can skip scikit-learn's validation, which takes longer than a small fit."""

from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from simbench.arrays import Floats
from simbench.outcomes.classes import LABEL_KINDS


def take_as_is(
    estimator: BaseEstimator, X: ArrayLike, y: ArrayLike
) -> tuple[Floats, NDArray[Any]] | None:
    """Return X and y if they need no conversion, or else None.

    It sets `n_features_in_` and forgets any feature names, as `validate_data` would.
    """
    if not (is_plain(X) and len(X) >= 2 and type(y) is np.ndarray):
        return None
    is_valid = y.dtype.kind in LABEL_KINDS or (y.dtype == np.float64 and np.isfinite(y).all())
    if not is_valid or y.shape != X.shape[:1]:
        return None
    estimator.n_features_in_ = X.shape[1]
    estimator.__dict__.pop("feature_names_in_", None)
    return X, y


def is_plain(X: ArrayLike) -> TypeGuard[Floats]:
    """Say whether X is a finite, non-empty, two-dimensional NumPy array of float64."""
    return (
        type(X) is np.ndarray
        and X.dtype == np.float64
        and X.ndim == 2
        and X.size > 0
        and has_finite_squares(X)
    )


def has_finite_squares(X: Floats) -> bool:
    """Say whether the sum of all squares is finite, which also rules out NaN and infinity."""
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.isfinite(np.vdot(X, X)))
