"""The forest beside scikit-learn's extra trees, and Boruta beside BorutaPy with those trees."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from boruta import BorutaPy
from sklearn.ensemble import ExtraTreesClassifier

from benchmarks.harness import CASES, Case, Record, timed
from simbench.selectors import BorutaSelector, TreeSelector

SEED = 0


def compare() -> Iterator[Record]:
    TreeSelector().fit(*CASES[0].draw())
    cases = [case for case in CASES if case.standardised]  # Trees do not see the scale.
    yield from map(_forest, cases)
    yield from map(_boruta, (case for case in cases if case.sigma <= 6))


def _forest(case: Case) -> Record:
    """Forests are random, so ours must be as near to the peer's as another of the peer's is."""
    X, y = case.draw()
    ours, our_seconds = timed(partial(TreeSelector(random_state=SEED).fit, X, y), repeats=3)

    def peer(seed: int) -> np.ndarray:
        return ExtraTreesClassifier(ours.n_trees, random_state=seed).fit(X, y).feature_importances_

    importances, peer_seconds = timed(partial(peer, SEED))
    others = [peer(SEED + number) for number in (1, 2, 3)]
    gap = np.mean([np.abs(ours.scores_ - other).sum() for other in others])
    chance = np.mean([np.abs(importances - other).sum() for other in others])
    agreement = f"importances differ {gap / chance:.2f} times as much as between the peer's seeds"
    return Record("Forest", str(case), our_seconds, peer_seconds, agreement, bool(gap < 2 * chance))


def _boruta(case: Case) -> Record:
    """No feature that one confirms may be rejected by the other, but for one by chance."""
    X, y = case.draw()
    ours, our_seconds = timed(partial(BorutaSelector(random_state=SEED).fit, X, y))
    peer = BorutaPy(
        ExtraTreesClassifier(max_depth=ours.max_depth),
        n_estimators=ours.n_trees,
        alpha=ours.significance,
        two_step=False,
        max_iter=ours.max_rounds + 1,
        random_state=SEED,
    )
    _, peer_seconds = timed(partial(peer.fit, X, y))
    mine, theirs = ours.natural_support_, peer.support_
    n_different = (mine & ~theirs & ~peer.support_weak_).sum() + (
        theirs & (ours._verdicts < 0)
    ).sum()
    agreement = (
        f"confirms {mine.sum()} features and the peer {theirs.sum()}, {(mine & theirs).sum()} of "
        f"them shared; {n_different} confirmed by one and rejected by the other"
    )
    return Record("Boruta", str(case), our_seconds, peer_seconds, agreement, bool(n_different <= 1))
