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
from simbench.selectors._plugin_reading.declarations import (
    copy_declarations,
    declared_kind,
    name_of,
    unfitted_copy,
)
from simbench.selectors._plugin_reading.unfitted import (
    earlier_steps,
    has_sparse_penalty,
    may_only_clean,
    selects,
    steps_of,
)
from simbench.selectors._plugin_reading.values import (
    PluginResult,
    as_p_values,
    in_column_order,
    read_values,
    warn,
    warn_if_like_ranks,
    warn_of_direction,
)
from simbench.selectors.base import RankingSelector, Target

# Where an estimator may keep its scores. The first that it has is read.
SCORE_ATTRIBUTES = (
    "scores_", "ranking_", "feature_importances_", "coef_", "variances_", "importances_",
    "pvalues_",
)  # fmt: skip
N_SPOT_CHECKS = 16


class SilentEstimatorError(InputError):
    """A fitted estimator has neither scores nor a subset."""


def read_estimator(estimator: Any, X: Matrix, y: Target) -> PluginResult:
    """Return the scores, subset and p-values of an estimator that was fitted on X and y."""
    if isinstance(estimator, Pipeline):
        return _read_pipeline(estimator, X, y)
    kept = _support_of(estimator, X.shape[1])
    p_values = as_p_values(estimator, _attribute(estimator, "pvalues_"), X.shape[1])
    if isinstance(estimator, RankingSelector):
        return PluginResult(-estimator.ranking_.astype(np.float64), kept, p_values=p_values)
    if name := _score_attribute(estimator, X.shape[1]):
        scores, subset = _read_attribute(estimator, name, X, y)
        return PluginResult(scores, subset if kept is None else kept, p_values=p_values)
    if hasattr(estimator, "best_estimator_"):
        copy_declarations(getattr(estimator, "estimator", None), estimator.best_estimator_)
        _hand_on_kind(estimator, estimator.best_estimator_)
        return read_estimator(estimator.best_estimator_, X, y)
    if getattr(getattr(estimator, "estimator_", None), "n_features_in_", None) == X.shape[1]:
        inner = read_estimator(estimator.estimator_, X, y)
        return PluginResult(inner.scores, inner.kept if kept is None else kept)
    if kept is None:
        raise SilentEstimatorError(
            f"{type(estimator).__name__} says nothing of its features: after fit it needs "
            "scores_, ranking_, feature_importances_, coef_, pvalues_, support_ or get_support(). "
            "Or write a function score(X, y) that fits it, and returns the importances_mean of "
            "sklearn.inspection.permutation_importance."
        )
    return PluginResult(kept.astype(np.float64), kept)


def _hand_on_kind(wrapper: Any, part: Any) -> None:
    """Let the attribute `returns` of a pipeline or a search describe the part that is read."""
    if (kind := declared_kind(wrapper)) and not declared_kind(part):
        part.returns = kind


def _attribute(estimator: Any, name: str) -> Any:
    """Return an attribute, or None if it is absent or says that it is not implemented."""
    try:
        return getattr(estimator, name, None)
    except NotImplementedError:
        return None


def _score_attribute(estimator: Any, n_features: int) -> str | None:
    """Return which of `SCORE_ATTRIBUTES` is read, if the estimator has any."""
    coefficients = _attribute(estimator, "coef_")
    # Where the intercept counts as a feature, only the coefficients show which one it is. And
    # scikit-survival's importances of that form are the first round of use, where less is better.
    if np.shape(coefficients) == (n_features + 1,):
        return "coef_"
    # A cross-validated model keeps its folds' accuracies under the name scores_.
    names = (name for name in SCORE_ATTRIBUTES if name != "scores_" or coefficients is None)
    return next((name for name in names if _attribute(estimator, name) is not None), None)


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


def _read_attribute(estimator: Any, name: str, X: Matrix, y: Target) -> tuple[Floats, Mask | None]:
    """Return the scores in one of `SCORE_ATTRIBUTES`, and the subset if they stand for one."""
    if name == "coef_":
        return _read_coefficients(estimator, X)
    values, kind = getattr(estimator, name), declared_kind(estimator)
    if name == "importances_":
        values = in_column_order(estimator, values, X.shape[1])
        values = _tested_importances(values, getattr(estimator, "pvalues_", None), X.shape[1])
    if np.shape(values) == (X.shape[1] + 1,):
        raise _intercept_error(estimator, name)
    usual = {"ranking_": "ranks", "pvalues_": "p_values"}.get(name, "scores")
    scores, subset = read_values(estimator, values, X.shape[1], kind or usual)
    # In a filter such as SelectKBest, the function is what a user can mend or declare.
    source = getattr(estimator, "score_func", estimator)
    if kind or declared_kind(source) == "scores":
        return scores, subset
    if name == "ranking_":
        if scores.max() == 0:  # Ranks count from 1.
            warn_if_like_ranks(estimator, -scores, "ranks")
        return _with_best_in_order(estimator, scores, X, y), subset
    if name == "scores_" and warn_if_like_ranks(source, scores):
        return scores, subset
    if name == "scores_" or (name == "feature_importances_" and (scores < 0).any()):
        warn_of_direction(source, scores, X, y)
    return scores, subset


def _read_coefficients(model: Any, X: Matrix) -> tuple[Floats, Mask | None]:
    """Return the norm of each column's coefficients, and for a sparse model those above 0."""
    given = in_column_order(model, model.coef_, X.shape[1])
    values = np.atleast_2d(given.toarray() if issparse(given) else given)
    # scikit-survival's Coxnet has a column per alpha, where others have a row per class.
    is_path = hasattr(model, "offset_") and np.ndim(given) == 2
    if is_path:
        values = values.T
    if values.shape[1] == X.shape[1] + 1:
        values = _without_intercept(model, values, X)
    weights = read_values(model, np.linalg.norm(values, axis=0), X.shape[1], "scores")[0]
    is_sparse = has_sparse_penalty(model)
    if is_sparse is None:  # Any model weighs a constant column by 0.
        is_sparse = (weights[np.ptp(X, axis=0) > 0] == 0).any()
    has_many_models = is_path and len(values) > 1
    return weights, weights > 0 if is_sparse and not has_many_models else None


def _without_intercept(model: Any, coefficients: Matrix, X: Matrix) -> Matrix:
    """Drop the first or the last coefficient, so that the others give the model's predictions."""
    from scipy.stats import spearmanr

    methods = (getattr(model, name, None) for name in ("decision_function", "predict"))
    predict = next(filter(None, methods), None)
    if predict is not None and len(coefficients) == 1:
        with warnings.catch_warnings(action="ignore"):
            predicted = np.ravel(predict(X.copy()))
            if not np.ptp(predicted):  # It has chosen no feature.
                return np.zeros((1, X.shape[1]))
            options = coefficients[:, 1:], coefficients[:, :-1]
            # By ranks, since a link function may follow the linear predictor.
            fits = [abs(spearmanr(X @ each[0], predicted).statistic) for each in options]
        if np.fmax(*fits) > 0.999:
            return options[int(np.nanargmax(fits))]
    raise _intercept_error(model, "coef_")


def _intercept_error(estimator: Any, name: str) -> InputError:
    return InputError(
        f"The {name} of {name_of(estimator)} has one value more than there are features. If that "
        "is an intercept, write a function score(X, y) that fits it and returns the others."
    )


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


def _with_best_in_order(estimator: Any, scores: Floats, X: Matrix, y: Target) -> Floats:
    """Order the features of rank 1 by the estimator's last model, if that was fitted on them.

    Recursive elimination gives rank 1 to all that it kept.
    """
    best, last_model = scores == -1, getattr(estimator, "estimator_", None)
    if getattr(last_model, "n_features_in_", None) != best.sum():
        return scores
    try:
        ordered = scores.copy()
        ordered[best] = read_estimator(last_model, X[:, best], y).scores
    except InputError:
        return scores
    return ordered


def _read_pipeline(pipeline: Pipeline, X: Matrix, y: Target) -> PluginResult:
    """Read the last selector, or else the last step, or else the last step that only cleans."""
    steps = list(steps_of(pipeline))
    for name, step in reversed(steps):
        if selects(step) or (may_only_clean(step) and not _only_cleans(pipeline, name, X)):
            return _read_step(pipeline, name, X, y)
    try:
        return _read_step(pipeline, steps[-1][0], X, y)
    except SilentEstimatorError:
        if not (cleaners := [name for name, step in steps if may_only_clean(step)]):
            raise
    warn(
        f"No step of the pipeline ranks features, so those that '{cleaners[-1]}' keeps are in "
        "random order. End it with a selector, or a model with coef_ or feature_importances_."
    )
    return _read_step(pipeline, cleaners[-1], X, y)


def _only_cleans(pipeline: Pipeline, name: str, X: Matrix) -> bool:
    """Say whether a fitted step has no scores, and keeps the same columns when it gets no y."""
    step = dict(steps_of(pipeline))[name]
    seen = trace_columns(earlier_steps(pipeline, name), X)[0]
    if _score_attribute(step, seen.shape[1]):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            blind = unfitted_copy(step)
            blind.fit(_as_fitted(step, seen))
            return np.array_equal(blind.get_support(), step.get_support())
    except Exception:  # However it fails, it needs y.
        return False


def _read_step(pipeline: Pipeline, name: str, X: Matrix, y: Target) -> PluginResult:
    """Follow each column to a step, and read that. Columns dropped earlier rank last."""
    earlier, step = earlier_steps(pipeline, name), dict(steps_of(pipeline))[name]
    seen, reaching = trace_columns(earlier, X)
    if hasattr(step, "fit_importance"):
        raise InputError(f"A pipeline never calls fit_importance of '{name}'. Pass the step alone.")
    _hand_on_kind(pipeline, step)
    inner = read_estimator(step, seen, y)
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
        output = step.transform(_as_fitted(step, X))
    return np.asarray(output.toarray() if issparse(output) else output, dtype=np.float64)


def _as_fitted(step: Any, X: Matrix) -> Any:
    """Return a copy of X, with its columns' names if the step before gave this one a frame."""
    if (names := getattr(step, "feature_names_in_", None)) is None:
        return X.copy()
    import pandas as pd

    return pd.DataFrame(X, columns=names, copy=True)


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
