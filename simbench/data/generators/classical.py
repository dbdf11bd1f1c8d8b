"""Classical test problems of feature selection. Noise features resemble the others."""

from functools import lru_cache
from itertools import product
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from sklearn import datasets

from simbench.arrays import Floats
from simbench.data.class_ratio import check_class_sizes
from simbench.data.dataset import Dataset, check_size
from simbench.data.generators.assemble import KnownError, assemble, class_weights, draw_labels
from simbench.data.imbalance import takes_imbalance_ratio
from simbench.data.traits import Traits, declares
from simbench.outcomes import OUTCOMES
from simbench.parameters import AtLeastTwo, Count, NonNegative, Share, checked
from simbench.phrases import Term
from simbench.seeds import derive_seed, stream

FLIP = Term("error rate (flip)", "The probability that a value is wrong")

COIN = 0.5  # The rate of flips that leaves no signal, and so no relevant feature.
FlipRate = Annotated[float, Field(ge=0, le=COIN)]

# The digits that light the top, upper left, upper right, middle, lower left, lower right and
# bottom segment.
LIT_BY = ("02356789", "045689", "01234789", "2345689", "0268", "013456789", "0235689")
SEGMENTS = np.array([[str(digit) in digits for digits in LIT_BY] for digit in range(10)])
MONK_LEVELS = (3, 3, 2, 3, 4, 2)
ROWS_FOR_QUANTILES = 200_000


@declares(
    Traits(
        term=Term(
            "CorrAL",
            "A rule on four bits decides the class, beside a decoy that looks better than each",
        ),
        axes={
            "decoy_agreement": Term(
                "decoy agreement", "The probability that the decoy equals the class"
            )
        },
    )
)
@takes_imbalance_ratio
@checked
def make_corral(
    *,
    n_samples: Count = 200,
    n_features: Count = 20,
    decoy_agreement: Share = 0.75,
    random_state: int = 0,
    draw: int = 0,
) -> Dataset:
    """Draw bits with y = (x1 and x2) or (x3 and x4), and a decoy.

    The decoy equals y with probability `decoy_agreement`. It adds nothing to the four, but alone
    it predicts better than any of them.

    Parameters
    ----------
    n_samples : int
        The number of rows.
    n_features : int
        The number of columns. Those that the problem does not need are noise.
    decoy_agreement : float
        The probability that the decoy equals y.
    imbalance_ratio : float or None
        The largest class over the smallest, at the same `n_samples`.
    random_state : int
        Fixes the population and the order of the columns.
    draw : int
        Picks one of the population's independent samples.

    Returns
    -------
    Dataset
        Its `truth` gives the role of each column.
    """
    check_size(n_samples, n_features)
    rng = stream(random_state, "signal", draw)
    x1, x2, x3, x4 = rng.random((4, n_samples)) < 0.5
    y = (x1 & x2) | (x3 & x4)
    check_class_sizes(np.bincount(y, minlength=2))
    decoy = y == (rng.random(n_samples) < decoy_agreement)
    return assemble(
        np.column_stack([x1, x2, x3, x4, decoy]).astype(float),
        y.astype(np.intp),
        ["relevant"] * 4 + ["decoy"],
        n_features=n_features,
        random_state=random_state,
        draw=draw,
        noise=_bits,
        population=KnownError(0.0),
    )


@declares(
    Traits(
        n_silenced=lambda given: 7 if given.get("flip") == COIN else 0,
        term=Term("LED", "A digit is to be read from the seven unreliable segments of a display"),
        axes={"flip": FLIP},
    )
)
@takes_imbalance_ratio
@checked
def make_led(
    *,
    n_samples: Count = 500,
    n_features: Count = 24,
    flip: FlipRate = 0.1,
    random_state: int = 0,
    draw: int = 0,
) -> Dataset:
    """Draw the seven segments that show a digit, each wrong with probability `flip`.

    Parameters
    ----------
    n_samples : int
        The number of rows.
    n_features : int
        The number of columns. Those that the problem does not need are noise.
    flip : float
        The probability that a segment is wrong.
    imbalance_ratio : float or None
        The largest class over the smallest, at the same `n_samples`.
    random_state : int
        Fixes the population and the order of the columns.
    draw : int
        Picks one of the population's independent samples.

    Returns
    -------
    Dataset
        Its `truth` gives the role of each column.
    """
    check_size(n_samples, n_features)
    y = draw_labels(n_samples, np.ones(10), random_state, draw)
    flipped = stream(random_state, "signal", draw).random((n_samples, 7)) < flip
    displays = np.array(list(product([False, True], repeat=7)))
    n_wrong = (displays[:, None] != SEGMENTS).sum(axis=2).min(axis=1)  # From the nearest digit.
    return assemble(
        (SEGMENTS[y] ^ flipped).astype(float),
        y,
        ["noise" if flip == COIN else "relevant"] * 7,
        n_features=n_features,
        random_state=random_state,
        draw=draw,
        noise=_bits,
        population=KnownError(1 - np.sum(flip**n_wrong * (1 - flip) ** (7 - n_wrong)) / 10),
    )


@declares(
    Traits(
        n_silenced=lambda given: 3 if given.get("flip") == COIN else 0,
        term=Term(
            "Monk 3",
            "A rule on three categorical features decides the class, and some labels are wrong",
        ),
        axes={"flip": FLIP},
    )
)
@takes_imbalance_ratio
@checked
def make_monk3(
    *,
    n_samples: Count = 200,
    n_features: Count = 20,
    flip: FlipRate = 0.05,
    random_state: int = 0,
    draw: int = 0,
) -> Dataset:
    """Draw y = (x5 = 3 and x4 = 1) or (x5 != 4 and x2 != 3), wrong with probability `flip`.

    x2, x4 and x5 are signal_0 to signal_2, and x1, x3 and x6 are noise_0 to noise_2. Further
    noise has the levels 1 to 3.

    Parameters
    ----------
    n_samples : int
        The number of rows.
    n_features : int
        The number of columns. Those that the problem does not need are noise.
    flip : float
        The probability that a label is wrong.
    imbalance_ratio : float or None
        The largest class over the smallest, at the same `n_samples`.
    random_state : int
        Fixes the population and the order of the columns.
    draw : int
        Picks one of the population's independent samples.

    Returns
    -------
    Dataset
        Its `truth` gives the role of each column.
    """
    check_size(n_samples, n_features)
    rng = stream(random_state, "signal", draw)
    x1, x2, x3, x4, x5, x6 = (1 + rng.integers(levels, size=n_samples) for levels in MONK_LEVELS)
    y = (((x5 == 3) & (x4 == 1)) | ((x5 != 4) & (x2 != 3))) ^ (rng.random(n_samples) < flip)
    check_class_sizes(np.bincount(y, minlength=2))
    return assemble(
        np.column_stack([x2, x4, x5, x1, x3, x6]).astype(float),
        y.astype(np.intp),
        ["noise" if flip == COIN else "relevant"] * 3 + ["noise"] * 3,
        n_features=n_features,
        random_state=random_state,
        draw=draw,
        noise=lambda rng, shape: 1 + np.floor(3 * rng.random(shape)),
        population=KnownError(flip),
    )


@declares(
    Traits(
        unused_arguments=lambda given: (
            ("n_classes",) if given.get("outcome") == "continuous" else ()
        ),
        always_shown=("sigma", "n_samples", "n_features"),
        term=Term("Friedman 1", "The outcome is a non-linear function of five features"),
        axes={
            "sigma": Term(
                "outcome noise (sigma)", "The standard deviation of the noise on the outcome"
            )
        },
    )
)
@takes_imbalance_ratio
@checked
def make_friedman1(
    *,
    n_samples: Count = 200,
    n_features: Count = 20,
    n_classes: AtLeastTwo = 2,
    sigma: NonNegative = 1.0,
    outcome: Literal["classes", "continuous"] = "classes",
    random_state: int = 0,
    draw: int = 0,
) -> Dataset:
    """Draw 10 sin(pi x1 x2) + 20 (x3 - 0.5)^2 + 10 x4 + 5 x5 + N(0, sigma^2).

    Unless `outcome` is "continuous", it is cut into classes.
    All features are uniform on (0, 1). The classes are equally likely, and their limits are the
    same in every sample.

    Parameters
    ----------
    n_samples : int
        The number of rows.
    n_features : int
        The number of columns. Those that the problem does not need are noise.
    n_classes : int
        The number of classes.
    sigma : float
        The spread of the noise on the response.
    outcome : {"classes", "continuous"}
        Whether the response is cut into classes.
    imbalance_ratio : float or None
        The largest class over the smallest, at the same `n_samples`.
    random_state : int
        Fixes the population and the order of the columns.
    draw : int
        Picks one of the population's independent samples.

    Returns
    -------
    Dataset
        Its `truth` gives the role of each column.
    """
    check_size(n_samples, n_features)
    signal, response = datasets.make_friedman1(
        n_samples, 5, noise=sigma, random_state=derive_seed(random_state, "signal", draw)
    )
    y = response
    if outcome == "classes":
        class_weights(n_samples, n_classes)
        y = np.searchsorted(_friedman_limits(n_classes, sigma), response)
        check_class_sizes(np.bincount(y, minlength=n_classes))
    return assemble(
        signal,
        y,
        ["relevant"] * 5,
        n_features=n_features,
        random_state=random_state,
        draw=draw,
        noise=np.random.Generator.random,
        outcome=OUTCOMES[outcome],
    )


def _bits(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    return rng.random(shape).round()


@lru_cache(maxsize=64)
def _friedman_limits(n_classes: int, sigma: float) -> Floats:
    """Return the cut points that split the population's response into equal classes."""
    _, response = datasets.make_friedman1(ROWS_FOR_QUANTILES, 5, noise=sigma, random_state=0)
    return np.quantile(response, np.arange(1, n_classes) / n_classes)
