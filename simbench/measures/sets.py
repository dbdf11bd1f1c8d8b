"""Stability of sets of features, as the R package stabm defines it (Bommert and Lang, 2021).

Two runs of sizes a and b share r of the p features; by chance they would share a b / p. Over all
m runs, feature j is selected h_j times, and q is the sum of h.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from simbench.arrays import Floats, Indices
from simbench.jit import kernel
from simbench.measures.inputs import PairScores, Runs, Undefined
from simbench.measures.nogueira import nogueira as nogueira
from simbench.parameters import NonNegative

# Adding a whole row of flags takes about as long as visiting one run in this many.
FLAGS_PER_VISIT = 32


def dice(runs: Runs) -> PairScores:
    """Return the overlap over the mean size."""
    runs.require_nonempty()
    return by_overlap(runs, lambda r, a, b: 2 * r / (a + b))


def jaccard(runs: Runs) -> PairScores:
    """Return the overlap over the size of the union."""
    runs.require_nonempty()
    return by_overlap(runs, lambda r, a, b: r / (a + b - r))


tanimoto = jaccard  # On sets, the two names mean one formula.


def ochiai(runs: Runs) -> PairScores:
    """Return the overlap over the geometric mean size."""
    return by_overlap(runs, lambda r, a, b: r / np.sqrt(a * b))


def hamming(runs: Runs) -> PairScores:
    """Return the share of all features on which two runs agree, selected or not."""
    return by_overlap(runs, lambda r, a, b: 1 - (a + b - 2 * r) / runs.n_features)


# The formulas below are multiplied through by p, so that an undefined pair is exactly 0 / 0.


def kappa(runs: Runs) -> PairScores:
    """Return Dice's coefficient, corrected for chance."""
    p = runs.n_features
    return by_overlap(runs, lambda r, a, b: (r * p - a * b) / ((a + b) / 2 * p - a * b))


def kuncheva(runs: Runs) -> PairScores:
    """Return (r p - k^2) / (k (p - k)), for runs that all have size k."""
    if runs.sizes.min() != runs.sizes.max():
        raise Undefined(
            f"the runs select from {runs.sizes.min()} to {runs.sizes.max()} features, and it needs "
            "one size; nogueira extends it to any sizes"
        )
    return kappa(runs)


def unadjusted(runs: Runs) -> PairScores:
    """Return Ochiai's coefficient, corrected for chance."""
    p = runs.n_features
    return by_overlap(runs, lambda r, a, b: (r * p - a * b) / (np.sqrt(a * b) * p - a * b))


def wald(runs: Runs) -> PairScores:
    """Return the overlap beyond chance, over the most that it could be."""
    p = runs.n_features
    return by_overlap(runs, lambda r, a, b: (r * p - a * b) / (np.minimum(a, b) * p - a * b))


def lustgarten(runs: Runs) -> PairScores:
    """Return the overlap beyond chance, over the range of possible overlaps."""
    p = runs.n_features
    return by_overlap(
        runs,
        lambda r, a, b: (r * p - a * b) / (p * (np.minimum(a, b) - np.maximum(0, a + b - p))),
    )


def phi(runs: Runs) -> PairScores:
    """Return Pearson's correlation of two 0/1 masks."""
    p = runs.n_features
    return by_overlap(runs, lambda r, a, b: (r * p - a * b) / np.sqrt(a * (p - a) * b * (p - b)))


def davis(runs: Runs, *, penalty: NonNegative = 0.0) -> float:
    """Return the mean frequency of the features ever selected, less `penalty` * median size / p."""
    runs.require_nonempty()
    frequency = runs.counts.mean() / len(runs)
    return max(0.0, frequency - penalty * float(np.median(runs.sizes)) / runs.n_features)


def novovicova(runs: Runs) -> float:
    """Return sum h log h / (q log m)."""
    runs.require_nonempty()
    return runs.counts @ np.log(runs.counts) / (len(runs.indices) * np.log(len(runs)))


def somol(runs: Runs) -> float:
    """Return sum h^2, placed between the least and the most that q selections allow."""
    runs.require_variation()
    m, p, q = len(runs), runs.n_features, len(runs.indices)
    each, extra = divmod(q, p)
    least = p * each**2 + extra * (2 * each + 1)
    most = q // m * m**2 + (q % m) ** 2
    if most == least:
        raise Undefined("runs of these sizes can agree neither more nor less than they do")
    return (int(runs.counts @ runs.counts) - least) / (most - least)


def by_overlap(runs: Runs, formula: Callable[[Floats, Floats, Floats], Floats]) -> PairScores:
    """Score pairs by `formula(r, a, b)`: two runs of sizes a and b share r features."""
    sizes = runs.sizes.astype(float)
    holders, later, flag_rows, flags = _index_by_feature(
        runs.codes, runs.run_of_entry, runs.counts, len(runs)
    )

    def scores(start: int, stop: int) -> Floats:
        shared = _count_shared(
            start, stop, runs.codes, runs.starts, holders, later, flag_rows, flags
        )
        return formula(shared, sizes[start:stop, None], sizes[start:])

    return scores


@kernel
def _index_by_feature(
    codes: Indices, run_of_entry: Indices, counts: Indices, n_runs: int
) -> tuple[Indices, Indices, Indices, NDArray[np.uint8]]:
    """List the runs that hold each feature, and give each common feature a row of flags too."""
    ends = counts.cumsum() - counts
    common = counts * FLAGS_PER_VISIT > n_runs
    flag_rows = common.cumsum() * common - 1  # -1 for a feature without flags.
    flags = np.zeros((common.sum(), n_runs), np.uint8)
    holders = np.empty_like(run_of_entry)
    later = np.empty((len(codes), 2), np.intp)  # Per entry, the later runs' slice of `holders`.
    for entry, code in enumerate(codes):
        holders[ends[code]] = run_of_entry[entry]
        ends[code] += 1
        later[entry, 0] = ends[code]
        if common[code]:
            flags[flag_rows[code], run_of_entry[entry]] = 1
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
    """Count the features that the runs from `start` to `stop` share with each later run."""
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
