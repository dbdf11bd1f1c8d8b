"""Follow columns through the fitted steps of a pipeline.

They are followed by their values, or by a step's `get_feature_names_out`. A step that changes
values and gives no names must leave each column in its place, and is refused if a spot check fails.
"""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from simbench.errors import InputError
from simbench.selectors._foreign.structure import steps_of
from simbench.selectors.base import Codes, Matrix

N_SPOT_CHECKS = 16


def through(steps: Iterable[tuple[str, Any]], X: Matrix) -> tuple[Matrix, Codes]:
    """Return what the steps make of X, and for each of its columns the one that it came from."""
    columns = np.arange(X.shape[1])
    for name, step in steps:
        output = transformed(step, X)
        sources = _sources(name, step, X, output)
        if len(set(sources)) != len(sources) or len(sources) != output.shape[1]:
            raise _new_features(name)
        X, columns = output, columns[sources]
    return X, columns


def transformed(step: Any, X: Matrix) -> Matrix:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The fit has given them already.
        output = step.transform(X.copy())
    return np.asarray(output.toarray() if issparse(output) else output, dtype=np.float64)


def _sources(name: str, step: Any, X: Matrix, output: Matrix) -> list[int]:
    if isinstance(step, Pipeline):
        return list(through(steps_of(step, f"{name}__"), X)[1])
    if isinstance(step, ColumnTransformer):
        sources: list[int] = []
        for part_name, part, chosen in step.transformers_:
            columns = np.atleast_1d(np.arange(X.shape[1])[chosen])
            if part != "drop" and len(columns):
                inner = through([(f"{name}__{part_name}", part)], X[:, columns])[1]
                sources += list(columns[inner])
        return sources
    if hasattr(step, "get_support"):
        return list(np.flatnonzero(step.get_support()))
    # Values before names: a step that inherits its names may reorder the columns all the same.
    if (copied := _copied(X, output)) is not None:
        return copied
    if hasattr(step, "get_feature_names_out"):
        given = getattr(step, "feature_names_in_", [f"x{j}" for j in range(X.shape[1])])
        places = {each: place for place, each in enumerate(given)}
        names = step.get_feature_names_out(np.array(given, dtype=object))
        # A FeatureUnion puts the name of its part in front.
        found = [places.get(str(each).rpartition("__")[2], -1) for each in names]
        if -1 in found:
            raise _new_features(name)
        return found
    if output.shape == X.shape and _stay_in_place(step, X, output):
        return list(range(X.shape[1]))
    raise InputError(
        f"The pipeline's step '{name}' moves, drops or mixes columns without naming them, so the "
        "selection cannot be traced back. Give the step a get_feature_names_out, or pass it alone "
        "if it is the selector."
    )


def _new_features(name: str) -> InputError:
    return InputError(
        f"The pipeline's step '{name}' makes new features, so its selection is not one of the "
        "original columns. Select before that step."
    )


def _copied(X: Matrix, output: Matrix) -> list[int] | None:
    """Return where each column was copied from, unless one is no copy."""
    places: dict[bytes, list[int]] = {}
    for place in reversed(range(X.shape[1])):
        places.setdefault(X[:, place].tobytes(), []).append(place)
    try:
        return [places[column.tobytes()].pop() for column in output.T]
    except (KeyError, IndexError):
        return None


def _stay_in_place(step: Any, X: Matrix, output: Matrix) -> bool:
    """Disturb a few columns, one at a time, and see that each shows in its own place."""
    varying = np.flatnonzero(np.ptp(X, axis=0))
    for column in varying[:: max(1, -(-len(varying) // N_SPOT_CHECKS))]:
        disturbed = X.copy()
        disturbed[:, column] = np.roll(X[:, column], 1)
        with np.errstate(invalid="ignore"):
            change = np.nansum(np.abs(transformed(step, disturbed) - output), axis=0)
        # A step that normalises rows moves the other columns too, but by less.
        if change[column] < change.max() / 4:
            return False
    return True
