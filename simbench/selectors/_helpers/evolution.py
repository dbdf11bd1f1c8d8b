"""A generational genetic algorithm over subsets, on DEAP's selection tools.

DEAP's own variation operators draw from the global `random`, so these take a generator.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
from deap import tools

Subset = tuple[int, ...]


class Individual(NamedTuple):
    """A subset with its `merit`. Classes made by `deap.creator` would not pickle."""

    subset: Subset
    fitness: tuple[float, int]


def merit(subset: Subset, score: float) -> tuple[float, int]:
    """A higher score is fitter, and then a smaller subset. Equal means may differ by rounding."""
    return -math.inf if math.isnan(score) else round(float(score), 12), -len(subset)


@dataclass(frozen=True)
class FixedSize:
    """Operators that keep every subset at exactly k features."""

    n_features: int
    k: int

    def draw(self, random: Random) -> set[int]:
        return set(random.sample(range(self.n_features), self.k))

    def mate(self, a: set[int], b: set[int], random: Random) -> tuple[set[int], set[int]]:
        """Both children get what the parents share, and half of the rest each."""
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
        """Sizes are log-uniform: from half-full masks, a search never reaches small subsets."""
        size = round(self.n_features ** random.random())
        return set(random.sample(range(self.n_features), size))

    def mate(self, a: set[int], b: set[int], random: Random) -> tuple[set[int], set[int]]:
        """Uniform crossover. A child that would be empty is a copy of its parent."""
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

    def born(features: set[int]) -> Individual:
        subset = tuple(sorted(features))
        if subset not in scores:
            scores[subset] = float(evaluate(subset))
        return Individual(subset, merit(subset, scores[subset]))

    def parent() -> set[int]:
        return set(tools.selBest(random.choices(population, k=tournament), 1)[0].subset)

    population = [born(operators.draw(random)) for _ in range(size)]
    for _ in range(generations):
        children: list[set[int]] = []
        while len(children) < size - 1:
            couple = parent(), parent()
            children += operators.mate(*couple, random) if random.random() < crossover else couple
        population = tools.selBest(population, 1) + [
            born(operators.mutate(child, random) if random.random() < mutation else child)
            for child in children[: size - 1]
        ]
    return scores
