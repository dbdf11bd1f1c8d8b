"""Drop the features that are too rare to say anything."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from simbench.outcomes import outcome_of
from simbench.parameters import Positive, Share, check_arguments


class PrevalenceFilter(SelectorMixin, BaseEstimator):
    """Keep the features that are present in enough samples, whatever their class.

    Parameters
    ----------
    min_count : float or None
        The value from which a feature counts as present. None takes any value above 0.
    min_prevalence : float or None
        The share of the samples in which it must be present. None takes the size of the smallest
        class, so that a feature of that class alone can stay. For other outcomes it takes a fifth,
        and without `y`, one sample.
    """

    def __init__(
        self,
        min_count: Positive | None = None,
        min_prevalence: Share | None = None,
    ) -> None:
        self.min_count = min_count
        self.min_prevalence = min_prevalence

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Count the samples in which each feature is present.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,), optional
            The outcome, which only sets the default of `min_prevalence`.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_arguments(type(self), self.get_params())
        amounts = validate_data(self, X, dtype=np.float64)
        present = amounts > 0 if self.min_count is None else amounts >= self.min_count
        share = self.min_prevalence
        if share is None and y is not None:
            share = outcome_of(y).smallest_share(np.asarray(y))
        needed = 1 if share is None else share * len(amounts) - 1e-9
        self.support_ = present.sum(axis=0) >= needed
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_
