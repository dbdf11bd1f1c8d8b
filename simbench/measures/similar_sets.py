"""Stability of sets in which a similar feature may stand in for another, as stabm defines it."""

import warnings
from collections.abc import Callable
from functools import cache
from itertools import combinations
from math import comb
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from simbench.arrays import Floats, Indices
from simbench.errors import InputError, SimbenchWarning
from simbench.measures import stand_ins
from simbench.measures.inputs import PairScores, Runs, Undefined, read_matrix
from simbench.parameters import Count, Share, check_arguments
from simbench.seeds import stream

Correction = Literal["auto", "exact", "estimate", "none"]

MAX_EXACT_PAIRS = 10_000_000
CELLS_PER_BLOCK = 4_000_000
MAX_SIMILAR_PAIRS = 10_000_000
ROUNDING = 1e-12  # An exact copy must reach a threshold of 1.


def correlation_similarity(X: ArrayLike, threshold: Share = 0.9) -> sparse.csr_array:
    """Return the absolute correlations between the columns of X that reach `threshold`.

    The result is sparse and computed in blocks, so that tens of thousands of features fit in
    memory. Its diagonal is 1, and a constant column is similar to no other.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The samples.
    threshold : float
        Smaller absolute correlations become 0.

    Returns
    -------
    sparse array of shape (n_features, n_features)
        The `similarity` that the measures of similar sets take.
    """
    check_arguments(correlation_similarity, {"threshold": threshold})
    columns = read_matrix(X).T
    p = len(columns)
    spans = np.ptp(columns, axis=1, keepdims=True)
    unit = (columns - columns.mean(axis=1, keepdims=True)) / np.where(spans > 0, spans, np.inf)
    unit /= np.where(spans > 0, np.linalg.norm(unit, axis=1, keepdims=True), 1)

    pieces, n_pairs = [], 0
    step = max(1, CELLS_PER_BLOCK // p)
    for start in range(0, p, step):
        block = unit[start : start + step] @ unit[start:].T
        np.abs(block, out=block)
        cells = np.flatnonzero(block >= max(threshold - ROUNDING, ROUNDING))
        rows, others = np.divmod(cells, block.shape[1])
        upper = rows < others
        values = block.ravel()[cells[upper]].clip(threshold, 1)
        pieces.append((values, start + rows[upper], start + others[upper]))
        n_pairs += len(values)
        if n_pairs > MAX_SIMILAR_PAIRS:
            raise InputError(
                f"More than {MAX_SIMILAR_PAIRS:,} pairs of features have |r| of {threshold} or "
                "more. Raise the threshold, or filter the features first."
            )
    values, rows, others = map(np.concatenate, zip(*pieces, strict=True))
    half = sparse.csr_array((values, (rows.astype(np.int32), others.astype(np.int32))), (p, p))
    return half + half.T + sparse.eye_array(p, format="csr")


def _similar_pairs(similarity: Any, threshold: float, n_features: int) -> sparse.csr_array:
    """Check a similarity matrix, and keep what is off its diagonal and reaches the threshold."""
    shape = n_features, n_features
    if similarity is None:
        warnings.warn(
            "No similarity was given, so no feature can stand in for another. Pass "
            "similarity=simbench.measures.correlation_similarity(X).",
            SimbenchWarning,
            stacklevel=2,
        )
        return sparse.csr_array(shape)
    cure = f"Give a symmetric {n_features} x {n_features} matrix of numbers from 0 to 1."
    try:
        is_sparse = sparse.issparse(similarity)
        matrix = similarity if is_sparse else np.asarray(similarity, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"similarity is {similarity!r:.60}. {cure}") from None
    if matrix.shape != shape:
        raise InputError(f"similarity has shape {matrix.shape}. {cure}")
    if is_sparse:
        matrix = sparse.csr_array(matrix, dtype=float)
    if not 0 <= matrix.min() <= matrix.max() <= 1 + ROUNDING:
        raise InputError(f"similarity runs from {matrix.min()} to {matrix.max()}. {cure}")

    rows, others = (matrix >= max(threshold, np.finfo(float).tiny)).nonzero()
    rows, others = rows[rows != others], others[rows != others]
    if not len(rows):
        return sparse.csr_array(shape)
    values = matrix[rows, others]
    if np.abs(values - matrix[others, rows]).max() > 1e-6:
        raise InputError(f"similarity differs from its transpose. {cure}")
    kept = sparse.csr_array((values, (rows, others)), shape)
    kept = kept.maximum(kept.T)  # Rounding may have put only one of a pair past the threshold.
    kept.sort_indices()
    return kept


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
        """Return the scores of pairs of runs. `stability` describes the options."""
        p = runs.n_features
        graph = stand_ins.as_graph(_similar_pairs(similarity, threshold, p))
        overlaps = _by_rule(runs, rule, graph)
        if correction == "none":
            return overlaps
        any_similar = len(graph.neighbours) > 0

        @cache
        def by_chance(a: int, b: int) -> float:
            if not (any_similar and 0 < a <= b < p):
                return a * b / p
            if _should_enumerate(a, b, p, correction, n_draws):
                return stand_ins.mean_over_all(rule, graph, _subsets(p, a), _subsets(p, b))
            rng = stream(random_state, "chance", a, b)
            # The plain overlap has a known mean, so only what stand-ins add is estimated.
            return a * b / p + stand_ins.mean_gain_at_random(rule, graph, a, b, n_draws, rng)

        def scores(start: int, stop: int) -> Floats:
            """Score a block of pairs, with one expectation for each distinct pair of sizes."""
            a, b = runs.sizes[start:stop, None], runs.sizes[start:]
            # Each pair of sizes as one number, the smaller size first.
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
    """Return Jaccard's index, plus the similarities to the features that only one run has."""
    graph = stand_ins.as_graph(_similar_pairs(similarity, threshold, runs.n_features))
    return _by_rule(runs, stand_ins.ZUCKNICK, graph)


def sechidis(runs: Runs, *, similarity: Any = None, threshold: Share = 0.9) -> float:
    """Return 1 - trace(C S) / trace(C S0).

    C is the similarity, S the covariance of the 0/1 masks, and S0 that covariance for random runs
    of the same sizes.
    """
    m, p = len(runs), runs.n_features
    similar = _similar_pairs(similarity, threshold, p)
    runs.require_variation()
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


def _should_enumerate(a: int, b: int, p: int, correction: Correction, n_draws: int) -> bool:
    """Return whether to take the mean over all pairs of sets of sizes a and b."""
    n_pairs = comb(p, a) * comb(p, b)
    if correction == "exact" and n_pairs > MAX_EXACT_PAIRS:
        raise InputError(
            f"correction is 'exact', but there are more than {MAX_EXACT_PAIRS:,} pairs of sets of "
            f"{a} and {b} among {p} features. Use correction='estimate'."
        )
    return correction == "exact" or (correction == "auto" and n_pairs <= 10 * n_draws)


def _subsets(p: int, size: int) -> Indices:
    return np.array(list(combinations(range(p), size)), dtype=np.intp)
