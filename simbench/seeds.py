"""Seeds that depend on names alone, never on order, workers or global state."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from typing import Any

import numpy as np


def derive_seed(*names: int | str) -> int:
    """Return a 32-bit seed, which scikit-learn accepts, for a root seed and some names."""
    text = "\x1f".join(map(str, names))
    return int.from_bytes(blake2b(text.encode(), digest_size=4).digest(), "little")


def stream(*names: int | str) -> np.random.Generator:
    """Return the random stream that belongs to a root seed and some names."""
    return np.random.default_rng(derive_seed(*names))


def seed_globals(seed: int) -> None:
    """Make code that draws from the global generators repeatable."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


@contextmanager
def globals_restored() -> Iterator[None]:
    """Restore the global generators on exit, for work that runs in the user's process."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002


def seed_parameters(estimator: Any, *, with_prefixed: bool = False) -> dict[str, Any]:
    """Return the value of each `random_state` within an estimator, by its name in `set_params`.

    `with_prefixed` includes parameters such as `base_random_state`.
    """
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    suffix = "random_state" if with_prefixed else "__random_state"
    return {
        name: value
        for name, value in parameters.items()
        if name == "random_state" or name.endswith(suffix)
    }


def seeded(estimator: Any, seed: int, *, with_prefixed: bool = True) -> Any:
    """Set every `random_state` within an estimator, and return it."""
    names = seed_parameters(estimator, with_prefixed=with_prefixed)
    return estimator.set_params(**dict.fromkeys(names, seed)) if names else estimator
