"""Datasets: generators, perturbations, file readers and public data."""

from simbench.data.dataset import Dataset, Truth
from simbench.data.public import load_public

__all__ = ["Dataset", "Truth", "load_public"]
