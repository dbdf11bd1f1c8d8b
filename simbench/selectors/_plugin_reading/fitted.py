"""Read what a fitted estimator, pipeline or search says of each column."""

import math
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from simbench.arrays import Floats, Indices, Mask, Matrix
from simbench.errors import InputError
from simbench.selectors._plugin_reading.unfitted import deciding_step, earlier_steps, steps_of
from simbench.selectors._plugin_reading.values import (
    PluginResult,
    as_p_values,
    declared_kind,
    read_values,
    warn_if_like_ranks,
)
from simbench.selectors.base import RankingSelector

# Where an estimator may keep its scores. The first that it has is read.
SCORE_ATTRIBUTES = (
    "scores_", "ranking_", "feature_importances_", "coef_", "variances_", "importances_",
    "pvalues_",
)  # fmt: skip
N_SPOT_CHECKS = 16


def read_estimator(estimator: Any, X: Matrix) -> PluginResult:
    """Return the scores, subset and p-values of an estimator that was fitted on X."""
    if isinstance(estimator, Pipeline):
        return _read_pipeline(estimator, X)
    kept = _support_of(estimator, X.shape[1])
    p_values = as_p_values(getattr(estimator, "pvalues_", None), X.shape[1])
    if isinstance(estimator, RankingSelector):
        return PluginResult(-estimator.ranking_.astype(np.float64), kept, p_values=p_values)
    for name in SCORE_ATTRIBUTES:
        # A cross-validated model keeps its folds' accuracies under the name scores_.
        is_misnamed = name == "scores_" and hasattr(estimator, "coef_")
        if getattr(estimator, name, None) is not None and not is_misnamed:
            scores, subset = _read_attribute(estimator, name, X)
            return PluginResult(scores, subset if kept is None else kept, p_values=p_values)
    if hasattr(estimator, "best_estimator_"):
        return read_estimator(estimator.best_estimator_, X)
    if getattr(getattr(estimator, "estimator_", None), "n_features_in_", None) == X.shape[1]:
        inner = read_estimator(estimator.estimator_, X)
        return PluginResult(inner.scores, inner.kept if kept is None else kept)
    if kept is None:
        raise InputError(
            f"{type(estimator).__name__} says nothing of its features: after fit it needs "
            "scores_, ranking_, feature_importances_, coef_, pvalues_, support_ or get_support()."
        )
    return PluginResult(kept.astype(np.float64), kept)


def _support_of(estimator: Any, n_features: int) -> Mask | None:
    """Return the mask of the columns that an estimator kept, or None if it does not select."""
    if hasattr(estimator, "get_support"):
        given = estimator.get_support()
    elif hasattr(estimator, "top_features_") and hasattr(estimator, "n_features_to_select"):
        given = estimator.top_features_[: estimator.n_features_to_select]
    else:
        given = np.asarray(getattr(estimator, "support_", ()))
        if given.dtype != bool or given.shape != (n_features,):  # An SVM lists rows there.
            return None
    return read_values(estimator, given, n_features, "subset")[1]


def _read_attribute(estimator: Any, name: str, X: Matrix) -> tuple[Floats, Mask | None]:
    """Return the scores in one of `SCORE_ATTRIBUTES`, and the subset if they stand for one."""
    values, kind = getattr(estimator, name), declared_kind(estimator)
    if name == "coef_":
        # scikit-survival's Coxnet has a column per alpha, where others have a row per class.
        is_path = hasattr(estimator, "offset_") and np.ndim(values) == 2
        values = np.linalg.norm(np.atleast_2d(values), axis=1 if is_path else 0)
    elif name == "importances_":
        values = _tested_importances(values, getattr(estimator, "pvalues_", None), X.shape[1])
    usual = {"ranking_": "ranks", "pvalues_": "p_values"}.get(name, "scores")
    scores, subset = read_values(estimator, values, X.shape[1], kind or usual)
    if kind is None and name == "scores_":
        warn_if_like_ranks(estimator, scores)
    if kind is None and name == "ranking_":
        if scores.max() == 0:  # Ranks count from 1.
            warn_if_like_ranks(estimator, -scores, "ranks")
        scores = _with_best_in_order(estimator, scores, X)
    return scores, subset


def _tested_importances(importances: Any, p_values: Any, n_features: int) -> Floats:
    """Return one importance per feature from hidimstat's `importances_`.

    Those have a row for each repeat or a column for each fold, and some have a sign.
    """
    values = np.asarray(importances, dtype=np.float64)
    if values.ndim == 2:
        has_row_per_feature = np.ndim(p_values) < 2 and len(values) == n_features
        values = values.mean(axis=1 if has_row_per_feature else 0)
    # Only a two-sided test finds a negative value surprising. Its sign is then a direction.
    if np.shape(p_values) == values.shape and (np.asarray(p_values)[values < 0] < 0.25).any():
        return np.abs(values)
    return values


def _with_best_in_order(estimator: Any, scores: Floats, X: Matrix) -> Floats:
    """Order the features of rank 1 by the estimator's last model, if that was fitted on them.

    Recursive elimination gives rank 1 to all that it kept.
    """
    best, last_model = scores == -1, getattr(estimator, "estimator_", None)
    if getattr(last_model, "n_features_in_", None) != best.sum():
        return scores
    try:
        ordered = scores.copy()
        ordered[best] = read_estimator(last_model, X[:, best]).scores
    except InputError:
        return scores
    return ordered


def _read_pipeline(pipeline: Pipeline, X: Matrix) -> PluginResult:
    """Follow each column to the deciding step. Columns dropped earlier rank last."""
    earlier = earlier_steps(pipeline)
    seen, reaching = trace_columns(earlier, X)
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
    return PluginResult(
        scores,
        None if inner.kept is None else kept,
        (*(step for _, step in earlier), *inner.steps),
        reaching if inner.reaching is None else reaching[inner.reaching],
        None if inner.p_values is None else p_values,
    )


def trace_columns(steps: Iterable[tuple[str, Any]], X: Matrix) -> tuple[Matrix, Indices]:
    """Return what fitted steps make of X, and for each of its columns the one that it came from.

    Columns are followed by their values, or by a step's `get_feature_names_out`. A step that
    changes values and gives no names must leave each column in its place, and is refused if a spot
    check fails.
    """
    columns = np.arange(X.shape[1])
    for name, step in steps:
        output = transformed(step, X)
        sources = _source_columns(name, step, X, output)
        if len(set(sources)) != len(sources) or len(sources) != output.shape[1]:
            raise _new_features_error(name)
        X, columns = output, columns[sources]
    return X, columns


def transformed(step: Any, X: Matrix) -> Matrix:
    """Return a fitted step's output for a copy of X, as dense floats."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The fit has given them already.
        output = step.transform(X.copy())
    return np.asarray(output.toarray() if issparse(output) else output, dtype=np.float64)


def _source_columns(name: str, step: Any, X: Matrix, output: Matrix) -> list[int]:
    """Return for each column of one step's output the column of X that it came from."""
    if isinstance(step, Pipeline):
        return list(trace_columns(steps_of(step, f"{name}__"), X)[1])
    if isinstance(step, ColumnTransformer):
        sources: list[int] = []
        for part_name, part, chosen in step.transformers_:
            columns = np.atleast_1d(np.arange(X.shape[1])[chosen])
            if part != "drop" and len(columns):
                inner = trace_columns([(f"{name}__{part_name}", part)], X[:, columns])[1]
                sources += list(columns[inner])
        return sources
    if hasattr(step, "get_support"):
        return list(np.flatnonzero(step.get_support()))
    # Values before names: a step that inherits its names may reorder the columns all the same.
    if (copied := _copied_columns(X, output)) is not None:
        return copied
    if hasattr(step, "get_feature_names_out"):
        given = getattr(step, "feature_names_in_", [f"x{j}" for j in range(X.shape[1])])
        places = {each: place for place, each in enumerate(given)}
        names = step.get_feature_names_out(np.array(given, dtype=object))
        # A FeatureUnion puts the name of its part in front.
        found = [places.get(str(each).rpartition("__")[2], -1) for each in names]
        if -1 in found:
            raise _new_features_error(name)
        return found
    if output.shape == X.shape and _stay_in_place(step, X, output):
        return list(range(X.shape[1]))
    raise InputError(
        f"The pipeline's step '{name}' moves, drops or mixes columns without naming them, so the "
        "selection cannot be traced back. Give the step a get_feature_names_out, or pass it alone "
        "if it is the selector."
    )


def _new_features_error(name: str) -> InputError:
    return InputError(
        f"The pipeline's step '{name}' makes new features, so its selection is not one of the "
        "original columns. Select before that step."
    )


def _copied_columns(X: Matrix, output: Matrix) -> list[int] | None:
    """Return where each column was copied from, unless one is no copy."""
    places: dict[bytes, list[int]] = {}
    for place in reversed(range(X.shape[1])):
        places.setdefault(X[:, place].tobytes(), []).append(place)
    try:
        return [places[column.tobytes()].pop() for column in output.T]
    except (KeyError, IndexError):
        return None


def _stay_in_place(step: Any, X: Matrix, output: Matrix) -> bool:
    """Say whether a step keeps columns in place, by disturbing a few of them one at a time."""
    varying = np.flatnonzero(np.ptp(X, axis=0))
    stride = max(1, math.ceil(len(varying) / N_SPOT_CHECKS))
    for column in varying[::stride]:
        disturbed = X.copy()
        disturbed[:, column] = np.roll(X[:, column], 1)
        with np.errstate(invalid="ignore"):
            change = np.nansum(np.abs(transformed(step, disturbed) - output), axis=0)
        # A step that normalises rows moves the other columns too, but by less.
        if change[column] < change.max() / 4:
            return False
    return True
