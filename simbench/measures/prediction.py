"""Metrics of a fitted model on test rows, with the signature of scikit-learn's scorers.

The classes are numbered from 0, and of two the positive one is 1. With more, each class is taken
against the rest and the results are averaged.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

Matrix = NDArray[np.float64]
Codes = NDArray[np.intp]


def confidences(model: Any, X: Matrix) -> Matrix:
    """Return a column per class that is higher where the class is likelier; of two, the last."""
    if hasattr(model, "decision_function"):
        return np.reshape(model.decision_function(X), (len(X), -1))
    chances = model.predict_proba(X)
    return chances[:, 1:] if chances.shape[1] == 2 else chances


def _over_classes(metric: Callable[..., float], y: Codes, answers: NDArray[Any]) -> float:
    classes = np.arange(y.max() + 1)[-answers.shape[1] :]
    return float(np.mean([metric(y == c, own) for c, own in zip(classes, answers.T, strict=True)]))


def _calls(model: Any, X: Matrix, y: Codes) -> NDArray[np.bool_]:
    return model.predict(X)[:, None] == np.arange(int(y.max() == 1), y.max() + 1)


def roc_auc(model: Any, X: Matrix, y: Codes) -> float:
    return _over_classes(metrics.roc_auc_score, y, confidences(model, X))


def average_precision(model: Any, X: Matrix, y: Codes) -> float:
    return _over_classes(metrics.average_precision_score, y, confidences(model, X))


def mcc(model: Any, X: Matrix, y: Codes) -> float:
    return float(metrics.matthews_corrcoef(y, model.predict(X)))


def sensitivity(model: Any, X: Matrix, y: Codes) -> float:
    return _over_classes(lambda has, called: called[has].mean(), y, _calls(model, X, y))


def specificity(model: Any, X: Matrix, y: Codes) -> float:
    return _over_classes(lambda has, called: 1 - called[~has].mean(), y, _calls(model, X, y))


def rmse(model: Any, X: Matrix, y: Matrix) -> float:
    return float(np.sqrt(np.mean((y - np.ravel(model.predict(X))) ** 2)))
