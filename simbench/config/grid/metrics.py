"""The further metrics of a job's predictive model."""

import re
from dataclasses import replace
from typing import Any

from simbench.analysis.columns import SHADOWED_SETTINGS
from simbench.config.grid.node_checks import find_target
from simbench.config.grid.preview import DatasetPreview
from simbench.errors import InputError, suggest
from simbench.measures.registry import MEASURES, measures_of
from simbench.outcomes import CLASSES, OUTCOMES, Outcome
from simbench.outcomes.classes import positive_class
from simbench.plugins.fingerprint import Fingerprints
from simbench.study.model import EstimatorSpec, Metric
from simbench.study.nodes import as_setting, is_node

DEFAULT_METRIC = "accuracy"  # The default, which stands for the outcome's own metrics.
_FOR_REGRESSION = re.compile(r"neg_(max|mean|median|root)_.*|d2_absolute.*|explained_variance")


def metrics_of(
    entries: list[Any], outcomes: set[Outcome], fingerprints: Fingerprints
) -> dict[Outcome, tuple[Metric, ...]]:
    """Return what to score beside each outcome's first metric. Each entry must suit one of them."""
    for entry in entries:
        if entry != DEFAULT_METRIC and not any(_suits(entry, outcome) for outcome in outcomes):
            usual = sorted(name for outcome in outcomes for name in outcome.metrics)
            raise InputError(
                f"The metric {entry} is for another kind of outcome than this data has. Leave it "
                f"out: {' and '.join(usual)} will be scored in any case."
            )
    return {outcome: _metrics(entries, outcome, fingerprints) for outcome in outcomes}


def _metrics(
    entries: list[Any], outcome: Outcome, fingerprints: Fingerprints
) -> tuple[Metric, ...]:
    """Return an outcome's usual metrics after its first, and then the entries that suit it."""
    scored = (DEFAULT_METRIC, "balanced_accuracy", *outcome.metrics)
    further = [entry for entry in entries if entry not in scored and _suits(entry, outcome)]
    metrics = [_metric(entry, fingerprints) for entry in (*outcome.metrics[1:], *further)]
    columns = [metric.column for metric in metrics]
    if repeated := [column for column in columns if columns.count(column) > 1]:
        raise InputError(
            f"Two metrics would have the column '{repeated[0]}'. Give one another, as in "
            "{_target_: my.metric, name: my_column}."
        )
    return tuple(metrics)


def _our_names() -> list[str]:
    """Return the metrics that simbench computes itself, as against scikit-learn's scorers."""
    usual = (name for outcome in OUTCOMES.values() for name in outcome.metrics)
    return [*usual, *(measure.name for measure in measures_of("classifier"))]


def _suits(entry: Any, outcome: Outcome) -> bool:
    """Return whether a metric is for this outcome, and refuse an unknown name. A node suits all."""
    if not isinstance(entry, str):
        return True
    if entry not in _our_names():
        from sklearn.metrics import get_scorer_names

        if entry not in get_scorer_names():
            known = [*_our_names(), *get_scorer_names()]
            raise InputError(f"There is no metric '{entry}'. {suggest(entry, known)}")
    owner = next((each for each in OUTCOMES.values() if entry in each.metrics), CLASSES)
    return outcome.name == ("continuous" if _FOR_REGRESSION.fullmatch(entry) else owner.name)


def _metric(entry: Any, fingerprints: Fingerprints) -> Metric:
    """Return the metric that a name or a node stands for."""
    if isinstance(entry, str):
        return Metric(entry if entry in _our_names() else _free_column(entry), entry)
    if not is_node(entry):
        raise InputError(f"metrics lists {entry}, which has no _target_. Name a function there.")
    node = {key: value for key, value in entry.items() if key != "name"}
    find_target(node["_target_"], "metrics")
    return Metric(
        _free_column(str(entry.get("name", as_setting(node)))), node, fingerprints.of(node)
    )


def _free_column(name: str) -> str:
    """Return a metric's column, prefixed if taken: a classifier's recall is not the selection's."""
    return f"test_{name}" if name in MEASURES or name in SHADOWED_SETTINGS else name


def with_metrics(
    classifier: EstimatorSpec, metrics: tuple[Metric, ...], positive: Any, preview: DatasetPreview
) -> EstimatorSpec:
    """Return the classifier with the metrics, made definite for a dataset's classes.

    A positive class with no metric to use it adds that class's sensitivity.
    """
    if positive is not None and preview.outcome.has_classes and not metrics:
        metrics = (Metric("sensitivity", "sensitivity"),)
    if metrics and preview.outcome.has_classes:
        positive = positive_class(
            preview.outcome.summarise(preview.y), positive, preview.source.name
        )
        metrics = tuple(replace(metric, positive_class=positive) for metric in metrics)
    return replace(classifier, metrics=metrics)
