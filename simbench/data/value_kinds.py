"""What kind of numbers a matrix holds, and which preprocessing suits them."""

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


def is_counts(X: Matrix) -> bool:
    return not ((X < 0).any() or np.nansum(X % 1))


def suitable_preprocessing(X: Matrix) -> str | None:
    """Return a sentence on raw counts or proportions, and None for other values."""
    X = X[:: 1 + X.size // 2_000_000]
    if X.shape[1] < 20 or (X < 0).any():
        return None
    totals = np.nansum(X, axis=1)
    if any(np.mean(np.abs(totals / whole - 0.975) < 0.035) > 0.9 for whole in (1, 100)):
        return (
            "The values are proportions, so a rise in one feature lowers all the others. This "
            "suits them: preprocess.min_prevalence=0.1 preprocess.normalize=clr"
        )
    # Genotypes and scores are whole numbers too, but small and even.
    if is_counts(X) and np.nanmax(X) >= 20 and np.nanmean(X) > 1.5 * np.nanmedian(X):
        is_sparse = np.mean(X == 0) > 0.7
        settings = (
            "min_prevalence=0.1 preprocess.normalize=cpm"
            if is_sparse
            else "min_count=10 preprocess.normalize=tmm"
        )
        return (
            "The values are raw counts, so they also measure each sample's library size. This "
            f"suits them: preprocess.{settings}"
        )
    return None
