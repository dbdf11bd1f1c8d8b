"""The base of the selectors that allow for batches and covariates."""

from typing import Self

from numpy.typing import ArrayLike

from simbench.outcomes import OutcomeName
from simbench.selectors.base import RankingSelector


class TakesCovariates(RankingSelector):
    """During `_score`, `_covariates` holds what `fit` was given."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
        *,
        outcome: OutcomeName | None = None,
    ) -> Self:
        """Rank the columns of X, allowing for covariates.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Numbers, with no missing values.
        y : array-like of shape (n_samples,)
            Class labels, a continuous response, or a structured array of `event` and `time`.
        groups : array-like of shape (n_samples,), optional
            Rows with one value, such as a patient's, stay on one side of every inner split.
        covariates : array-like of shape (n_samples, n_covariates), optional
            Numbers to allow for, such as age or the indicators of a batch.
        outcome : {"classes", "continuous", "survival"}, optional
            The kind of `y`. By default, numbers with fractions are continuous, a structured array
            is survival, and all else is classes.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._covariates = covariates
        try:
            return super().fit(X, y, groups, outcome=outcome)
        finally:
            del self._covariates
