"""Refuse a grid that could not finish, before it starts."""

import psutil

from simbench.errors import InputError
from simbench.study.model import Study

MAX_TASKS = 1_000_000
MAX_STORE_BYTES = 100e9
STORE_BYTES_PER_FEATURE = 6  # A rank and a score.
COPIES_PER_WORKER = 5  # The dataset, its sample, and a selector's working copies.


def check_task_count(n_tasks: int) -> None:
    if n_tasks > MAX_TASKS:
        raise InputError(
            f"The grid has at least {n_tasks:,} tasks, past the limit of {MAX_TASKS:,}. Lower "
            "replicates or resampling.n, or split the study over several output folders."
        )


def check_study(study: Study, workers: int) -> None:
    """Check the count of tasks, the size of the store, and this machine's memory."""
    cells = {(cell.key, cell.ks): cell for cell in study.planned_cells()}.values()
    n_tasks = sum(cell.n_tasks for cell in cells)
    check_task_count(n_tasks)
    stored = sum(cell.n_tasks * cell.source.shape[1] for cell in cells) * STORE_BYTES_PER_FEATURE
    if stored > MAX_STORE_BYTES:
        raise InputError(
            f"The rankings would fill {stored / 1e9:,.0f} GB, past the limit of "
            f"{MAX_STORE_BYTES / 1e9:.0f} GB. Lower replicates, resampling.n or the features."
        )
    largest = max(8 * cell.source.shape[0] * cell.source.shape[1] for cell in cells)
    each, memory = COPIES_PER_WORKER * largest + 200e6, psutil.virtual_memory().total
    if (needed := min(workers, n_tasks) * each) > memory:
        cure = f"Set workers={memory // each:.0f}" if each < memory else "Use a smaller dataset"
        raise InputError(
            f"{workers} workers would need about {needed / 1e9:.0f} GB of memory, past this "
            f"machine's limit of {memory / 1e9:.0f} GB. {cure}."
        )
