"""A child process that does items, so that a crash or a hang costs only the task at hand.

It is a plain subprocess that speaks pickle over its standard streams. Unlike a process pool's,
it reports each task as it finishes, never runs the user's script again, and can be started
inside a dask worker.
"""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import cloudpickle
import psutil

from simbench.execution.clock import Clock
from simbench.execution.task_runner import TaskRunner
from simbench.execution.work import WorkItem, failure
from simbench.store.records import WorkResult
from simbench.study.drawing import RealData
from simbench.study.plugins import plugins_importable

# Threads within a worker would fight the other workers, and change sums in their last digits.
THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class WorkerContext:
    """What every item of a run may need."""

    real_data: RealData
    plugin_dirs: tuple[str, ...] = ()
    timeout: float | None = None


class Worker:
    """The parent's handle on one child, which is started again whenever it is lost."""

    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._closed = False

    def run(self, chunk: list[WorkItem]) -> Iterator[WorkResult]:
        """Yield each item's result in turn, until the chunk is done or the worker is closed."""
        done = 0
        while done < len(chunk) and (process := self._ready_process()):
            alarm = Alarm(process)
            try:
                _send(process.stdin, chunk[done:])
                while done < len(chunk):
                    message = _receive(process.stdout)
                    alarm.cancel()
                    if isinstance(message, WorkResult):
                        done += 1
                        yield message
                    elif message is not None and self._context.timeout:
                        alarm.set(self._context.timeout - message)
            except (EOFError, OSError, pickle.UnpicklingError):
                alarm.cancel()
                code = self._discard(process)
                if self._closed:
                    return
                if alarm.rang:
                    reason = f"It ran past timeout={self._context.timeout:g} seconds."
                    yield failure(chunk[done], "timeout", reason)
                else:
                    yield failure(chunk[done], "failed", f"Its process died ({_cause(code)}).")
                done += 1
            finally:
                alarm.cancel()

    def close(self) -> None:
        """End the child now. Any thread may call it."""
        with self._lock:
            self._closed = True
            if self._process is not None:
                _kill(self._process)
                self._process.wait()

    def _ready_process(self) -> "subprocess.Popen[bytes] | None":
        with self._lock:
            if self._closed:
                return None
            if self._process is not None and self._process.poll() is None:
                return self._process
            process = self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "simbench.execution.worker", str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ
                | dict.fromkeys(THREAD_LIMITS, "1")
                | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                start_new_session=True,  # Ctrl-C is for the parent, which then ends its workers.
            )
        try:
            _send(process.stdin, self._context)
            _receive(process.stdout)
        except (EOFError, OSError) as error:
            code = self._discard(process)
            if self._closed:
                return None
            raise RuntimeError(f"A worker process could not start ({_cause(code)}).") from error
        return process

    def _discard(self, process: "subprocess.Popen[bytes]") -> int:
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)  # Its own exit code says more than that of our kill.
        _kill(process)
        for pipe in filter(None, (process.stdin, process.stdout)):
            with suppress(OSError):
                pipe.close()
        return process.wait()


class Alarm:
    """Kills a process when its time is up."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process = process
        self._timer: threading.Timer | None = None
        self.rang = False

    def set(self, seconds: float) -> None:
        self._timer = threading.Timer(seconds, self._ring)
        self._timer.daemon = True
        self._timer.start()

    def cancel(self) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def _ring(self) -> None:
        self.rang = True
        _kill(self._process)


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """End a worker, and whatever a plug-in started within it."""
    if process.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()


def _cause(code: int) -> str:
    if code >= 0:
        return f"exit code {code}"
    hint = "; it may have run out of memory" if code == -9 else ""
    return f"signal {-code}, {signal.strsignal(-code)}{hint}"


def _send(pipe: IO[bytes] | None, message: Any) -> None:
    if pipe is not None:
        cloudpickle.dump(message, pipe)  # It can carry the functions of a notebook.
        pipe.flush()


def _receive(pipe: IO[bytes] | None) -> Any:
    if pipe is None:
        raise EOFError
    return pickle.load(pipe)


def _die_with(parent: int) -> None:
    """Make sure that this process ends when its parent does, even by kill -9."""
    if sys.platform == "linux":  # This works even while a plug-in holds the interpreter's lock.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def serve(parent: int) -> None:
    """Do the chunks that arrive on standard input, until it closes."""
    _die_with(parent)
    # The pipes move to private descriptors, so that a plug-in's print cannot garble them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError):
        context: WorkerContext = _receive(requests)
        clock = Clock(lambda used: _send(replies, used)) if context.timeout else Clock()
        runner = TaskRunner(context.real_data, clock)
        with plugins_importable(context.plugin_dirs):
            _send(replies, "ready")
            while True:
                for item in _receive(requests):
                    _send(replies, runner.do(item))


if __name__ == "__main__":
    serve(int(sys.argv[1]))
