"""Which features are similar, for the measures that let one stand in for another."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from simbench.errors import InputError, SimbenchWarning
from simbench.measures.matrix import read_matrix
from simbench.parameters import Share, check_arguments

CELLS_PER_BLOCK = 4_000_000
MAX_SIMILAR_PAIRS = 10_000_000
ROUNDING = 1e-12  # An exact copy must reach a threshold of 1.


def correlation_similarity(X: ArrayLike, threshold: Share = 0.9) -> sparse.csr_array:
    """Return the absolute correlations between the columns of X that reach `threshold`.

    The result is sparse and computed in blocks, so that tens of thousands of features fit in
    memory. Its diagonal is 1, and a constant column is similar to no other.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The samples.
    threshold : float
        Smaller absolute correlations become 0.

    Returns
    -------
    sparse array of shape (n_features, n_features)
        The `similarity` that the measures of similar sets take.
    """
    check_arguments(correlation_similarity, {"threshold": threshold})
    columns = read_matrix(X).T
    p = len(columns)
    spans = np.ptp(columns, axis=1, keepdims=True)
    unit = (columns - columns.mean(axis=1, keepdims=True)) / np.where(spans > 0, spans, np.inf)
    unit /= np.where(spans > 0, np.linalg.norm(unit, axis=1, keepdims=True), 1)

    pieces, n_pairs = [], 0
    step = max(1, CELLS_PER_BLOCK // p)
    for start in range(0, p, step):
        block = unit[start : start + step] @ unit[start:].T
        np.abs(block, out=block)
        cells = np.flatnonzero(block >= max(threshold - ROUNDING, ROUNDING))
        rows, others = np.divmod(cells, block.shape[1])
        upper = rows < others
        values = block.ravel()[cells[upper]].clip(threshold, 1)
        pieces.append((values, start + rows[upper], start + others[upper]))
        n_pairs += len(values)
        if n_pairs > MAX_SIMILAR_PAIRS:
            raise InputError(
                f"More than {MAX_SIMILAR_PAIRS:,} pairs of features have |r| of {threshold} or "
                "more. Raise the threshold, or filter the features first."
            )
    values, rows, others = map(np.concatenate, zip(*pieces, strict=True))
    half = sparse.csr_array((values, (rows.astype(np.int32), others.astype(np.int32))), (p, p))
    return half + half.T + sparse.eye_array(p, format="csr")


def similar_pairs(similarity: Any, threshold: float, n_features: int) -> sparse.csr_array:
    """Check a similarity matrix, and keep what is off its diagonal and reaches the threshold."""
    shape = n_features, n_features
    if similarity is None:
        warnings.warn(
            "No similarity was given, so no feature can stand in for another. Pass "
            "similarity=simbench.measures.correlation_similarity(X).",
            SimbenchWarning,
            stacklevel=2,
        )
        return sparse.csr_array(shape)
    cure = f"Give a symmetric {n_features} x {n_features} matrix of numbers from 0 to 1."
    try:
        is_sparse = sparse.issparse(similarity)
        matrix = similarity if is_sparse else np.asarray(similarity, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"similarity is {similarity!r:.60}. {cure}") from None
    if matrix.shape != shape:
        raise InputError(f"similarity has shape {matrix.shape}. {cure}")
    if is_sparse:
        matrix = sparse.csr_array(matrix, dtype=float)
    if not 0 <= matrix.min() <= matrix.max() <= 1 + ROUNDING:
        raise InputError(f"similarity runs from {matrix.min()} to {matrix.max()}. {cure}")

    rows, others = (matrix >= max(threshold, np.finfo(float).tiny)).nonzero()
    rows, others = rows[rows != others], others[rows != others]
    if not len(rows):
        return sparse.csr_array(shape)
    values = matrix[rows, others]
    if np.abs(values - matrix[others, rows]).max() > 1e-6:
        raise InputError(f"similarity differs from its transpose. {cure}")
    kept = sparse.csr_array((values, (rows, others)), shape)
    kept = kept.maximum(kept.T)  # Rounding may have put only one of a pair past the threshold.
    kept.sort_indices()
    return kept
