"""Time whole commands, and watch their memory: python -m benchmarks.commands [PART ...]

The parts are `studies`, `scale` and `sizes`. Run it on an otherwise idle machine.
"""

import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import psutil

import simbench

TINY = (
    "data.n_samples=20 data.n_features=10 data.sigma=3 data.imbalanced=false data.reference=null "
    "selectors=anova complexity=[]"
)


class Usage(NamedTuple):
    seconds: float
    parent_mb: float
    worker_mb: float

    def __str__(self) -> str:
        return (
            f"{self.seconds:.1f} s, parent {self.parent_mb:.0f} MB, worker {self.worker_mb:.0f} MB"
        )


def measure(line: str, folder: str) -> Usage:
    """Run a command in a folder, and sample the resident memory of its processes."""
    started, peaks = time.perf_counter(), [0.0, 0.0]
    command = [sys.executable, "-m", "simbench", *shlex.split(line)]
    process = psutil.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    children: list[psutil.Process] = []
    for tick in count():
        if process.poll() is not None:
            break
        with suppress(psutil.Error):
            if tick % 10 == 0:  # Listing them reads all processes, which would slow the command.
                children = process.children()
            for each in (process, *children):
                is_worker = each is not process
                peaks[is_worker] = max(peaks[is_worker], each.memory_info().rss / 1e6)
        time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"simbench {line} exited with {process.returncode}.")
    return Usage(time.perf_counter() - started, *peaks)


def fresh(line: str) -> Usage:
    with tempfile.TemporaryDirectory() as folder:
        return measure(line, folder)


def studies() -> None:
    """The commands that users run first."""
    fresh("experiment=quick")  # The kernels are compiled on first use.
    for line in ("--help", "list", "experiment=quick", "experiment=genomics"):
        print(f"simbench {line}: {fresh(line)}")
    with tempfile.TemporaryDirectory() as folder:
        two = measure("workers=2", folder)
        runs = simbench.load_results(f"{folder}/outputs/overlap").runs
        print(f"simbench: {two}; again: {measure('', folder)}")
    seconds = runs.groupby("selector", sort=False)["seconds"].sum()
    print(", ".join(f"{name} {s:.1f} s ({s / seconds.sum():.0%})" for name, s in seconds.items()))
    one = fresh("workers=1")
    print(f"simbench workers=1: {one}; two are {one.seconds / two.seconds:.2f} times as fast")
    one, two = (fresh(f"replicates=3 workers={n}") for n in (1, 2))
    print(f"with replicates=3: {one}; two are {one.seconds / two.seconds:.2f} times as fast")


def scale() -> None:
    """The runner's own cost: all of a command's time, on one worker, that is not fitting."""
    for n_tasks in (10_000, 100_000):
        line = f"{TINY} resampling=bootstrap resampling.n=100 replicates={n_tasks // 100} workers=1"
        with tempfile.TemporaryDirectory() as folder:
            first, again = measure(line, folder), measure(line, folder)
            fitting = simbench.load_results(f"{folder}/outputs/overlap").runs["seconds"].sum()
        overhead = 1000 * (first.seconds - fitting) / n_tasks
        print(f"{n_tasks:,} tasks: {first}; {overhead:.2f} ms of overhead each; again: {again}")


def sizes() -> None:
    """Ten times the usual rows, and ten times the usual features."""
    for n_samples, n_features in ((1000, 50), (10_000, 50), (1000, 1000), (1000, 10_000)):
        line = (
            f"experiment=overlap_fair data.n_samples={n_samples} data.n_features={n_features} "
            "data.sigma=6 data.imbalanced=false data.reference=null workers=1"
        )
        with tempfile.TemporaryDirectory() as folder:
            usage = measure(line, folder)
            runs = simbench.load_results(f"{folder}/outputs/overlap_fair").runs
        fits = ", ".join(f"{run.selector} {run.seconds:.3g}" for run in runs.itertuples())
        print(f"{n_samples} x {n_features}: {usage}; seconds per fit: {fits}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (studies, scale, sizes)}
    for name in sys.argv[1:] or parts:
        parts[name]()
