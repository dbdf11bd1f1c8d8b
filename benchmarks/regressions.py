"""The Cox test beside R's survival, and the moderated t beside R's limma.

It needs Rscript with both packages. Only the test itself is timed, inside R.
"""

import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness import LINEAR_CASES, LinearCase, Record, timed
from simbench.outcomes.survival import survival_array
from simbench.selectors import CoxSelector, ModeratedTSelector

TOLERANCE = 1e-6
Array = np.ndarray


def compare() -> Iterator[Record]:
    for test in ("score", "wald"):
        yield from (_cox(case, test) for case in LINEAR_CASES)
    yield from map(_moderated_t, LINEAR_CASES)


def _cox(case: LinearCase, test: str) -> Record:
    """Times are rounded so that many tie, and about a third are censored."""
    X, risk = case.draw()
    rng = np.random.default_rng(0)
    death, end = rng.exponential(np.exp(-risk)), rng.exponential(2.5, len(risk))
    y = survival_array(death <= end, np.ceil(50 * np.minimum(death, end)))
    ours, seconds = timed(partial(CoxSelector(test=test).fit, X, y), repeats=3)
    outcome = pd.DataFrame({"time": y["time"], "event": y["event"].astype(int)})
    return _record(f"Cox, {test} test", case, ours.scores_, seconds, *_in_r(test, X, outcome))


def _moderated_t(case: LinearCase) -> Record:
    X, y = case.draw_classes()
    X *= np.random.default_rng(0).lognormal(0, 0.5, X.shape[1])  # Variances worth moderating.
    ours, seconds = timed(partial(ModeratedTSelector().fit, X, y), repeats=3)
    peer = _in_r("moderated", X, pd.DataFrame({"class": y}))
    return _record("Moderated t", case, ours.scores_, seconds, *peer)


def _in_r(test: str, X: Array, outcome: pd.DataFrame) -> tuple[Array, float]:
    with TemporaryDirectory() as folder:
        X.T.tofile(Path(folder, "X.bin"))
        outcome.to_csv(Path(folder, "y.csv"), index=False)
        command = ["Rscript", Path(__file__).with_suffix(".R"), test, folder]
        subprocess.run(command, check=True, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"})
        result = np.loadtxt(Path(folder, "result.txt"))
    return result[:-1], result[-1]


def _record(
    work: str, case: LinearCase, ours: Array, our_seconds: float, peer: Array, peer_seconds: float
) -> Record:
    gap = (np.abs(ours - peer) / np.maximum(1, peer)).max()
    agreement, agrees = f"statistics within {gap:.0e}", bool(gap <= TOLERANCE)
    return Record(work, str(case), our_seconds, peer_seconds, agreement, agrees)
