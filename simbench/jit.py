"""The one way that numeric kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function with numba on first use, and keep the machine code on disk.

    A kernel may call only kernels of its own file: numba renews its cache when that file
    changes, and would otherwise run stale code.
    """
    if function is None:
        return partial(kernel, **options)
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the package nor the home folder is writable.
        return numba.njit(**options)(function)
