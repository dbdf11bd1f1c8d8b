"""What is predicted. Code that depends on the kind of `y` asks its outcome, and never assumes."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from simbench.errors import InputError, suggest
from simbench.phrases import counted, quoted_list

Labels = NDArray[Any]
Codes = NDArray[np.intp]

LABEL_KINDS = "biuU"  # Arrays of these kinds are always valid class labels.
MANY_CLASSES = 20
_NEGATIVE = {"0", "-1", "false", "no", "negative", "control", "healthy", "normal", "benign"}


class Outcome(Protocol):
    """One kind of `y`."""

    @property
    def default_model(self) -> tuple[str, str]:
        """The name and the `_target_` of the model that tests a selection, unless one is set."""

    def check_column(
        self, cells: list[str], numbers: NDArray[np.float64] | None, name: str, samples: list[str]
    ) -> list[str]:
        """Refuse a file's column that is no such outcome, and return any warnings.

        `numbers` holds its distinct values, if they are all numbers.
        """

    def encode(self, y: Labels) -> tuple[Labels, Labels]:
        """Return the distinct labels, and `y` as a selector's `_score` takes it."""

    def strata(self, y: Labels) -> Codes:
        """Return each row's level, whose shares a stratified resample keeps."""

    def summarise(self, y: Labels) -> dict[str, int]:
        """Return the number of rows at each level, by its name."""

    def with_noise(self, y: Labels, rate: float, rng: np.random.Generator) -> Labels:
        """Return `y` with about this share of wrong values."""

    def test_score(
        self, model: Any, X: NDArray[Any], y: Labels, test_X: NDArray[Any], test_y: Labels
    ) -> float:
        """Fit a model, and return its default metric on the test rows; NaN if they give none."""


@dataclass(frozen=True)
class Classes:
    """Two or more classes, numbered as they first appear so that their names decide nothing."""

    @property
    def default_model(self) -> tuple[str, str]:
        return "linear_svm", "simbench.selectors.LinearSVM"

    def check_column(
        self, cells: list[str], numbers: NDArray[np.float64] | None, name: str, samples: list[str]
    ) -> list[str]:
        counts = Counter(cells)
        single = [label for label, count in counts.items() if count == 1]
        if numbers is not None and len(counts) > 3:
            fractions = not all(number.is_integer() for number in numbers)
            if len(single) > 3 or (fractions and (single or len(counts) > 10)):
                raise InputError(
                    f"The label '{name}' is continuous: it has {len(counts)} different numbers, "
                    f"from {numbers.min():g} to {numbers.max():g}. Cut it into classes, or choose "
                    "another column."
                )
        if len(counts) < 2:
            held = f"only the class {quoted_list(counts)}" if counts else "no values"
            raise InputError(
                f"The label '{name}' has {held}. Selection needs at least two classes."
            )
        if single:
            raise InputError(
                f"In the label '{name}', {'the class' if len(single) == 1 else 'each of'} "
                f"{quoted_list(single)} has only one sample "
                f"({quoted_list((samples[cells.index(label)] for label in single), 3)}). "
                "A class needs at least 2: correct the label, merge the class with another, "
                "or leave the sample out."
            )
        if len(counts) > MANY_CLASSES:
            return [
                f"The label '{name}' has {counted(len(counts), 'value')}, each taken as a class."
            ]
        return []

    def encode(self, y: Labels) -> tuple[Labels, Labels]:
        if y.dtype.kind not in LABEL_KINDS:
            from sklearn.utils.multiclass import check_classification_targets

            check_classification_targets(y)
        classes, codes = levels_by_appearance(y)
        if len(classes) == 1:
            raise InputError(
                f"y holds only one class, '{classes[0]}'. Selection needs at least two."
            )
        if len(classes) == len(y):
            raise InputError(
                f"Each of the {len(classes)} classes has one row, so nothing can be said of the "
                "spread within a class. The class size must be at least 2: check that y is the "
                "label."
            )
        return classes, codes

    def strata(self, y: Labels) -> Codes:
        return np.unique(y, return_inverse=True)[1]

    def summarise(self, y: Labels) -> dict[str, int]:
        labels, sizes = np.unique(y, return_counts=True)
        return dict(zip(map(str, labels), sizes.tolist(), strict=True))

    def with_noise(self, y: Labels, rate: float, rng: np.random.Generator) -> Labels:
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"label_noise needs two classes, but all rows are '{classes[0]}'.")
        steps = rng.integers(1, len(classes), len(codes)) * (rng.random(len(codes)) < rate)
        return classes[(codes + steps) % len(classes)]

    def test_score(
        self, model: Any, X: NDArray[Any], y: Labels, test_X: NDArray[Any], test_y: Labels
    ) -> float:
        """Return the balanced accuracy. Without one of the classes, chance would lie elsewhere."""
        classes, codes = levels_by_appearance(y)
        is_class = test_y[:, None] == classes
        if not is_class.any(axis=0).all():
            return np.nan
        predicted = model.fit(X, codes).predict(test_X)
        hits = is_class & (predicted[:, None] == np.arange(len(classes)))
        return float(np.mean(hits.sum(axis=0) / is_class.sum(axis=0)))


CLASSES: Outcome = Classes()


def levels_by_appearance(values: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """Return the distinct values in order of first appearance, and each value's place in them."""
    distinct, first, codes = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return distinct[order], np.argsort(order)[codes]


def by_appearance(values: NDArray[Any]) -> Codes:
    """Number distinct values in order of first appearance, so that their names cannot matter."""
    return levels_by_appearance(values)[1]


def positive_class(sizes: dict[str, int], asked: Any, dataset: str) -> str | None:
    """Of two classes, take the one asked for; else the one that is no control; else the rarer."""
    if asked is not None and (len(sizes) != 2 or str(asked) not in sizes):
        cure = suggest(asked, sizes) if len(sizes) == 2 else "Leave it out: it is for two classes."
        raise InputError(f"positive_class is '{asked}', which does not fit {dataset}. {cure}")
    if len(sizes) != 2:
        return None
    return max(sizes, key=lambda c: (c == str(asked), c.casefold() not in _NEGATIVE, -sizes[c], c))
