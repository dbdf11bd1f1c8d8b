"""Run items on this machine."""

import queue
import threading
import time
from dataclasses import dataclass, replace

from simbench.execution.backends import Arrivals
from simbench.execution.backends.chunks import ChunkQueue
from simbench.execution.forking import fork_workers
from simbench.execution.work import WorkerContext, WorkItem
from simbench.execution.worker import Worker
from simbench.store.records import WorkResult

CHUNK_SECONDS = 0.2
COMMIT_SECONDS = 0.25  # Results wait this long for others to share their commit.


@dataclass(frozen=True)
class LocalWorkers:
    """Worker processes on this machine."""

    n_workers: int
    #: Whether idle workers wait a while for another run, which then saves their start.
    stay_warm: bool = False

    def run(self, items: list[WorkItem], context: WorkerContext) -> Arrivals:
        """Yield results as they come, each time all that arrived since the last."""
        chunks = ChunkQueue(items, CHUNK_SECONDS)
        arrivals: queue.SimpleQueue[WorkResult | Exception] = queue.SimpleQueue()
        context, n_workers = replace(context, may_postpone=True), min(self.n_workers, len(items))
        forks = fork_workers(n_workers) if context.is_all_ours else []
        workers = [Worker(context, forks.pop() if forks else None) for _ in range(n_workers)]
        stopped = threading.Event()

        def feed(worker: Worker) -> None:
            try:
                while not stopped.is_set() and (chunk := chunks.take()):
                    started = time.perf_counter()
                    for item, result in zip(chunk, worker.run(chunk), strict=False):
                        seconds, started = time.perf_counter() - started, time.perf_counter()
                        if result.is_postponed:
                            chunks.postpone(item)
                        else:
                            result.seconds = result.seconds or seconds  # As after a timeout.
                            chunks.learn(item, seconds - result.compiling_seconds)
                            arrivals.put(result)
                worker.close(keep_warm=self.stay_warm and not stopped.is_set())
            except Exception as error:
                arrivals.put(error)
            finally:
                worker.close()

        threads = [threading.Thread(target=feed, args=[worker], daemon=True) for worker in workers]
        is_done = False
        try:
            for thread in threads:
                thread.start()
            n_left = len(items)
            while n_left:
                try:
                    arrived = [arrivals.get(timeout=1)]
                except queue.Empty:
                    yield []
                    continue
                until = time.monotonic() + COMMIT_SECONDS
                while arrivals.qsize() + 1 < n_left and time.monotonic() < until:
                    time.sleep(0.02)
                arrived += [arrivals.get() for _ in range(arrivals.qsize())]
                results = [each for each in arrived if isinstance(each, WorkResult)]
                n_left -= len(results)
                yield results
                for error in arrived:
                    if isinstance(error, Exception):
                        raise error
            is_done = True
        finally:
            for thread in threads if is_done else ():
                thread.join()
            stopped.set()
            for worker in workers:
                worker.close()
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()
