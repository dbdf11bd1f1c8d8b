"""What can be told of a plug-in before it is fitted: its steps, outcomes and promise."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import feature_selection
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from simbench.errors import InputError, suggest
from simbench.outcomes import OUTCOMES
from simbench.selectors._plugin_reading.declarations import (
    call_parameters,
    declared,
    name_of,
    settings_of,
)
from simbench.selectors.base import Promise, RankingSelector

# The names under which selectors take the number of features to keep.
SIZE_PARAMETERS = ("k", "n_features_to_select")
# The predictive model gets imputed, standardised columns, so these make no difference to it.
_RESCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler, SimpleImputer)
# Given another outcome, some of these return nonsense and no error.
_FOR_CLASSES = ("f_classif", "chi2", "mutual_info_classif")
_FOR_NUMBERS = ("f_regression", "r_regression", "mutual_info_regression")


def steps_of(pipeline: Pipeline, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each step that acts on columns, within nested pipelines too, by its parameter name."""
    for name, step in pipeline.steps:
        if isinstance(step, Pipeline):
            yield from steps_of(step, f"{prefix}{name}__")
        elif hasattr(step, "fit") and not hasattr(step, "fit_resample"):
            yield prefix + name, step


def deciding_step(pipeline: Pipeline) -> tuple[str, Any]:
    """Return the last selector of a pipeline that does more than clean, or else its last step."""
    steps = list(steps_of(pipeline))
    selectors = [(name, step) for name, step in steps if selects(step)]
    return selectors[-1] if selectors else steps[-1]


def earlier_steps(pipeline: Pipeline, name: str) -> list[tuple[str, Any]]:
    """Return the steps before the one of this name."""
    steps = list(steps_of(pipeline))
    return steps[: [each for each, _ in steps].index(name)]


def selects(step: Any) -> bool:
    """Say whether a pipeline's step is a selector, or a pipeline or search around one."""
    if isinstance(step, Pipeline):
        return selects(deciding_step(step)[1])
    if search_grids(step):
        return selects(step.estimator)
    # After a step that only cleans up, the model does the ranking.
    return is_selector(step) and not (isinstance(step, VarianceThreshold) or may_only_clean(step))


def is_selector(method: Any) -> bool:
    """Say whether an estimator keeps some columns, as against a model that only weighs them."""
    return hasattr(method, "get_support") or selects_without_get_support(method)


def may_only_clean(step: Any) -> bool:
    """Say whether a user's selector seems only to drop columns, such as constant or copied ones.

    It needs no y, and has no size, model or test. Only its fit shows whether it is more.
    """
    if not hasattr(step, "get_support") or type(step).__module__.startswith("sklearn."):
        return False
    call = list(call_parameters(step).values())
    if len(call) > 2 or (len(call) == 2 and call[1].default is call[1].empty):
        return False
    settings = settings_of(step)
    has_size = hasattr(step, "size_parameter") or any(name in settings for name in SIZE_PARAMETERS)
    return not has_size and settings.get("estimator") is None and "score_func" not in settings


def selects_without_get_support(step: Any) -> bool:
    """Say whether it is a selector that lacks `get_support`, as skrebate's and BorutaPy do."""
    if hasattr(step, "get_support") or not hasattr(step, "transform"):
        return False
    return hasattr(step, "n_features_to_select") or type(step).__name__ == "BorutaPy"


def search_grids(estimator: Any) -> list[dict[str, Any]]:
    """Return the candidates of a search such as GridSearchCV, and nothing for anything else."""
    for name in ("param_grid", "param_distributions", "search_spaces"):
        if (grid := getattr(estimator, name, None)) is not None and hasattr(estimator, "estimator"):
            grids = grid if isinstance(grid, list) else [grid]
            return [each if isinstance(each, dict) else {} for each in grids]
    return []


def transforms_columns(method: Any) -> bool:
    """Say whether a step before the deciding one may change values by more than their units."""
    if grids := search_grids(method):
        swapped_in = _transformers_tried(grids)
        return transforms_columns(method.estimator) or any(map(_changes_values, swapped_in))
    if not isinstance(method, Pipeline):
        return False
    name, deciding = deciding_step(method)
    earlier = (step for _, step in earlier_steps(method, name))
    return any(map(_changes_values, earlier)) or transforms_columns(deciding)


def _transformers_tried(grids: list[dict[str, Any]]) -> Iterator[Any]:
    """Yield the transformers that a search tries in the place of a pipeline's steps."""
    for grid in grids:
        for options in grid.values():
            if isinstance(options, list):
                yield from (option for option in options if hasattr(option, "transform"))


def _changes_values(step: Any) -> bool:
    return not (type(step) in _RESCALERS or hasattr(step, "get_support"))


def imputer_within(method: Any) -> str | None:
    """Return the name of a part that would fill missing values, if there is one."""
    parts = (part for part in settings_of(method).values() if hasattr(part, "transform"))
    imputers = (p for p in parts if "Imput" in name_of(p))
    return next(map(name_of, imputers), None)


def has_sparse_penalty(model: Any) -> bool | None:
    """Say whether one of scikit-learn's models selects by its penalty; None for any other model.

    Its zeros cannot tell: an SVM weighs a column by 0 that is 0 in all its support vectors.
    """
    penalty, settings = getattr(model, "penalty", ""), settings_of(model)
    if not type(model).__module__.startswith("sklearn."):
        return None
    if penalty in ("l1", "elasticnet"):
        return True
    if penalty in ("l2", None):
        return False
    if "l1_ratio" in settings or "l1_ratios" in settings:
        ratios = settings.get("l1_ratio", settings.get("l1_ratios"))
        return not isinstance(ratios, str) and bool(np.any(ratios))
    return any(word in type(model).__name__ for word in ("Lasso", "Lars", "MatchingPursuit"))


def takes(method: Any, outcome: str) -> bool:
    """Say whether a plug-in takes an outcome.

    Its attribute `outcomes` decides. Without one, it takes every outcome but those that one of its
    parts is known not to.
    """
    if isinstance(method, RankingSelector):
        return method.takes(outcome)
    if (listed := _declared_outcomes(method)) is not None:
        return outcome in listed
    if isinstance(method, Pipeline):
        return takes(deciding_step(method)[1], outcome)
    if outcome == "classes":  # Regression on two classes' codes is common practice.
        return True
    function, is_estimator = getattr(method, "func", method), isinstance(method, BaseEstimator)
    if _is_among(function, _FOR_CLASSES) or (is_estimator and is_classifier(method)):
        return False
    if _is_among(function, _FOR_NUMBERS) or (is_estimator and is_regressor(method)):
        return outcome == "continuous"
    parts = (getattr(method, name, None) for name in ("score_func", "estimator"))
    return all(takes(part, outcome) for part in parts if part is not None)


def _declared_outcomes(method: Any) -> list[str] | None:
    """Return a plug-in's attribute `outcomes` as a list, if it has one. Raise on a wrong name."""
    listed = declared(method, "outcomes")
    if listed is None:
        return None
    names = [listed] if isinstance(listed, str) else list(listed)
    if unknown := [name for name in names if name not in OUTCOMES]:
        raise InputError(
            f"{name_of(method)}.outcomes holds {unknown[0]!r}. {suggest(unknown[0], OUTCOMES)}"
        )
    return names


def _is_among(function: Any, names: tuple[str, ...]) -> bool:
    return any(function is getattr(feature_selection, name) for name in names)


def promise_of(method: Any) -> Promise:
    """Read the arguments or attributes `target_fdr` and `target_fp`, which are ipss's names."""
    promise = Promise(_target(method, "target_fdr"), _target(method, "target_fp"))
    if isinstance(method, Pipeline) and promise == Promise():
        return promise_of(deciding_step(method)[1])
    return promise


def _target(method: Any, name: str) -> float | None:
    """Return a promised rate, which may be the default of a function's argument."""
    if (rate := declared(method, name)) is not None:
        return rate
    default = getattr(call_parameters(method).get(name), "default", None)
    return default if isinstance(default, int | float) else None
