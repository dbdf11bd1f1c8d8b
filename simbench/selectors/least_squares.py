"""The t-tests of one multiple regression on all features."""

from dataclasses import replace

import numpy as np

from simbench.arrays import Floats, Matrix
from simbench.errors import InputError
from simbench.linear import with_intercept, without
from simbench.phrases import Term
from simbench.selectors._kernels.moments import ratio, unit_columns
from simbench.selectors._one_vs_rest import OneVsRestFilter, targets_of
from simbench.selectors._validity import check_testable
from simbench.selectors.base import TakesCovariates, TakesResponse, Target


class LeastSquaresSelector(TakesResponse, TakesCovariates, OneVsRestFilter):
    """Rank features by the absolute t of their coefficient, given all the other features.

    A filter also finds what is merely correlated with a relevant feature; this test does not. It
    needs more rows than features. A feature that the others determine, as a copy is, scores 0.

    Parameters
    ----------
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.
    """

    _traits = replace(
        TakesResponse._traits,
        term=Term("Least squares", "Tests each feature in one regression on all features"),
    )

    def _compare(self, X: Matrix, y: Target) -> Matrix:
        """Return each coefficient's absolute t, for each target, allowing for the covariates."""
        nuisance = with_intercept(self._checked_covariates(y))
        if nuisance.shape[1] > 1:
            check_testable(y, nuisance)
        X, targets = without(unit_columns(X), nuisance), without(targets_of(y).T, nuisance)
        eigenvalues, axes = np.linalg.eigh(X.T @ X)
        spans = eigenvalues > 1e-10
        self._degrees = len(y) - nuisance.shape[1] - int(spans.sum())
        if self._degrees < 1:
            raise InputError(
                f"Least squares needs more rows than features, but there are {len(y)} rows and "
                f"{X.shape[1]} features. Use the Lasso or knockoffs."
            )
        root = axes[:, spans] / np.sqrt(eigenvalues[spans])
        coefs = root @ (root.T @ (X.T @ targets))
        noise = ((targets - X @ coefs) ** 2).sum(axis=0) / self._degrees
        is_determined = (axes[:, ~spans] ** 2).sum(axis=1) > 1e-8
        errors = np.sqrt(np.outer(noise, (root**2).sum(axis=1)))
        return ratio(np.abs(coefs.T) * ~is_determined, errors)

    @property
    def pvalues_(self) -> Floats:
        """The p-values, which are exact if the errors are independent and normal."""
        return self._least_p_values(self._comparisons, self._degrees)
