"""Gaussian blobs: the data of the class-overlap study."""

from functools import lru_cache
from itertools import product

import numpy as np
from sklearn import datasets

from simbench.arrays import Floats
from simbench.data.class_ratio import (
    Ratio,
    apportion,
    check_class_sizes,
    parse_ratio,
    undersampled_sizes,
)
from simbench.data.dataset import Dataset, check_size
from simbench.data.generators.assemble import assemble, check_square, class_weights
from simbench.data.generators.blob_theory import Blobs, sigma_for_bayes_error, sigma_for_n4
from simbench.data.imbalance import takes_imbalance_ratio
from simbench.data.traits import Arguments, Traits, declares
from simbench.errors import InputError
from simbench.parameters import AtLeastTwo, Count, OpenShare, Positive, checked
from simbench.phrases import Term
from simbench.seeds import derive_seed, stream

# The class-overlap paper numbers its datasets in this order.
PAPER_GRID = {
    "n_samples": (100, 1000),
    "sigma": (0.4, 1, 3, 6, 12),
    "n_features": (50, 1000),
    "imbalanced": (False, True),
}
PAPER_NAMES: dict[tuple[object, ...], str] = {
    levels: f"Dataset_{number}" for number, levels in enumerate(product(*PAPER_GRID.values()), 1)
}


def _paper_name(arguments: Arguments, changed: Arguments) -> str | None:
    """Return the paper's name for a dataset of its grid, or None for any other."""
    if not changed.keys() <= PAPER_GRID.keys():
        return None
    return PAPER_NAMES.get(tuple(arguments.get(name) for name in PAPER_GRID))


def _solved_for(arguments: Arguments) -> tuple[str, ...]:
    """Return sigma as unused if a target difficulty takes its place."""
    has_target = arguments.get("target_bayes_error") or arguments.get("target_n4")
    return ("sigma",) if has_target else ()


@declares(
    Traits(
        unused_arguments=_solved_for,
        always_shown=("sigma", "n_samples", "n_features", "imbalanced"),
        solved_facts={"solved_sigma": "sigma"},
        dataset_name=_paper_name,
        term=Term(
            "Gaussian blobs",
            "Each class is one normal cloud on the relevant features, and all other features "
            "are noise",
        ),
        axes={
            "sigma": Term(
                "class overlap (sigma)",
                "The spread of each class around its centre; the larger it is, the more the "
                "classes overlap",
            ),
            "imbalanced": Term(
                "class imbalance", "Whether samples were removed to make some classes rare"
            ),
            "undersample_to": Term("class ratio after any under-sampling"),
            "centre_range": Term(
                "range of the centres", "How far from zero the centre of a class can lie"
            ),
            "noise_sigma": Term(
                "spread of the noise features", "The standard deviation of the irrelevant features"
            ),
            "target_bayes_error": Term(
                "target Bayes error",
                "The error of the best possible classifier, which sets the class overlap",
            ),
            "target_n4": Term("target N4", "The N4 complexity that sets the class overlap"),
        },
    )
)
@takes_imbalance_ratio
@checked
def make_blobs(
    *,
    sigma: Positive = 1.0,
    n_samples: Count = 100,
    n_features: Count = 50,
    imbalanced: bool = False,
    n_classes: AtLeastTwo = 4,
    n_relevant: Count = 6,
    undersample_to: Ratio = "25:10:20:5",
    class_ratio: Ratio | None = None,
    centre_range: Positive = 10.0,
    noise_sigma: Positive = 1.0,
    target_bayes_error: OpenShare | None = None,
    target_n4: OpenShare | None = None,
    random_state: int = 0,
    draw: int = 0,
) -> Dataset:
    """Draw one normal blob per class on the relevant features, beside normal noise.

    One `random_state` shares its centres and its standard-normal draws over all values of
    `sigma`, `n_features` and `imbalanced`, so that comparisons between them are paired.

    Parameters
    ----------
    sigma : float
        The spread within a class.
    n_samples : int
        The size before under-sampling.
    n_features : int
        The number of columns. Those that the problem does not need are noise.
    imbalanced : bool
        Under-sample the classes to the ratio `undersample_to`, keeping as many rows as it allows.
    n_classes : int
        The number of classes.
    n_relevant : int
        How many features carry the signal.
    undersample_to : str or list
        The class ratio after under-sampling.
    class_ratio : str, list or None
        How `n_samples` is shared among the classes, such as "9:1". None shares it equally.
    centre_range : float
        Each coordinate of a centre is uniform between minus and plus this.
    noise_sigma : float
        The spread of the irrelevant features.
    target_bayes_error, target_n4 : float or None
        In place of `sigma`: use the sigma at which these centres have this difficulty.
    imbalance_ratio : float or None
        The largest class over the smallest, at the same `n_samples`.
    random_state, draw : int
        The first fixes the population; the second picks one of its independent samples.

    Returns
    -------
    Dataset
        Its `truth` gives the role of each column.

    Notes
    -----
    The F-test's recovery on these data has a closed form, because its statistics are independent.
    With c classes and n rows, that of relevant feature j is noncentral F(c - 1, n - c), and the
    others are central. The noncentrality is `sum n_c (mean_cj - mean_j)^2 / sigma^2`, over the
    classes. At least m of the r relevant features are in the top r when m of them exceed the (r - m
    + 1)-th largest noise statistic. Integrating over the law of that order statistic gives exact
    recovery, where m = r, and recall, the mean over m. The report draws it for each replicate's own
    centres, and a test holds the whole pipeline to it.
    """
    check_size(n_samples, max(n_features, n_relevant))
    weights = class_weights(n_samples, n_classes, class_ratio)
    check_square("n_classes", n_classes)
    sizes = kept = apportion(n_samples, weights)
    if imbalanced:
        kept = undersampled_sizes(sizes, parse_ratio(undersample_to, n_classes, "undersample_to"))
    check_class_sizes(kept)

    layout = random_state, n_classes, n_relevant, centre_range
    centres = _centres(*layout)
    if target_bayes_error is not None or target_n4 is not None:
        sigma = _sigma_for(target_bayes_error, target_n4, layout, tuple(kept))
    signal, y = datasets.make_blobs(
        sizes.tolist(),
        centers=centres,
        cluster_std=sigma,
        shuffle=False,
        random_state=derive_seed(random_state, "signal", draw),
    )
    dataset = assemble(
        signal,
        y,
        ["relevant"] * n_relevant,
        n_features=n_features,
        random_state=random_state,
        draw=draw,
        noise_sigma=noise_sigma,
        population=Blobs(centres, sigma),
    )
    place_in_class = np.arange(n_samples) - (np.cumsum(sizes) - sizes)[y]
    rows = stream(random_state, "rows", draw).permutation(n_samples)
    return dataset.take_rows(rows[(place_in_class < kept[y])[rows]])


def _centres(random_state: int, n_classes: int, n_relevant: int, centre_range: float) -> Floats:
    """Draw a row per class, feature by feature, so that more features extend fewer."""
    rng = stream(random_state, "centres")
    return rng.uniform(-centre_range, centre_range, (n_relevant, n_classes)).T


@lru_cache(maxsize=256)
def _sigma_for(
    bayes_error: float | None,
    n4: float | None,
    layout: tuple[int, int, int, float],
    sizes: tuple[int, ...],
) -> float:
    """Return the sigma that gives the one target that is set. `layout` fixes the centres."""
    if n4 is None and bayes_error is not None:
        return sigma_for_bayes_error(bayes_error, _centres(*layout), np.array(sizes))
    if bayes_error is None and n4 is not None:
        return sigma_for_n4(n4, _centres(*layout), np.array(sizes))
    raise InputError("Both target_bayes_error and target_n4 are set. Set one of them to null.")
