"""Complexity from the numbers of rows, features and rows per class."""

import numpy as np

from simbench.measures.data_complexity.problem import Problem, shared

VARIANCE_KEPT = 0.95


def t2(problem: Problem) -> float:
    """Return features per row."""
    return problem.X.shape[1] / len(problem)


def t3(problem: Problem) -> float:
    """Return principal components per row."""
    return _n_components(problem) / len(problem)


def t4(problem: Problem) -> float:
    """Return principal components per feature."""
    return _n_components(problem) / problem.X.shape[1]


def c1(problem: Problem) -> float:
    """Return one minus the entropy of the classes over its largest value."""
    shares = np.bincount(problem.y) / len(problem)
    return max(0.0, 1 + shares @ np.log(shares) / np.log(len(shares)))


def c2(problem: Problem) -> float:
    """Return one minus the inverse of the imbalance ratio, `(c - 1) / c * sum n_c / (n - n_c)`."""
    sizes = np.bincount(problem.y)
    return max(0.0, 1 - 1 / ((len(sizes) - 1) * np.mean(sizes / (len(problem) - sizes))))


@shared
def _n_components(problem: Problem) -> int:
    """Count the principal components of the unscaled features that hold 95% of the variance."""
    X = problem.X[:, problem.scaled.any(axis=0)]
    if not X.size:
        return 0
    X -= X.mean(axis=0)
    X /= np.abs(X).max()  # No square can overflow.
    held = np.linalg.eigvalsh(X.T @ X if len(X) > X.shape[1] else X @ X.T)[::-1].cumsum()
    return int((held < VARIANCE_KEPT * held[-1]).sum()) + 1
