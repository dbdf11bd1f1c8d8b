"""The further metrics of a job's classifier."""

from dataclasses import replace
from typing import Any

from simbench.analysis.columns import RESULT_COLUMNS
from simbench.config.grid.fingerprint import Fingerprints
from simbench.config.grid.node_checks import find_target
from simbench.config.grid.preview import DatasetPreview
from simbench.errors import InputError, suggest
from simbench.measures.registry import MEASURES, measures_of
from simbench.outcomes import positive_class
from simbench.study.model import EstimatorSpec, Metric
from simbench.study.nodes import as_setting, is_node

ALWAYS_SCORED = ("accuracy", "balanced_accuracy")


def metrics_of(entries: list[Any], fingerprints: Fingerprints) -> tuple[Metric, ...]:
    metrics = [_metric(entry, fingerprints) for entry in entries if entry not in ALWAYS_SCORED]
    columns = [metric.column for metric in metrics]
    for column in (column for column in columns if columns.count(column) > 1):
        raise InputError(
            f"Two metrics would have the column '{column}'. Give one another, as in "
            "{_target_: my.metric, name: my_column}."
        )
    return tuple(metrics)


def _metric(entry: Any, fingerprints: Fingerprints) -> Metric:
    ours = [measure.name for measure in measures_of("classifier")]
    if entry in ours:
        return Metric(entry, entry)
    if isinstance(entry, str):
        from sklearn.metrics import get_scorer_names

        if entry not in get_scorer_names():
            known = [*ALWAYS_SCORED, *ours, *get_scorer_names()]
            raise InputError(f"There is no metric '{entry}'. {suggest(entry, known)}")
        return Metric(_free_column(entry), entry)
    if not is_node(entry):
        raise InputError(f"metrics lists {entry}, which has no _target_. Name a function there.")
    node = {key: value for key, value in entry.items() if key != "name"}
    find_target(node["_target_"], "metrics")
    return Metric(
        _free_column(str(entry.get("name", as_setting(node)))), node, fingerprints.of(node)
    )


def _free_column(name: str) -> str:
    """A classifier's precision and recall are not those of the selection."""
    return f"test_{name}" if name in MEASURES or name in RESULT_COLUMNS else name


def with_metrics(
    classifier: EstimatorSpec, metrics: tuple[Metric, ...], positive: Any, preview: DatasetPreview
) -> EstimatorSpec:
    """Return the classifier with the metrics, made definite for a dataset's classes."""
    if not metrics:
        return classifier
    positive = positive_class(preview.outcome.summarise(preview.y), positive, preview.source.name)
    return replace(classifier, metrics=tuple(replace(m, positive_class=positive) for m in metrics))
