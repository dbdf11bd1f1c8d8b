"""Seeds that depend on names alone, never on order, workers or global state."""

from hashlib import blake2b

import numpy as np


def derive_seed(*names: int | str) -> int:
    """Return a 32-bit seed, which scikit-learn accepts, for a root seed and some names."""
    text = "\x1f".join(map(str, names))
    return int.from_bytes(blake2b(text.encode(), digest_size=4).digest(), "little")


def stream(*names: int | str) -> np.random.Generator:
    """Return the random stream that belongs to a root seed and some names."""
    return np.random.default_rng(derive_seed(*names))
