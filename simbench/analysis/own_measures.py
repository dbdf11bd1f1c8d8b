"""A user's own stability measures, kept from ending a study whose fits are all stored."""

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simbench.measures.measure import Measure
from simbench.measures.registry import MEASURES
from simbench.study.model import Study
from simbench.study.nodes import build


def measures_in(study: Study) -> dict[str, Measure]:
    """Return the registry with the study's own measures, whose bounds are unknown."""
    own = {
        each.name: Measure(
            each.name,
            "top lists",
            f"The measure {each.name} of the top k over resamples",
            lowest=-inf,
            highest=inf,
            source=f"our own function {each.node['_target_']}",
            interval="t",
            headline="always",
        )
        for each in study.own_measures
    }
    for column in metric_columns(study):
        meaning = f"The metric {column} of a classifier on the top k, on unseen rows"
        own[column] = MEASURES.get(column) or Measure(
            column,
            "classifier",
            meaning,
            lowest=-inf,
            highest=inf,
            interval="fewest rows",
            topic="accuracy",
            headline="always",
        )
    return MEASURES | own


def metric_columns(study: Study) -> list[str]:
    classifiers = (cell.classifier for cell in study.cells if cell.classifier)
    return list(dict.fromkeys(metric.column for each in classifiers for metric in each.metrics))


class OwnMeasures:
    """Calls them by name. Where one fails, its value is NaN and `faults` has the reason."""

    def __init__(self, study: Study) -> None:
        self._specs = {each.name: each for each in study.own_measures}
        self._functions: dict[str, Callable[..., Any]] = {}
        self.faults: dict[str, str] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._specs

    def value(self, name: str, selections: NDArray[Any], n_features: int) -> float:
        try:
            if name not in self._functions:
                self._functions[name] = self._specs[name].instance or build(self._specs[name].node)
            return float(self._functions[name](selections.tolist(), n_features))
        except (Exception, SystemExit) as error:
            self.faults.setdefault(name, f"{type(error).__name__}: {error}")
            return np.nan
