"""Stability of top lists, full rankings and weights. Ranks start at 1."""

import numpy as np
from scipy.special import digamma

from simbench.arrays import Floats, Indices
from simbench.errors import InputError
from simbench.jit import helper, kernel
from simbench.measures.inputs import PairScores, Runs, Undefined
from simbench.measures.sets import by_overlap
from simbench.parameters import OpenShare


def footrule(runs: Runs) -> PairScores:
    """Return one minus Spearman's footrule between two top lists, over its largest value.

    The unlisted features are ranked in the worst way (the Hausdorff distance), as in equations 5
    and 6 of Moulos, Kanaris and Bontempi (2013).
    """
    lists = _top_lists(runs)
    p, k = runs.n_features, lists.shape[1]
    if p == 1:
        raise Undefined("a single feature has only one ranking")
    largest = 2 * k * (p - k) if 2 * k <= p else p**2 // 2
    # A shared feature at ranks s and t adds |s - t| and gives back s + t: 2 max(s, t) in all.
    shared = _by_depth(lists, 2.0 * np.arange(1, k + 1))
    unshared = by_overlap(runs, lambda r, a, b: (k - r) * (2 * p + 1 - (k - r)) - k * (k + 1))
    return lambda start, stop: 1 - (shared(start, stop) + unshared(start, stop)) / largest


def rank_biased_overlap(runs: Runs, *, persistence: OpenShare = 0.9) -> PairScores:
    """Return the mean share of features in common at each depth d, with weight `persistence` ** d.

    The agreement at depth k is taken to go on below it (the extrapolated form), so that equal
    lists score 1.
    """
    lists = _top_lists(runs)
    depths = np.arange(1, lists.shape[1] + 1)
    weights = persistence ** (depths - 1.0)
    weights[:-1] *= 1 - persistence
    return _by_depth(lists, (weights / depths)[::-1].cumsum()[::-1].copy())


def canberra(runs: Runs) -> PairScores:
    """Return 1 - sum |s - t| / (s + t) over its mean for random lists; unlisted ranks are k + 1."""
    lists = _top_lists(runs)
    p, k = runs.n_features, lists.shape[1]
    if p == 1:
        raise Undefined("a single feature has only one ranking")
    ranks = np.arange(1, k + 1)
    alone = (k + 1 - ranks) / (k + 1 + ranks)
    # Per rank s, the sum of (s - t) / (s + t) over t < s, by harmonic numbers.
    to_better = 2 * ranks * (digamma(2 * ranks) - digamma(ranks + 1)) - (ranks - 1)
    by_chance = 2 * (to_better.sum() + (p - k) * alone.sum()) / p
    return lambda start, stop: 1 - _canberra_distances(start, stop, lists, alone) / by_chance


def kendall(runs: Runs) -> PairScores:
    """Return Kendall's tau: the share of pairs in the same order, less the share reversed."""
    orders = _rankings(runs)
    n_pairs = runs.n_features * (runs.n_features - 1) / 2
    return lambda start, stop: 1 - 2 * _count_reversed(start, stop, orders) / n_pairs


def spearman(runs: Runs) -> PairScores:
    """Return Pearson's correlation of the ranks."""
    return pearson(_rankings(runs).argsort(axis=1).astype(float))


def pearson(weights: Floats) -> PairScores:
    """Return Pearson's correlation of the weights."""
    spans = np.ptp(weights, axis=1, keepdims=True)
    if not spans.all():
        raise Undefined("a run gives every feature the same weight")
    unit = (weights - weights.mean(axis=1, keepdims=True)) / spans  # No square can overflow.
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    return lambda start, stop: (unit[start:stop] @ unit[start:].T).clip(-1, 1)


def _top_lists(runs: Runs) -> Indices:
    """Return a row of feature codes for each run. Raise unless all have one length."""
    if runs.sizes.min() != runs.sizes.max():
        raise InputError(
            f"The lists hold from {runs.sizes.min()} to {runs.sizes.max()} features, but a measure "
            "by rank compares lists of one length. Cut them to the shortest, or use nogueira."
        )
    runs.require_nonempty()
    return runs.codes.reshape(len(runs), -1)


def _rankings(runs: Runs) -> Indices:
    """Return a row of columns for each run. Raise unless each ranks all features."""
    if runs.sizes.min() < runs.n_features:
        raise InputError(
            f"kendall and spearman need all {runs.n_features} features in each ranking, but a run "
            f"lists {runs.sizes.min()}. For top lists use footrule, canberra or "
            "rank_biased_overlap."
        )
    if runs.n_features == 1:
        raise Undefined("a single feature has only one ranking")
    return runs.indices.reshape(len(runs), -1)


def _by_depth(lists: Indices, gains: Floats) -> PairScores:
    """Sum, over the shared features, the gain of the depth by which both lists hold them."""
    return lambda start, stop: _sum_gains(start, stop, lists, gains)


@helper(allocates=True, fastmath=False)
def _places(order: Indices, n_codes: int) -> Indices:
    """Return each feature's place in a list, from 0; the list's length if it is not there."""
    places = np.full(n_codes, len(order))
    for place, code in enumerate(order):
        places[code] = place
    return places


@kernel
def _sum_gains(start: int, stop: int, lists: Indices, gains: Floats) -> Floats:
    """Return the scores of `_by_depth` for the runs from `start` to `stop`."""
    n_runs, k = lists.shape
    n_codes = lists.max() + 1
    padded = np.append(gains, 0.0)
    sums = np.zeros((stop - start, n_runs - start))
    for run in range(start, stop):
        places = _places(lists[run], n_codes)
        for other in range(run + 1, n_runs):
            total = 0.0
            for place in range(k):
                total += padded[max(place, places[lists[other, place]])]
            sums[run - start, other - start] = total
    return sums


@kernel
def _canberra_distances(start: int, stop: int, lists: Indices, alone: Floats) -> Floats:
    """Return the distances of the runs from `start` to `stop` to each later run.

    `alone` is the term of a feature that only one list holds, by its place.
    """
    n_runs, k = lists.shape
    n_codes = lists.max() + 1
    distances = np.zeros((stop - start, n_runs - start))
    for run in range(start, stop):
        places = _places(lists[run], n_codes)
        for other in range(run + 1, n_runs):
            total = 0.0
            for place in range(k):
                first_place = places[lists[other, place]]
                # Count the first list's features as alone, and take back those that are not.
                total += abs(place - first_place) / (place + first_place + 2)
                total += alone[place] - (alone[first_place] if first_place < k else 0.0)
            distances[run - start, other - start] = total
    return distances


@kernel
def _count_reversed(start: int, stop: int, orders: Indices) -> Floats:
    """Count the pairs of features that two rankings order differently, in p log p steps."""
    n_runs, p = orders.shape
    counts = np.zeros((stop - start, n_runs - start))
    levels = int(np.log2(p)) + 1
    for run in range(start, stop):
        places = _places(orders[run], p)
        for other in range(run + 1, n_runs):
            # A node of this binary tree counts the places seen so far in its upper half.
            seen_above = np.zeros(2**levels, np.int32)
            total = 0
            for code in orders[other]:
                node = places[code] + 2**levels
                for _ in range(levels):
                    is_upper = node & 1
                    node >>= 1
                    total += seen_above[node] * (1 - is_upper)
                    seen_above[node] += is_upper
            counts[run - start, other - start] = total
    return counts
