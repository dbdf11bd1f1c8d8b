"""The one way that numeric kernels are compiled."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock

#: The `fastmath` under which sums may be reordered, while NaN and infinity keep their meaning.
VECTOR_SUMS = {"reassoc", "contract", "nsz"}
PATIENCE = 120.0  # A process that compiles for longer than this has most likely been suspended.

#: Called before waiting for another process to compile a kernel. It may raise instead.
before_waiting: ContextVar[Callable[[], None]] = ContextVar("before_waiting", default=lambda: None)


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function with numba on first use, and keep the machine code on disk.

    A kernel may call only kernels of its own file: numba renews its cache when that file
    changes, and would otherwise run stale code.
    """
    if function is None:
        return partial(kernel, **options)
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # Neither the package nor the home folder is writable.
        compiled._cache = _SharedCache(function)  # As cache=True would, with numba's own class.
        if hasattr(compiled, "compile"):  # Not so under NUMBA_DISABLE_JIT.
            compiled.compile = compiled._cache.turn()(compiled.compile)
    return compiled


def helper(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Mark a function that only kernels call, and that allocates nothing.

    It compiles sooner without an entry from Python, and counts no references to its arrays. Its
    sums may be reordered, so that they use vector instructions.
    """
    if function is None:
        return partial(helper, **options)
    options = {"fastmath": VECTOR_SUMS, "error_model": "numpy", **options}
    options |= {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(**options)(function)


def prepare() -> None:
    """Load numba's own tables now, which the first kernel of each process would otherwise do."""
    from numba.core.registry import cpu_target

    with global_compiler_lock:
        cpu_target.target_context.refresh()


class _SharedCache(FunctionCache):
    """numba's cache, but processes take turns to fill it, so that each kernel is compiled once.

    A full or failing disk costs only the time to compile.
    """

    _held: ExitStack

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Around a compilation: hold the lock that a miss takes, until the code is saved."""
        with global_compiler_lock, ExitStack() as self._held:
            yield

    def load_overload(self, *arguments: Any) -> Any:
        if (found := self._load(*arguments)) is not None:
            return found
        stem = Path(self._py_func.__code__.co_filename).stem
        lock = _lock(Path(self.cache_path, f"{stem}.lock"), os.getpid())
        with suppress(OSError, NotImplementedError):  # Without the lock, both compile.
            try:
                self._held.enter_context(lock.acquire(timeout=0))
            except TimeoutError:
                before_waiting.get()()
                self._held.enter_context(lock.acquire(timeout=PATIENCE))
        return self._load(*arguments)

    def _load(self, *arguments: Any) -> Any:
        with suppress(OSError, EOFError, UnpicklingError):
            return super().load_overload(*arguments)

    def save_overload(self, *arguments: Any) -> None:
        try:
            super().save_overload(*arguments)
        except (OSError, EOFError, UnpicklingError):
            # The index is written first, and may now point at the code of an older source.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()


@cache
def _lock(path: Path, process: int) -> Any:
    """One for all kernels of a file, which compile within one another. A fork needs its own."""
    from filelock import FileLock

    return FileLock(path)
