"""Give any selector, pipeline, estimator or score function the contract of our own."""

import inspect
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from simbench.errors import InputError, SimbenchWarning
from simbench.parameters import Count
from simbench.selectors.base import Codes, Matrix, RankingSelector, Seed
from simbench.selectors.ranking import Ranking, rank_by_score

# The names under which scikit-learn's selectors take the number of features to keep.
SIZE_PARAMETERS = ("k", "n_features_to_select")

Scores = NDArray[np.float64]


def as_selector(candidate: Any, k: int | None, random_state: Seed) -> RankingSelector:
    """Return an unfitted selector that keeps the `k` features that `candidate` ranks best."""
    if isinstance(candidate, RankingSelector):
        selector: RankingSelector = clone(candidate)
        selector.k, selector.random_state = k, random_state
        return selector
    if inspect.isclass(candidate):
        raise InputError(f"Give an instance, {candidate.__name__}(), and not the class itself.")
    if not hasattr(candidate, "fit") and not callable(candidate):
        raise InputError(
            f"{candidate!r} cannot rank features. Give a scikit-learn selector or pipeline, an "
            "estimator with coef_ or feature_importances_, or a function score(X, y)."
        )
    return ForeignSelector(candidate, k, random_state=random_state)


def own_k(candidate: Any) -> int | None:
    """Return how many features a selector or pipeline is set to keep, if it says."""
    name = _size_parameter(candidate)
    size = candidate.get_params()[name] if name else None
    return size if isinstance(size, int) else None


class ForeignSelector(RankingSelector):
    """Rank features by what someone else's estimator or `score(X, y)` function says of them.

    Its `k` and every `random_state` within it are set here, as for our own selectors.
    """

    def __init__(self, method: Any, k: Count | None = None, *, random_state: Seed = None) -> None:
        super().__init__(k, random_state=random_state)
        self.method = method

    @property
    def depends_on_k(self) -> bool:
        """Assume so of an estimator, unless it says otherwise. A function never learns k."""
        return bool(getattr(self.method, "depends_on_k", hasattr(self.method, "fit")))

    def _score(self, X: Matrix, y: Codes, groups: Codes | None, rng: np.random.Generator) -> Scores:
        labels = self.labels_[y]
        X = X.copy()  # Other tasks share the original, and foreign code may write to its input.
        seed = int(rng.integers(2**31))
        if hasattr(self.method, "fit"):
            estimator = self._configured(seed)
            estimator.fit(X, labels, **_groups_argument(estimator, groups))
            scores, self._kept = _read_estimator(estimator, X.shape[1])
            if self._kept is not None and not _size_parameter(estimator):
                self.natural_support_ = self._kept
        else:
            extras = _groups_argument(self.method, groups)
            if _accepts(self.method, "random_state"):
                extras["random_state"] = seed
            returned = self.method(X, labels, **extras)
            # As in scikit-learn, a function may return (scores, p-values).
            is_pair = isinstance(returned, tuple) and np.ndim(returned[0]) == 1
            scores, self._kept = _as_scores(returned[0] if is_pair else returned, X.shape[1]), None
        return scores

    def _rank(self, rng: np.random.Generator) -> Ranking:
        """Put what the method itself kept before the rest, whatever the scores say."""
        if self._kept is None:
            return super()._rank(rng)
        from scipy.stats import rankdata

        ranks = rankdata(np.where(np.isnan(self.scores_), -np.inf, self.scores_), method="min")
        # Where the scores explain its choice they decide alone: it settled ties by position.
        if ranks[self._kept].min(initial=len(ranks)) >= ranks[~self._kept].max(initial=0):
            return super()._rank(rng)
        return rank_by_score(ranks + len(ranks) * self._kept.astype(np.float64), rng)

    def _configured(self, seed: int) -> Any:
        estimator = clone(self.method, safe=False)
        if not hasattr(estimator, "get_params"):
            return estimator
        names = estimator.get_params(deep=True)
        settings = {name: seed for name in names if name.rpartition("__")[2] == "random_state"}
        if size := _size_parameter(estimator):
            settings[size] = self.k_
        return estimator.set_params(**settings)


def _accepts(function: Any, name: str) -> bool:
    return name in inspect.signature(function).parameters


def _size_parameter(estimator: Any) -> str | None:
    """Return the parameter that says how many features are kept in the end, if there is one."""
    if isinstance(estimator, Pipeline):
        name, step = estimator.steps[_deciding_step(estimator)]
        inner = _size_parameter(step)
        return inner and f"{name}__{inner}"
    if not (hasattr(estimator, "get_support") and hasattr(estimator, "get_params")):
        return None
    return next((name for name in SIZE_PARAMETERS if name in estimator.get_params()), None)


def _deciding_step(pipeline: Pipeline) -> int:
    """Return the last selector of a pipeline, or else its final estimator."""
    from sklearn.feature_selection import VarianceThreshold

    selectors = [
        position
        for position, (_, step) in enumerate(pipeline.steps)
        # VarianceThreshold before a model only cleans up; the model does the ranking.
        if hasattr(step, "get_support") and not isinstance(step, VarianceThreshold)
    ]
    return selectors[-1] if selectors else len(pipeline.steps) - 1


def _groups_argument(method: Any, groups: Codes | None) -> dict[str, Any]:
    if groups is None:
        return {}
    if isinstance(method, Pipeline):
        name, step = method.steps[_deciding_step(method)]
        return {f"{name}__{key}": value for key, value in _groups_argument(step, groups).items()}
    if _accepts(getattr(method, "fit", method), "groups"):
        return {"groups": groups}
    if "Group" in type(getattr(method, "cv", None)).__name__:
        return {"groups": groups}  # scikit-learn's RFECV takes them through **params.
    warnings.warn(
        f"{getattr(method, '__name__', type(method).__name__)} takes no `groups`. If it splits "
        "the rows itself, copies of one row or rows of one group can land on both sides.",
        SimbenchWarning,
        stacklevel=2,
    )
    return {}


def _read_estimator(estimator: Any, n_features: int) -> tuple[Scores, NDArray[np.bool_] | None]:
    """Return a fitted estimator's score for each column, and the columns it kept, if it selects."""
    if isinstance(estimator, Pipeline):
        return _read_pipeline(estimator, n_features)
    kept = None
    if hasattr(estimator, "get_support"):
        kept = np.asarray(estimator.get_support(), dtype=bool)
    if isinstance(estimator, RankingSelector):
        return -estimator.ranking_.astype(np.float64), kept
    for name in ("scores_", "ranking_", "feature_importances_", "coef_", "variances_"):
        values = getattr(estimator, name, None)
        # A cross-validated model keeps its folds' accuracies under the name scores_.
        if values is None or (name == "scores_" and hasattr(estimator, "coef_")):
            continue
        if name == "coef_":
            values = np.linalg.norm(np.atleast_2d(values), axis=0)
        scores = _as_scores(values, n_features)
        return (_ranking_scores(estimator, scores) if name == "ranking_" else scores), kept
    for inner in ("best_estimator_", "estimator_"):
        if getattr(getattr(estimator, inner, None), "n_features_in_", None) == n_features:
            scores, inner_kept = _read_estimator(getattr(estimator, inner), n_features)
            return scores, inner_kept if kept is None else kept
    if kept is None:
        raise InputError(
            f"{type(estimator).__name__} says nothing of its features: after fit it needs "
            "scores_, ranking_, feature_importances_, coef_ or get_support()."
        )
    return _as_scores(kept, n_features), kept


def _ranking_scores(estimator: Any, ranking: Scores) -> Scores:
    """Recursive elimination ranks all that it kept 1; its last model can order those."""
    scores, best = -ranking, ranking == 1
    last_model = getattr(estimator, "estimator_", None)
    if getattr(last_model, "n_features_in_", None) == best.sum():
        try:
            scores[best] = _read_estimator(last_model, int(best.sum()))[0]
        except InputError:
            return -ranking
    return scores


def _read_pipeline(pipeline: Pipeline, n_features: int) -> tuple[Scores, NDArray[np.bool_] | None]:
    """Follow each column by name to the deciding step. Columns dropped earlier rank last."""
    deciding = _deciding_step(pipeline)
    columns = {f"x{column}": column for column in range(n_features)}
    names = np.array(list(columns), dtype=object)
    for step_name, step in pipeline.steps[:deciding]:
        if hasattr(step, "get_feature_names_out"):
            names = step.get_feature_names_out(names)
        if not all(name in columns for name in names):
            raise InputError(
                f"The pipeline's step '{step_name}' makes new features, so its selection is not "
                "one of the original columns. Select before that step."
            )
    reaching = [columns[name] for name in names]
    inner_scores, inner_kept = _read_estimator(pipeline.steps[deciding][1], len(reaching))
    scores, kept = np.full(n_features, np.nan), np.zeros(n_features, dtype=bool)
    scores[reaching] = inner_scores
    if inner_kept is None:
        return scores, None
    kept[reaching] = inner_kept
    return scores, kept


def _as_scores(values: Any, n_features: int) -> Scores:
    scores = np.array(values, dtype=np.float64)
    if scores.shape != (n_features,):
        raise InputError(
            f"The selector gave scores of shape {scores.shape} for {n_features} features. "
            "It must give one number per feature, higher for a better one."
        )
    return scores
