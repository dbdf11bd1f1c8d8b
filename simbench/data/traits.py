"""What a function under `data._target_` may declare about itself."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from simbench.data.dataset import Dataset
from simbench.phrases import Term

Arguments = dict[str, Any]
Function = TypeVar("Function", bound=Callable[..., Any])
AUTO_SIZES = (0.5, 1, 2, 4, 8)  # In multiples of the file's own size.


def _sizes_around(asked: Any, file: Dataset) -> Any:
    if asked != "auto":
        return asked
    smallest_class = min(file.outcome.summarise(file.y).values())
    return [round(len(file.y) * by) for by in AUTO_SIZES if by >= 1 or smallest_class * by >= 5]


@dataclass(frozen=True)
class Traits:
    #: True for a reader of real data, False for a generator.
    is_reader: bool = False
    #: From the arguments, those that another makes void. They leave its key, name and columns.
    void_arguments: Callable[[Arguments], tuple[str, ...]] = lambda arguments: ()
    #: From the arguments and those that are not at their default, a dataset's established name.
    dataset_name: Callable[[Arguments, Arguments], str | None] = lambda arguments, changed: None
    #: For a generator that takes a file as `like`: the sizes that `data.n_samples` stands for.
    sizes: Callable[[Any, Dataset], Any] = _sizes_around
    #: False if it has no use for that file's labels.
    needs_labels: bool = True
    #: True if its datasets share real rows, so that no other draw is a new sample.
    reuses_rows: bool = False
    #: A sentence for the report's Methods.
    methods: str = ""
    #: What the report calls its data, and those of its arguments that are its own.
    term: Term | None = None
    axes: dict[str, Term] = field(default_factory=dict)


def declares(traits: Traits) -> Callable[[Function], Function]:
    def attach(function: Function) -> Function:
        function.simbench_traits = traits  # type: ignore[attr-defined]
        return function

    return attach


def traits_of(function: Any) -> Traits:
    return getattr(function, "simbench_traits", Traits())
