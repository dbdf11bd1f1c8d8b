"""limma's moderated t and F: linear models whose variances borrow strength from all features."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq
from scipy.stats import false_discovery_control

from simbench.arrays import Codes, Floats, Matrix
from simbench.errors import InputError, SimbenchWarning
from simbench.linear import basis_of, group_means, outcome_columns, span_of, with_intercept, without
from simbench.outcomes import by_appearance, is_partly_paired
from simbench.parameters import Count
from simbench.phrases import Term
from simbench.selectors._validity import CONFOUNDED, check_degrees
from simbench.selectors.base import Seed, TakesCovariates, TakesResponse, Target

_ROUNDING = 1e-20  # The share of a feature's sum of squares below which only rounding is left.


@dataclass(frozen=True)
class Pairing:
    """Groups that hold several values of the outcome, and how alike a group's rows are."""

    groups: Codes
    #: 1 gives each group a level of its own, so that only differences within groups count.
    correlation: float

    @classmethod
    def of(cls, X: Matrix, y: NDArray[Any], groups: Codes, covariates: Matrix) -> "Pairing":
        """Estimate one correlation from all features, unless every group has every outcome."""
        pairing = cls(by_appearance(groups), 1)
        if not is_partly_paired(y, groups):
            return pairing
        residuals = without(X - X[0], with_intercept(np.hstack([covariates, outcome_columns(y)])))
        totals = _squares(residuals)
        varies = totals > _ROUNDING * _squares(X - X[0])
        if not varies.any():
            return cls(pairing.groups, 0)
        within = len(y) * np.mean(_squares(pairing.within(residuals))[varies] / totals[varies])
        # One further pair counts as unrelated, so that a few close pairs do not get all the weight.
        return cls(pairing.groups, max(0, 1 - (within + 1) / (len(y) - pairing.n_groups + 1)))

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    def within(self, values: Matrix) -> Matrix:
        """Return each row less the mean of its group."""
        return values - group_means(values, self.groups)

    def decorrelated(self, values: Matrix) -> Matrix:
        """Return the values on which least squares is generalised least squares."""
        within = self.within(values)
        if self.correlation == 1:
            return within
        sizes = np.bincount(self.groups)[self.groups, None]
        between = (values - within) / np.sqrt(1 + (sizes - 1) * self.correlation)
        return within / np.sqrt(1 - self.correlation) + between


@dataclass(frozen=True)
class LinearDesign:
    """A row for each group and outcome, and all that is to be allowed for beside the outcome."""

    X: Matrix
    #: Class codes, or a response.
    y: NDArray[Any]
    #: The basis of the intercept and the covariates, decorrelated if there is a pairing.
    nuisance: Matrix
    #: The first of the original rows behind each row.
    rows: Codes
    pairing: Pairing | None = None

    @classmethod
    def of(
        cls, X: Matrix, y: NDArray[Any], groups: Codes | None, covariates: Matrix
    ) -> "LinearDesign":
        """Average a group's rows of one class, and pair the classes where groups hold several."""
        if groups is None:
            return cls(X, y, with_intercept(covariates), np.arange(len(y)))
        _, rows, unit, sizes = np.unique(
            groups * len(y) + np.unique(y, return_inverse=True)[1],
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        order, starts = np.argsort(unit, kind="stable"), sizes.cumsum() - sizes
        X, covariates = (
            np.add.reduceat(each[order], starts) / sizes[:, None] for each in (X, covariates)
        )
        y, groups, nuisance = y[rows], groups[rows], with_intercept(covariates)
        if len(np.unique(groups)) == len(groups):
            return cls(X, y, nuisance, rows)
        pairing = Pairing.of(X, y, groups, covariates)
        return cls(X, y, span_of(pairing.decorrelated(nuisance)), rows, pairing)

    @property
    def residual_degrees(self) -> int:
        n_levels = self.pairing.n_groups if self.pairing and self.pairing.correlation == 1 else 0
        return len(self.y) - n_levels - self.nuisance.shape[1] - self.contrasts.shape[1]

    def residuals(self, values: Matrix) -> Matrix:
        """Return what the groups and covariates leave of some columns."""
        return without(self.pairing.decorrelated(values) if self.pairing else values, self.nuisance)

    @cached_property
    def contrasts(self) -> Matrix:
        """Return the basis of what the outcome adds to the nuisance."""
        columns = outcome_columns(self.y)
        lengths = np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
        return span_of(self.residuals(columns / lengths))

    def contrasts_of(self, shuffles: NDArray[Any]) -> Matrix:
        """Return as many columns for each of many shuffled outcomes, with zeros where one lacks."""
        by_row = outcome_columns(shuffles).swapaxes(0, 1)
        columns = self.residuals(by_row.reshape(len(by_row), -1)).reshape(by_row.shape)
        directions, lengths, _ = np.linalg.svd(columns.swapaxes(0, 1), full_matrices=False)
        spans = lengths > 1e-9 * lengths.max()
        return (directions * spans[:, None])[..., : self.contrasts.shape[1]]


def _squares(values: Matrix) -> Floats:
    return np.einsum("ij,ij->j", values, values)


class ModeratedFit:
    """The moderated test of each feature's association with the outcome."""

    def __init__(self, design: LinearDesign, trend: bool = False) -> None:
        self.design, contrasts = design, design.contrasts
        self.n_contrasts = contrasts.shape[1]
        self.degrees: float = design.residual_degrees
        if not self.n_contrasts:
            raise InputError(CONFOUNDED)
        check_degrees(self.degrees, len(design.y))
        shifted = design.X - design.X[0]  # Constant features are then exactly 0.
        self.adjusted = design.residuals(shifted)
        self.adjusted[:, _squares(self.adjusted) <= _ROUNDING * _squares(shifted)] = 0
        self.total_squares = _squares(self.adjusted)
        explained = self._explained(contrasts[None])[0]
        self.variances = self._variances(explained)
        if design.pairing is not None and design.pairing.correlation < 1:
            self._weigh_variances(design.pairing)
        means = design.X.mean(axis=0) if trend else np.zeros(design.X.shape[1])
        self.prior_degrees, self.prior_variance = _prior(self.variances, self.degrees, means)
        self.f = self._f(explained, self.variances)

    def _weigh_variances(self, pairing: Pairing) -> None:
        """Mix the variances within and between groups, as the effect's estimate draws on them.

        The test then holds for a feature whose correlation is not the common one too. Its degrees
        of freedom are Satterthwaite's.
        """
        contrasts = self.design.contrasts
        of_effect, of_nuisance = (
            _squares(pairing.within(basis)).sum() for basis in (contrasts, self.design.nuisance)
        )
        n_within = len(contrasts) - pairing.n_groups - of_effect - of_nuisance
        degrees = np.array([n_within, self.degrees - n_within])
        if degrees.min() < 0.5:
            return
        residuals = without(self.adjusted, contrasts)
        within = pairing.within(residuals)
        shares = np.array([of_effect, self.n_contrasts - of_effect]) / self.n_contrasts
        self.variances = (shares / degrees) @ [_squares(within), _squares(residuals - within)]
        self.degrees = 1 / (shares**2 / degrees).sum()

    def f_of(self, contrasts: Matrix) -> Matrix:
        """Return the moderated F, from the plain residual variance, for each set of contrasts."""
        explained = self._explained(contrasts)
        return self._f(explained, self._variances(explained))

    def _explained(self, contrasts: Matrix) -> Matrix:
        """Return the sum of squares that each set of contrasts explains of each feature."""
        # One product for each column of the sets is quicker than one for each set.
        return reduce(np.add, ((each.T @ self.adjusted) ** 2 for each in contrasts.T))

    def _f(self, explained: Matrix, variances: Matrix) -> Matrix:
        """Return F, which is t squared for two classes, with variances shrunk towards the prior."""
        data_share = self.degrees / (self.degrees + self.prior_degrees)
        variances = data_share * variances + (1 - data_share) * self.prior_variance
        return explained / self.n_contrasts / np.maximum(variances, 1e-300)

    def _variances(self, explained: Matrix) -> Matrix:
        return np.maximum(self.total_squares - explained, 0) / self.design.residual_degrees

    @property
    def p_values(self) -> Matrix:
        """The p-value of each feature."""
        degrees = self.degrees + self.prior_degrees
        if self.n_contrasts == 1:  # limma's t has no more degrees than all features together.
            degrees = min(degrees, self.degrees * len(self.f))
        if np.isinf(degrees):
            return stats.chi2.sf(self.f * self.n_contrasts, self.n_contrasts)
        return stats.f.sf(self.f, self.n_contrasts, degrees)


def _prior(variances: Matrix, degrees: float, means: Matrix) -> tuple[float, Matrix]:
    """Return the degrees of freedom and the variance of the prior.

    They match the mean and variance of the log variances with those of a scaled F distribution.
    """
    if len(variances) < 2:
        return 0.0, variances
    variances = np.maximum(variances, 1e-5 * (np.median(variances) or 1))
    logs = np.log(variances) - special.digamma(degrees / 2) + np.log(degrees / 2)
    curve = _spline_basis(means)
    residuals = without(logs, curve)
    spare = residuals @ residuals / (len(logs) - curve.shape[1]) - special.polygamma(1, degrees / 2)
    if spare <= 1e-12:  # The variances differ no more than by chance.
        return np.inf, np.exp(logs - residuals) if curve.shape[1] > 1 else variances.mean()
    half = np.exp(
        brentq(lambda log: special.polygamma(1, np.exp(log)) - spare, -20, 30, xtol=1e-13)
    )
    return 2 * half, np.exp(logs - residuals + special.digamma(half) - np.log(half))


def _spline_basis(means: Matrix) -> Matrix:
    """Return natural cubic splines with up to four knots, as many as limma takes."""
    n_knots = 1 + sum(len(means) >= needed for needed in (3, 6, 30))
    knots = np.unique(np.quantile(means, np.linspace(0, 1, n_knots)))
    if len(knots) < 2:
        return basis_of(np.ones((len(means), 1)))
    return basis_of(CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(means))


class ModeratedTSelector(TakesResponse, TakesCovariates):
    """Rank features by a t or F whose variance is shrunk towards that of all features.

    With few samples, a variance that is small by chance then no longer wins (Smyth, 2004). The
    values are those of limma's `eBayes`. The score is F, which for two classes is t squared.

    A group's samples of one class are averaged, and groups that hold every class pair them. Where
    only some do, or a response varies within groups, differences within and between groups both
    count, by generalised least squares. For a response, the t is that of each feature's slope.

    Parameters
    ----------
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    trend : bool
        Let the prior variance depend on a feature's mean, which suits log-CPM.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.

    Attributes
    ----------
    pvalues_, qvalues_ : ndarray of shape (n_features,)
        The second are adjusted by Benjamini and Hochberg's rule.
    prior_degrees_ : float

    Notes
    -----
    The values equal limma's within 1e-6, but for partly paired designs. If the groups leave no
    degrees of freedom, the features are ranked by their differences alone, with a warning.
    """

    _traits = replace(
        TakesResponse._traits,
        term=Term(
            "Moderated t-test",
            "Tests each feature alone, with its variance steadied by those of all features",
            "Smyth (2004)",
        ),
        allows_for_groups=True,
    )

    def __init__(
        self, k: Count | None = None, *, trend: bool = False, random_state: Seed = None
    ) -> None:
        super().__init__(k, random_state=random_state)
        self.trend = trend

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Floats:
        """Return each feature's moderated F, and set the p-values and q-values."""
        design = LinearDesign.of(X, y, groups, self._checked_covariates(y))
        if groups is not None and design.residual_degrees < 1 and design.contrasts.size:
            return self._without_variances(design)
        fit = ModeratedFit(design, self.trend)
        if X.shape[1] >= 30 and np.mean(fit.total_squares == 0) > 0.01:
            warnings.warn(
                "Constant features weaken the moderation of the others, as they do in limma. Drop "
                "them, for instance with preprocess.min_count or preprocess.min_prevalence.",
                SimbenchWarning,
                stacklevel=5,
            )
        self.prior_degrees_, self._pvalues = fit.prior_degrees, fit.p_values
        self.qvalues_ = false_discovery_control(self.pvalues_)
        return fit.f

    @property
    def pvalues_(self) -> Floats:
        return self._pvalues

    def _without_variances(self, design: LinearDesign) -> Floats:
        """Rank as if all variances were equal. A bootstrap of a few pairs may draw only one."""
        warnings.warn(
            "The groups leave no residual degrees of freedom, so the features are ranked by their "
            "differences alone, and every p-value is 1. More groups would cure it.",
            SimbenchWarning,
            stacklevel=6,
        )
        self.prior_degrees_ = np.inf
        self._pvalues, self.qvalues_ = np.ones((2, design.X.shape[1]))
        return _squares(design.contrasts.T @ design.residuals(design.X - design.X[0]))
