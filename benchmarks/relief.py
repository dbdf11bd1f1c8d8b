"""ReliefF and mRMR beside fast-select, on one thread."""

from collections.abc import Iterator
from functools import partial

import fast_select
import numba
import numpy as np
from sklearn.feature_selection import f_classif

from benchmarks.harness import LINEAR_CASES, LinearCase, Record, timed
from simbench.selectors import MRMRSelector, ReliefFSelector

K = 50
TOLERANCE = 1e-3  # fast-select works in single precision, which can swap two near neighbours.
MOST_PEER_FEATURES = 1000


def compare() -> Iterator[Record]:
    numba.set_num_threads(1)
    for work in (_relieff, _mrmr):
        work(LinearCase(50, 100))  # Compile the kernels of both.
        yield from map(work, LINEAR_CASES)


def _relieff(case: LinearCase) -> Record:
    X, y = case.draw_classes()
    ours, our_seconds = timed(partial(ReliefFSelector(K).fit, X, y), repeats=2)
    peer = fast_select.ReliefF(K, n_neighbors=ours.n_neighbors, backend="cpu", n_jobs=1)
    _, peer_seconds = timed(partial(peer.fit, X, y), repeats=2)
    gap = np.abs(ours.scores_ - peer.feature_importances_).max()
    agreement, agrees = f"scores within {gap:.0e}", bool(gap <= TOLERANCE)
    return Record("ReliefF", str(case), our_seconds, peer_seconds, agreement, agrees)


def _mrmr(case: LinearCase) -> Record:
    """fast-select has only the form for categories, so it gets three levels of each feature.

    Its picks therefore differ, and ours are checked against the definition. It compares all
    pairs of features, so a time that is scaled by their number alone errs in its favour.
    """
    X, y = case.draw_classes()
    ours, our_seconds = timed(partial(MRMRSelector(K).fit, X, y), repeats=2)
    levels = np.digitize(X[:, :MOST_PEER_FEATURES], [-0.5, 0.5])
    _, peer_seconds = timed(partial(fast_select.mRMR(K, "MIQ", backend="cpu").fit, levels, y))
    n_timed = levels.shape[1]
    agrees = ours.ranking_.argsort()[:K].tolist() == _picks_by_definition(X, y)
    return Record(
        work="mRMR",
        case=str(case),
        our_seconds=our_seconds,
        peer_seconds=peer_seconds * case.n_features / n_timed,
        agreement="the definition's picks" if agrees else "other picks than the definition's",
        agrees=agrees,
        estimated_from=f"{n_timed} features" if n_timed < case.n_features else None,
    )


def _picks_by_definition(X: np.ndarray, y: np.ndarray) -> list[int]:
    relevance = f_classif(X, y)[0]
    picks = [int(relevance.argmax())]
    while len(picks) < K:
        correlations = X[:, picks].T @ X / len(X)
        quotients = relevance / np.maximum(np.abs(correlations), 0.001).mean(axis=0)
        quotients[picks] = -np.inf
        picks.append(int(quotients.argmax()))
    return picks
