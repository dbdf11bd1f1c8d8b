"""The selectors and the classifier of a job."""

import inspect
from collections.abc import Iterator
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator, is_regressor

from simbench.config.grid.axes import expand
from simbench.config.grid.fingerprint import Fingerprints
from simbench.config.grid.node_checks import (
    build_or_explain,
    check_node,
    find_target,
    without_defaults,
)
from simbench.errors import InputError
from simbench.outcomes import CLASSES
from simbench.selectors.adapter import as_selector, reading_version
from simbench.study.model import EstimatorSpec, Node, Setting
from simbench.study.nodes import flatten, is_node, is_ours


class Variant(NamedTuple):
    """A method at one point of its own axes."""

    method: EstimatorSpec
    settings: dict[str, Setting]
    axes: set[str]


def selector_variants(section: dict[str, Any], fingerprints: Fingerprints) -> Iterator[Variant]:
    """Yield each selector at each combination of its listed parameters."""
    if "_target_" in section:
        raise InputError(
            "A selector's YAML file lacks its first line. In selectors/NAME.yaml it must read: "
            "# @package selectors.NAME"
        )
    if not section:
        raise InputError("No selector is chosen. Name some, as in 'selectors=[anova,tree]'.")
    for name, node in section.items():
        where = f"selectors.{name}"
        for checked, settings, axes in _points(_with_placeholder_k(node, where), name, where):
            built = build_or_explain(checked, where)
            selector = as_selector(built, 1, 0)
            method = EstimatorSpec(
                name,
                without_defaults(checked),
                fingerprints.of(checked, reading_version(built)),
                depends_on_k=selector.depends_on_k,
                is_control=not selector.sees_labels,
            )
            yield Variant(method, settings, axes)


def classifier_variants(
    section: dict[str, Any], name: str, is_real: bool, fingerprints: Fingerprints
) -> list[Variant | None]:
    """Return the classifier at each combination of its listed parameters, or else only None."""
    node = {key: value for key, value in section.items() if key != "auto"}
    if section.get("auto") and not is_node(node) and (is_real or node):
        name, target = CLASSES.default_model
        node = {"_target_": target} | node
    elif name in ("auto", "none"):
        name = str(node.get("_target_")).rpartition(".")[2]
    variants: list[Variant | None] = []
    for checked, settings, axes in _points(node, "classifier", "classifier") if node else ():
        check_classifier(build_or_explain(checked, "classifier"))
        method = EstimatorSpec(name, without_defaults(checked), fingerprints.of(checked))
        variants.append(Variant(method, {"classifier": name, **settings}, axes))
    return variants or [None]


def check_classifier(model: Any) -> None:
    """Refuse what could not predict classes."""
    if inspect.isclass(model):
        raise InputError(f"Give an instance, {model.__name__}(), and not the class itself.")
    name = type(model).__name__
    if not hasattr(model, "predict"):
        raise InputError(f"The classifier {name} has no predict. Give a scikit-learn classifier.")
    if isinstance(model, BaseEstimator) and is_regressor(model):
        raise InputError(
            f"The classifier {name} is a regressor, whose predictions are no classes. Give a "
            "scikit-learn classifier."
        )


def _points(
    node: Any, name: str, where: str
) -> Iterator[tuple[Node, dict[str, Setting], set[str]]]:
    if not is_node(node):
        raise InputError(f"{where} has no _target_. Name its class or function under that key.")
    points, axes = expand(node, where)
    for point in points:
        checked = check_node(point, where)
        yield checked, dict(flatten(checked, f"{name}.")), {f"{name}.{axis}" for axis in axes}


def _with_placeholder_k(node: Any, where: str) -> Any:
    """A foreign selector may need some k to be built. Each task then sets its own."""
    if not is_node(node) or is_ours(str(node["_target_"])):
        return node
    target = find_target(node["_target_"], where)
    if hasattr(target, "get_support") and "k" in inspect.signature(target).parameters:
        return {**node, "k": 1}
    return node
