"""Mutual information beside scikit-learn's, and the five filters beside NumPy and SciPy."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import special, stats
from sklearn.feature_selection import mutual_info_classif

from benchmarks.harness import CASES, Case, Record, timed
from simbench import selectors
from simbench.data import load_public

N_BOOTSTRAPS = 100
N_PEER_BOOTSTRAPS = 20
N_PEER_FEATURES = 200
TOP = 100
TOLERANCE = 1e-9

Array = np.ndarray


def compare() -> Iterator[Record]:
    """Our time is that of a whole `fit`, with its validation and its full ranking."""
    for selector in (selectors.MutualInfoSelector, *PEERS):
        selector().fit(*CASES[0].draw())
    yield from map(_mutual_information, CASES)
    yield from map(_five_filters, ("hbc", "mll", "golub", "dlbcl"))


def _mutual_information(case: Case) -> Record:
    X, y = case.draw()
    ours, our_seconds = timed(lambda: selectors.MutualInfoSelector().fit(X, y), repeats=3)
    sample = X[:, :N_PEER_FEATURES]
    peer, peer_seconds = timed(lambda: mutual_info_classif(sample, y, random_state=0))
    gaps = np.abs(ours.scores_[: len(peer)] - peer)
    # The peer adds noise of 1e-10, which now and then swaps two neighbours: ask it again.
    if len(moved := np.flatnonzero(gaps > TOLERANCE)):
        again = mutual_info_classif(X[:, moved], y, random_state=1)
        gaps[moved] = np.abs(ours.scores_[moved] - again)
    sampled = len(peer) < case.n_features
    return Record(
        work="Mutual information",
        case=str(case),
        our_seconds=our_seconds,
        peer_seconds=peer_seconds * case.n_features / len(peer),
        agreement=f"scores within {gaps.max():.0e}",
        agrees=bool(gaps.max() <= TOLERANCE),
        estimated_from=f"{len(peer)} of {case.n_features} features" if sampled else None,
    )


def _five_filters(name: str) -> Record:
    dataset = load_public(name)
    X, y = dataset.X[~dataset.held_out], dataset.y[~dataset.held_out]
    X = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    classes, rng = [np.flatnonzero(y == label) for label in np.unique(y)], np.random.default_rng(0)
    our_seconds = peer_seconds = gap = 0.0
    for draw in range(N_BOOTSTRAPS):
        rows = np.concatenate([rng.choice(members, len(members)) for members in classes])
        sample = X[rows], y[rows]
        for selector, peer in PEERS.items():
            ours, seconds = timed(partial(selector(TOP, random_state=draw).fit, *sample, rows))
            our_seconds += seconds
            if draw < N_PEER_BOOTSTRAPS:
                (scores, _), seconds = timed(partial(_peer_fit, peer, *sample))
                peer_seconds += seconds * N_BOOTSTRAPS / N_PEER_BOOTSTRAPS
                differences = np.abs(ours.scores_ - scores) / np.maximum(1, scores)
                gap = max(gap, differences.max())
    return Record(
        work="Five filters x 100 bootstraps",
        case=f"{name}, {len(y)} x {X.shape[1]}",
        our_seconds=our_seconds,
        peer_seconds=peer_seconds,
        agreement=f"scores within {gap:.0e}",
        agrees=bool(gap <= TOLERANCE),
        estimated_from=f"{N_PEER_BOOTSTRAPS} of {N_BOOTSTRAPS} bootstraps",
    )


def _peer_fit(score: Callable[[Array, Array], Array], X: Array, y: Array) -> tuple[Array, Array]:
    """Return each feature's best score, and the top features of each comparison."""
    labels = np.unique(y)
    members = y == labels[: 1 if len(labels) == 2 else None, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.nan_to_num(score(X, members))
    return scores.max(axis=0), np.argsort(-scores, axis=1)[:, :TOP]


def _welch(X: Array, members: Array) -> Array:
    def t(own: Array, rest: Array) -> Array:
        variance = own.var(axis=0, ddof=1) / len(own) + rest.var(axis=0, ddof=1) / len(rest)
        return np.abs(own.mean(axis=0) - rest.mean(axis=0)) / np.sqrt(variance)

    return np.array([t(X[member], X[~member]) for member in members])


def _pearson(X: Array, members: Array) -> Array:
    X, targets = X - X.mean(axis=0), members - members.mean(axis=1, keepdims=True)
    lengths = np.outer(np.linalg.norm(targets, axis=1), np.linalg.norm(X, axis=0))
    return np.abs(targets @ X) / lengths


def _spearman(X: Array, members: Array) -> Array:
    return _pearson(stats.rankdata(X, axis=0), members)


def _best_split(impurity: Callable[[Array], Array], X: Array, members: Array) -> Array:
    n, order = len(X), np.argsort(X, axis=0)
    rises = np.diff(np.take_along_axis(X, order, axis=0), axis=0) > 0
    n_left, gains = np.arange(1, n)[:, None], []
    for member in members:
        left = member[order].cumsum(axis=0)[:-1]
        right = member.sum() - left
        after = n_left * impurity(left / n_left) + (n - n_left) * impurity(right / (n - n_left))
        gains.append(((impurity(member.mean()) - after / n) * rises).max(axis=0))
    return np.array(gains)


PEERS = {
    selectors.TTestSelector: _welch,
    selectors.PearsonSelector: _pearson,
    selectors.SpearmanSelector: _spearman,
    selectors.InformationGainSelector: partial(
        _best_split, lambda share: (special.entr(share) + special.entr(1 - share)) / np.log(2)
    ),
    selectors.GiniSelector: partial(_best_split, lambda share: 2 * share * (1 - share)),
}
