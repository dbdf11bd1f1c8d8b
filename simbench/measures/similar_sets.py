"""Stability of sets in which a similar feature may stand in for another, as stabm defines it."""

from collections.abc import Callable
from functools import cache
from itertools import combinations
from math import comb
from typing import Any, Literal

import numpy as np
from scipy import sparse

from simbench.errors import InputError
from simbench.measures import stand_ins
from simbench.measures.runs import Floats, Indices, PairScores, Runs, Undefined
from simbench.measures.similarity import similar_pairs
from simbench.parameters import Count, Share
from simbench.seeds import stream

Correction = Literal["auto", "exact", "estimate", "none"]

MAX_EXACT_PAIRS = 10_000_000


def _corrected_for_chance(rule: int) -> Callable[..., PairScores]:
    """Return the measure (I - E[I]) / (max I - E[I]), where `rule` gives the overlap I."""

    def measure(
        runs: Runs,
        *,
        similarity: Any = None,
        threshold: Share = 0.9,
        correction: Correction = "auto",
        n_draws: Count = 10_000,
        random_state: int = 0,
    ) -> PairScores:
        p = runs.n_features
        graph = stand_ins.as_graph(similar_pairs(similarity, threshold, p))
        overlaps = _by_rule(runs, rule, graph)
        if correction == "none":
            return overlaps
        any_similar = len(graph.neighbours) > 0

        @cache
        def by_chance(a: int, b: int) -> float:
            if not (any_similar and 0 < a <= b < p):
                return a * b / p
            if _enumerate(a, b, p, correction, n_draws):
                return stand_ins.mean_over_all(rule, graph, _subsets(p, a), _subsets(p, b))
            rng = stream(random_state, "chance", a, b)
            # The plain overlap has a known mean, so only what stand-ins add is estimated.
            return a * b / p + stand_ins.mean_gain_at_random(rule, graph, a, b, n_draws, rng)

        def scores(start: int, stop: int) -> Floats:
            a, b = runs.sizes[start:stop, None], runs.sizes[start:]
            pairs = np.triu(np.minimum(a, b) * (p + 1) + np.maximum(a, b), 1)
            distinct, inverse = np.unique(pairs, return_inverse=True)
            expected = np.array([by_chance(*divmod(pair, p + 1)) for pair in distinct.tolist()])
            expected = expected[inverse].reshape(pairs.shape)
            # Without any similar features, stabm gives Yu's measure the others' maximum too.
            highest = (a + b) / 2 if rule == stand_ins.YU and any_similar else np.sqrt(a * b)
            room = np.where(highest - expected > 1e-9, highest - expected, np.nan)
            return (overlaps(start, stop) - expected) / room

        return scores

    return measure


intersection_count = _corrected_for_chance(stand_ins.COUNT)
intersection_greedy = _corrected_for_chance(stand_ins.GREEDY)
intersection_mbm = _corrected_for_chance(stand_ins.MATCHING)
intersection_mean = _corrected_for_chance(stand_ins.MEAN)
yu = _corrected_for_chance(stand_ins.YU)


def zucknick(runs: Runs, *, similarity: Any = None, threshold: Share = 0.9) -> PairScores:
    """Jaccard's index, with the similarities to the other run's own features added."""
    graph = stand_ins.as_graph(similar_pairs(similarity, threshold, runs.n_features))
    return _by_rule(runs, stand_ins.ZUCKNICK, graph)


def sechidis(runs: Runs, *, similarity: Any = None, threshold: Share = 0.9) -> float:
    """1 - trace(C S) / trace(C S0): C is the similarity, and S the covariance of the 0/1 masks.

    S0 is that covariance for random runs of the same sizes.
    """
    m, p = len(runs), runs.n_features
    similar = similar_pairs(similarity, threshold, p)
    runs.require_choice()
    masks = sparse.csr_array((np.ones(len(runs.indices)), runs.indices, runs.starts), (m, p))
    shares = np.bincount(runs.indices, minlength=p) / m
    together = (masks @ similar).multiply(masks).sum() / m - shares @ (similar @ shares)
    observed = m / (m - 1) * (shares @ (1 - shares) + together)

    k = runs.sizes.mean()
    covariance = np.mean(runs.sizes * (runs.sizes - 1)) / max(p * (p - 1), 1) - (k / p) ** 2
    by_chance = k * (1 - k / p) + covariance * similar.sum()
    if abs(by_chance) < 1e-9:
        raise Undefined("all features are alike, so chance allows no variation either")
    return 1 - observed / by_chance


def _by_rule(runs: Runs, rule: int, graph: stand_ins.Graph) -> PairScores:
    return lambda start, stop: stand_ins.score_runs(
        rule, graph, runs.indices, runs.starts, start, stop
    )


def _enumerate(a: int, b: int, p: int, correction: Correction, n_draws: int) -> bool:
    """Say whether to take the mean over all pairs of sets of sizes a and b."""
    n_pairs = comb(p, a) * comb(p, b)
    if correction == "exact" and n_pairs > MAX_EXACT_PAIRS:
        raise InputError(
            f"correction is 'exact', but there are more than {MAX_EXACT_PAIRS:,} pairs of sets of "
            f"{a} and {b} among {p} features. Use correction='estimate'."
        )
    return correction == "exact" or (correction == "auto" and n_pairs <= 10 * n_draws)


def _subsets(p: int, size: int) -> Indices:
    return np.array(list(combinations(range(p), size)), dtype=np.intp)
