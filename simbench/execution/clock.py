"""The stopwatch behind a task's `seconds` and its timeout."""

import time
from collections.abc import Callable

from numba.core import event


class Clock(event.Listener):
    """Times a step, leaving out numba's compiling, which only a process's first task pays.

    `announce` is told the seconds used so far whenever the clock starts, and None when it stops.
    """

    def __init__(self, announce: Callable[[float | None], None] = lambda seconds: None) -> None:
        self._announce = announce
        self._started = self._used = 0.0
        self._compilers = 0
        self._running = False
        #: All the time that went into compiling, whether the clock ran or not.
        self.compiling_seconds = self._compiling_since = 0.0

    def restart(self) -> None:
        self._used, self._started, self._running = 0.0, time.perf_counter(), True
        self._announce(0.0)

    def stop(self) -> None:
        self._running = False
        self._announce(None)

    def seconds(self) -> float:
        return self._used + time.perf_counter() - self._started

    def on_start(self, _: event.Event) -> None:
        self._compilers += 1
        if self._compilers == 1:
            self._compiling_since = time.perf_counter()
        if self._compilers == 1 and self._running:
            self._used = self.seconds()
            self._announce(None)

    def on_end(self, _: event.Event) -> None:
        self._compilers -= 1
        if self._compilers == 0:
            self.compiling_seconds += time.perf_counter() - self._compiling_since
        if self._compilers == 0 and self._running:
            self._started = time.perf_counter()
            self._announce(self._used)
