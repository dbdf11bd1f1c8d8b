"""Pairwise stability against a loop over sets, and N1, N3, N4 against problexity and pymfe."""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from benchmarks.harness import CASES, Case, Record, timed
from simbench.measures import complexity, stability

N_RUNS, N_FEATURES, K = 1000, 20_000, 100
NEIGHBOUR_MEASURES = ["N1", "N3", "N4"]


def compare() -> Iterator[Record]:
    stability([[0], [1]], 2, "jaccard")
    complexity(*CASES[0].draw(), NEIGHBOUR_MEASURES)
    for noise in (0.1, 1.0, 10.0):
        yield _pairwise(noise)
    for case in CASES:
        if (case.n_samples, case.n_features) == (1000, 50):
            yield _neighbours(case)


def _pairwise(noise: float) -> Record:
    """Each run takes the top k of fixed scores plus noise, which sets how much runs overlap."""
    rng = np.random.default_rng(0)
    scores = rng.standard_normal(N_FEATURES)
    selections = np.array(
        [np.argpartition(rng.normal(scores, noise), K)[:K].copy() for _ in range(N_RUNS)]
    )

    def loop() -> float:
        sets = [set(row) for row in selections.tolist()]
        total = 0.0
        for first, second in combinations(sets, 2):
            shared = len(first & second)
            total += shared / (len(first) + len(second) - shared)
        return total / (N_RUNS * (N_RUNS - 1) / 2)

    ours, our_seconds = timed(lambda: stability(selections, N_FEATURES, "jaccard"), repeats=5)
    theirs, peer_seconds = timed(loop)
    return Record(
        "Pairwise set stability",
        f"{N_RUNS} runs, top {K} of {N_FEATURES:,}, Jaccard {ours:.3f}",
        our_seconds,
        peer_seconds,
        f"differs by {abs(ours - theirs):.0e}",
        abs(ours - theirs) < 1e-9,
    )


def _neighbours(case: Case) -> Record:
    """Time both peers, and count the faster.

    Only pymfe's N1 and N3 can be compared: problexity defines all three differently, and N4 is
    random. The tests hold N4 to reference values.
    """
    X, y = case.draw()
    ours, our_seconds = timed(lambda: complexity(X, y, NEIGHBOUR_MEASURES), repeats=5)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs, pymfe_seconds = timed(partial(_pymfe, X, y), repeats=2)
        _, problexity_seconds = timed(partial(_problexity, X, y), repeats=2)
    gap = max(abs(ours[name] - theirs[name]) for name in ("N1", "N3"))
    return Record(
        "N1, N3, N4",
        str(case),
        our_seconds,
        min(pymfe_seconds, problexity_seconds),
        f"N1 and N3 differ from pymfe's by {gap:.0e}",
        bool(gap < 1e-9),
    )


def _pymfe(X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """Call the measures directly on one distance matrix: `MFE` would precompute much else."""
    from pymfe.complexity import MFEComplexity

    shared = MFEComplexity.precompute_norm_dist_mat(N=X)
    distances = shared["norm_dist_mat"]
    return {
        "N1": MFEComplexity.ft_n1(X, y, norm_dist_mat=distances),
        "N3": np.mean(MFEComplexity.ft_n3(X, y, norm_dist_mat=distances)),
        "N4": np.mean(MFEComplexity.ft_n4(X, y, random_state=0, **shared)),
    }


def _problexity(X: np.ndarray, y: np.ndarray) -> list[float]:
    """Call the measures once on all classes: `ComplexityCalculator` would repeat them per pair."""
    from problexity import classification

    return [measure(X, y) for measure in (classification.n1, classification.n3, classification.n4)]
