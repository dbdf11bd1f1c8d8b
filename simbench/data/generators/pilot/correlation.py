"""How a pilot's features vary together within a class, and its samples within a group."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

Matrix = NDArray[np.float64]

MAX_FACTORS = 200


@dataclass(frozen=True, eq=False)
class Factors:
    """Unit variances, with the correlations `loadings.T @ loadings` off the diagonal."""

    loadings: Matrix

    @classmethod
    def fit(cls, residuals: Matrix, degrees: float) -> "Factors":
        """Take from every principal component the variance that chance alone gives it.

        Few samples make all features look correlated. The amount taken leaves the mean squared
        correlation unbiased. Shrinking all components in proportion would weaken the real ones.
        """
        n, p = residuals.shape
        _, singular, directions = np.linalg.svd(residuals / np.sqrt(n), full_matrices=False)
        variances, weights = singular**2, directions**2

        def squared_correlations(taken: float) -> float:
            left = np.maximum(variances - taken, 0)
            return float(left @ left - ((left @ weights) ** 2).sum())

        wanted = (squared_correlations(0) - p * (p - 1) / degrees) / (1 - 1 / degrees)
        if wanted <= 0:
            return cls(np.zeros((0, p)))
        taken = 0.0
        if wanted < squared_correlations(0):
            taken = brentq(lambda each: squared_correlations(each) - wanted, 0, variances[0])
        kept = slice(min(MAX_FACTORS, int((variances > taken).sum())))
        return cls(np.sqrt(variances[kept] - taken)[:, None] * directions[kept])

    def before_ties(self, spreads: Matrix) -> "Factors":
        """Undo the weakening by ties, which leave normal scores with these spreads below 1."""
        loadings = self.loadings / spreads
        return Factors(loadings / np.maximum(1, np.linalg.norm(loadings, axis=0)))

    @cached_property
    def _own_spread(self) -> Matrix:
        return np.sqrt(np.maximum(0, 1 - (self.loadings**2).sum(axis=0)))

    def among(self, features: NDArray[np.intp]) -> Matrix:
        loadings = self.loadings[:, features]
        return loadings.T @ loadings + np.diag(self._own_spread[features] ** 2)

    def draw(self, n: int, rng: np.random.Generator) -> NDArray[np.float32]:
        """Return `n` standard normal samples, with a row per feature."""
        normal = rng.standard_normal((self.loadings.shape[1], n), np.float32)
        normal *= self._own_spread[:, None].astype(np.float32)
        normal += self.loadings.T.astype(np.float32) @ rng.standard_normal(
            (len(self.loadings), n), np.float32
        )
        return normal

    def mean_correlation(self, directions: Matrix) -> float:
        """Return the mean over pairs of features, each signed by its column of `directions`."""
        n_pairs = directions.shape[1] * (directions.shape[1] - 1)
        return float(
            (((directions @ self.loadings.T) ** 2).sum() - (self.loadings**2).sum()) / n_pairs
        )


def within_group_correlation(residuals: Matrix, unit_of_row: NDArray[np.intp]) -> Matrix:
    """Return each feature's correlation between two samples of one group, shrunk to the mean."""
    sizes = np.bincount(unit_of_row)
    if sizes.max() == 1:
        return np.zeros(residuals.shape[1])
    sums = np.zeros((len(sizes), residuals.shape[1]))
    np.add.at(sums, unit_of_row, residuals)
    each = ((sums**2).sum(axis=0) - (residuals**2).sum(axis=0)) / (sizes @ (sizes - 1))
    noise = (1 - min(1, each.mean() ** 2)) ** 2 / (sizes - 1).sum()
    reliability = max(0, 1 - noise / max(each.var(), 1e-12))
    return np.clip(each.mean() + reliability * (each - each.mean()), 0, 0.99)
