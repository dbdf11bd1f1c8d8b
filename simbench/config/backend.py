"""Choose where a study's tasks run."""

from pathlib import Path

from simbench.config.compose import HydraJob
from simbench.config.grid import limits
from simbench.config.schema import Settings
from simbench.errors import InputError
from simbench.execution.backends import Backend
from simbench.execution.backends.dask import DaskCluster
from simbench.execution.backends.in_process import InProcess
from simbench.execution.backends.launcher import LaunchedJob, Launcher
from simbench.execution.backends.local import LocalWorkers
from simbench.study.model import Cell, Study


def choose_backend(
    settings: Settings,
    study: Study,
    jobs: list[HydraJob],
    cells_by_job: list[list[Cell]],
    folder: Path,
) -> tuple[Backend, int]:
    """Return the back end, and how many processes this machine may use for other work."""
    hydra, address = jobs[0].hydra, settings.backend.address
    is_in_process = settings.pdb or settings.workers == 0
    workers = limits.most_workers(study) if settings.workers == "auto" else settings.workers
    is_local = not (is_in_process or address or hydra.has_launcher)
    limits.check_study(study, workers if is_local else 1)
    if hydra.has_launcher:
        if is_in_process or settings.backend.name != "local":
            raise InputError(
                "A launcher runs the jobs in processes of its own, so it does not go with "
                "backend=dask, workers=0 or pdb=true. Leave one out."
            )
        launched = [
            LaunchedJob(job.swept, job.config | job.helpers, cells)
            for job, cells in zip(jobs, cells_by_job, strict=True)
        ]
        return Launcher(
            hydra.node, launched, folder, None if settings.workers == "auto" else workers
        ), workers
    if is_in_process:
        return InProcess(), 1
    if settings.backend.name == "dask":
        return DaskCluster(workers, address), workers
    # Without a report, a study is likely to be one of many in a loop.
    return LocalWorkers(workers, stay_warm=not settings.report), workers
