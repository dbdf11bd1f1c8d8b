"""Boruta: all the features that beat shuffled copies in a forest."""

from dataclasses import replace

import numpy as np
from scipy.special import bdtr

from simbench.arrays import Codes, Floats, Matrix
from simbench.parameters import Count, OpenShare
from simbench.phrases import Term
from simbench.selectors._kernels.forest import forest_importances
from simbench.selectors._rows import merge_copies
from simbench.selectors.base import Seed, TakesResponse, Target
from simbench.selectors.ranking import Ranking, rank_by_score

_FEWEST_SHADOWS = 5
_REJECTED, _TENTATIVE, _CONFIRMED = -1, 0, 1


class BorutaSelector(TakesResponse):
    """Test, round after round, whether each feature is more important than every shadow [1]_.

    Shadows are shuffled copies of the features not yet rejected. The confirmed features form the
    natural subset and rank first, then the tentative, then the rejected. Within each verdict the
    score decides: a feature's importance over its rounds, as a share of its own and the best
    shadow's together. A score of 0.5 is a draw.

    Parameters
    ----------
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    n_trees, max_depth : int
        Of each round's forest of extremely randomised trees.
    max_rounds : int
        Features undecided by then stay tentative.
    significance : float
        Of the binomial tests, before Bonferroni's correction for the number of features.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.

    Notes
    -----
    The forest is that of `TreeSelector`. A bootstrap's copies of a row share their shadow values.
    Different rows of one patient do not, so too many features are confirmed where those rows are
    alike.

    References
    ----------
    .. [1] Kursa and Rudnicki (2010). Feature Selection with the Boruta Package. Journal of
       Statistical Software 36(11).
    """

    _traits = replace(
        TakesResponse._traits,
        term=Term(
            "Boruta",
            "Keeps the features that matter more to a forest than shuffled copies do",
            "Kursa and Rudnicki (2010)",
        ),
    )

    def __init__(
        self,
        k: Count | None = None,
        *,
        n_trees: Count = 100,
        max_depth: Count | None = 5,
        max_rounds: Count = 50,
        significance: OpenShare = 0.05,
        random_state: Seed = None,
    ) -> None:
        super().__init__(k, random_state=random_state)
        self.n_trees = n_trees
        self.max_depth = max_depth
        self.max_rounds = max_rounds
        self.significance = significance

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Floats:
        """Run the rounds, and return each feature's importance against the best shadow's."""
        # Copies of a row must share their shadow values, or noise would beat its shadows.
        X, y, _, counts, _ = merge_copies(X, y, groups)
        columns, level = X.T.copy(), self.significance / X.shape[1]
        verdicts = self._verdicts = np.full(len(columns), _TENTATIVE, dtype=np.float64)
        hits = np.zeros(len(columns), dtype=np.intp)
        importance, shadow_importance = np.zeros((2, len(columns)))
        for n_rounds in range(1, self.max_rounds + 1):
            kept = np.flatnonzero(verdicts != _REJECTED)
            shadows = rng.permuted(
                columns[np.resize(kept, max(len(kept), _FEWEST_SHADOWS))], axis=1
            )
            both = np.vstack([columns[kept], shadows])
            importances = forest_importances(both, y, counts, self.n_trees, self.max_depth, rng)
            real, best_shadow = importances[: len(kept)], importances[len(kept) :].max()
            hits[kept] += real > best_shadow
            importance[kept] += real
            shadow_importance[kept] += best_shadow

            tested = verdicts == _TENTATIVE
            verdicts[tested & (bdtr(n_rounds - hits, n_rounds, 0.5) <= level)] = _CONFIRMED
            verdicts[tested & (bdtr(hits, n_rounds, 0.5) <= level)] = _REJECTED
            if _TENTATIVE not in verdicts:
                break
        self.natural_support_ = verdicts == _CONFIRMED
        return importance / np.maximum(importance + shadow_importance, np.finfo(float).tiny)

    def _rank(self, rng: np.random.Generator) -> Ranking:
        return rank_by_score(self._verdicts, rng, then=self.scores_)
