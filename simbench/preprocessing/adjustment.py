"""Take the linear effects of batches and covariates out of the features."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from simbench.arrays import Matrix
from simbench.linear import as_design

# What is left of a feature is rounding if it is within this share of its range.
ROUNDING = 1e-9


class LinearAdjuster(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Subtract each feature's least-squares fit on the covariates, and keep its mean.

    It never sees the labels. Protecting the classes' difference, as some tools do, would write the
    labels into the features, and make noise look significant where batches are unbalanced.
    The price is that the part of a true effect which goes with the batch is removed too.

    A feature that the covariates explain wholly becomes exactly constant. Without `covariates`,
    nothing changes.
    """

    def fit(self, X: ArrayLike, y: Any = None, covariates: ArrayLike | None = None) -> Self:
        """Regress each feature on the covariates.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : None
            Ignored.
        covariates : array-like of shape (n_samples, n_covariates), optional
            Numbers to allow for, such as age or the indicators of a batch.

        Returns
        -------
        self
            The fitted estimator.
        """
        features = validate_data(self, X, dtype=np.float64)
        design = as_design(covariates, len(features))
        self.covariate_means_, spreads = design.mean(axis=0), design.std(axis=0)
        spreads[spreads < 1e-12] = np.inf
        # Subtracting the first row gives constant features slopes of exactly 0, so they stay so.
        scaled = (design - self.covariate_means_) / spreads
        self.coef_ = (
            np.linalg.pinv(scaled, rcond=1e-9) @ (features - features[0]) / spreads[:, None]
        )
        left = features - (design - self.covariate_means_) @ self.coef_
        rounding = ROUNDING * np.ptp(features, axis=0) + 8 * np.spacing(np.abs(features[0]))
        is_explained = (np.ptp(left, axis=0) <= rounding) & self.coef_.any(axis=0)
        self._explained = np.flatnonzero(is_explained)
        self._constants, self._rounding = left[0, is_explained], rounding[is_explained]
        return self

    def transform(self, X: ArrayLike, covariates: ArrayLike | None = None) -> Matrix:
        """Subtract what the fitted regressions predict.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        covariates : array-like of shape (n_samples, n_covariates), optional
            With the columns that `fit` was given.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The adjusted values.
        """
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float64, reset=False)
        design = as_design(covariates, len(features), len(self.coef_))
        adjusted = features - (design - self.covariate_means_) @ self.coef_
        # Rounding errors repeat within a batch, so a test without a scale would find the batch.
        left = adjusted[:, self._explained]
        is_rounding = np.abs(left - self._constants) <= self._rounding
        adjusted[:, self._explained] = np.where(is_rounding, self._constants, left)
        return adjusted

    def fit_transform(
        self, X: ArrayLike, y: Any = None, covariates: ArrayLike | None = None
    ) -> Matrix:
        """Fit, and adjust the same samples.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : None
            Ignored.
        covariates : array-like of shape (n_samples, n_covariates), optional
            Numbers to allow for, such as age or the indicators of a batch.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The adjusted values.
        """
        return self.fit(X, y, covariates).transform(X, covariates)
