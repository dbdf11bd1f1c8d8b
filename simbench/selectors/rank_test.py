"""A test on the features' ranks, whose small p-values hold for skewed and sparse data."""

from dataclasses import replace

import numpy as np
from scipy import special

from simbench.arrays import Floats, Matrix
from simbench.linear import with_intercept, without
from simbench.phrases import Term
from simbench.selectors._kernels.moments import ratio, unit_columns
from simbench.selectors._one_vs_rest import OneVsRestFilter, targets_of
from simbench.selectors._rows import row_blocks
from simbench.selectors._validity import check_testable
from simbench.selectors.base import TakesCovariates, TakesResponse, Target

_NEAR_CENTRE = 2  # Within so many standard deviations, Student's t serves for any data.
_TILTS = 0.02, 200.0  # The range in which a saddlepoint is sought.
_HALVINGS = 12
_ROUNDING = 1e-9


class RankTestSelector(TakesResponse, TakesCovariates, OneVsRestFilter):
    """Test the correlation of each feature's ranks with the outcome, beside any covariates.

    For two classes the statistic is Wilcoxon's, and for survival it is the log-rank statistic for a
    trend in the ranks. The score is minus the decimal logarithm of the p-value.

    Among thousands of features only the far tail of a test matters. There a normal law is much too
    thin if a feature is mostly zero and a class or an event is rare. So a p-value is the larger of
    Student's and of a saddlepoint approximation for outcomes that are drawn from the observed ones.

    Parameters
    ----------
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.

    Notes
    -----
    Several classes take turns, as in `TTestSelector`.
    """

    _traits = replace(
        TakesResponse._traits,
        term=Term(
            "Rank test", "Tests each feature alone by its ranks, so that skew cannot mislead"
        ),
    )

    def _compare(self, X: Matrix, y: Target) -> Matrix:
        """Return minus the decimal logarithm of each p-value, for each target."""
        from scipy.stats import rankdata

        nuisance = with_intercept(self._checked_covariates(y))
        degrees = check_testable(y, nuisance)
        if nuisance.shape[1] > 1:  # Ranks would turn what a covariate explains into a curve.
            is_left = np.linalg.norm(without(unit_columns(X), nuisance), axis=0) > _ROUNDING
            X = X * is_left
        ranks = _unit_residuals(rankdata(X, axis=0), nuisance)
        targets = _unit_residuals(targets_of(y).T, nuisance).T
        free = len(y) - nuisance.shape[1]
        logs = [_log_p_values(ranks, target, free, degrees) for target in targets]
        return np.abs(logs) / np.log(10)

    @property
    def pvalues_(self) -> Floats:
        """The p-value of each feature by itself, with the rows taken as independent."""
        return np.minimum(1, len(self._comparisons) * 10.0**-self.scores_)


def _unit_residuals(values: Matrix, nuisance: Matrix) -> Matrix:
    """Return residuals of length 1, or 0 where the nuisance explains a column."""
    residuals = without(unit_columns(values), nuisance)
    lengths = np.linalg.norm(residuals, axis=0)
    return residuals / np.where(lengths > _ROUNDING, lengths, np.inf)


def _log_p_values(ranks: Matrix, target: Floats, n_free: int, degrees: int) -> Floats:
    """Return the logarithms of two-sided p-values, for columns and a target of length 1."""
    r = np.minimum(np.abs(target @ ranks), 1)
    t = ratio(r * np.sqrt(degrees), np.sqrt(1 - r**2))
    with np.errstate(divide="ignore"):
        logs = np.log(2 * special.stdtr(degrees, -t))
    z = r * np.sqrt(n_free)
    if len(far := np.flatnonzero(z > _NEAR_CENTRE)):
        draws = _Draws(target * np.sqrt(len(target)))
        for block in row_blocks(len(far), len(target)):
            weights, sums = ranks[:, far[block]], z[far[block]]
            both = np.logaddexp(draws.log_tail(weights, sums), draws.log_tail(-weights, sums))
            logs[far[block]] = np.clip(both, logs[far[block]], 0)
    return logs


class _Draws:
    """Weighted sums of independent draws from some values with mean 0 and variance 1."""

    def __init__(self, values: Floats) -> None:
        from scipy.interpolate import CubicHermiteSpline

        values, counts = np.unique(values, return_counts=True)
        self._tilts = np.sinh(np.linspace(-1, 1, 301) * np.arcsinh(10 * _TILTS[1])) / 10
        exponents = np.outer(self._tilts, values) + np.log(counts / counts.sum())
        cumulants = special.logsumexp(exponents, axis=1)
        shares = np.exp(exponents - cumulants[:, None])
        self._means = shares @ values
        self._variances = (shares * (values - self._means[:, None]) ** 2).sum(axis=1)
        self._cumulant = CubicHermiteSpline(self._tilts, cumulants, self._means)

    def log_tail(self, weights: Matrix, sums: Floats) -> Floats:
        """Return the log chance that each column of weights, of length 1, reaches its sum.

        This is Barndorff-Nielsen's formula. Near the largest possible sum it breaks down, and
        Chernoff's bound, which is exact there, takes over.
        """
        low, high = np.multiply.outer(_TILTS, np.ones(len(sums)))
        for _ in range(_HALVINGS):
            tilt = np.sqrt(low * high)
            means = (weights * np.interp(weights * tilt, self._tilts, self._means)).sum(axis=0)
            low, high = np.where(means < sums, (tilt, high), (low, tilt))
        exponent = np.maximum(tilt * sums - self._cumulant(weights * tilt).sum(axis=0), 1e-12)
        variances = weights**2 * np.interp(weights * tilt, self._tilts, self._variances)
        w, v = np.sqrt(2 * exponent), tilt * np.sqrt(np.maximum(variances.sum(axis=0), 1e-300))
        return np.minimum(special.log_ndtr(-w - np.log(v / w) / w), -exponent)
