"""Which outcomes a plug-in takes, and which error rate it promises."""

from typing import Any

from sklearn import feature_selection
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.pipeline import Pipeline

from simbench.errors import InputError, suggest
from simbench.outcomes import OUTCOMES
from simbench.selectors._foreign.structure import deciding_step
from simbench.selectors._foreign.values import declared, name_of
from simbench.selectors.base import Promise, RankingSelector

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
