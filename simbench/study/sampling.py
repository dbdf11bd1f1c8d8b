"""Place the points of a sampled design in its ranges, and deal the lists' levels among them."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from simbench.arrays import Floats, Indices
from simbench.seeds import stream
from simbench.study.model import Range, SamplingMethod

#: A value keeps this many digits of its range's width, so that the last bit of a platform's exp
#: changes no key.
DIGITS = 6
#: The levels of a list are spread evenly over this many slices of each range.
N_SLICES = 4


def unit_points(method: SamplingMethod, n_points: int, n_ranges: int, seed: int) -> Floats:
    """Return a row per point in the unit cube. But for "lhs", more points extend fewer."""
    from scipy.stats import qmc  # A grid needs none of it, and the import is slow.

    rng = stream(seed, "design", method)
    if method == "sobol":
        return qmc.Sobol(n_ranges, rng=rng).random_base2((n_points - 1).bit_length())[:n_points]
    if method == "lhs":
        return qmc.LatinHypercube(n_ranges, rng=rng).random(n_points)
    return rng.random((n_points, n_ranges))


def values_in(span: Range, unit: Floats) -> list[float]:
    """Return a range's values at these positions, rounded to `DIGITS`."""
    values: list[float] = span.value_at(unit).tolist()
    if span.is_integer:
        return values
    size = max(abs(span.low), abs(span.high))
    digits = DIGITS + max(0, math.floor(math.log10(size / (span.high - span.low))))
    return [min(max(float(f"{value:.{digits}g}"), span.low), span.high) for value in values]


def deal(combinations: NDArray[np.intp], unit: Floats, seed: int) -> Indices:
    """Return for each point the number of a row of `combinations`, which has a column per list.

    This is minimisation, as in clinical trials (Pocock and Simon, 1975). Each point in turn takes
    the combination that was dealt least often; among those, the one whose levels were, then whose
    pairs of levels were, and then whose levels were rarest in its slices of the ranges. Ties are
    broken at random. Dealing in a fixed cycle would not do: Sobol points come in cycles too, so a
    level would get only one half of a range. A point's combination depends on no later point.
    """
    n_ranges, rng = unit.shape[1], stream(seed, "dealing")
    # Each holds, for every combination, how much it has in common with those dealt so far.
    whole, levels, pairs = np.zeros((3, len(combinations)), dtype=np.intp)
    in_slice = np.zeros((n_ranges, N_SLICES, len(combinations)), dtype=np.intp)
    dealt = []
    for slices in (unit * N_SLICES).astype(np.intp):
        here = np.arange(n_ranges), slices
        chosen = _least([whole, levels, pairs, in_slice[here].sum(axis=0)], rng)
        shared = (combinations == combinations[chosen]).sum(axis=1)
        whole[chosen] += 1
        levels += shared
        pairs += shared * (shared - 1) // 2
        in_slice[here] += shared
        dealt.append(chosen)
    return np.array(dealt, dtype=np.intp)


def _least(criteria: Sequence[NDArray[np.intp]], rng: np.random.Generator) -> int:
    """Return the position that is least by the first criterion, then by the next, and so on."""
    tied = np.arange(len(criteria[0]))
    for values in criteria:
        tied = tied[values[tied] == values[tied].min()]
    return int(tied[rng.integers(len(tied))])
