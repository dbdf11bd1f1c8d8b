"""Stability of sets of features, as the R package stabm defines it (Bommert and Lang, 2021).

Two runs of sizes a and b share r of the p features; by chance they would share a b / p. Over all
m runs, feature j is selected h_j times, and q is the sum of h.
"""

import numpy as np

from simbench.measures.nogueira import nogueira as nogueira
from simbench.measures.overlaps import by_overlap
from simbench.measures.runs import PairScores, Runs, Undefined
from simbench.parameters import NonNegative


def dice(runs: Runs) -> PairScores:
    """The overlap over the mean size."""
    runs.require_some()
    return by_overlap(runs, lambda r, a, b: 2 * r / (a + b))


def jaccard(runs: Runs) -> PairScores:
    """The overlap over the size of the union."""
    runs.require_some()
    return by_overlap(runs, lambda r, a, b: r / (a + b - r))


tanimoto = jaccard  # On sets, the two names mean one formula.


def ochiai(runs: Runs) -> PairScores:
    """The overlap over the geometric mean size."""
    return by_overlap(runs, lambda r, a, b: r / np.sqrt(a * b))


def hamming(runs: Runs) -> PairScores:
    """The share of all features on which two runs agree, selected or not."""
    return by_overlap(runs, lambda r, a, b: 1 - (a + b - 2 * r) / runs.n_features)


# The formulas below are multiplied through by p, so that an undefined pair is exactly 0 / 0.


def kappa(runs: Runs) -> PairScores:
    """Dice's coefficient, corrected for chance."""
    p = runs.n_features
    return by_overlap(runs, lambda r, a, b: (r * p - a * b) / ((a + b) / 2 * p - a * b))


def kuncheva(runs: Runs) -> PairScores:
    """(r p - k^2) / (k (p - k)), for runs that all have size k."""
    if runs.sizes.min() != runs.sizes.max():
        raise Undefined(
            f"the runs select from {runs.sizes.min()} to {runs.sizes.max()} features, and it needs "
            "one size; nogueira extends it to any sizes"
        )
    return kappa(runs)


def unadjusted(runs: Runs) -> PairScores:
    """Ochiai's coefficient, corrected for chance."""
    p = runs.n_features
    return by_overlap(runs, lambda r, a, b: (r * p - a * b) / (np.sqrt(a * b) * p - a * b))


def wald(runs: Runs) -> PairScores:
    """The overlap beyond chance, over the most that it could be."""
    p = runs.n_features
    return by_overlap(runs, lambda r, a, b: (r * p - a * b) / (np.minimum(a, b) * p - a * b))


def lustgarten(runs: Runs) -> PairScores:
    """The overlap beyond chance, over the range of possible overlaps."""
    p = runs.n_features
    return by_overlap(
        runs,
        lambda r, a, b: (r * p - a * b) / (p * (np.minimum(a, b) - np.maximum(0, a + b - p))),
    )


def phi(runs: Runs) -> PairScores:
    """Pearson's correlation of two 0/1 masks."""
    p = runs.n_features
    return by_overlap(runs, lambda r, a, b: (r * p - a * b) / np.sqrt(a * (p - a) * b * (p - b)))


def davis(runs: Runs, *, penalty: NonNegative = 0.0) -> float:
    """The mean frequency of the features ever selected, less `penalty` * median size / p."""
    runs.require_some()
    frequency = runs.counts.mean() / len(runs)
    return max(0.0, frequency - penalty * float(np.median(runs.sizes)) / runs.n_features)


def novovicova(runs: Runs) -> float:
    """sum h log h / (q log m)."""
    runs.require_some()
    return runs.counts @ np.log(runs.counts) / (len(runs.indices) * np.log(len(runs)))


def somol(runs: Runs) -> float:
    """sum h^2, placed between the least and the most that q selections allow."""
    runs.require_choice()
    m, p, q = len(runs), runs.n_features, len(runs.indices)
    each, extra = divmod(q, p)
    least = p * each**2 + extra * (2 * each + 1)
    most = q // m * m**2 + (q % m) ** 2
    if most == least:
        raise Undefined("runs of these sizes can agree neither more nor less than they do")
    return (int(runs.counts @ runs.counts) - least) / (most - least)
