"""The F-test of one-way analysis of variance."""

import numpy as np

from simbench.selectors._kernels.moments import class_moments, ratio
from simbench.selectors.base import Codes, Matrix, RankingSelector, Scores


class AnovaSelector(RankingSelector):
    """Rank features by F, the variance between classes over the variance within them.

    The scores are those of scikit-learn's `f_classif`, but a constant feature scores 0.
    """

    #: Where a generator gives f_test_recall and the like, the report draws them beside this.
    theory = "f_test"
    theory_label = "F-test"

    def _score(self, X: Matrix, y: Codes, groups: Codes | None, rng: np.random.Generator) -> Scores:
        return f_statistic(X, y)


def f_statistic(X: Matrix, y: Codes) -> Scores:
    """Return each column's F: infinite if only the classes differ, and 0 if nothing does."""
    sizes, means, squares = class_moments(X, y)
    between = sizes @ (means - sizes @ means / len(y)) ** 2
    return ratio(between / (len(sizes) - 1), squares.sum(axis=0) / (len(y) - len(sizes)))
