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
from simbench.linear import basis_of, indicators, outcome_columns, with_intercept, without
from simbench.parameters import Count
from simbench.phrases import Term
from simbench.selectors.base import Seed, TakesCovariates, TakesResponse, Target


@dataclass(frozen=True)
class LinearDesign:
    """Independent rows, and the basis of all that is to be allowed for beside the outcome."""

    X: Matrix
    #: Class codes, or a response.
    y: NDArray[Any]
    nuisance: Matrix
    #: The first of the original rows behind each row.
    rows: Codes

    @classmethod
    def of(
        cls, X: Matrix, y: NDArray[Any], groups: Codes | None, covariates: Matrix
    ) -> "LinearDesign":
        """Average a group's rows of one class, and pair the classes where groups hold several."""
        rows = np.arange(len(y))
        if groups is not None:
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
            y, groups = y[rows], groups[rows]
            if len(set(groups.tolist())) < len(groups):
                covariates = np.hstack([covariates, indicators(groups)])
        return cls(X, y, with_intercept(covariates), rows)

    @property
    def residual_degrees(self) -> int:
        return len(self.y) - self.nuisance.shape[1] - self.contrasts.shape[1]

    @cached_property
    def contrasts(self) -> Matrix:
        """Return the basis of what the outcome adds to the nuisance."""
        return basis_of(outcome_columns(self.y), beyond=self.nuisance)

    def contrasts_of(self, shuffles: NDArray[Any]) -> Matrix:
        """Return as many columns for each of many shuffled outcomes, with zeros where one lacks."""
        columns = without(outcome_columns(shuffles), self.nuisance)
        directions, lengths, _ = np.linalg.svd(columns, full_matrices=False)
        spans = lengths > 1e-9 * lengths.max()
        return (directions * spans[:, None])[..., : self.contrasts.shape[1]]


class ModeratedFit:
    """The moderated test of each feature's association with the outcome."""

    def __init__(self, design: LinearDesign, trend: bool = False) -> None:
        self.design, contrasts = design, design.contrasts
        self.n_contrasts = contrasts.shape[1]
        self.degrees = design.residual_degrees
        if not self.n_contrasts:
            raise InputError(
                "The batch, covariates or groups predict the outcome perfectly, so no effect of "
                "the outcome is left to test. Leave that annotation out."
            )
        if self.degrees < 1:
            raise InputError(
                f"{len(design.y)} independent samples leave no residual degrees of freedom. Use "
                "more samples, or fewer covariates."
            )
        # Less their first row, constant features are exactly 0.
        self.adjusted = without(design.X - design.X[0], design.nuisance)
        self.total_squares = np.einsum("ij,ij->j", self.adjusted, self.adjusted)
        explained = self._explained(contrasts[None])[0]
        self.variances = self._variances(explained)
        means = design.X.mean(axis=0) if trend else np.zeros(design.X.shape[1])
        self.prior_degrees, self.prior_variance = _prior(self.variances, self.degrees, means)
        self.f = self._f(explained)

    def f_of(self, contrasts: Matrix) -> Matrix:
        """Return the moderated F, which is t squared for two classes, for each set of contrasts."""
        return self._f(self._explained(contrasts))

    def _explained(self, contrasts: Matrix) -> Matrix:
        """Return the sum of squares that each set of contrasts explains of each feature."""
        # One product for each column of the sets is quicker than one for each set.
        return reduce(np.add, ((each.T @ self.adjusted) ** 2 for each in contrasts.T))

    def _f(self, explained: Matrix) -> Matrix:
        """Return F, with each residual variance shrunk towards the prior."""
        data_share = self.degrees / (self.degrees + self.prior_degrees)
        variances = data_share * self._variances(explained) + (1 - data_share) * self.prior_variance
        return explained / self.n_contrasts / np.maximum(variances, 1e-300)

    def _variances(self, explained: Matrix) -> Matrix:
        return np.maximum(self.total_squares - explained, 0) / self.degrees

    @property
    def p_values(self) -> Matrix:
        """The p-value of each feature."""
        degrees = self.degrees + self.prior_degrees
        if self.n_contrasts == 1:  # limma's t has no more degrees than all features together.
            degrees = min(degrees, self.degrees * len(self.f))
        if np.isinf(degrees):
            return stats.chi2.sf(self.f * self.n_contrasts, self.n_contrasts)
        return stats.f.sf(self.f, self.n_contrasts, degrees)


def _prior(variances: Matrix, degrees: int, means: Matrix) -> tuple[float, Matrix]:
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

    A group's samples of one class are averaged, and groups that hold several classes pair them.
    For a response, the t is that of each feature's slope on it.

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
    The values equal limma's within 1e-6. If the groups leave no degrees of freedom, the features
    are ranked by their differences alone, with a warning.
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
        return ((design.contrasts.T @ (design.X - design.X[0])) ** 2).sum(axis=0)
