"""The one way that numeric kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
from numba.core.caching import FunctionCache


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function with numba on first use, and keep the machine code on disk.

    A kernel may call only kernels of its own file: numba renews its cache when that file
    changes, and would otherwise run stale code.
    """
    if function is None:
        return partial(kernel, **options)
    options = {"nogil": True, "error_model": "numpy", **options}
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # Neither the package nor the home folder is writable.
        compiled._cache = _OptionalCache(function)  # As cache=True would, with numba's own class.
    return compiled


def helper(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Mark a function that only kernels call, and that allocates nothing.

    It compiles sooner without an entry from Python, and counts no references to its arrays. Its
    sums may be reordered, so that they use vector instructions.
    """
    if function is None:
        return partial(helper, **options)
    options = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy", **options}
    return numba.njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)(
        function
    )


class _OptionalCache(FunctionCache):
    """numba's cache, but a full or failing disk costs only the time to compile."""

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(OSError, EOFError, UnpicklingError):
            return super().load_overload(*arguments)

    def save_overload(self, *arguments: Any) -> None:
        try:
            super().save_overload(*arguments)
        except (OSError, EOFError, UnpicklingError):
            # The index is written first, and may now point at the code of an older source.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()
