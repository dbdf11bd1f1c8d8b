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

from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf
from pydantic import ConfigDict, TypeAdapter, ValidationError

from simbench.execution.backends import Arrivals
from simbench.execution.backends.local import LocalWorkers
from simbench.execution.work import FitItem, WorkerContext, WorkItem, failure, key_of
from simbench.execution.worker import dumps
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
    overrides: tuple[str, ...]
    config: dict[str, Any]
    cells: list[Cell]


@dataclass(frozen=True)
class Launcher:
    """`hydra` names the launcher, and `folder` must be on a disk that its jobs can see."""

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
        for path in exchange.glob("*.results"):
            yield [
                result
                for result in _Tail(path).read()
                if not result.error and _settles(result, waiting)
            ]
            if time.time() - path.stat().st_mtime > SILENCE_SECONDS:
                path.unlink(missing_ok=True)
        if not waiting:
            return

        shares = self._shares(list(waiting.values()))
        paths = {number: exchange / f"{uuid.uuid4().hex}.work" for number in shares}
        tails = [_Tail(path.with_suffix(".results")) for path in paths.values()]
        try:
            for number, path in paths.items():
                path.write_bytes(dumps((shares[number], context)))
            with _globals_restored():
                launch, heard = self._launch(paths), time.monotonic()
                while True:
                    # One job's crash ends some launchers, while the others work on.
                    is_silent = time.monotonic() - heard > SILENCE_SECONDS
                    is_over = launch.done() and (
                        not waiting or is_silent or launch.result() is None
                    )
                    before = sum(tail.position for tail in tails)
                    yield [r for tail in tails for r in tail.read() if _settles(r, waiting)]
                    if is_over:
                        break
                    heard = time.monotonic() if sum(t.position for t in tails) > before else heard
                    time.sleep(0.2)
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
        owners: dict[str, list[tuple[int, Sequence[int]]]] = defaultdict(list)
        for number, job in enumerate(self.jobs):
            for cell in job.cells:
                for each in filter(None, (cell, cell.reference_cell, cell.shuffled_cell)):
                    for key in (each.key, each.data_key):
                        owners[key].append((number, each.numbers))
        shares: dict[int, list[WorkItem]] = defaultdict(list)
        for item in items:
            key, replicate = (
                (item.task.cell.key, item.task.replicate)
                if isinstance(item, FitItem)
                else (item.cell.data_key, item.replicate)
            )
            # The replicates of tuning are no job's own.
            spare = owners[key][replicate % len(owners[key])][0]
            shares[next((n for n, numbers in owners[key] if replicate in numbers), spare)].append(
                item
            )
        return dict(sorted(shares.items()))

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
        hydra_context = HydraContext(_JobConfigs(configs), Callbacks(master))  # type: ignore[arg-type]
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
    path = Path(config.work)
    if not path.exists():  # The command was interrupted while this job was queued.
        return
    items, context = pickle.loads(path.read_bytes())
    tail, waiting = _Tail(path.with_suffix(".results")), {key_of(item): item for item in items}
    for result in tail.read():  # Slurm may have queued this job again.
        _settles(result, waiting)
    with TemporaryDirectory() as scratch, tail.path.open("ab", buffering=0) as lines:
        arrivals = LocalWorkers(config.workers).run(
            list(waiting.values()), replace(context, scratch=scratch)
        )
        with closing(arrivals):
            lines.write(b"\n")
            for results in arrivals:
                lines.write(_LINES.dump_json(results) + b"\n")
                if not path.exists():
                    return


def _settles(result: WorkResult, waiting: dict[str, WorkItem]) -> bool:
    """Take the item off the list if this result is all that it asked for."""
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
def _globals_restored() -> Iterator[None]:
    """A launcher sets up logging and Hydra's global config for the whole process."""
    root, holder = logging.getLogger(), HydraConfig.instance()
    before = root.handlers[:], root.level, holder.cfg
    try:
        yield
    finally:
        root.handlers, holder.cfg = before[0], before[2]
        root.setLevel(before[1])
