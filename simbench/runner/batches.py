"""Hand out jobs in batches that each take about the same short time."""

import threading
from collections import deque

from simbench.runner.plan import FitJob, Job


class Batches:
    """A queue of jobs that learns what each kind costs. Any thread may use it.

    A job of a kind not yet timed travels alone, so slow tasks never wait behind each other.
    """

    def __init__(self, jobs: list[Job], seconds: float) -> None:
        self._jobs = deque(jobs)
        self._seconds = seconds
        self._cost: dict[str, float] = {}
        self._lock = threading.Lock()

    def take(self) -> list[Job]:
        """Return the next batch, which is empty when none is left."""
        batch: list[Job] = []
        budget = self._seconds
        with self._lock:
            while self._jobs:
                budget -= self._cost.get(_kind(self._jobs[0]), self._seconds)
                if batch and budget < 0:
                    break
                batch.append(self._jobs.popleft())
        return batch

    def learn(self, job: Job, seconds: float) -> None:
        """Note how long a job took."""
        kind = _kind(job)
        self._cost[kind] = (self._cost.get(kind, seconds) + seconds) / 2


def _kind(job: Job) -> str:
    return job.task.cell.key if isinstance(job, FitJob) else job.cell.data_key
