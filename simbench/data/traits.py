"""What a function under `data._target_` may declare about itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

Arguments = dict[str, Any]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Traits:
    #: True for a reader of real data, False for a generator.
    is_reader: bool = False
    #: From the arguments, those that another makes void. They leave its key, name and columns.
    void_arguments: Callable[[Arguments], tuple[str, ...]] = lambda arguments: ()
    #: From the arguments and those that are not at their default, a dataset's established name.
    dataset_name: Callable[[Arguments, Arguments], str | None] = lambda arguments, changed: None
    #: A sentence for the report's Methods.
    methods: str = ""


def declares(traits: Traits) -> Callable[[Function], Function]:
    def attach(function: Function) -> Function:
        function.simbench_traits = traits  # type: ignore[attr-defined]
        return function

    return attach


def traits_of(function: Any) -> Traits:
    return getattr(function, "simbench_traits", Traits())
