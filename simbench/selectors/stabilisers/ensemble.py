"""Ensembles: many rankings, from resampled rows or from different selectors, made into one."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from simbench.arrays import Codes, Floats, Matrix
from simbench.errors import InputError, SimbenchWarning
from simbench.parameters import Component, Count, CountOrZero
from simbench.phrases import Term
from simbench.selectors._rows import GroupSampler
from simbench.selectors._traits import Arguments
from simbench.selectors.anova import AnovaSelector
from simbench.selectors.base import RankingSelector, Seed, Target
from simbench.selectors.mutual_info import MutualInfoSelector
from simbench.selectors.ranking import Ranking, rank_by_score
from simbench.selectors.stabilisers.base import Stabiliser, tie_blocks
from simbench.selectors.tree import TreeSelector

Aggregation = Literal["mean", "median", "exponential", "threshold"]


class _Ensemble(Stabiliser):
    """Fits its members, on bootstraps if asked to, and aggregates their rankings."""

    n_resamples: int
    aggregation: Aggregation
    cutoff: int | None

    @property
    def depends_on_k(self) -> bool:
        """Whether a member does, or k stands in for the cutoff."""
        uses_k = self.aggregation in ("exponential", "threshold") and self.cutoff is None
        return uses_k or super().depends_on_k

    def _fit_members(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> list[RankingSelector]:
        """Fit every member on each bootstrap, or once on all rows if `n_resamples` is 0."""
        context, members = self._context_for(y, groups), range(len(self._members()))
        if not self.n_resamples:
            return [self._fit_member(X, y, context, rng, index) for index in members]
        sampler = GroupSampler(y, groups)
        context = replace(context, groups=sampler.groups)  # These mark the copies of a row.
        fitted, errors = [], []
        for _ in range(self.n_resamples):
            rows = sampler.bootstrap(rng)
            sample = X[rows], y[rows], context.take_rows(rows)
            try:
                fitted += [self._fit_member(*sample, rng, index) for index in members]
            except InputError as error:  # As when the batches of the drawn rows give the outcome.
                errors.append(error)
        if not fitted:
            raise errors[0]
        if errors:
            warnings.warn(
                f"The ensemble left out bootstraps that could not be fitted. On those: {errors[0]}",
                SimbenchWarning,
                stacklevel=6,
            )
        return fitted

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Floats:
        """Aggregate the members' ranks into a score."""
        fitted = self._fit_members(X, y, groups, rng)
        supports = [each.natural_support_ for each in fitted if each.natural_support_ is not None]
        if len(supports) == len(fitted):
            self.natural_support_ = np.mean(supports, axis=0) > 0.5
        blocks = [tie_blocks(each) for each in fitted]
        ranks, cutoff = np.arange(1, X.shape[1] + 1), self.cutoff or self.k_
        standings = _credits(blocks, 1 - (ranks - 1) / len(ranks))
        self._mean_standing = standings.mean(axis=0)
        match self.aggregation:
            case "mean":
                return self._mean_standing
            case "median":
                return np.median(standings, axis=0)
            case "exponential":
                return _credits(blocks, np.exp(-ranks / cutoff)).mean(axis=0)
            case "threshold":
                return _credits(blocks, (ranks <= cutoff).astype(np.float64)).mean(axis=0)

    def _rank(self, rng: np.random.Generator) -> Ranking:
        return rank_by_score(self.scores_, rng, then=self._mean_standing)


class EnsembleSelector(_Ensemble):
    """Aggregate one selector's rankings of many bootstraps: the homogeneous ensemble.

    If every member has a natural subset, the features in most of them form the ensemble's.

    Parameters
    ----------
    selector : selector, pipeline, estimator, score function or None
        None takes the F-test.
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    n_resamples : int
        Stratified bootstraps, of whole groups if there are groups.
    aggregation : {"mean", "median", "exponential", "threshold"}
        The mean or median of 1 - (rank - 1) / p, the mean of exp(-rank / cutoff), or the share of
        ranks up to the cutoff. The mean rank breaks ties.
    cutoff : int or None
        None takes k.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.

    Notes
    -----
    Features that tied in a member share the credit of their ranks, so a random tie-break is never a
    vote. With "exponential" or "threshold" and no `cutoff`, each k is its own fit.
    """

    _traits = replace(
        _Ensemble._traits,
        term=Term(
            "Bootstrap ensemble", "Combines one selector's rankings on many bootstrap samples"
        ),
    )

    def __init__(
        self,
        selector: Component = None,
        k: Count | None = None,
        *,
        n_resamples: Count = 20,
        aggregation: Aggregation = "mean",
        cutoff: Count | None = None,
        random_state: Seed = None,
    ) -> None:
        super().__init__(selector, k, random_state=random_state)
        self.n_resamples = n_resamples
        self.aggregation = aggregation
        self.cutoff = cutoff


def _name_by_resampling(term: Term, arguments: Arguments, wrapped: list[Term]) -> Term:
    """Return the report's term, which calls a mixed ensemble on bootstraps a hybrid one."""
    if not arguments.get("n_resamples"):
        return term
    return Term("Hybrid ensemble", f"{term.meaning} on many bootstrap samples")


class HeterogeneousEnsembleSelector(_Ensemble):
    """Aggregate the rankings of several selectors; with resamples, the hybrid ensemble.

    Parameters
    ----------
    selectors : sequence of selectors, pipelines, estimators or score functions, or None
        None takes the F-test, mutual information and the forest.
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    n_resamples : int
        Stratified bootstraps, each given to every selector. 0 uses the rows as they are.
    aggregation : {"mean", "median", "exponential", "threshold"}
        How the ranks become a score, as in `EnsembleSelector`.
    cutoff : int or None
        The rank that the last two of those use. None takes k.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.
    """

    _traits = replace(
        _Ensemble._traits,
        term=Term("Mixed ensemble", "Combines the rankings of several selectors"),
        adapt_term=_name_by_resampling,
    )

    def __init__(
        self,
        selectors: Sequence[Component] | None = None,
        k: Count | None = None,
        *,
        n_resamples: CountOrZero = 0,
        aggregation: Aggregation = "mean",
        cutoff: Count | None = None,
        random_state: Seed = None,
    ) -> None:
        RankingSelector.__init__(self, k, random_state=random_state)
        self.selectors = selectors
        self.n_resamples = n_resamples
        self.aggregation = aggregation
        self.cutoff = cutoff

    def _members(self) -> list[Any]:
        if self.selectors is None:
            return [AnovaSelector(), MutualInfoSelector(), TreeSelector()]
        if not self.selectors:
            raise InputError("selectors is empty. Give the ensemble at least one selector.")
        return list(self.selectors)


def _credits(blocks: list[Codes], credit_by_rank: Floats) -> Matrix:
    """Return each member's credit for each feature. Tied features share that of their ranks."""
    return np.array(
        [
            (np.bincount(np.sort(block), credit_by_rank) / np.bincount(block))[block]
            for block in blocks
        ]
    )
