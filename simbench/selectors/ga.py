"""A genetic search for the subset of features with the best cross-validated score.

It uses DEAP's selection tools. DEAP's variation operators draw from the global `random`, so those
here take a generator.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Any, NamedTuple

import numpy as np
from deap import tools
from sklearn.model_selection import cross_val_score

from simbench.arrays import Codes, Floats, Mask, Matrix
from simbench.parameters import AtLeastTwo, Component, Count, CountOrZero, Positive, Share
from simbench.phrases import Term
from simbench.selectors._inner_models import SubsetRidge, fits_outcome, seeded_copy, standardised
from simbench.selectors._kernels.svm import SubsetAccuracy
from simbench.selectors._rows import Fold, inner_folds
from simbench.selectors.adapter import labels_taken_by
from simbench.selectors.base import Seed, TakesResponse, Target, is_response
from simbench.selectors.ranking import Ranking, rank_by_score

Subset = tuple[int, ...]


class Individual(NamedTuple):
    """A subset with its `fitness_key`. Classes made by `deap.creator` would not pickle."""

    subset: Subset
    fitness: tuple[float, int]


def fitness_key(subset: Subset, score: float) -> tuple[float, int]:
    """Return what subsets are compared by: a higher score, and then a smaller size.

    The score is rounded, since equal means may differ in their last digits.
    """
    return -math.inf if math.isnan(score) else round(float(score), 12), -len(subset)


@dataclass(frozen=True)
class FixedSize:
    """Operators that keep every subset at exactly k features."""

    n_features: int
    k: int

    def draw(self, random: Random) -> set[int]:
        return set(random.sample(range(self.n_features), self.k))

    def mate(self, a: set[int], b: set[int], random: Random) -> tuple[set[int], set[int]]:
        """Give both children what the parents share, and half of the rest each."""
        rest = sorted(a ^ b)
        random.shuffle(rest)
        return (a & b).union(rest[::2]), (a & b).union(rest[1::2])

    def mutate(self, subset: set[int], random: Random) -> set[int]:
        """Swap one feature for one from outside."""
        if self.k == self.n_features:
            return subset
        while (new := random.randrange(self.n_features)) in subset:
            pass
        return subset ^ {new, random.choice(sorted(subset))}


@dataclass(frozen=True)
class FreeSize:
    """Operators on masks of any size but 0."""

    n_features: int

    def draw(self, random: Random) -> set[int]:
        """Draw a subset of log-uniform size. From half-full masks, no search reaches small ones."""
        size = round(self.n_features ** random.random())
        return set(random.sample(range(self.n_features), size))

    def mate(self, a: set[int], b: set[int], random: Random) -> tuple[set[int], set[int]]:
        """Apply uniform crossover. A child that would be empty is a copy of its parent."""
        exchanged = {feature for feature in sorted(a ^ b) if random.random() < 0.5}
        return (a ^ exchanged) or a, (b ^ exchanged) or b

    def mutate(self, subset: set[int], random: Random) -> set[int]:
        """Flip one bit, a set one half of the time, so that sparse masks can shrink."""
        shrink = len(subset) > 1 and random.random() < 0.5
        flipped = random.choice(sorted(subset)) if shrink else random.randrange(self.n_features)
        return (subset ^ {flipped}) or subset


def evolve(
    evaluate: Callable[[Subset], float],
    operators: FixedSize | FreeSize,
    rng: np.random.Generator,
    *,
    size: int,
    generations: int,
    crossover: float,
    mutation: float,
    tournament: int,
) -> dict[Subset, float]:
    """Return the score of every subset tried, each evaluated once. The fittest always survives."""
    random = Random(int(rng.integers(2**63)))  # Far quicker than NumPy for one number at a time.
    scores: dict[Subset, float] = {}

    def individual(features: set[int]) -> Individual:
        subset = tuple(sorted(features))
        if subset not in scores:
            scores[subset] = float(evaluate(subset))
        return Individual(subset, fitness_key(subset, scores[subset]))

    def pick_parent() -> set[int]:
        return set(tools.selBest(random.choices(population, k=tournament), 1)[0].subset)

    population = [individual(operators.draw(random)) for _ in range(size)]
    for _ in range(generations):
        children: list[set[int]] = []
        while len(children) < size - 1:
            couple = pick_parent(), pick_parent()
            if random.random() < crossover:
                couple = operators.mate(*couple, random)
            children += couple
        population = tools.selBest(population, 1) + [
            individual(operators.mutate(child, random) if random.random() < mutation else child)
            for child in children[: size - 1]
        ]
    return scores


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

    _traits = replace(
        TakesResponse._traits,
        term=Term(
            "Genetic algorithm", "Breeds subsets of features, and keeps the one that predicts best"
        ),
        if_tied="Where many subsets predict equally well, it has no reason to prefer one.",
    )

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
    ) -> Floats:
        """Run the search, and return the best fitness that each feature took part in."""
        n_features = X.shape[1]
        folds = inner_folds(y, groups, self.cv, rng)
        # The search has its own stream, so that it is the same whatever the estimator.
        search_rng = np.random.default_rng(rng.integers(2**63))
        evaluate: Callable[[Subset], float]
        if self.estimator is not None:
            estimator = seeded_copy(self.estimator, rng)
            labels = labels_taken_by(estimator, X, self._decoded(y)) if len(self.labels_) else y
            evaluate = partial(_mean_score, estimator, X, labels, folds)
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
    """Return an estimator's cross-validated score on a subset of the columns."""
    return cross_val_score(estimator, X[:, subset], y, cv=folds, error_score="raise").mean()


def _rank_features(
    fitness: dict[Subset, float], n_features: int, rng: np.random.Generator
) -> tuple[Ranking, Floats, Mask]:
    """Return the ranking, the best fitness that each feature took part in, and the best subset."""
    fitness_keys = {subset: fitness_key(subset, value) for subset, value in fitness.items()}
    top = max(fitness_keys.values())
    winners = [subset for subset in fitness_keys if fitness_keys[subset] == top]
    chosen = np.isin(np.arange(n_features), winners[rng.integers(len(winners))])
    in_every_winner = np.bincount(np.concatenate(winners), minlength=n_features) == len(winners)

    features = np.concatenate(list(fitness))
    values = np.repeat(
        [value for value, _ in fitness_keys.values()], [len(subset) for subset in fitness]
    )
    best = np.full(n_features, -np.inf)
    np.maximum.at(best, features, values)
    n_trials = np.bincount(features, minlength=n_features)
    mean = np.bincount(features, values, n_features) / np.maximum(n_trials, 1)

    level = np.unique(best, return_inverse=True)[1] + chosen + in_every_winner
    order, n_by_lot = rank_by_score(level.astype(float), rng, then=mean)
    # One of the equally fit subsets was drawn, so its unshared features count as tie-breaks.
    n_sure, n_chosen = in_every_winner.sum(), chosen.sum()
    n_by_lot[n_sure:n_chosen] = np.arange(1, n_chosen - n_sure + 1)
    return Ranking(order, n_by_lot), np.where(n_trials > 0, best, np.nan), chosen
