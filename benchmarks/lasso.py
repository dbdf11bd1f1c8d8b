"""The cross-validated Lasso beside the faster of scikit-learn's `LassoCV` and celer's."""

import warnings
from collections.abc import Iterator

import numpy as np
from celer import celer_path
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

from benchmarks.harness import CASES, Case, Record, timed
from simbench.selectors import LassoSelector
from simbench.selectors._rows import inner_folds

SEED = 0


def compare() -> Iterator[Record]:
    """Time all three on the class codes, with the same folds and alphas."""
    _ours(*CASES[0].draw())
    for case in CASES:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            record = _compare(case)
        yield record


def _ours(X: np.ndarray, y: np.ndarray) -> LassoSelector:
    return LassoSelector(target="class_codes", random_state=SEED).fit(X, y)


def _compare(case: Case) -> Record:
    X, y = case.draw()
    ours, our_seconds = timed(lambda: _ours(X, y))
    folds = inner_folds(y, None, 5, np.random.default_rng(SEED))
    stock, stock_seconds = timed(lambda: linear_model.LassoCV(cv=folds).fit(X, y))
    # celer's own LassoCV fails with scikit-learn 1.9, so time the path that it runs in each fold.
    train = folds[0][0]
    fold = np.asfortranarray(X[train] - X[train].mean(axis=0)), y[train] - y[train].mean()
    _, path_seconds = timed(lambda: celer_path(*fold, "lasso", alphas=stock.alphas_, tol=stock.tol))
    celer_seconds = path_seconds * len(folds)

    agreement = "same alpha and support"
    if not _agree(ours, stock):
        # Our path is exact, so the peer's tolerance may be the cause. Its time stays as it was.
        stock = linear_model.LassoCV(cv=folds, tol=1e-8, max_iter=100_000).fit(X, y)
        agreement += " once LassoCV has tol=1e-8"
    agrees = _agree(ours, stock)
    return Record(
        work="Lasso path with cross-validation",
        case=str(case),
        our_seconds=our_seconds,
        peer_seconds=min(stock_seconds, celer_seconds),
        agreement=agreement if agrees else "another alpha or support",
        agrees=agrees,
        estimated_from="1 of celer's 5 folds" if celer_seconds < stock_seconds else None,
    )


def _agree(ours: LassoSelector, peer: linear_model.LassoCV) -> bool:
    same_alpha = np.isclose(ours.alpha_[0], peer.alpha_, rtol=1e-9, atol=0)
    return bool(same_alpha and np.array_equal(ours.natural_support_, peer.coef_ != 0))
