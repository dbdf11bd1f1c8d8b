"""Which corrections since release 0.2.0 alter a cell's fits.

Their names enter the cell's keys. So a store computes the fits that were wrong again, and keeps
all the others. A name, once released, never changes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.base import BaseEstimator

from simbench.config.grid.preview import DatasetPreview
from simbench.outcomes import Outcome, is_partly_paired, outcome_of
from simbench.preprocessing.steps import Preprocessing
from simbench.selectors import (
    BHSelector,
    FDRSelector,
    KnockoffSelector,
    ModeratedTSelector,
    StabilitySelector,
)
from simbench.selectors.base import uses_covariates
from simbench.study.model import EstimatorSpec
from simbench.study.nodes import build_estimator


def corrections_of(
    preview: DatasetPreview, selector: EstimatorSpec, preprocessing: Preprocessing
) -> tuple[str, ...]:
    """Return the names of the corrections that apply to a selector on a dataset."""
    is_unbalanced = is_partly_paired(preview.y, preview.groups)
    is_adjusted = preprocessing.adjust and preview.has_nuisance
    outcome = preview.outcome
    has_promise = selector.promised_fdr or selector.promised_false_positives
    applies = {
        "declared outcome": outcome.has_classes and not outcome_of(preview.y).has_classes,
        "shuffles across groups": is_unbalanced,
        "test across groups": is_unbalanced and _holds(selector, _is_moderated),
        "spent degrees": is_adjusted and _holds(selector, partial(_counts_degrees, outcome)),
        "supervised steps": has_promise and preprocessing.steps,
        "rank test": outcome.has_events and _holds(selector, _is_default_bh),
        "gaps reach the steps": preprocessing.steps and preview.has_gaps,
        "rounding residue": preprocessing.adjust and preview.has_explained_feature,
    }
    return tuple(name for name, is_so in applies.items() if is_so)


def _holds(selector: EstimatorSpec, is_sought: Callable[[Any], bool]) -> bool:
    """Say whether a selector, or anything that it wraps at any depth, is of some kind."""
    parts = [build_estimator(selector)]
    for part in parts:
        if isinstance(part, list | tuple):
            parts += part
        elif isinstance(part, BaseEstimator):
            parts += part.get_params(deep=False).values()
    return any(map(is_sought, parts))


def _is_moderated(part: Any) -> bool:
    return isinstance(part, ModeratedTSelector)


def _is_default_bh(part: Any) -> bool:
    return isinstance(part, BHSelector) and part.selector is None


def _counts_degrees(outcome: Outcome, part: Any) -> bool:
    """Say whether a part of a selector reads what its features were adjusted for."""
    if isinstance(part, StabilitySelector):
        return part.max_false is not None
    is_filter = isinstance(part, BHSelector | FDRSelector | KnockoffSelector)
    return is_filter and not uses_covariates(part, outcome)
