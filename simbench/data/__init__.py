"""Datasets: generators, perturbations, file readers and public data."""

from typing import TYPE_CHECKING, Any

from simbench.data.dataset import Dataset, Truth
from simbench.data.public import load_public

if TYPE_CHECKING:
    from simbench.data.io import read_dataset

__all__ = ["Dataset", "Truth", "load_public", "read_dataset"]


def __getattr__(name: str) -> Any:
    if name == "read_dataset":  # The readers import pyarrow, which simulations do not need.
        from simbench.data.io import read_dataset

        return read_dataset
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
