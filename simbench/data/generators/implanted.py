"""A file's real rows under random labels, with known effects implanted."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from simbench.arrays import Indices, Mask, Matrix
from simbench.data.dataset import Dataset, is_counts
from simbench.data.generators.assemble import roles_of, shuffle_units, truth_without_copies
from simbench.data.imbalance import takes_imbalance_ratio
from simbench.data.traits import Traits, declares
from simbench.errors import InputError
from simbench.outcomes import CLASSES
from simbench.parameters import Count, NonNegative, checked
from simbench.phrases import Term
from simbench.seeds import stream

Effect = Literal["auto", "shift", "fold_change"]

LEAST_VARYING = 0.2  # In a rarer feature, no fold change could show.
MANY_ZEROS = 0.05
METHODS = (
    "Our own samples were given two classes at random, and effects were implanted in randomly "
    "chosen features: a shift of continuous values, or else a fold change, made on counts by "
    "binomial thinning (Gerard, 2020). All replicates draw on the same samples, so intervals are "
    "conditional on them."
)


def _sizes(asked: Any, file: Dataset) -> Any:
    """Expand "auto" to a quarter, half and all of the file, leaving out parts under 10 rows."""
    if asked != "auto":
        return asked
    n = len(file.y)
    return [size for size in (n // 4, n // 2, n) if size >= min(n, 10)]


@declares(
    Traits(
        sizes=_sizes,
        n_silenced=lambda given: given.get("n_relevant", 10) if given.get("strength") == 0 else 0,
        reuses_rows=True,
        needs_labels=False,
        methods=METHODS,
        term=Term(
            "implanted effects",
            "Real samples get random classes, and known features are changed in one class",
        ),
        axes={
            "strength": Term(
                "signal strength",
                "How far the class means of a relevant feature lie apart, as Cohen's f",
            )
        },
    )
)
@takes_imbalance_ratio
@checked
def make_implanted(
    like: Dataset,
    *,
    n_samples: Count,
    n_relevant: Count = 10,
    strength: NonNegative = 0.5,
    effect: Effect = "auto",
    random_state: int = 0,
) -> Dataset:
    """Give the rows of `like` two random classes, and change some features in one class each.

    Parameters
    ----------
    like : Dataset
        Real data, as `read_dataset` returns it.
    n_samples : int
        The training rows. The file's other rows are held out, and get the same effects.
    n_relevant : int
        How many features carry the signal.
    strength : float
        Cohen's f: the classes lie twice this many standard deviations apart. For a fold change,
        these are deviations of the logarithm. At 0 no feature is relevant.
    effect : {"auto", "shift", "fold_change"}
        "auto" takes a fold change for counts and for other amounts with many zeros.
    imbalance_ratio : float or None
        The largest class over the smallest, at the same `n_samples`.
    random_state : int
        Seeds the classes, the rows and the choice of features.

    Returns
    -------
    Dataset
        Its `truth` gives the role of each column.

    Notes
    -----
    The features are chosen among those that vary in at least a fifth of the samples. Counts are
    thinned binomially (Gerard, 2020), so they stay counts.
    """
    if n_samples > len(like.y):
        raise InputError(
            f"n_samples is {n_samples}, but the file has only {len(like.y)} samples, and "
            "implanting makes no new ones. Ask for fewer; experiment=advice predicts larger sizes."
        )
    y, held_out = _random_classes(like, n_samples, stream(random_state, "rows"))
    columns = _eligible(like, n_relevant if strength else 0, stream(random_state, "features"))
    X, has_counts = like.X.copy(), is_counts(like.X)
    is_fold = _is_fold_change(like.X, effect, has_counts)
    for place, column in enumerate(columns):
        rng = stream(random_state, "effect", place)
        rows = (y == rng.integers(2)) & ~np.isnan(X[:, column])
        values = X[:, column]
        if not is_fold:  # Upwards, so that amounts stay positive for a logarithm.
            values[rows] += 2 * strength * np.nanstd(values)
            continue
        left = np.exp(-2 * strength * np.nanstd(np.log(values + values[values > 0].min())))
        values[rows] = (
            rng.binomial(values[rows].astype(int), left) if has_counts else values[rows] * left
        )

    truth = truth_without_copies(like.feature_names, roles_of(columns, X.shape[1]))
    kind = "fold changes that keep counts whole" if has_counts else "fold changes"
    note = f"The implanted effects are {kind if is_fold else 'shifts'}."
    if not like.outcome.has_classes:
        note += " The classes are random: the file's own outcome is not used."
    return replace(
        like, X=X, y=y, outcome=CLASSES, truth=truth, held_out=held_out, notes=(*like.notes, note)
    )


def _random_classes(
    like: Dataset, n_samples: int, rng: np.random.Generator
) -> tuple[Indices, Mask]:
    """Return two random classes, and the mask of held-out rows. A group's rows stay together."""
    place, n_training = shuffle_units(like, n_samples, rng)
    if n_training < 4:
        raise InputError(
            f"{n_samples} samples hold only {n_training} independent ones, but two classes need 4. "
            "Raise data.n_samples."
        )
    return place % 2, place >= n_training


def _eligible(like: Dataset, n_relevant: int, rng: np.random.Generator) -> Indices:
    """Choose random features among those that exceed their least value in enough samples."""
    by_name = np.argsort(like.feature_names)
    varying = (np.fmin.reduce(like.X) < like.X).mean(axis=0) >= LEAST_VARYING
    if n_relevant > varying.sum():
        raise InputError(
            f"n_relevant is {n_relevant}, but only {varying.sum()} features vary in at least "
            f"{LEAST_VARYING:.0%} of the samples. Lower data.n_relevant."
        )
    return rng.permutation(by_name[varying[by_name]])[:n_relevant]


def _is_fold_change(X: Matrix, effect: Effect, has_counts: bool) -> bool:
    """Tell whether to implant fold changes, as against shifts."""
    has_negatives = bool((X < 0).any())
    if effect == "fold_change" and has_negatives:
        raise InputError("The file has negative values, so no fold change. Set data.effect=shift.")
    if effect != "auto":
        return effect == "fold_change"
    # A shift would leave no zeros in one class, which any selector would notice.
    return not has_negatives and (has_counts or np.mean(X == 0) > MANY_ZEROS)
