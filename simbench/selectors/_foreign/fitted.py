"""Read what a fitted estimator, pipeline or search says of each column."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from simbench.errors import InputError
from simbench.selectors._foreign.structure import deciding_step, earlier_steps
from simbench.selectors._foreign.tracing import through
from simbench.selectors._foreign.values import (
    Mask,
    Reading,
    as_p_values,
    declared_kind,
    read_values,
    warn_of_places,
)
from simbench.selectors.base import Matrix, RankingSelector, Scores

ATTRIBUTES = (
    "scores_", "ranking_", "feature_importances_", "coef_", "variances_", "importances_",
    "pvalues_",
)  # fmt: skip


def read_estimator(estimator: Any, X: Matrix) -> Reading:
    """Return the reading of an estimator that was fitted on X."""
    if isinstance(estimator, Pipeline):
        return _read_pipeline(estimator, X)
    kept = _kept(estimator, X.shape[1])
    p_values = as_p_values(getattr(estimator, "pvalues_", None), X.shape[1])
    if isinstance(estimator, RankingSelector):
        return Reading(-estimator.ranking_.astype(np.float64), kept, p_values=p_values)
    for name in ATTRIBUTES:
        # A cross-validated model keeps its folds' accuracies under the name scores_.
        is_misnamed = name == "scores_" and hasattr(estimator, "coef_")
        if getattr(estimator, name, None) is not None and not is_misnamed:
            scores, subset = _read_attribute(estimator, name, X)
            return Reading(scores, subset if kept is None else kept, p_values=p_values)
    if hasattr(estimator, "best_estimator_"):
        return read_estimator(estimator.best_estimator_, X)
    if getattr(getattr(estimator, "estimator_", None), "n_features_in_", None) == X.shape[1]:
        inner = read_estimator(estimator.estimator_, X)
        return Reading(inner.scores, inner.kept if kept is None else kept)
    if kept is None:
        raise InputError(
            f"{type(estimator).__name__} says nothing of its features: after fit it needs "
            "scores_, ranking_, feature_importances_, coef_, pvalues_, support_ or get_support()."
        )
    return Reading(kept.astype(np.float64), kept)


def _kept(estimator: Any, n_features: int) -> Mask | None:
    if hasattr(estimator, "get_support"):
        given = estimator.get_support()
    elif hasattr(estimator, "top_features_") and hasattr(estimator, "n_features_to_select"):
        given = estimator.top_features_[: estimator.n_features_to_select]
    else:
        given = np.asarray(getattr(estimator, "support_", ()))
        if given.dtype != bool or given.shape != (n_features,):  # An SVM lists rows there.
            return None
    return read_values(estimator, given, n_features, "subset")[1]


def _read_attribute(estimator: Any, name: str, X: Matrix) -> tuple[Scores, Mask | None]:
    values, kind = getattr(estimator, name), declared_kind(estimator)
    if name == "coef_":
        # scikit-survival's Coxnet has a column per alpha, where others have a row per class.
        is_path = hasattr(estimator, "offset_") and np.ndim(values) == 2
        values = np.linalg.norm(np.atleast_2d(values), axis=int(is_path))
    elif name == "importances_":
        values = _tested_importances(values, getattr(estimator, "pvalues_", None), X.shape[1])
    usual = {"ranking_": "ranks", "pvalues_": "p_values"}.get(name, "scores")
    scores, subset = read_values(estimator, values, X.shape[1], kind or usual)
    if kind is None and name == "scores_":
        warn_of_places(estimator, scores)
    if kind is None and name == "ranking_":
        if scores.max() == 0:  # Ranks count from 1.
            warn_of_places(estimator, -scores, "ranks")
        scores = _with_best_in_order(estimator, scores, X)
    return scores, subset


def _tested_importances(importances: Any, p_values: Any, n_features: int) -> Scores:
    """hidimstat's have a row for each repeat or a column for each fold, and some have a sign."""
    values = np.asarray(importances, dtype=np.float64)
    if values.ndim == 2:
        values = values.mean(axis=int(np.ndim(p_values) < 2 and len(values) == n_features))
    # Only a two-sided test finds a negative value surprising. Its sign is then a direction.
    if np.shape(p_values) == values.shape and (np.asarray(p_values)[values < 0] < 0.25).any():
        return np.abs(values)
    return values


def _with_best_in_order(estimator: Any, scores: Scores, X: Matrix) -> Scores:
    """Recursive elimination ranks all that it kept 1; its last model can order those."""
    best, last_model = scores == -1, getattr(estimator, "estimator_", None)
    if getattr(last_model, "n_features_in_", None) != best.sum():
        return scores
    try:
        ordered = scores.copy()
        ordered[best] = read_estimator(last_model, X[:, best]).scores
    except InputError:
        return scores
    return ordered


def _read_pipeline(pipeline: Pipeline, X: Matrix) -> Reading:
    """Follow each column to the deciding step. Columns dropped earlier rank last."""
    earlier = earlier_steps(pipeline)
    seen, reaching = through(earlier, X)
    name, step = deciding_step(pipeline)
    if hasattr(step, "fit_importance"):
        raise InputError(f"A pipeline never calls fit_importance of '{name}'. Pass the step alone.")
    inner = read_estimator(step, seen)
    scores, kept = np.full(X.shape[1], np.nan), np.zeros(X.shape[1], dtype=bool)
    scores[reaching] = inner.scores
    if inner.kept is not None:
        kept[reaching] = inner.kept
    p_values = np.full(X.shape[1], np.nan)
    p_values[reaching] = np.nan if inner.p_values is None else inner.p_values
    return Reading(
        scores,
        None if inner.kept is None else kept,
        (*(step for _, step in earlier), *inner.steps),
        reaching if inner.reaching is None else reaching[inner.reaching],
        None if inner.p_values is None else p_values,
    )
