"""From scores to a ranking without ties."""

from typing import NamedTuple

import numpy as np

from simbench.arrays import Floats, Indices, Mask

# Equal scores reached by different arithmetic differ in their last digits.
TIE_TOLERANCE = 1e-12


class Ranking(NamedTuple):
    """Columns, best first, and how many of each top k won a random tie-break (at index k - 1)."""

    order: Indices
    n_by_lot: Indices


def rank_by_score(scores: Floats, rng: np.random.Generator, then: Floats | None = None) -> Ranking:
    """Rank the highest score first and NaN last. Break ties by `then`, if given, or at random.

    Ties settled by column order would repeat in every run and pass for stability.
    """
    if then is not None:
        scores = -(_levels(scores) * float(len(scores)) + _levels(then))
    order, tied_with_next = _sort(scores)
    if not tied_with_next.any():
        return Ranking(order, np.zeros(len(order), dtype=np.intp))
    tie_start = _tie_starts(tied_with_next)
    n_by_lot = (np.arange(1, len(order) + 1) - tie_start) * tied_with_next
    return Ranking(_shuffle_ties(order, tie_start, rng), n_by_lot)


def merge_in_turn(scores: Floats, rng: np.random.Generator) -> Ranking:
    """Merge the rankings that the rows of `scores` give, without duplicates.

    Round r takes the r-th column of every ranking, the higher score first. A column won its
    place in a tie-break if the worst draw in each of its ties would have put it behind the cut.
    """
    n_lists, n_features = scores.shape
    if n_lists == 1:
        return rank_by_score(scores[0], rng)
    lists = [_sort(row) for row in scores]
    offers = np.array([row[order] for row, (order, _) in zip(scores, lists, strict=True)])
    never = n_lists * n_features
    turn, worst_turn = np.full((2, n_features), never)
    for offer, (order, tied_with_next) in zip(offers, lists, strict=True):
        turns = n_lists * np.arange(n_features) + (offers > offer * (1 + TIE_TOLERANCE)).sum(axis=0)
        last_turns = turns
        if tied_with_next.any():
            order = _shuffle_ties(order, _tie_starts(tied_with_next), rng)
            last_turns = np.minimum.accumulate(np.where(tied_with_next, never, turns)[::-1])[::-1]
        np.minimum.at(turn, order, turns)
        np.minimum.at(worst_turn, order, last_turns)
    order = _shuffle_ties(np.arange(n_features), turn, rng)
    n_up_to_turn = np.bincount(turn, minlength=never).cumsum()
    return Ranking(order, count_tie_broken(n_up_to_turn[worst_turn[order]] - 1))


def count_tie_broken(worst_position: Indices) -> Indices:
    """Count the members of each top k that another tie-break could have put outside it.

    `worst_position` gives, best column first, the last position at which it could have stood.
    """
    n_features = len(worst_position)
    n_safe = np.bincount(worst_position, minlength=n_features).cumsum()
    return np.arange(1, n_features + 1) - n_safe


def are_tied(upper: Floats | float, lower: Floats) -> Mask:
    """Say where `lower` falls short of `upper` by no more than rounding. NaN ties with NaN."""
    with np.errstate(invalid="ignore"):
        near = upper - lower <= TIE_TOLERANCE * np.minimum(np.abs(upper), np.abs(lower))
    return near | (upper == lower) | np.isnan(upper)


def _sort(scores: Floats) -> tuple[Indices, Mask]:
    """Return the columns by falling score, and whether each ties with the next."""
    order = np.argsort(-scores)
    ranked = scores[order]
    tied_with_next = np.zeros(len(order), dtype=bool)
    tied_with_next[:-1] = are_tied(ranked[:-1], ranked[1:])
    return order, tied_with_next


def _tie_starts(tied_with_next: Mask) -> Indices:
    """Return for each position of a ranking the position at which its tie begins."""
    starts = np.arange(len(tied_with_next))
    starts[1:] *= ~tied_with_next[:-1]
    return np.maximum.accumulate(starts)


def _levels(scores: Floats) -> Indices:
    """Return for each column how many columns score clearly higher."""
    order, tied_with_next = _sort(scores)
    levels = np.empty_like(order)
    levels[order] = _tie_starts(tied_with_next)
    return levels


def _shuffle_ties(columns: Indices, level: Indices, rng: np.random.Generator) -> Indices:
    """Order `columns` by their `level`, and at random within one level."""
    tie_breakers = rng.integers(2**32, size=len(columns))
    return columns[np.argsort((level << 32) + tie_breakers[columns])]
