"""A user's feature matrix as finite numbers."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simbench.errors import InputError, SimbenchWarning


def read_matrix(X: Any) -> NDArray[np.float64]:
    """Return X as floats, with each missing cell set to its column's median. X is not changed."""
    try:
        if hasattr(X, "toarray"):
            X = X.toarray()
        elif hasattr(X, "iloc"):
            X = X.to_numpy(dtype=float, na_value=np.nan)
        matrix = np.asarray(X, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"X is not a table of numbers ({error}). Drop or encode its text columns."
        ) from None
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"X has shape {matrix.shape}. Give rows of samples, columns of features.")
    if np.isfinite(matrix).all():
        return matrix

    if np.isinf(matrix).any():
        row, column = np.argwhere(np.isinf(matrix))[0]
        raise InputError(f"X is infinite in row {row}, column {column}. Use NaN for missing cells.")
    missing = np.isnan(matrix)
    warnings.warn(
        "X has missing cells, which were set to the median of their column.",
        SimbenchWarning,
        stacklevel=3,
    )
    medians = np.nanmedian(np.where(missing.all(axis=0), 0.0, matrix), axis=0)
    return np.where(missing, medians, matrix)
