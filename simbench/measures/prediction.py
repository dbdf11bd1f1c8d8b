"""Metrics of a fitted model on test rows, with the signature of scikit-learn's scorers.

The classes are numbered from 0, and of two the positive one is 1. With more, each class is taken
against the rest and the results are averaged.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from simbench.arrays import Codes, Floats, Mask, Matrix


def confidences(model: Any, X: Matrix) -> Matrix:
    """Return a column per class that is higher where the class is likelier; of two, the last."""
    if hasattr(model, "decision_function"):
        return np.reshape(model.decision_function(X), (len(X), -1))
    chances = model.predict_proba(X)
    return chances[:, 1:] if chances.shape[1] == 2 else chances


def _over_classes(metric: Callable[..., float], y: Codes, answers: NDArray[Any]) -> float:
    """Return the mean of a two-class metric over the classes that `answers` has a column for."""
    classes = np.arange(y.max() + 1)[-answers.shape[1] :]
    return float(
        np.mean([metric(y == c, column) for c, column in zip(classes, answers.T, strict=True)])
    )


def _predicted_masks(model: Any, X: Matrix, y: Codes) -> Mask:
    """Return, in the columns of `confidences`, whether each row is predicted as that class."""
    classes = [1] if y.max() == 1 else np.arange(y.max() + 1)
    return model.predict(X)[:, None] == classes


def roc_auc(model: Any, X: Matrix, y: Codes) -> float:
    return _over_classes(metrics.roc_auc_score, y, confidences(model, X))


def average_precision(model: Any, X: Matrix, y: Codes) -> float:
    return _over_classes(metrics.average_precision_score, y, confidences(model, X))


def mcc(model: Any, X: Matrix, y: Codes) -> float:
    return float(metrics.matthews_corrcoef(y, model.predict(X)))


def sensitivity(model: Any, X: Matrix, y: Codes) -> float:
    return _over_classes(
        lambda actual, predicted: predicted[actual].mean(), y, _predicted_masks(model, X, y)
    )


def specificity(model: Any, X: Matrix, y: Codes) -> float:
    return _over_classes(
        lambda actual, predicted: 1 - predicted[~actual].mean(), y, _predicted_masks(model, X, y)
    )


def rmse(model: Any, X: Matrix, y: Floats) -> float:
    return float(np.sqrt(np.mean((y - np.ravel(model.predict(X))) ** 2)))
