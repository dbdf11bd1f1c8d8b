"""A model of the population behind a pilot: its effects, and a Gaussian copula for each class.

The docstring of `make_from_pilot` describes the method.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import ive, ndtr
from scipy.stats import rankdata

from simbench.arrays import Indices, Mask, Matrix
from simbench.data.class_ratio import apportion
from simbench.data.dataset import Dataset
from simbench.data.generators.copula import (
    AnyFloats,
    Factors,
    Marginals,
    normal_scores,
    within_group_correlation,
)
from simbench.errors import InputError
from simbench.linear import basis_of, with_intercept, without
from simbench.outcomes.continuous import quantile_bins
from simbench.preprocessing.steps import impute
from simbench.resampling import shuffled_labels, stratified_units
from simbench.seeds import stream

Strength = Literal["low", "estimate", "high"]

SIGNIFICANCE = 0.05
N_PERMUTATIONS = 199
MAX_BINS = 8  # Of a response. Their means keep 94% of the variance of a normal one.
N_TOP = 20  # The standard error of this many top effects sets the low and the high strength.
STANDARD_ERRORS = {"low": -1.96, "estimate": 0.0, "high": 1.96}

SIZE_STEP = 0.5  # The spacing of the prior's effect sizes, in units of z.
BLUR = 0.25  # The prior's relative spread around each size, without which effects would tie.
EM_STEPS = 200
NULL_PSEUDO_SHARE = 0.009  # Where the data cannot tell, no effect is preferred.


@dataclass(frozen=True, eq=False)
class Posterior:
    """The true effects behind observed z statistics, by empirical Bayes.

    Each feature has a z for every contrast between the classes. The prior gives a weight to each
    size of effect, in any direction. Its weights are fitted by maximum likelihood, so it can be
    sparse, dense, or have many effects of one size.
    """

    z: Matrix
    noise_variance: float
    #: The prior's sizes, and by feature the cumulative chances of having each.
    sizes: Matrix
    chances: Matrix

    @classmethod
    def fit(cls, z: Matrix, noise_variance: float) -> "Posterior":
        """Fit the prior by EM. `z` has a row per contrast and a column per feature."""
        lengths, order = _norms(z), len(z) / 2 - 1
        sizes = np.arange(0, lengths.max() + SIZE_STEP, SIZE_STEP)[:, None]
        variances = noise_variance + (BLUR * sizes) ** 2
        # The density of z around a point at a given distance from 0, averaged over its directions.
        pull = np.maximum(sizes * lengths / variances, 1e-9)
        likelihood = np.exp(-((sizes - lengths) ** 2) / variances / 2) * ive(order, pull)
        likelihood = likelihood / pull**order / variances ** (len(z) / 2) + 1e-300
        weights = np.append(0.5, np.full(len(sizes) - 1, 0.5 / len(sizes)))
        for _ in range(EM_STEPS):
            weights *= likelihood @ (1 / (weights @ likelihood))
            weights[0] += NULL_PSEUDO_SHARE * min(1000, len(lengths))
            weights /= weights.sum()
        chances = (weights[:, None] * likelihood).cumsum(axis=0)
        return cls(z, noise_variance, sizes.ravel(), chances / chances[-1])

    def draw(self, draw_noise: Callable[[], AnyFloats], rng: np.random.Generator) -> Matrix:
        """Draw true values of z. `draw_noise` gives standard normals, correlated like z."""
        lengths = _norms(self.z)
        observed = self.z / lengths
        size = self.sizes[(self.chances < ndtr((draw_noise() * observed).sum(axis=0))).sum(axis=0)]
        blur = (BLUR * size) ** 2
        pull = size * lengths / (self.noise_variance + blur)
        # Close to von Mises and Fisher's law of the direction, which with two classes is a sign.
        direction = np.sqrt(pull) * observed + rng.standard_normal(observed.shape)
        kept = blur / (blur + self.noise_variance)
        mean = (1 - kept) * size * direction / _norms(direction) + kept * self.z
        return mean + np.sqrt(kept * self.noise_variance) * draw_noise()


def _norms(vectors: Matrix) -> Matrix:
    """Return the length of each column, kept above 0 so that it can divide."""
    return np.maximum(np.linalg.norm(vectors, axis=0), 1e-9)


def _permutation_p(squares: Matrix) -> float:
    """Test the first row of squared z values against the others, which had shuffled labels.

    The statistic is the most unusual of four means: of the best feature, the best ten, the best
    tenth and all. So one strong feature is found, and so are many weak ones.
    """
    n_features = squares.shape[1]
    sums = np.sort(squares, axis=1)[:, ::-1].cumsum(axis=1)
    tops = np.clip([1, 10, n_features // 10, n_features], 1, n_features)
    places = rankdata(-sums[:, tops - 1].round(9), "max", axis=0).min(axis=1)
    return float(np.mean(places <= places[0]))


class Units:
    """A pilot's units (groups, or else rows) in strata, from which studies of any size are made."""

    def __init__(self, dataset: Dataset) -> None:
        levels = dataset.outcome.strata(dataset.y, dataset.groups)
        self.of_row, self.strata = stratified_units(levels, dataset.groups)
        order = np.argsort(self.of_row, kind="stable")
        self._rows = np.split(order, np.bincount(self.of_row).cumsum()[:-1])

    def counts_for(self, n_samples: int) -> Indices:
        """Return the units to take from each stratum, for about this many rows."""
        sizes = np.array([len(units) for units in self.strata], dtype=np.float64)
        return apportion(round(n_samples * sizes.sum() / len(self.of_row)), sizes)

    def repeated(self, n_samples: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
        """Return the rows that a new study is patterned on, and the number of each one's unit."""
        counts = zip(self.strata, self.counts_for(n_samples), strict=True)
        chosen = np.concatenate([np.resize(rng.permutation(units), n) for units, n in counts])
        rows = [self._rows[unit] for unit in rng.permutation(chosen)]
        return np.concatenate(rows), np.arange(len(rows)).repeat([len(each) for each in rows])

    def one_of_two(self, n_samples: int, second: bool, rng: np.random.Generator) -> Mask:
        """Mark the rows of one of two disjoint subsamples. The same `rng` gives the other."""
        chosen = []
        for units, wanted in zip(self.strata, self.counts_for(n_samples), strict=True):
            n = min(wanted, len(units) // 2)
            start = n if second else 0
            chosen.append(rng.permutation(units)[start : start + n])
        return np.isin(self.of_row, np.concatenate(chosen))


class PilotModel:
    """What is learnt from a pilot, from which populations and then studies are drawn."""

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
        self._remove_nuisance()
        design = self._whitened(self._y)[0]
        residuals = self._scores - design @ (design.T @ self._scores) / len(X)
        residuals /= np.maximum(residuals.std(axis=0), 1e-9)

        # Samples of one group count for less than as many independent ones.
        self._group_correlation = within_group_correlation(residuals, self.units.of_row)
        by_unit = np.array([np.bincount(self.units.of_row, column) for column in design.T])
        inflation = 1 + self._group_correlation * ((by_unit**2).sum() / design.size - 1)
        self._precision = np.sqrt((len(X) - 1.5 - self._nuisance.shape[1]) / inflation)
        mates = np.bincount(self.units.of_row)[self.units.of_row].mean() - 1
        degrees = (
            len(X) / (1 + mates * np.mean(self._group_correlation**2))
            - self._contrasts.shape[1]
            - 1
        )
        self._factors = Factors.fit(residuals, max(2, degrees + 1 - self._nuisance.shape[1]))
        self._latent_factors = self._factors.before_ties(spreads)

    def _remove_nuisance(self) -> None:
        """Regress the batches and covariates out of `_scores`, and keep what `draw` adds back.

        `_offsets` is their part of each row, or None if there are none. `_confounded` is the
        difference between the classes that they cause, and `_residual_spread` the standard
        deviation that remains.
        """
        self._offsets: Matrix | None = None
        if self._nuisance.shape[1] == 1:
            return
        classes = with_intercept(self._contrasts[self._y])
        within, basis = without(self._scores, classes), basis_of(self._nuisance, beyond=classes)
        within /= np.maximum(within.std(axis=0), 1e-9)
        fitted = within - without(within, basis)
        # Chance alone explains a share of every feature, which the new studies must not inherit.
        shares = (fitted**2).mean(axis=0)
        by_chance = basis.shape[1] / (len(basis) - classes.shape[1])
        true = np.clip((shares - by_chance) / max(1 - by_chance, 1e-9), 0, 0.99)
        self._offsets = fitted * np.sqrt(true / np.maximum(shares, 1e-12))
        # Batches that go with the classes make their means differ, beyond the classes' effects.
        design = np.column_stack([self._contrasts[self._y], self._nuisance])
        direct = np.linalg.lstsq(design, self._scores)[0][: self._contrasts.shape[1]]
        self._confounded = self._contrasts[self._y].T @ self._scores / len(design) - direct
        self._scores = without(self._scores, self._nuisance)
        self._residual_spread = np.maximum(self._scores.std(axis=0), 1e-9)
        self._scores /= self._residual_spread

    def _whitened(self, y: Indices) -> tuple[Matrix, Matrix]:
        """Return the whitened contrasts, with the nuisance regressed out, and the whitener."""
        design = without(self._contrasts[y], self._nuisance)
        variances, axes = np.linalg.eigh(design.T @ design / len(y))
        factor = axes * np.where(variances > 1e-9, np.maximum(variances, 1e-9) ** -0.5, 0) @ axes.T
        return design @ factor, factor

    def _z(self, y: Indices) -> Matrix:
        """Return Fisher's z of each feature's correlation with the classes, by contrast."""
        correlations = self._whitened(y)[0].T @ self._scores / len(y)
        size = np.clip(np.linalg.norm(correlations, axis=0), 1e-9, 0.995)
        return correlations * np.arctanh(size) / size * self._precision

    @cached_property
    def signal_p(self) -> float:
        """The permutation p-value: how often shuffled labels give effects like the pilot's."""
        rng = stream("permutations")
        shuffles = (
            shuffled_labels(self._y, self._groups, rng, self._batch) for _ in range(N_PERMUTATIONS)
        )
        squares = [(self._z(y) ** 2).sum(axis=0) for y in (self._y, *shuffles)]
        return _permutation_p(np.array(squares))

    def _posterior(self, strength: Strength) -> Posterior:
        """Return the posterior of the effects, after scaling the z values to this strength."""
        z = self._z(self._y)
        sizes = _norms(z)
        top = np.argsort(-sizes)[: min(N_TOP, max(1, len(sizes) // 5))]
        # Correlated features are lucky or unlucky together, so their mean is less certain.
        directions = z[:, top] / sizes[top]
        error = np.sqrt(np.mean(directions.T @ directions * self._factors.among(top)))
        scale = max(0, 1 + STANDARD_ERRORS[strength] * error / sizes[top].mean())
        # Noise that all features share moves their effects together, and does not spread them.
        shared = np.clip(self._factors.mean_correlation(z / sizes), 0, 0.95)
        return Posterior.fit(scale * z, 1 - shared)

    def population(self, strength: Strength, seed: int) -> NDArray[np.uint8]:
        """Draw true effects from their posterior, and return their `Marginals.table`."""
        rng = stream(seed, "effects")
        effects = np.zeros((self._contrasts.shape[1], len(self._precision)))
        if self.signal_p <= SIGNIFICANCE or strength == "high":
            z = self._posterior(strength).draw(lambda: self._factors.draw(len(effects), rng).T, rng)
            effects = z / self._precision
        size = _norms(effects)
        means = effects * np.tanh(size) / size
        if self._offsets is not None:
            means = self._whitened(self._y)[1] @ means * self._residual_spread + self._confounded
        return self._marginals.table(self._contrasts @ means, self._shares)

    def draw(
        self,
        population: NDArray[np.uint8],
        patterns: Indices,
        unit_of_row: Indices,
        rng: np.random.Generator,
    ) -> Matrix:
        """Return a new sample for each pilot row in `patterns`, with that row's class and batch."""
        normal: AnyFloats = self._latent_factors.draw(len(patterns), rng)
        if self._group_correlation.any():
            shared = self._latent_factors.draw(unit_of_row.max() + 1, rng)[:, unit_of_row]
            alike = self._group_correlation[:, None]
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


def _levels_and_contrasts(pilot: Dataset) -> tuple[Indices, Matrix]:
    """Return each row's class, and the classes' contrasts.

    Another outcome is cut into bins that serve as classes. Their one contrast is their standardised
    mean.
    """
    numeric = pilot.outcome.numeric(pilot.y)
    if pilot.outcome.has_classes:
        return numeric, _contrasts(np.bincount(numeric) / len(numeric))
    bins = quantile_bins(numeric, MAX_BINS)
    means = np.bincount(bins, numeric - numeric.mean()) / np.bincount(bins)
    return bins, means[:, None] / means[bins].std()


def _contrasts(shares: Matrix) -> Matrix:
    """Return a column per contrast of the classes, uncorrelated and of unit variance over rows."""
    roots = np.sqrt(shares)[:, None]
    return np.linalg.qr(np.hstack([roots, np.eye(len(shares))[:, :-1]]))[0][:, 1:] / roots
