"""RFECV and the GA against the same work done with scikit-learn's SVC.

Ours always runs in full. Where the peer would take long, its time is estimated from a sample of
its fits. The estimates leave out some of its work, so they err in its favour.
"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_selection import RFECV
from sklearn.model_selection import cross_validate
from sklearn.svm import SVC

from benchmarks.harness import CASES, N_CLASSES, N_RELEVANT, Case, Record, timed
from simbench.arrays import Codes, Matrix
from simbench.selectors._kernels.svm import SubsetAccuracy, WarmStartSVM
from simbench.selectors._rows import Fold, inner_folds
from simbench.selectors.ga import GASelector
from simbench.selectors.rfecv import RFECVSelector
from simbench.selectors.svm import LinearSVM

SEED = 0
# libsvm stops at a tolerance of 1e-3, so its weights and decision values are not exact.
NEAR_TIE = 0.01  # A difference between two features' weights, as a share of the mean weight.
BOUNDARY = 0.01  # A decision value; the margin is at 1.
ROUNDING = 1e-6
# The elimination path is cut at these shares of the features, and each part sampled at its middle.
PATH_PARTS = (0, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8, 1)

RFECV_WORK = "RFECV, step=1"


def compare() -> Iterator[Record]:
    for selector in (RFECVSelector(1), GASelector(2, generations=1)):  # Compile the kernels.
        selector.fit(*Case(40, 100, 1, False).draw())
    for case in CASES:
        small = case.n_samples * case.n_features <= 5000
        yield compare_whole_rfecv(case) if small else compare_sampled_rfecv(case)
    yield from map(compare_ga, CASES)


def compare_whole_rfecv(case: Case) -> Record:
    X, y = case.draw()
    ours, our_seconds = timed(partial(_rfecv().fit, X, y), repeats=3)
    peer, peer_seconds = timed(partial(RFECV(SVC(kernel="linear"), cv=_folds(y)).fit, X, y))

    # RFECV stops at its best size, so follow libsvm's path to the end here, off the clock.
    excess, tie, left, parted = -np.inf, 0.0, np.arange(X.shape[1]), False
    while len(left) > N_RELEVANT:
        svc, svm = SVC(kernel="linear").fit(X[:, left], y), LinearSVM().fit(X[:, left], y)
        planes = np.column_stack([svm.coef_, svm.intercept_])
        excess = max(excess, _excess_objective(planes, svc, X[:, left], y))
        theirs, mine = _weights(svc.coef_).argmin(), ours.ranking_[left].argmax()
        if theirs != mine and not parted:
            tie, parted = _distance_from_least(svc, mine), True
        left = np.delete(left, theirs)
    shared = ours.get_support()[left].sum()
    agreement = (
        f"objective {excess:+.0e} of libsvm's at worst; {shared} of the top {N_RELEVANT} shared; "
        f"best size {ours.natural_support_.sum()} and {peer.n_features_}; "
        + (f"paths part at a tie within {tie:.2%}" if parted else "same path")
    )
    agrees = excess <= ROUNDING and tie <= NEAR_TIE
    return Record(RFECV_WORK, str(case), our_seconds, peer_seconds, agreement, bool(agrees))


def compare_sampled_rfecv(case: Case) -> Record:
    """Time libsvm at a few sizes on our path through one fold. Its final path is not counted."""
    X, y = case.draw()
    _, our_seconds = timed(partial(_rfecv().fit, X, y))
    folds = _folds(y)
    train, test = folds[0]
    machine = WarmStartSVM(X[train], y[train], N_CLASSES, 1.0)
    parts = list(pairwise(round(share * case.n_features) for share in PATH_PARTS))
    peer_seconds, excess, tie = 0.0, -np.inf, 0.0
    for low, high in reversed(parts):
        while len(machine.features) > (low + high + 1) // 2:
            machine.drop(_weights(machine.weights).argmin(keepdims=True))
        left = X[:, machine.features]
        svc, seconds = timed(partial(SVC(kernel="linear").fit, left[train], y[train]))
        seconds += timed(partial(svc.score, left[test], y[test]))[1]
        peer_seconds += seconds * (high - low) * len(folds)
        excess = max(excess, _excess_objective(machine.planes, svc, left[train], y[train]))
        tie = max(tie, _distance_from_least(svc, _weights(machine.weights).argmin()))
    agreement = f"objective {excess:+.0e} of libsvm's at worst; " + (
        f"drops the same feature but for a tie within {tie:.2%}"
        if tie
        else "drops the same feature"
    )
    agrees = bool(excess <= ROUNDING and tie <= NEAR_TIE)
    sample = f"{len(parts)} of {case.n_features * len(folds)} fits, spread along the path"
    return Record(RFECV_WORK, str(case), our_seconds, peer_seconds, agreement, agrees, sample)


def compare_ga(case: Case) -> Record:
    """Time SVC on a random sample of the subsets that our search evaluated."""
    X, y = case.draw()
    ga, our_seconds = timed(partial(GASelector(N_RELEVANT, random_state=SEED).fit, X, y))
    folds, tried = _folds(y), list(ga.fitness_)
    slow = case.n_samples > 100 and case.sigma > 1 and not case.standardised
    n_subsets, n_folds = (20, 1) if slow else (40 if case.n_samples <= 100 else 20, len(folds))
    accuracy = SubsetAccuracy(X, y, folds, 1.0)
    seconds, n_rows, n_different, n_refits, agrees = 0.0, 0, 0, 0, True
    for index in np.random.default_rng(SEED).choice(len(tried), n_subsets, replace=False):
        subset = X[:, tried[index]]
        peer = partial(cross_validate, SVC(kernel="linear"), subset, y, return_estimator=True)
        result, taken = timed(partial(peer, cv=folds[:n_folds]))
        seconds += taken
        allowance = 0.0
        our_planes = accuracy.planes(tried[index])
        for svc, planes, (train, test) in zip(result["estimator"], our_planes, folds, strict=False):
            flipped, distance = _flipped_votes(planes, svc, subset[test])
            if distance > BOUNDARY:  # Off the clock, see if libsvm merely stopped short.
                svc.set_params(tol=1e-6).fit(subset[train], y[train])
                distance = _flipped_votes(planes, svc, subset[test])[1]
                n_refits += 1
            agrees &= distance <= BOUNDARY
            n_rows, n_different = n_rows + len(test), n_different + flipped.sum()
            allowance += flipped.mean() / n_folds
        fitness = (
            SubsetAccuracy(X, y, folds[:n_folds], 1.0)(tried[index])
            if n_folds < len(folds)
            else ga.fitness_[tried[index]]
        )
        agrees &= bool(abs(fitness - result["test_score"].mean()) <= allowance + ROUNDING)
    n_timed, n_fits = n_subsets * n_folds, len(tried) * len(folds)
    agreement = f"{n_different} of {n_rows} test rows differ in a vote" + (
        f", all within {BOUNDARY} of the boundary" if n_different and agrees else ""
    )
    agreement += f" ({n_refits} of libsvm's fits needed tol=1e-6 for that)" if n_refits else ""
    sample = f"{n_timed} of {n_fits} fits, on random subsets of the search"
    return Record(
        "GA", str(case), our_seconds, seconds * n_fits / n_timed, agreement, agrees, sample
    )


def _rfecv() -> RFECVSelector:
    return RFECVSelector(N_RELEVANT, step=1, random_state=SEED)


def _folds(y: Codes) -> list[Fold]:
    """Return the folds that both selectors draw first from their seed."""
    return inner_folds(y, None, 5, np.random.default_rng(SEED))


def _weights(coef: Matrix) -> Matrix:
    return np.linalg.norm(coef, axis=0)


def _flipped_votes(planes: Matrix, svc: SVC, X: Matrix) -> tuple[NDArray[np.bool_], float]:
    """Return the rows where a vote differs, and the largest of our decision values there."""
    ours = X @ planes[:, :-1].T + planes[:, -1]
    flipped = (ours > 0) != (X @ svc.coef_.T + svc.intercept_ > 0)
    return flipped.any(axis=1), float(np.abs(ours[flipped]).max(initial=0))


def _distance_from_least(svc: SVC, feature: np.intp) -> float:
    weights = _weights(svc.coef_)
    return (weights[feature] - weights.min()) / weights.mean()


def _excess_objective(planes: Matrix, svc: SVC, X: Matrix, y: Codes) -> float:
    """Return the most by which our objective exceeds libsvm's in any pair, as a share of it."""

    def objective(w: Matrix, b: float, first: int, second: int) -> float:
        margins = np.concatenate([X[y == first] @ w + b, -(X[y == second] @ w + b)])
        return w @ w / 2 + np.maximum(0, 1 - margins).sum()

    return max(
        objective(plane[:-1], plane[-1], *pair) / objective(w, b, *pair) - 1
        for plane, w, b, pair in zip(
            planes, svc.coef_, svc.intercept_, combinations(range(N_CLASSES), 2), strict=True
        )
    )
