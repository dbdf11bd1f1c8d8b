"""Run each job of a sweep through one of Hydra's launchers.

A job gets its share of the merged plan in a file, and appends its results to another. The command
reads those as they grow and alone writes the store, so no two machines share a database.
"""

import logging
import pickle
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from hydra.core.plugins import Plugins
from omegaconf import DictConfig, OmegaConf
from pydantic import ConfigDict, TypeAdapter, ValidationError

from simbench.execution.backends import Arrivals
from simbench.execution.backends.local import LocalWorkers
from simbench.execution.work import FitItem, WorkerContext, WorkItem, failure, key_of
from simbench.execution.worker import dumps
from simbench.hydra_internals import hydra_config_restored, plugin_context
from simbench.store.records import WorkResult
from simbench.study.model import Cell

#: A running job writes at least a line a second, but a network disk shows that late.
SILENCE_SECONDS = 20.0
_LINES = TypeAdapter(
    list[WorkResult],
    config=ConfigDict(
        ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants"
    ),
)


class LaunchedJob(NamedTuple):
    """One job of a sweep: its overrides, its composed config, and the cells that it asks for."""

    overrides: tuple[str, ...]
    config: dict[str, Any]
    cells: list[Cell]


@dataclass(frozen=True)
class Launcher:
    """The jobs of a Hydra launcher. `hydra` names it, and `folder` must be visible to the jobs."""

    hydra: DictConfig
    jobs: list[LaunchedJob]
    folder: Path
    #: In each job. None takes the launcher's `cpus_per_task`, or one.
    n_workers: int | None

    def run(self, items: list[WorkItem], context: WorkerContext) -> Arrivals:
        """Yield what an earlier command's jobs left behind, and then launch the rest."""
        exchange = self.folder.absolute() / ".exchange"
        exchange.mkdir(parents=True, exist_ok=True)
        waiting = {key_of(item): item for item in items}
        yield from _leftover_results(exchange, waiting)
        if not waiting:
            return

        shares = self._shares(list(waiting.values()))
        paths = {number: exchange / f"{uuid.uuid4().hex}.work" for number in shares}
        tails = [_Tail(path.with_suffix(".results")) for path in paths.values()]
        try:
            for number, path in paths.items():
                path.write_bytes(dumps((shares[number], context)))
            with hydra_config_restored(), _logging_restored():
                launch = self._launch(paths)
                yield from _follow_jobs(launch, tails, waiting)
            reason = (
                f"Its job ended early ({launch.result() or 'no reason given'}). See {self.folder}."
            )
            yield [failure(item, "failed", reason[:2000]) for item in waiting.values()]
            for tail in tails:
                tail.path.unlink(missing_ok=True)
        finally:
            for path in paths.values():  # A job stops when its work is gone.
                path.unlink(missing_ok=True)

    def _shares(self, items: list[WorkItem]) -> dict[int, list[WorkItem]]:
        """Give each item to the first job that has its cell and its replicate."""
        jobs_with = self._jobs_by_key()
        shares: dict[int, list[WorkItem]] = defaultdict(list)
        for item in items:
            if isinstance(item, FitItem):
                jobs, replicate = jobs_with[item.task.cell.key], item.task.replicate
            else:
                jobs, replicate = jobs_with[item.cell.data_key], item.replicate
            # No job has the replicates of tuning, so those are dealt out in turn.
            in_turn, _ = jobs[replicate % len(jobs)]
            number = next((job for job, replicates in jobs if replicate in replicates), in_turn)
            shares[number].append(item)
        return dict(sorted(shares.items()))

    def _jobs_by_key(self) -> dict[str, list[tuple[int, Sequence[int]]]]:
        """Return, for the key of each cell and dataset, the jobs with it and their replicates."""
        jobs: dict[str, list[tuple[int, Sequence[int]]]] = defaultdict(list)
        for number, job in enumerate(self.jobs):
            for cell in job.cells:
                for each in filter(None, (cell, cell.reference_cell, cell.shuffled_cell)):
                    for key in (each.key, each.data_key):
                        jobs[key].append((number, each.numbers))
        return jobs

    def _launch(self, paths: dict[int, Path]) -> "Future[str | None]":
        """Start the jobs in a thread. The future gives the first fault, if any."""
        master = OmegaConf.create({**self.jobs[0].config, "hydra": self.hydra})
        master.hydra.sweep.dir = str(self.folder.absolute()).replace("${", "\\${")
        n_workers = self.n_workers or master.hydra.launcher.get("cpus_per_task") or 1
        configs = {
            (*self.jobs[n].overrides, f"job={n}"): self.jobs[n].config
            | {"work": str(path), "workers": n_workers}
            for n, path in paths.items()
        }
        hydra_context = plugin_context(master, _JobConfigs(configs))
        outcome: Future[str | None] = Future()

        def launch() -> None:
            try:
                launcher = Plugins.instance().instantiate_launcher(hydra_context, _do_job, master)
                for returned in launcher.launch(list(configs), initial_job_idx=0):
                    _ = returned.return_value  # It raises what the job raised.
                outcome.set_result(None)
            except BaseException as error:
                outcome.set_result(f"{type(error).__name__}: {' '.join(str(error).split())[:600]}")

        threading.Thread(target=launch, daemon=True).start()
        return outcome


def _leftover_results(exchange: Path, waiting: dict[str, WorkItem]) -> Arrivals:
    """Yield the good results in the files of earlier jobs, and delete the files of dead ones."""
    for path in exchange.glob("*.results"):
        results = [result for result in _Tail(path).read() if not result.error]
        yield [result for result in results if _settle(result, waiting)]
        if time.time() - path.stat().st_mtime > SILENCE_SECONDS:
            path.unlink(missing_ok=True)


def _follow_jobs(
    launch: "Future[str | None]", tails: list["_Tail"], waiting: dict[str, WorkItem]
) -> Arrivals:
    """Yield the jobs' results as their files grow, until the jobs have ended."""
    last_heard, n_bytes = time.monotonic(), 0
    while True:
        # One job's crash ends some launchers, while the other jobs work on.
        is_silent = time.monotonic() - last_heard > SILENCE_SECONDS
        is_over = launch.done() and (not waiting or is_silent or launch.result() is None)
        results = [result for tail in tails for result in tail.read()]
        yield [result for result in results if _settle(result, waiting)]
        if is_over:
            return
        if (n_read := sum(tail.position for tail in tails)) > n_bytes:
            last_heard, n_bytes = time.monotonic(), n_read
        time.sleep(0.2)


@dataclass(frozen=True)
class _JobConfigs:
    """Stands in for Hydra's config loader, since the jobs are composed and checked already."""

    configs: dict[tuple[str, ...], dict[str, Any]]

    def load_sweep_config(self, master: DictConfig, overrides: Sequence[str]) -> DictConfig:
        config = OmegaConf.create({**self.configs[tuple(overrides)], "hydra": master.hydra})
        OmegaConf.set_readonly(config.hydra, None)
        config.hydra.overrides.task = list(overrides[:-1])
        config.hydra.job.override_dirname = ",".join(sorted(overrides[:-1]))
        return config


def _do_job(config: DictConfig) -> None:
    """Do the items in a job's work file, and append their results to the file beside it."""
    path = Path(config.work)
    if not path.exists():  # The command was interrupted while this job was queued.
        return
    items, context = pickle.loads(path.read_bytes())
    tail, waiting = _Tail(path.with_suffix(".results")), {key_of(item): item for item in items}
    for result in tail.read():  # Slurm may have queued this job again.
        _settle(result, waiting)
    with TemporaryDirectory() as scratch, tail.path.open("ab", buffering=0) as lines:
        arrivals = LocalWorkers(config.workers).run(
            list(waiting.values()), replace(context, scratch=scratch)
        )
        with closing(arrivals):
            lines.write(b"\n")  # It ends any half line of a job that was killed.
            for results in arrivals:
                lines.write(_LINES.dump_json(results) + b"\n")
                if not path.exists():
                    return


def _settle(result: WorkResult, waiting: dict[str, WorkItem]) -> bool:
    """Remove a result's item from `waiting` if the result completes it. Return whether it did."""
    item = waiting.get(result.key)
    if isinstance(item, FitItem) and not result.error:
        needed = {(key, k) for classifier, k in item.accuracies for key in classifier.score_keys}
        has_fit = result.fit is not None or item.stored_order is not None
        if not (has_fit and needed <= {(key, k) for key, k, _ in result.accuracies}):
            return False
    return waiting.pop(result.key, None) is not None


@dataclass
class _Tail:
    """Reads the whole lines that a file has gained."""

    path: Path
    position: int = 0

    def read(self) -> Iterator[WorkResult]:
        with suppress(FileNotFoundError), self.path.open("rb") as lines:
            lines.seek(self.position)
            while (line := lines.readline()).endswith(b"\n"):
                self.position += len(line)
                with suppress(ValidationError):  # A job that was killed leaves half a line.
                    yield from _LINES.validate_json(line)


@contextmanager
def _logging_restored() -> Iterator[None]:
    """Restore the root logger, which a launcher sets up for the whole process."""
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    try:
        yield
    finally:
        root.handlers = handlers
        root.setLevel(level)
