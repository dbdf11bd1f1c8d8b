"""Run items on this machine."""

import queue
import threading
import time
from dataclasses import dataclass

from simbench.execution.backends import Arrivals
from simbench.execution.backends.chunks import ChunkQueue
from simbench.execution.work import WorkerContext, WorkItem
from simbench.execution.worker import Worker
from simbench.store.records import WorkResult

CHUNK_SECONDS = 0.2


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
        workers = [Worker(context) for _ in range(min(self.n_workers, len(items)))]
        stopped = threading.Event()

        def feed(worker: Worker) -> None:
            try:
                while not stopped.is_set() and (chunk := chunks.take()):
                    started = time.perf_counter()
                    for item, result in zip(chunk, worker.run(chunk), strict=False):
                        chunks.learn(item, time.perf_counter() - started)
                        started = time.perf_counter()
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
                time.sleep(0.05)  # Quick tasks then share a commit.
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
