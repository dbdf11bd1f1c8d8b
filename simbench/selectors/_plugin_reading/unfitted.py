"""What can be told of a plug-in before it is fitted: its steps, size, outcomes and promise."""

from collections.abc import Iterator
from typing import Any

from sklearn import feature_selection
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from simbench.errors import InputError, suggest
from simbench.outcomes import OUTCOMES
from simbench.selectors._plugin_reading.values import declared, name_of
from simbench.selectors.base import Promise, RankingSelector

# The names under which selectors take the number of features to keep.
SIZE_PARAMETERS = ("k", "n_features_to_select")
# The predictive model gets imputed, standardised columns, so these make no difference to it.
_RESCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler, SimpleImputer)


def steps_of(pipeline: Pipeline, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each step that acts on columns, within nested pipelines too, by its parameter name."""
    for name, step in pipeline.steps:
        if isinstance(step, Pipeline):
            yield from steps_of(step, f"{prefix}{name}__")
        elif hasattr(step, "fit") and not hasattr(step, "fit_resample"):
            yield prefix + name, step


def deciding_step(pipeline: Pipeline) -> tuple[str, Any]:
    """Return the last selector of a pipeline, or else its final estimator."""
    steps = list(steps_of(pipeline))
    return ([each for each in steps if _selects(each[1])] or steps)[-1]


def earlier_steps(pipeline: Pipeline) -> list[tuple[str, Any]]:
    steps = list(steps_of(pipeline))
    return steps[: [name for name, _ in steps].index(deciding_step(pipeline)[0])]


def _selects(step: Any) -> bool:
    if isinstance(step, Pipeline):
        return _selects(deciding_step(step)[1])
    if _grids(step):
        return _selects(step.estimator)
    # VarianceThreshold before a model only cleans up; the model does the ranking.
    return not isinstance(step, VarianceThreshold) and (
        hasattr(step, "get_support") or _is_unofficial(step)
    )


def _is_unofficial(step: Any) -> bool:
    """Whether it is a selector that lacks `get_support`, as skrebate's and BorutaPy do."""
    if hasattr(step, "get_support") or not hasattr(step, "transform"):
        return False
    return hasattr(step, "n_features_to_select") or type(step).__name__ == "BorutaPy"


def _grids(estimator: Any) -> list[dict[str, Any]]:
    """Return the candidates of a search such as GridSearchCV, and nothing for anything else."""
    for name in ("param_grid", "param_distributions", "search_spaces"):
        if (grid := getattr(estimator, name, None)) is not None and hasattr(estimator, "estimator"):
            grids = grid if isinstance(grid, list) else [grid]
            return [each if isinstance(each, dict) else {} for each in grids]
    return []


def size_parameter(estimator: Any) -> str | None:
    """Return the parameter that says how many features are kept in the end, if there is one."""
    if isinstance(estimator, Pipeline):
        name, step = deciding_step(estimator)
        inner = size_parameter(step)
        return inner and f"{name}__{inner}"
    if grids := _grids(estimator):
        inner = size_parameter(estimator.estimator)
        # A search that tunes the size chooses it itself, which makes it a natural subset.
        return f"estimator__{inner}" if inner and all(inner not in g for g in grids) else None
    if not hasattr(estimator, "get_params"):
        return None
    if not (hasattr(estimator, "get_support") or _is_unofficial(estimator)):
        return None
    return next((name for name in SIZE_PARAMETERS if name in estimator.get_params()), None)


def configured(method: Any, k: int, seed: int) -> Any:
    """Return an unfitted copy that keeps k features, with every `random_state` in it set."""
    estimator = clone(method, safe=False)
    if not hasattr(estimator, "get_params"):
        return estimator
    names = estimator.get_params(deep=True)
    settings = {name: seed for name in names if name.rpartition("__")[2] == "random_state"}
    if size := size_parameter(estimator):
        settings[size] = k
        for grid in _grids(estimator):  # It may try other selectors in the deciding step's place.
            for name, options in grid.items():
                if size.startswith(f"estimator__{name}__"):
                    grid[name] = [configured(option, k, seed) for option in options]
    return estimator.set_params(**settings)


def transforms_columns(method: Any) -> bool:
    """Whether its deciding step may see other values than it was given, beyond their units."""
    if grids := _grids(method):
        options = [o for g in grids for each in g.values() if isinstance(each, list) for o in each]
        swapped_in = (each for each in options if hasattr(each, "transform"))
        return transforms_columns(method.estimator) or any(map(_changes_values, swapped_in))
    if not isinstance(method, Pipeline):
        return False
    earlier = (step for _, step in earlier_steps(method))
    return any(map(_changes_values, earlier)) or transforms_columns(deciding_step(method)[1])


def _changes_values(step: Any) -> bool:
    return not (type(step) in _RESCALERS or hasattr(step, "get_support"))


def was_misread(method: Any) -> bool:
    """Whether version 0.1 could get its selection, natural subset or accuracy wrong."""
    if transforms_columns(method):
        return True
    if _grids(method):
        return size_parameter(method) is not None or was_misread(method.estimator)
    if isinstance(method, Pipeline):
        name, step = deciding_step(method)
        return "__" in name or _is_unofficial(step) or was_misread(step)
    return _is_unofficial(method) and size_parameter(method) is None


# Given another outcome, some of these return nonsense and no error.
_FOR_CLASSES = ("f_classif", "chi2", "mutual_info_classif")
_FOR_NUMBERS = ("f_regression", "r_regression", "mutual_info_regression")


def takes(method: Any, outcome: str) -> bool:
    """Believe its attribute `outcomes`. Else it takes all but what its parts are known not to."""
    if isinstance(method, RankingSelector):
        return method.takes(outcome)
    if (listed := declared(method, "outcomes")) is not None:
        listed = [listed] if isinstance(listed, str) else list(listed)
        for name in (name for name in listed if name not in OUTCOMES):
            raise InputError(
                f"{name_of(method)}.outcomes holds {name!r}. {suggest(name, OUTCOMES)}"
            )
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


def _is_among(function: Any, names: tuple[str, ...]) -> bool:
    return any(function is getattr(feature_selection, name) for name in names)


def promise_of(method: Any) -> Promise:
    """Read the arguments or attributes `target_fdr` and `target_fp`, which are ipss's names."""
    return Promise(declared(method, "target_fdr"), declared(method, "target_fp"))
