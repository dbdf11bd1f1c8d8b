"""A Gaussian model of a real dataset's variation within its classes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

MAX_RANK = 200  # The variance of further components counts as each feature's own.


@dataclass(frozen=True, eq=False)
class Background:
    """Unit variances, with the correlations `loadings.T @ loadings` off the diagonal.

    The low-rank form never builds the features-by-features matrix.
    """

    loadings: Matrix
    own_spread: NDArray[np.float64]

    @classmethod
    def fit(cls, residuals: Matrix) -> "Background":
        """Shrink the correlations of residuals whose columns have mean square 1, or 0."""
        _, singular, directions = np.linalg.svd(residuals, full_matrices=False)
        kept = 1 - ledoit_wolf_shrinkage(residuals, singular)
        loadings = (np.sqrt(kept / len(residuals)) * singular[:, None] * directions)[:MAX_RANK]
        return cls(loadings, np.sqrt(np.maximum(0, 1 - (loadings**2).sum(axis=0))))

    def draw(self, n_rows: int, rng: np.random.Generator) -> Matrix:
        """Return new rows. A larger `n_rows` extends a smaller one."""
        rank = len(self.loadings)
        normal = rng.standard_normal((n_rows, rank + len(self.own_spread)))
        return normal[:, :rank] @ self.loadings + normal[:, rank:] * self.own_spread


def ledoit_wolf_shrinkage(centred: Matrix, singular: NDArray[np.float64]) -> float:
    """Return the weight of the identity in Ledoit and Wolf's (2004) covariance.

    scikit-learn gives the same number, but from all pairs of features, which takes minutes for a
    genome. The singular values are enough.
    """
    n_rows, n_features = centred.shape
    eigenvalues = singular**2 / n_rows
    squared_norm = (eigenvalues**2).sum()
    distance = squared_norm - eigenvalues.sum() ** 2 / n_features
    error = (((centred**2).sum(axis=1) ** 2).mean() - squared_norm) / n_rows
    return float(min(error / distance, 1)) if distance > 0 else 1.0
