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
        """Rank the columns of X, allowing for `covariates`: numbers, with a row per sample."""
        self._covariates = covariates
        try:
            return super().fit(X, y, groups, outcome=outcome)
        finally:
            del self._covariates
