"""From scores to a ranking without ties."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Equal scores reached by different arithmetic differ in their last digits.
TIE_TOLERANCE = 1e-12


class Ranking(NamedTuple):
    """Columns, best first, and how many of each top k were decided by lot (at index k - 1)."""

    order: NDArray[np.intp]
    n_by_lot: NDArray[np.intp]


def rank_by_score(scores: NDArray[np.float64], rng: np.random.Generator) -> Ranking:
    """Rank the highest score first and NaN last, and break ties by lot.

    Ties settled by column order would repeat in every run and pass for stability.
    """
    order = np.argsort(-scores)
    ranked = scores[order]
    upper, lower = ranked[:-1], ranked[1:]
    with np.errstate(invalid="ignore"):
        near = upper - lower <= TIE_TOLERANCE * np.minimum(np.abs(upper), np.abs(lower))
    tied_with_next = np.append(near | (upper == lower) | np.isnan(upper), False)
    if not tied_with_next.any():
        return Ranking(order, np.zeros(len(order), dtype=np.intp))

    positions = np.arange(len(order))
    opens_tie = np.append(True, ~tied_with_next[:-1])
    tie_start = np.maximum.accumulate(np.where(opens_tie, positions, 0))
    lots = rng.permutation(len(order))
    order = order[np.argsort(tie_start * len(order) + lots[order])]
    return Ranking(order, np.where(tied_with_next, positions - tie_start + 1, 0))
