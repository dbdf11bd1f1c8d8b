"""Run each job of a sweep through one of Hydra's launchers.

A job gets its share of the merged plan in a file, and appends its results to another. The command
reads those as they grow and alone writes the store, so no two machines share a database.
"""

import logging
import pickle
import threading
import time
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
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
from simbench.hydra_internals import hydra_config_restored, plugin_context, submitted_jobs
from simbench.store.records import WorkResult
from simbench.study.model import Cell

#: A running job writes at least a line a second, but a network disk shows that late.
SILENCE_SECONDS = 20.0
#: How long to wait for the results of a job that ended well. NFS may deny for a minute that a new
#: file exists.
GRACE_SECONDS = 90.0
#: Why each job that died did so, by its number.
Faults = dict[int, str]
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
        files = {n: _JobFiles(exchange / f"{uuid.uuid4().hex}.work", shares[n]) for n in shares}
        try:
            for job in files.values():
                job.work.write_bytes(dumps((job.items, context)))
            with hydra_config_restored(), _logging_restored():
                launch = self._launch(files)
                yield from _follow_jobs(launch, files, waiting)
            faults = launch.result() if waiting else {}
            for number, job in files.items():
                reason = self._why_unfinished(faults.get(number))
                yield [failure(item, "failed", reason) for item in job.items_among(waiting)]
                job.results.path.unlink(missing_ok=True)
        finally:
            for job in files.values():  # A job stops when its work is gone.
                job.work.unlink(missing_ok=True)

    def _why_unfinished(self, fault: str | None) -> str:
        """Return the message for the items that a job gave no result for."""
        if fault is None:
            return (
                f"Its job ended without its result. Check that the job can see {self.folder}, "
                "which holds its log."
            )
        return f"Its job ended early ({fault}). See {self.folder}."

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

    def _launch(self, files: dict[int, "_JobFiles"]) -> "Future[Faults]":
        """Start the jobs in a thread. The future is done when none is queued or running."""
        master = OmegaConf.create({**self.jobs[0].config, "hydra": self.hydra})
        master.hydra.sweep.dir = str(self.folder.absolute()).replace("${", "\\${")
        n_workers = self.n_workers or master.hydra.launcher.get("cpus_per_task") or 1
        overrides = {n: (*self.jobs[n].overrides, f"job={n}") for n in files}
        configs = {
            overrides[n]: self.jobs[n].config | {"work": str(job.work), "workers": n_workers}
            for n, job in files.items()
        }
        hydra_context = plugin_context(master, _JobConfigs(configs))
        outcome: Future[Faults] = Future()

        def launch_batch(numbers: list[int]) -> Faults:
            launcher = Plugins.instance().instantiate_launcher(hydra_context, _do_job, master)
            first = list(files).index(numbers[0])
            return _wait_for_all(launcher, {n: overrides[n] for n in numbers}, first)

        def launch() -> None:
            try:
                outcome.set_result(_launch_until_done(launch_batch, files))
            except BaseException as error:
                outcome.set_result(dict.fromkeys(files, _in_one_line(error)))

        threading.Thread(target=launch, daemon=True).start()
        return outcome


def _wait_for_all(launcher: Any, overrides: dict[int, tuple[str, ...]], first: int) -> Faults:
    """Launch jobs, and wait for each of them even if an earlier one dies."""
    try:
        returned, submitted = launcher.launch(list(overrides.values()), initial_job_idx=first), []
    except Exception as error:
        if not (submitted := submitted_jobs(error)):
            raise
    faults = {}
    for place, number in enumerate(overrides):
        try:
            result = submitted[place].result() if submitted else returned[place]
            _ = result.return_value  # It raises what the job raised.
        except Exception as error:
            faults[number] = _in_one_line(error)
    return faults


def _launch_until_done(
    launch_batch: Callable[[list[int]], Faults], files: dict[int, "_JobFiles"]
) -> Faults:
    """Launch all jobs, and again those that another's death took with it.

    joblib ends its whole pool when one process dies, and does not say which. So each job that was
    running then carries on alone, and those that had not begun start together.
    """
    faults: Faults = {}
    batches = deque([list(files)])
    while batches:
        batch = batches.popleft()
        try:
            faults |= launch_batch(batch)
        except BrokenExecutor as error:
            begun = [n for n in batch if files[n].results.path.exists()]
            if len(batch) == 1 or not begun:
                faults |= dict.fromkeys(batch, _in_one_line(error))
                continue
            again = [[n] for n in begun if files[n].is_wanted()]
            again.append([n for n in batch if n not in begun and files[n].is_wanted()])
            batches.extend(filter(None, again))
    return faults


def _in_one_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:600]}"


def _leftover_results(exchange: Path, waiting: dict[str, WorkItem]) -> Arrivals:
    """Yield the good results in the files of earlier jobs, and delete the files of dead ones."""
    for path in exchange.glob("*.results"):
        results = [result for result in _Tail(path).read() if not result.error]
        yield [result for result in results if _settle(result, waiting)]
        if time.time() - path.stat().st_mtime > SILENCE_SECONDS:
            path.unlink(missing_ok=True)


def _follow_jobs(
    launch: "Future[Faults]", files: dict[int, "_JobFiles"], waiting: dict[str, WorkItem]
) -> Arrivals:
    """Yield the jobs' results as their files grow, until the jobs have ended and fallen silent."""
    tails = [job.results for job in files.values()]
    last_heard, progress = time.monotonic(), (False, 0)
    while True:
        has_ended = launch.done()
        with suppress(OSError):  # Listing a folder makes NFS forget which files it found absent.
            next(tails[0].path.parent.iterdir(), None)
        yield _read_new(tails, waiting)
        if (latest := (has_ended, sum(tail.position for tail in tails))) != progress:
            last_heard, progress = time.monotonic(), latest
        if has_ended and not waiting:
            return
        silence = time.monotonic() - last_heard
        if silence > SILENCE_SECONDS and not waiting:  # A job died after its last result.
            return
        if has_ended and silence > _patience(launch.result(), files, waiting):
            break
        time.sleep(0.2)
    # While a file grows, NFS may show zeros in place of a line. By now it is whole.
    yield _read_new([_Tail(tail.path) for tail in tails], waiting)


def _read_new(tails: list["_Tail"], waiting: dict[str, WorkItem]) -> list[WorkResult]:
    """Return the unread results that complete an item, and remove those items from `waiting`."""
    return [result for tail in tails for result in tail.read() if _settle(result, waiting)]


def _patience(faults: Faults, files: dict[int, "_JobFiles"], waiting: dict[str, WorkItem]) -> float:
    """Return how long the results of ended jobs may still take to show."""
    is_owed = any(job.items_among(waiting) for n, job in files.items() if n not in faults)
    return GRACE_SECONDS if is_owed else SILENCE_SECONDS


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


class _JobFiles:
    """A job's items, the file that holds them, and the file of its results."""

    def __init__(self, work: Path, items: list[WorkItem]) -> None:
        self.work, self.items = work, items
        self.results = _Tail(work.with_suffix(".results"))

    def items_among(self, waiting: dict[str, WorkItem]) -> list[WorkItem]:
        return [item for item in self.items if key_of(item) in waiting]

    def is_wanted(self) -> bool:
        """Return whether the command still runs, and some item has no result."""
        done = {result.key for result in _Tail(self.results.path).read()}
        return self.work.exists() and not done.issuperset(map(key_of, self.items))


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
