"""What a plug-in says of itself, in attributes and in the names of its parameters."""

import inspect
from functools import partial
from typing import Any

from sklearn.base import clone

from simbench.errors import InputError, suggest

KINDS = ("scores", "ranks", "order", "p_values", "subset")
# The attributes that a user may set on an estimator, which `clone` would drop.
_ATTRIBUTES = ("returns", "outcomes", "depends_on_k", "size_parameter", "target_fdr", "target_fp")


def declared(method: Any, name: str) -> Any:
    """Return an attribute of a function or an estimator, or an argument that a config bound."""
    found = (getattr(method, name, None), getattr(getattr(method, "func", None), name, None))
    return next((each for each in (bound(method).get(name), *found) if each is not None), None)


def bound(method: Any) -> dict[str, Any]:
    """Return the arguments that a config or `functools.partial` has bound to a function."""
    return method.keywords if isinstance(method, partial) else {}


def declared_kind(method: Any) -> str | None:
    """Return the `returns` attribute of a function or an estimator, if it has one."""
    kind = declared(method, "returns")
    if kind is not None and kind not in KINDS:
        raise InputError(f"{name_of(method)}.returns is {kind!r}. {suggest(kind, KINDS)}")
    return kind


def name_of(method: Any) -> str:
    """Return what messages call a function, a `partial` of one, or an estimator."""
    return str(getattr(getattr(method, "func", method), "__name__", type(method).__name__))


def call_parameters(method: Any) -> dict[str, inspect.Parameter]:
    """Return the parameters of a function, or of an estimator's `fit`."""
    try:
        return dict(inspect.signature(getattr(method, "fit", method)).parameters)
    except (TypeError, ValueError):  # Compiled code need not say.
        return {}


def constructor_parameters(estimator: Any) -> dict[str, inspect.Parameter]:
    """Return the parameters of an estimator's class."""
    try:
        return dict(inspect.signature(type(estimator)).parameters)
    except (TypeError, ValueError):
        return {}


def settings_of(method: Any, *, deep: bool = True) -> dict[str, Any]:
    """Return an estimator's settings. Without `get_params`, they are the arguments it has kept."""
    if hasattr(method, "get_params"):
        return dict(method.get_params() if deep else method.get_params(deep=False))
    names = constructor_parameters(method) if hasattr(method, "fit") else {}
    return {name: getattr(method, name) for name in names if hasattr(method, name)}


def unfitted_copy(estimator: Any) -> Any:
    """Return a clone that keeps the attributes which a user set on it or on its parts."""
    copy = clone(estimator, safe=False)
    copy_declarations(estimator, copy)
    return copy


def copy_declarations(original: Any, copy: Any) -> None:
    """Give a clone the attributes that `clone` has dropped, at any depth."""
    if original is copy or type(original) is not type(copy):
        return
    if isinstance(original, list | tuple):
        for pair in zip(original, copy, strict=False):
            copy_declarations(*pair)
    elif isinstance(original, dict):
        for name in original.keys() & copy.keys():
            copy_declarations(original[name], copy[name])
    elif hasattr(original, "get_params"):
        for name in _ATTRIBUTES:
            if name in vars(original):
                vars(copy).setdefault(name, vars(original)[name])
        copy_declarations(settings_of(original, deep=False), settings_of(copy, deep=False))
