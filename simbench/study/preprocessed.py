"""Apply a cell's preprocessing to datasets."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from simbench.data.dataset import Dataset
from simbench.outcomes import taken_as
from simbench.preprocessing.steps import Preprocessing
from simbench.seeds import globals_restored, seed_globals, seeded
from simbench.study.nodes import build


def preprocessed(
    settings: Preprocessing, train: Dataset, test: Dataset, rng: np.random.Generator
) -> tuple[Dataset, NDArray[np.float64], NDArray[np.intp] | None]:
    """Return the training rows, the test rows' features, and the columns kept if not all."""
    nuisance = (train.nuisance(), test.nuisance(like=train)) if settings.adjust else None
    with taken_as(train.outcome), globals_restored() if settings.steps else nullcontext():
        steps = []
        if settings.steps:
            seed_globals(seed := int(rng.integers(2**31)))
            steps = [seeded(build(node), seed) for node in settings.steps]
        X, test_X, kept = settings.apply(train.X, test.X, rng, train.y, nuisance, steps)
    return replace(train if kept is None else train.take_columns(kept), X=X), test_X, kept
