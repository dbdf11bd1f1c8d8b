"""A pilot's effects, correlations and marginals together: a Gaussian copula for each class."""

from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from simbench.data.dataset import Dataset
from simbench.data.generators.pilot.correlation import Factors, within_group_correlation
from simbench.data.generators.pilot.effects import Posterior, lengths_of, signal_p
from simbench.data.generators.pilot.marginals import Floats, Marginals, Matrix, normal_scores
from simbench.data.generators.units import Units
from simbench.errors import InputError
from simbench.linear import basis_of, with_intercept, without
from simbench.outcomes import CLASSES
from simbench.outcomes.continuous import quantile_bins
from simbench.preprocessing.columns import impute
from simbench.resampling import shuffled_labels
from simbench.seeds import stream

Strength = Literal["low", "estimate", "high"]

SIGNIFICANCE = 0.05
N_PERMUTATIONS = 199
MAX_BINS = 8  # Of a response. Their means keep 94% of the variance of a normal one.
N_TOP = 20  # The standard error of this many top effects sets the low and the high strength.
STANDARD_ERRORS = {"low": -1.96, "estimate": 0.0, "high": 1.96}


class PilotModel:
    def __init__(self, pilot: Dataset) -> None:
        X = impute(pilot.X, pilot.X[:0])[0]
        self._first_row, self._varies = X[0], (X[0] != X).any(axis=0)
        if self._varies.sum() < 2:
            raise InputError("Fewer than two features of the file vary. Check data.path.")
        X = X[:, self._varies]
        self.units, self._groups, self._batch = Units(pilot), pilot.groups, pilot.batch
        self._y, self._contrasts = _levels_and_contrasts(pilot)
        self._shares = np.bincount(self._y) / len(X)

        scores = normal_scores(X)
        spreads = scores.std(axis=0)
        self._scores = scores / spreads
        self._marginals = Marginals.of(X, self._scores)
        self._nuisance = with_intercept(pilot.nuisance())
        self._take_out_nuisance()
        design = self._whitened(self._y)[0]
        residuals = self._scores - design @ (design.T @ self._scores) / len(X)
        residuals /= np.maximum(residuals.std(axis=0), 1e-9)

        # Samples of one group count for less than as many independent ones.
        self._alike = within_group_correlation(residuals, self.units.of_row)
        by_unit = np.array([np.bincount(self.units.of_row, column) for column in design.T])
        inflation = 1 + self._alike * ((by_unit**2).sum() / design.size - 1)
        self._precision = np.sqrt((len(X) - 1.5 - self._nuisance.shape[1]) / inflation)
        mates = np.bincount(self.units.of_row)[self.units.of_row].mean() - 1
        degrees = len(X) / (1 + mates * np.mean(self._alike**2)) - self._contrasts.shape[1] - 1
        self._factors = Factors.fit(residuals, max(2, degrees + 1 - self._nuisance.shape[1]))
        self._latent_factors = self._factors.before_ties(spreads)

    def _take_out_nuisance(self) -> None:
        """Part the scores into what batches and covariates explain, and the rest."""
        self._offsets: Matrix | None = None
        if self._nuisance.shape[1] == 1:
            return
        classes = with_intercept(self._contrasts[self._y])
        within, basis = without(self._scores, classes), basis_of(self._nuisance, beyond=classes)
        within /= np.maximum(within.std(axis=0), 1e-9)
        fitted = within - without(within, basis)
        # Chance alone explains a share of every feature, which the new studies must not inherit.
        shares, by_chance = (
            (fitted**2).mean(axis=0),
            basis.shape[1] / (len(basis) - classes.shape[1]),
        )
        true = np.clip((shares - by_chance) / max(1 - by_chance, 1e-9), 0, 0.99)
        self._offsets = fitted * np.sqrt(true / np.maximum(shares, 1e-12))
        # Batches that go with the classes also part them, beside any effect of their own.
        design = np.column_stack([self._contrasts[self._y], self._nuisance])
        own = np.linalg.lstsq(design, self._scores)[0][: self._contrasts.shape[1]]
        self._confounded = self._contrasts[self._y].T @ self._scores / len(design) - own
        self._scores = without(self._scores, self._nuisance)
        self._rest = np.maximum(self._scores.std(axis=0), 1e-9)
        self._scores /= self._rest

    def _whitened(self, y: NDArray[np.intp]) -> tuple[Matrix, Matrix]:
        """Return the contrasts beyond the nuisance at unit variance, and the factor for that."""
        design = without(self._contrasts[y], self._nuisance)
        variances, axes = np.linalg.eigh(design.T @ design / len(y))
        factor = axes * np.where(variances > 1e-9, np.maximum(variances, 1e-9) ** -0.5, 0) @ axes.T
        return design @ factor, factor

    def _z(self, y: NDArray[np.intp]) -> Matrix:
        """Return Fisher's z of each feature's correlation with the classes, by contrast."""
        correlations = self._whitened(y)[0].T @ self._scores / len(y)
        size = np.clip(np.linalg.norm(correlations, axis=0), 1e-9, 0.995)
        return correlations * np.arctanh(size) / size * self._precision

    @cached_property
    def signal_p(self) -> float:
        """How often shuffled labels give effects as large as the pilot's."""
        rng = stream("permutations")
        shuffles = (
            shuffled_labels(self._y, self._groups, rng, self._batch) for _ in range(N_PERMUTATIONS)
        )
        return signal_p(np.array([(self._z(y) ** 2).sum(axis=0) for y in (self._y, *shuffles)]))

    def _posterior(self, strength: Strength) -> Posterior:
        z = self._z(self._y)
        sizes = lengths_of(z)
        top = np.argsort(-sizes)[: min(N_TOP, max(1, len(sizes) // 5))]
        # Correlated features are lucky or unlucky together, so their mean is less certain.
        directions = z[:, top] / sizes[top]
        error = np.sqrt(np.mean(directions.T @ directions * self._factors.among(top)))
        scale = max(0, 1 + STANDARD_ERRORS[strength] * error / sizes[top].mean())
        # Noise that all features share moves their effects together, and does not spread them.
        shared = np.clip(self._factors.mean_correlation(z / sizes), 0, 0.95)
        return Posterior.fit(scale * z, 1 - shared)

    def population(self, strength: Strength, seed: int) -> NDArray[np.uint8]:
        """Draw true effects that the pilot allows, and return the table that produces them."""
        rng = stream(seed, "effects")
        effects = np.zeros((self._contrasts.shape[1], len(self._precision)))
        if self.signal_p <= SIGNIFICANCE or strength == "high":
            z = self._posterior(strength).draw(lambda: self._factors.draw(len(effects), rng).T, rng)
            effects = z / self._precision
        size = lengths_of(effects)
        means = effects * np.tanh(size) / size
        if self._offsets is not None:
            means = self._whitened(self._y)[1] @ means * self._rest + self._confounded
        return self._marginals.table(self._contrasts @ means, self._shares)

    def draw(
        self,
        population: NDArray[np.uint8],
        patterns: NDArray[np.intp],
        unit_of_row: NDArray[np.intp],
        rng: np.random.Generator,
    ) -> Matrix:
        """Return a new sample in the class of each of the pilot's rows `patterns`."""
        normal: Floats = self._latent_factors.draw(len(patterns), rng)
        if self._alike.any():
            shared = self._latent_factors.draw(unit_of_row.max() + 1, rng)[:, unit_of_row]
            alike = self._alike[:, None]
            normal = np.sqrt(1 - alike) * normal + np.sqrt(alike) * shared
        if self._offsets is not None:
            left = np.sqrt(1 - (self._offsets**2).mean(axis=0))[:, None]
            normal = left * normal + self._offsets[patterns].T
        drawn = self._marginals.draw(normal, self._y[patterns], population)
        if self._varies.all():
            return drawn
        X = np.tile(self._first_row, (len(patterns), 1))
        X[:, self._varies] = drawn
        return X


def _levels_and_contrasts(pilot: Dataset) -> tuple[NDArray[np.intp], Matrix]:
    """Return each row's class. A response is cut into bins, whose one contrast is their mean."""
    numeric = pilot.outcome.numeric(pilot.y)
    if pilot.outcome is CLASSES:
        return numeric, _contrasts(np.bincount(numeric) / len(numeric))
    bins = quantile_bins(numeric, MAX_BINS)
    means = np.bincount(bins, numeric - numeric.mean()) / np.bincount(bins)
    return bins, means[:, None] / means[bins].std()


def _contrasts(shares: Matrix) -> Matrix:
    """Return a column per contrast of the classes, uncorrelated and of unit variance over rows."""
    roots = np.sqrt(shares)[:, None]
    return np.linalg.qr(np.hstack([roots, np.eye(len(shares))[:, :-1]]))[0][:, 1:] / roots
