"""What a function under `data._target_`, or `perturb`, declares about itself.

General code asks these traits, so that it need not name any generator or any of its settings.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from simbench.data.dataset import Dataset
from simbench.phrases import Term

Arguments = dict[str, Any]
Function = TypeVar("Function", bound=Callable[..., Any])
AUTO_SIZES = (0.5, 1, 2, 4, 8)  # In multiples of the file's size.


def _sizes_around(asked: Any, file: Dataset) -> Any:
    """Expand "auto" to multiples of the file's size, but none that leaves a class under 5 rows."""
    if asked != "auto":
        return asked
    smallest_class = min(file.outcome.summarise(file.y).values())
    return [round(len(file.y) * by) for by in AUTO_SIZES if by >= 1 or smallest_class * by >= 5]


@dataclass(frozen=True)
class Traits:
    """What is special about a generator, a reader of real data or the perturbations."""

    #: True for a reader of real data, False for a generator.
    is_reader: bool = False
    #: Given the arguments, return those that have no effect because of another. They are left out
    #: of the dataset's key, name and columns.
    unused_arguments: Callable[[Arguments], tuple[str, ...]] = lambda arguments: ()
    #: Given the arguments, return how many features would be relevant, had the signal not been set
    #: to nothing. It is 0 where there is a signal.
    n_silenced: Callable[[Arguments], int] = lambda arguments: 0
    #: The arguments that get a column in the tables even if they do not vary, and that stand in a
    #: dataset's name, in this order, even at their default.
    always_shown: tuple[str, ...] = ("n_samples", "n_features")
    #: The facts of its `Population` that give the value used for an argument which it can solve
    #: for, as {fact: argument}. Where the argument was given, such a fact only repeats it.
    solved_facts: Mapping[str, str] = field(default_factory=dict)
    #: The arguments that apply to training rows alone, and are left out to draw test rows.
    training_only: tuple[str, ...] = ()
    #: Given all arguments and those not at their default, return the dataset's published name.
    dataset_name: Callable[[Arguments, Arguments], str | None] = lambda arguments, changed: None
    #: For a generator that takes a file as `like`: return the sizes that `data.n_samples` means.
    sizes: Callable[[Any, Dataset], Any] = _sizes_around
    #: False if it has no use for that file's labels.
    needs_labels: bool = True
    #: True if its datasets share real rows, so that no other draw is a new sample.
    reuses_rows: bool = False
    #: A sentence for the report's Methods.
    methods: str = ""
    #: What the report calls its data.
    term: Term | None = None
    #: What the report calls those of its arguments that not every generator has.
    axes: dict[str, Term] = field(default_factory=dict)


#: A user's generator declares nothing. It often wraps or imitates `make_blobs`, so its datasets are
#: named and tabulated in the same way.
PLUG_IN_TRAITS = Traits(
    always_shown=("sigma", "n_samples", "n_features", "imbalanced"),
    solved_facts={"solved_sigma": "sigma"},
)


def declares(traits: Traits) -> Callable[[Function], Function]:
    """Return a decorator that attaches `traits` to a function."""

    def attach(function: Function) -> Function:
        function.simbench_traits = traits  # type: ignore[attr-defined]
        return function

    return attach


def traits_of(function: Any) -> Traits:
    """Return a function's traits. None stands for a user's function that is not imported."""
    return getattr(function, "simbench_traits", PLUG_IN_TRAITS)
