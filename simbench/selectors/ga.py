"""A genetic search for the subset of features with the best cross-validated score."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import cross_val_score

from simbench.parameters import AtLeastTwo, Component, Count, CountOrZero, Positive, Share
from simbench.phrases import Term
from simbench.selectors._helpers.estimators import fits_outcome, seeded_copy
from simbench.selectors._helpers.evolution import FixedSize, FreeSize, Subset, evolve, merit
from simbench.selectors._helpers.folds import Fold, inner_folds
from simbench.selectors._helpers.response import TakesResponse, is_response
from simbench.selectors._helpers.ridge import SubsetRidge, standardised
from simbench.selectors._kernels.svm.validation import SubsetAccuracy
from simbench.selectors.base import Codes, Matrix, Scores, Seed, Target
from simbench.selectors.ranking import Ranking, rank_by_score


class GASelector(TakesResponse):
    """Evolve subsets of the features, with a cross-validated score as their fitness.

    The best subset ranks first, drawn at random if several are equally fit. The other features
    follow by `scores_`, and then by the mean fitness of the subsets that held them.

    Parameters
    ----------
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    estimator : estimator or None
        Any estimator with a `score`. None is the linear SVM, or for a response a ridge
        regression.
    free_size : bool
        Search subsets of any size, the smaller winning a tie, in place of exactly k.
    population : int
        Subsets in each generation.
    generations : int
        Generations bred after the first, random one.
    crossover : float
        The chance that two parents exchange features.
    mutation : float
        The chance that a child mutates.
    tournament : int
        Each parent is the fittest of this many, drawn at random.
    cv : int
        The number of stratified folds; all subsets are scored on the same ones.
    C : float
        The linear SVM's cost of a row inside the margin; the ridge penalty is 1 / C. Unused
        with `estimator`.
    random_state : int, RandomState or None
        Decides the folds, the search, how ties break, and the seed of an `estimator` that has none.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The best fitness of any subset that held the feature; NaN if none did.
    natural_support_ : ndarray of bool or None
        The best subset, with `free_size`.
    fitness_ : dict
        The fitness of each subset that was tried, as a sorted tuple of columns.

    Notes
    -----
    A subset's fitness is its mean score over the folds, and the fittest always survives. In a
    crossover, both children get the features that the parents share and half of the rest each. A
    mutation swaps one feature for one from outside. `free_size` starts from log-uniform sizes and
    makes one search serve every k, but is much slower on large data.

    The folds, the scores and the treatment of an `estimator` are those of `RFECVSelector`.
    """

    _term = Term(
        "Genetic algorithm", "Breeds subsets of features, and keeps the one that predicts best"
    )
    _if_tied = "Where many subsets predict equally well, it has no reason to prefer one."

    def __init__(
        self,
        k: Count | None = None,
        *,
        estimator: Component = None,
        free_size: bool = False,
        population: AtLeastTwo = 50,
        generations: CountOrZero = 40,
        crossover: Share = 0.8,
        mutation: Share = 0.5,
        tournament: Count = 3,
        cv: AtLeastTwo = 5,
        C: Positive = 1.0,
        random_state: Seed = None,
    ) -> None:
        super().__init__(k, random_state=random_state)
        self.estimator = estimator
        self.free_size = free_size
        self.population = population
        self.generations = generations
        self.crossover = crossover
        self.mutation = mutation
        self.tournament = tournament
        self.cv = cv
        self.C = C

    @property
    def depends_on_k(self) -> bool:
        return not self.free_size

    def takes(self, outcome: str) -> bool:
        return super().takes(outcome) and fits_outcome(self.estimator, outcome)

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Scores:
        n_features = X.shape[1]
        folds = inner_folds(y, groups, self.cv, rng)
        # The search has its own stream, so that it is the same whatever the estimator.
        search_rng = np.random.default_rng(rng.integers(2**63))
        evaluate: Callable[[Subset], float]
        if self.estimator is not None:
            estimator = seeded_copy(self.estimator, rng)
            evaluate = partial(_mean_score, estimator, X, self._decoded(y), folds)
        elif is_response(y):
            evaluate = SubsetRidge(X, standardised(y), folds, 1 / self.C)
        else:
            evaluate = SubsetAccuracy(X, y, folds, self.C)
        self.fitness_ = evolve(
            evaluate,
            FreeSize(n_features) if self.free_size else FixedSize(n_features, self.k_),
            search_rng,
            size=self.population,
            generations=self.generations,
            crossover=self.crossover,
            mutation=self.mutation,
            tournament=self.tournament,
        )
        self._ranking, scores, best = _rank_features(self.fitness_, n_features, rng)
        self.natural_support_ = best if self.free_size else None
        return scores

    def _rank(self, rng: np.random.Generator) -> Ranking:
        return self._ranking


def _mean_score(
    estimator: Any, X: Matrix, y: Codes, folds: Sequence[Fold], subset: Subset
) -> float:
    return cross_val_score(estimator, X[:, subset], y, cv=folds, error_score="raise").mean()


def _rank_features(
    fitness: dict[Subset, float], n_features: int, rng: np.random.Generator
) -> tuple[Ranking, Scores, NDArray[np.bool_]]:
    """Return the ranking, the best fitness that each feature took part in, and the best subset."""
    merits = {subset: merit(subset, value) for subset, value in fitness.items()}
    top = max(merits.values())
    winners = [subset for subset in merits if merits[subset] == top]
    chosen = np.isin(np.arange(n_features), winners[rng.integers(len(winners))])
    in_every_winner = np.bincount(np.concatenate(winners), minlength=n_features) == len(winners)

    features = np.concatenate(list(fitness))
    values = np.repeat([value for value, _ in merits.values()], [len(subset) for subset in fitness])
    best = np.full(n_features, -np.inf)
    np.maximum.at(best, features, values)
    n_trials = np.bincount(features, minlength=n_features)
    mean = np.bincount(features, values, n_features) / np.maximum(n_trials, 1)

    level = np.unique(best, return_inverse=True)[1] + chosen + in_every_winner
    order, n_by_lot = rank_by_score(level.astype(float), rng, then=mean)
    # Among equally fit subsets chance chose one, and with it all that they do not share.
    n_sure, n_chosen = in_every_winner.sum(), chosen.sum()
    n_by_lot[n_sure:n_chosen] = np.arange(1, n_chosen - n_sure + 1)
    return Ranking(order, n_by_lot), np.where(n_trials > 0, best, np.nan), chosen
