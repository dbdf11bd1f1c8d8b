"""Run jobs on this machine."""

import queue
import threading
import time
from collections.abc import Generator

from threadpoolctl import threadpool_limits

from simbench.runner.batches import Batches
from simbench.runner.clock import Clock
from simbench.runner.components import globals_restored
from simbench.runner.plan import Job
from simbench.runner.records import Outcome
from simbench.runner.work import Workbench
from simbench.runner.worker import Context, Worker

BATCH_SECONDS = 0.2
Outcomes = Generator[list[Outcome], None, None]


def run_in_process(jobs: list[Job], context: Context) -> Outcomes:
    """Do the jobs here and now, with no guard against a crash or a hang."""
    bench = Workbench(context.tables, Clock())
    with threadpool_limits(1), globals_restored():
        for job in jobs:
            yield [bench.do(job)]


def run_on_workers(jobs: list[Job], context: Context, n_workers: int) -> Outcomes:
    """Yield outcomes as they come, each time all that arrived since the last."""
    batches = Batches(jobs, BATCH_SECONDS)
    arrivals: queue.SimpleQueue[Outcome | Exception] = queue.SimpleQueue()
    workers = [Worker(context) for _ in range(min(n_workers, len(jobs)))]
    stopped = threading.Event()

    def feed(worker: Worker) -> None:
        try:
            while not stopped.is_set() and (batch := batches.take()):
                started = time.perf_counter()
                for job, outcome in zip(batch, worker.run(batch), strict=False):
                    batches.learn(job, time.perf_counter() - started)
                    started = time.perf_counter()
                    arrivals.put(outcome)
        except Exception as error:
            arrivals.put(error)
        finally:
            worker.close()

    threads = [threading.Thread(target=feed, args=[worker], daemon=True) for worker in workers]
    try:
        for thread in threads:
            thread.start()
        n_left = len(jobs)
        while n_left:
            arrived = [arrivals.get()]
            time.sleep(0.05)  # Quick tasks then share a commit.
            arrived += [arrivals.get() for _ in range(arrivals.qsize())]
            outcomes = [each for each in arrived if isinstance(each, Outcome)]
            n_left -= len(outcomes)
            yield outcomes
            for error in arrived:
                if isinstance(error, Exception):
                    raise error
    finally:
        stopped.set()
        for worker in workers:
            worker.close()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
