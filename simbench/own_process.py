"""The liberties that the command may take with its process, and a library may not."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_is_claimed = False


def claim() -> None:
    """Say that this process runs simbench and nothing else."""
    global _is_claimed
    _is_claimed = True
    atexit.register(gc.freeze)  # The system frees the memory sooner than Python does.


def is_claimed() -> bool:
    return _is_claimed


@contextmanager
def importing() -> Iterator[None]:
    """Seek no garbage among what the libraries make as they load, which takes a fifth longer."""
    if not _is_claimed:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
