"""Check arguments against their annotations, so that each limit is written once.

The config layer checks a user's settings with the same annotations before any work starts.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import cache, wraps
from typing import Annotated, Any, ParamSpec, TypeVar, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from simbench.errors import InputError

Count = Annotated[int, Field(ge=1)]
CountOrZero = Annotated[int, Field(ge=0)]
AtLeastTwo = Annotated[int, Field(ge=2)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
OpenShare = Annotated[float, Field(gt=0, lt=1)]

_STRICT = ConfigDict(strict=True, arbitrary_types_allowed=True, allow_inf_nan=False)
P = ParamSpec("P")
R = TypeVar("R")


def annotations_of(target: Any) -> dict[str, Any]:
    """Return the parameter annotations of a function, or of a class's constructor."""
    hints = get_type_hints(
        target.__init__ if inspect.isclass(target) else target, include_extras=True
    )
    hints.pop("return", None)
    return hints


@cache
def _validator(target: Any, name: str) -> TypeAdapter[Any]:
    return TypeAdapter(annotations_of(target).get(name, Any), config=_STRICT)


def check_arguments(target: Any, arguments: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the arguments as `target` declares them, or say which is wrong and why."""
    checked = {}
    for name, value in arguments.items():
        plain = value.item() if isinstance(value, np.generic) else value
        try:
            checked[name] = _validator(target, name).validate_python(plain)
        except ValidationError as error:
            wishes = dict.fromkeys(
                problem["msg"].removeprefix("Input should ").removeprefix("Value error, ")
                for problem in error.errors()
            )
            raise InputError(
                f"{prefix}{name} is {value!r}, but it should {', or '.join(wishes)}."
            ) from None
    return checked


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """Check a function's keyword arguments on every call."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return function(*args, **check_arguments(function, kwargs))  # type: ignore[arg-type]

    return call
