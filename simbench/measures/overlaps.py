"""How many features each pair of runs shares."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from simbench.jit import kernel
from simbench.measures.runs import Floats, Indices, PairScores, Runs

# Adding a whole row of flags takes about as long as visiting one run in this many.
FLAGS_PER_VISIT = 32


def by_overlap(runs: Runs, formula: Callable[[Floats, Floats, Floats], Floats]) -> PairScores:
    """Score pairs by `formula(r, a, b)`: two runs of sizes a and b share r features."""
    sizes = runs.sizes.astype(float)
    index = _index_by_feature(runs.codes, runs.owners, runs.counts, len(runs))

    def scores(start: int, stop: int) -> Floats:
        shared = _count_shared(start, stop, runs.codes, runs.starts, *index)
        return formula(shared, sizes[start:stop, None], sizes[start:])

    return scores


@kernel
def _index_by_feature(
    codes: Indices, owners: Indices, counts: Indices, n_runs: int
) -> tuple[Indices, Indices, Indices, NDArray[np.uint8]]:
    """List the runs that hold each feature, and give each common feature a row of flags too."""
    ends = counts.cumsum() - counts
    common = counts * FLAGS_PER_VISIT > n_runs
    flag_rows = common.cumsum() * common - 1
    flags = np.zeros((common.sum(), n_runs), np.uint8)
    holders = np.empty_like(owners)
    later = np.empty((len(codes), 2), np.intp)  # Per entry, the later runs' slice of `holders`.
    for entry, code in enumerate(codes):
        holders[ends[code]] = owners[entry]
        ends[code] += 1
        later[entry, 0] = ends[code]
        if common[code]:
            flags[flag_rows[code], owners[entry]] = 1
    for entry, code in enumerate(codes):
        later[entry, 1] = ends[code]
    return holders, later, flag_rows, flags


@kernel
def _count_shared(
    start: int,
    stop: int,
    codes: Indices,
    starts: Indices,
    holders: Indices,
    later: Indices,
    flag_rows: Indices,
    flags: NDArray[np.uint8],
) -> Floats:
    width = flags.shape[1] - start
    shared = np.empty((stop - start, width))
    tally = np.empty(width, np.int32)
    for run in range(start, stop):
        tally[:] = 0
        for entry in range(starts[run], starts[run + 1]):
            row = flag_rows[codes[entry]]
            if row >= 0:
                held = flags[row, start:]
                for other in range(width):
                    tally[other] += held[other]
            else:
                for place in range(later[entry, 0], later[entry, 1]):
                    tally[holders[place] - start] += 1
        for other in range(width):
            shared[run - start, other] = tally[other]
    return shared
