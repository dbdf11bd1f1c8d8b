"""Complexity from how the classes overlap on the features. All but F1 average over class pairs."""

import numpy as np

from simbench.arrays import Floats, Mask
from simbench.measures.data_complexity.problem import Problem

RANK_TOLERANCE = 1e-8


def f1(problem: Problem) -> float:
    """Return 1 / (1 + r) for the largest ratio r of between- to within-class sums of squares."""
    X, y = problem.scaled, problem.y
    within = sum(size * X[y == code].var(axis=0) for code, size in enumerate(np.bincount(y)))
    total = len(y) * X.var(axis=0)
    return float(np.min(np.divide(within, total, out=np.ones_like(total), where=total > 0)))


def f1v(problem: Problem) -> float:
    """Return 1 / (1 + d' W+ d): d joins the class means; W+ inverts the within-class covariance."""
    return float(np.mean([1 / (1 + _fisher_ratio(*pair)) for pair in problem.class_pairs()]))


def f2(problem: Problem) -> float:
    """Return the product, over the features that vary, of the overlap's share of the range."""
    volumes = []
    for first, second in problem.class_pairs():
        low, high = _overlap(first, second)
        spans = np.ptp(np.vstack([first, second]), axis=0)
        volumes.append(np.prod((high - low).clip(0)[spans > 0] / spans[spans > 0]))
    return float(np.mean(volumes))


def f3(problem: Problem) -> float:
    """Return the least share of rows within one feature's overlap."""
    return float(np.mean([_inside(*pair).mean(axis=0).min() for pair in problem.class_pairs()]))


def f4(problem: Problem) -> float:
    """Return the share of rows left once each best unused feature has removed all it separates."""
    return float(np.mean([_share_left(*pair) for pair in problem.class_pairs()]))


def _fisher_ratio(first: Floats, second: Floats) -> float:
    """Return d' W+ d for two classes; infinity if a feature without spread separates them."""
    shift = first.mean(axis=0) - second.mean(axis=0)
    flat = (np.ptp(first, axis=0) == 0) & (np.ptp(second, axis=0) == 0)
    if (flat & (first[0] != second[0])).any():  # The pseudo-inverse would ignore such a feature.
        return np.inf
    n = len(first) + len(second)
    # W = R'R, so the features x features matrix is never formed.
    R = np.vstack(
        [(X - X.mean(axis=0)) * np.sqrt(len(X) / n / (len(X) - 1)) for X in (first, second)]
    )
    solution = np.linalg.lstsq(R[:, ~flat].T, shift[~flat], rcond=RANK_TOLERANCE)[0]
    return float(solution @ solution)


def _overlap(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Return the ends of the range that both classes cover, for each feature."""
    low = np.maximum(first.min(axis=0), second.min(axis=0))
    return low, np.minimum(first.max(axis=0), second.max(axis=0))


def _inside(first: Floats, second: Floats) -> Mask:
    """Return, for each row and feature, whether the value lies in that range."""
    low, high = _overlap(first, second)
    return np.vstack([(low <= rows) & (rows <= high) for rows in (first, second)])


def _share_left(first: Floats, second: Floats) -> float:
    """Return F4 for one pair of classes."""
    n_rows = len(first) + len(second)
    unused = np.ones(first.shape[1], dtype=bool)
    while len(first) and len(second):
        inside = _inside(first, second)
        n_separated = (len(inside) - inside.sum(axis=0)) * unused
        best = n_separated.argmax()
        if not n_separated[best]:
            break
        unused[best] = False
        first, second = first[inside[: len(first), best]], second[inside[len(first) :, best]]
    return (len(first) + len(second)) / n_rows
