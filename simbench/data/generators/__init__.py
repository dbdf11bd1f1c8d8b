"""Simulated data whose true features are known."""

from simbench.data.generators.blobs import make_blobs

__all__ = ["make_blobs"]
