"""RFECV and the GA on a response, beside the same work done with scikit-learn's `Ridge`."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.feature_selection import RFECV
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

from benchmarks.harness import LinearCase, Record, timed
from simbench.selectors import GASelector, RFECVSelector
from simbench.selectors._rows import inner_folds

SEED, K = 0, 10
CASES = tuple(LinearCase(*size) for size in ((100, 50), (100, 1000), (1000, 50), (500, 500)))
N_PEER_SUBSETS = 100
TOLERANCE = 1e-7
SCORING = "neg_mean_squared_error"  # Ours is 1 more, on a standardised response.


def compare() -> Iterator[Record]:
    yield from map(_rfecv, CASES)
    yield from map(_ga, CASES)


def _rfecv(case: LinearCase) -> Record:
    X, y = case.draw()
    ours, our_seconds = timed(partial(RFECVSelector(K, step=1, random_state=SEED).fit, X, y), 3)
    folds = inner_folds(y, None, 5, np.random.default_rng(SEED))
    peer, peer_seconds = timed(partial(RFECV(Ridge(), cv=folds, scoring=SCORING).fit, X, y))
    curves = (each.cv_results_["mean_test_score"] for each in (ours, peer))
    gap = np.abs(np.subtract(*curves) - 1).max()
    same = np.array_equal(ours.natural_support_, peer.support_)
    agreement = f"{'the same' if same else 'another'} subset; scores within {gap:.0e}"
    agrees = bool(same and gap <= TOLERANCE)
    return Record("RFECV on a response", str(case), our_seconds, peer_seconds, agreement, agrees)


def _ga(case: LinearCase) -> Record:
    X, y = case.draw()
    ours, our_seconds = timed(partial(GASelector(K, random_state=SEED).fit, X, y), repeats=3)
    folds, tried = inner_folds(y, None, 5, np.random.default_rng(SEED)), list(ours.fitness_)
    peer_seconds = gap = 0.0
    for index in np.random.default_rng(SEED).choice(len(tried), N_PEER_SUBSETS, replace=False):
        peer = partial(cross_val_score, Ridge(), X[:, tried[index]], y, cv=folds, scoring=SCORING)
        scores, seconds = timed(peer)
        peer_seconds += seconds * len(tried) / N_PEER_SUBSETS
        gap = max(gap, abs(1 + scores.mean() - ours.fitness_[tried[index]]))
    return Record(
        work="GA on a response",
        case=str(case),
        our_seconds=our_seconds,
        peer_seconds=peer_seconds,
        agreement=f"fitness within {gap:.0e}",
        agrees=bool(gap <= TOLERANCE),
        estimated_from=f"{N_PEER_SUBSETS} of {len(tried)} subsets",
    )
