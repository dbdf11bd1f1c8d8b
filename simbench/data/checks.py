"""Checks on what the values of real data say, whatever their file or their headings.

Each check wants both a large effect and a small chance of it in clean data, allowing for the number
of rows or features tried. Each passes over the matrix a few times at most, a block at a time.
`benchmarks/value_checks.py` counts their alarms on public and simulated data.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from scipy import special

from simbench.arrays import Codes, Floats, Indices, Mask, Matrix
from simbench.data.dataset import Dataset, is_counts, training_mask
from simbench.errors import InputError
from simbench.linear import indicators
from simbench.phrases import counted, quoted, quoted_list
from simbench.preprocessing.steps import Preprocessing, impute

#: The chance with which one test may name something in clean data.
LEVEL = 0.001
#: The same for tests of counts, whose least p-value is not tiny in a small study.
EXACT_LEVEL = 0.01
MIN_ROWS = 12  # Among fewer, real features follow the outcome exactly by chance.
MIN_FEATURES = 10  # With fewer, nothing can be said of "most features".
BLOCK_CELLS, SAMPLED_FEATURES = 2_000_000, 2000
MAD_TO_SD = 1.4826


class Finding(NamedTuple):
    """What one check found, and how to mend it."""

    check: str
    #: What was seen, what it does to the results, and the cure in words.
    text: str
    #: The samples or features that the cure leaves out.
    left_out: tuple[str, ...] = ()
    #: The cure as a setting of `preprocess`, and as a call on arrays.
    setting: str = ""
    call: str = ""


def check_values(
    dataset: Dataset, preprocessing: Sequence[Preprocessing] = (), uses_outcome: bool = True
) -> list[Finding]:
    """Return what is suspect in a dataset's values, given each preprocessing that they will get."""
    data = _Checked(dataset, preprocessing or [Preprocessing()])
    checks = [_copied_rows, _odd_samples, _cohort_on_another_scale, _logged_twice]
    if uses_outcome and len(np.unique(data.y)) > 1:
        checks += [_outcome_as_feature, _unequal_depth, _telling_gaps, _screened_table]
    with np.errstate(all="ignore"):  # Constant and empty columns give NaN, which passes no limit.
        return [finding for check in checks for finding in check(data)]


@dataclass(frozen=True)
class _Checked:
    """A dataset, with the views of it that several checks share."""

    dataset: Dataset
    preprocessing: Sequence[Preprocessing]

    @cached_property
    def rows(self) -> Indices:
        """The training rows, less a group's further samples on one side of the outcome."""
        dataset, rows = self.dataset, np.flatnonzero(training_mask(self.dataset))
        if dataset.groups is None:
            return rows
        pairs = np.column_stack([dataset.units()[rows], dataset.outcome.sides(dataset.y[rows])])
        return rows[np.sort(np.unique(pairs, axis=0, return_index=True)[1])]

    @cached_property
    def y(self) -> np.ndarray:
        return self.dataset.y[self.rows]

    @cached_property
    def sides(self) -> Codes:
        """The class of each of the `rows`, or else the half of the outcome that it lies in."""
        return self.dataset.outcome.sides(self.y)

    @cached_property
    def sample(self) -> Matrix:
        """All rows of some evenly spaced columns."""
        X = self.dataset.X
        width = min(SAMPLED_FEATURES, max(50, BLOCK_CELLS // len(X)))
        return X[:, :: -(-X.shape[1] // width)]

    @cached_property
    def depths(self) -> Floats | None:
        """Each sample's total, if the values are raw counts."""
        if not looks_like_counts(self.sample):
            return None
        return np.sum([np.nansum(block, axis=1) for block in _blocks(self.dataset.X)], axis=0)

    def per_feature(self, function: Callable[[Matrix], np.ndarray]) -> np.ndarray:
        """Return what a function of some columns of the `rows` gives for every feature."""
        return np.concatenate([function(block[self.rows]) for block in _blocks(self.dataset.X)])

    def feature_names(self, is_named: Mask) -> tuple[str, ...]:
        return tuple(self.dataset.feature_names[column] for column in np.flatnonzero(is_named))

    def row_names(self, rows: Iterable[int]) -> tuple[str, ...]:
        names = self.dataset.sample_names
        return tuple(names[row] if names else f"sample {row + 1}" for row in rows)

    def removable(self, rows: Indices) -> tuple[str, ...]:
        """Return the names of these rows, if they name no others and none is a test row."""
        names, known = self.row_names(rows), self.dataset.sample_names or ()
        distinct = set(names)
        is_exact = sum(name in distinct for name in known) == len(rows)
        return names if is_exact and training_mask(self.dataset)[rows].all() else ()


def _blocks(X: Matrix) -> Iterator[Matrix]:
    """Yield the columns, a few at a time."""
    width = max(1, BLOCK_CELLS // len(X))
    return (X[:, start : start + width] for start in range(0, X.shape[1], width))


def looks_like_counts(X: Matrix) -> bool:
    """Tell whether the values are raw counts. Genotypes and scores are whole too, but even."""
    if X.shape[1] < 20 or not is_counts(X) or not (X >= 20).any():
        return False
    return bool(np.nanmean(X) > 1.5 * np.nanmedian(X))


# Rows


def _copied_rows(data: _Checked) -> Iterator[Finding]:
    """Find rows with the same values, which no group keeps on one side of a split."""
    dataset, alike = data.dataset, defaultdict(list)
    for row, values in enumerate(dataset.X):
        alike[blake2b((values + 0.0).tobytes(), digest_size=16).digest()].append(row)
    if len(alike) == len(dataset.X):
        return
    units, firsts = dataset.units(), np.array([rows[0] for rows in alike.values()])
    is_rare = _is_distinctive(data.sample[firsts])
    sets = [
        rows
        for rows, is_no_chance in zip(alike.values(), is_rare, strict=True)
        if is_no_chance and len(set(units[rows])) > 1
    ]
    if not sets:
        return
    shown = "; ".join(" = ".join(map(quoted, data.row_names(rows[:4]))) for rows in sets[:4])
    copies = np.concatenate([rows[1:] for rows in sets])
    yield Finding(
        "copied rows",
        f"Copies of other samples, identical in every feature: {counted(len(copies), 'sample')} "
        f"({shown}{'; ...' if len(sets) > 4 else ''}). Copies count as new evidence and are tested "
        "on one another, so noise passes for signal. Keep one of each, or give them one group.",
        data.removable(copies),
    )


def _is_distinctive(rows: Matrix) -> Mask:
    """Mark those of some distinct rows that a second sample would not repeat by chance.

    Their values must be rare enough together. As features may be correlated, no other row may
    share half of them either: where rows coincide by nature, many more nearly do.
    """
    n_rows, surprise = len(rows), np.zeros(len(rows))
    for column in rows.T:
        _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        surprise -= np.log(counts[places] / n_rows)
    is_distinctive = surprise > np.log(n_rows**2 / 2 / LEVEL)
    is_distinctive &= np.fmin.reduce(rows, axis=1) < np.fmax.reduce(rows, axis=1)  # Else empty.
    for half in np.array_split(rows, 2, axis=1):
        keys = np.array([hash(row.tobytes()) for row in half])
        _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
        is_distinctive &= counts[places] == 1
    return is_distinctive


def _odd_samples(data: _Checked) -> Iterator[Finding]:
    """Find the samples that hold next to nothing, and those that are unlike all others."""
    is_empty = _is_empty(data)
    is_outlying, training = np.zeros_like(is_empty), training_mask(data.dataset)
    for cohort in (training & ~is_empty, ~training & ~is_empty):
        is_outlying[cohort] = _is_outlying(data.sample[cohort])
    if data.dataset.outcome.has_classes:  # A small class may well be unlike the others.
        codes = np.unique(data.dataset.y, return_inverse=True)[1]
        is_outlying &= (np.bincount(codes, is_outlying) / np.bincount(codes))[codes] <= 0.5
    for check, is_odd, what in (
        ("empty sample", is_empty, "Empty or nearly so, with next to no reads or values"),
        ("outlying sample", is_outlying, "Far from all other samples in most features"),
    ):
        if len(rows := np.flatnonzero(is_odd)):
            yield Finding(
                check,
                f"{what}: {counted(len(rows), 'sample')} ({quoted_list(data.row_names(rows))}). "
                "One such sample can hide true markers. If it failed or is in other units, correct "
                "it or leave it out.",
                data.removable(rows),
            )


def _is_empty(data: _Checked) -> Mask:
    """Mark the rows with one value throughout, hardly any values, or hardly any reads."""
    X = data.dataset.X
    least = np.fmin.reduce(X, axis=1)[:, None]
    n_above, n_known = np.sum(
        [[(block > least).sum(axis=1), (block >= least).sum(axis=1)] for block in _blocks(X)],
        axis=0,
    )
    # A sparse row of m values on average has none with a chance of exp(-m).
    sparse = np.quantile(n_above[n_above > 0], 0.05) if n_above.any() else 0
    is_empty = (n_above == 0) & (sparse > np.log(len(X) / LEVEL))
    is_empty |= (n_known < np.median(n_known) / 10) & (np.median(n_known) >= MIN_FEATURES)
    if (depths := data.depths) is not None:
        is_empty |= (depths < np.median(depths) / 20) & (_robust_z(np.log1p(depths)) < -4)
    return np.asarray(is_empty)


def _robust_z(values: Floats) -> Floats:
    """Return each value's distance from its column's median, in robust standard deviations."""
    deviations = values - np.median(values, axis=0)
    return deviations / (MAD_TO_SD * np.median(np.abs(deviations), axis=0))


def _is_outlying(X: Matrix) -> Mask:
    """Mark the rows that are three deviations out in most features, and alone in that."""
    if len(X) < 8:
        return np.zeros(len(X), dtype=bool)
    X = impute(X, X[:0])[0]
    if X.min() >= 0 and X.any():  # Amounts vary by factors.
        X = np.log(X + np.quantile(X[X > 0], 0.05))
    distances = np.abs(_robust_z(X))
    distances = distances[:, np.isfinite(distances).all(axis=0)]
    if distances.shape[1] < MIN_FEATURES:
        return np.zeros(len(X), dtype=bool)
    typical = np.median(distances, axis=1)
    # Where the features rise and fall together, ordinary rows differ widely in this distance.
    return np.asarray((typical > 3) & (_robust_z(np.log(typical)) > 5))


# Scales


def _cohort_on_another_scale(data: _Checked) -> Iterator[Finding]:
    """Find a test cohort whose level or spread is far from the training samples'."""
    training = training_mask(data.dataset)
    if min(training.sum(), (~training).sum()) < 4:
        return
    train, test = data.sample[training], data.sample[~training]
    shares = [_share_apart(train, test, steps) for steps in data.preprocessing]
    if (share := min(shares)) > 0.5:
        yield Finding(
            "cohort's scale",
            f"The test cohort is on another scale in {share:.0%} of the features: its values have "
            f"{_in_brief(test)}, and the training values {_in_brief(train)}. A model cannot carry "
            "over, so the metrics come out too low. Give both in the same units, logged or not. "
            "With many features, quantile normalisation undoes any rising transformation.",
            setting="preprocess.normalize=quantile",
        )


def _share_apart(train: Matrix, test: Matrix, steps: Preprocessing) -> float:
    """Return the share of the features that differ by two deviations, or threefold in spread."""
    scaling = Preprocessing(steps.log, steps.log_floor, normalize=steps.normalize)
    try:
        train, test, _ = scaling.apply(train, test, np.random.default_rng(0))
    except InputError:  # The run refuses these steps itself.
        return 0.0
    is_shifted = np.abs(np.median(test, axis=0) - np.median(train, axis=0)) > 2 * train.std(axis=0)
    # The spread of a feature that is mostly one value, such as 0, rests on a few samples.
    is_dense = np.mean(train == np.median(train, axis=0), axis=0) <= 0.5
    log_ratios = np.abs(np.log(_interquartile(test) / _interquartile(train)))
    error = np.sqrt(1 / len(train) + 1 / len(test))  # Of such a ratio, about.
    is_apart = is_shifted | (np.isfinite(log_ratios) & (log_ratios > max(np.log(3), 4 * error)))
    return float(is_apart[is_dense].mean()) if is_dense.any() else 0.0


def _interquartile(X: Matrix) -> Floats:
    """Return each column's interquartile range, which a skewed law's tail does not sway."""
    return np.asarray(np.subtract(*np.quantile(X, [0.75, 0.25], axis=0)))


def _in_brief(X: Matrix) -> str:
    low, median, high = np.nanquantile(X, [0.01, 0.5, 0.99])
    return f"a median of {median:.3g} (most from {low:.3g} to {high:.3g})"


def looks_logged(X: Matrix) -> bool:
    """Tell whether the values are like logarithms: small, with fractions, and without a long tail.

    No measurement reaches 2 to the power of 40, and raw amounts are skewed over many features.
    A few features, such as age, may be on scales of their own.
    """
    is_small = ~(np.abs(X) > 40).any(axis=0)
    values = X[:, is_small]
    values = values[np.abs(values) > 0]
    if X.shape[1] < MIN_FEATURES or is_small.mean() < 0.95 or not (values % 1).any():
        return False
    if values.min() > 0 and values.max() <= 2:  # Proportions, absorbances and the like.
        return False
    return bool(np.mean((values - values.mean()) ** 3) < 2 * values.std() ** 3)


def _logged_twice(data: _Checked) -> Iterator[Finding]:
    """Find logarithms that the preprocessing would take for raw amounts."""
    logging = [steps for steps in data.preprocessing if steps.log or steps.normalizes_to_logs]
    if logging and looks_logged(data.sample):
        first = logging[0]
        step = f"normalize={first.normalize}" if first.normalizes_to_logs else "log=true"
        yield Finding(
            "logged twice",
            f"The values look logged already: they have {_in_brief(data.sample)}, and no long "
            f"tail. preprocess.{step} takes raw amounts and logs them again, which distorts every "
            "fold change. If they are logged, leave it out, or give the raw values.",
        )


# Features and the outcome


class _Fit(NamedTuple):
    """How closely each column follows some targets, over the rows where it has a value."""

    n_known: Floats
    #: The correlation with each target, of shape (n_columns, n_targets).
    correlations: Matrix
    #: The share of the variance between the levels, if the targets are their indicators.
    between: Floats


def _fit(X: Matrix, targets: Matrix) -> _Fit:
    """Correlate each column with each target."""
    known = ~np.isnan(X)
    n_known = known.sum(axis=0)
    centred = np.where(known, X - np.fmin.reduce(X), 0)  # So a constant is exactly 0.
    centred -= known * (centred.sum(axis=0) / n_known)
    squares, products = np.einsum("ij,ij->j", centred, centred), centred.T @ targets
    sums, target_squares = np.hsplit(known.T @ np.hstack([targets, targets**2]), 2)
    spreads = squares[:, None] * (target_squares - sums**2 / n_known[:, None])
    between = np.nansum(products**2 / sums, axis=1) / squares
    return _Fit(n_known, products / np.sqrt(spreads), between)


def _as_target(values: Floats) -> Matrix:
    return (values - values.mean())[:, None]


def _crossed(marks: Mask, known: Mask, sides: Mask) -> tuple[Matrix, Matrix]:
    """Cross each column of marks with each side, over the rows where it is `known`.

    Return the two-sided p-values of Fisher's exact test, and the 2 x 2 tables: the counts of marked
    and unmarked rows on the side, and off it. Both have a row per column of marks.
    """
    on_side = sides.astype(np.float64)
    both, n_side = marks.T @ on_side, known.T @ on_side
    n, n_marked = known.sum(axis=0)[:, None], marks.sum(axis=0)[:, None]
    tables = np.array([both, n_side - both, n_marked - both, n - n_side - n_marked + both])
    p = np.ones(both.shape)
    if (is_tested := n * _phi_squared(tables) > 6).any():  # The others' p-values are not small.
        from scipy.stats import hypergeom

        distinct, places = np.unique(tables[:, is_tested], axis=1, return_inverse=True)
        a, b, c, d = distinct
        law = hypergeom(a + b + c + d, a + b, a + c)
        p[is_tested] = 2 * np.minimum(law.cdf(a), law.sf(a - 1))[places.ravel()]
    return p, np.moveaxis(tables, 0, -1)


def _phi_squared(tables: Matrix) -> Matrix:
    """Return the squared correlation of 2 x 2 tables, whose four counts are on the first axis."""
    a, b, c, d = tables
    return np.asarray((a * d - b * c) ** 2 / ((a + b) * (c + d) * (a + c) * (b + d)))


def _side_marks(sides: Codes) -> Mask:
    """Return a column for each side, but of two sides only for one."""
    marks = indicators(sides) > 0
    return marks[:, 1:] if marks.shape[1] == 2 else marks


def _outcome_as_feature(data: _Checked) -> Iterator[Finding]:
    """Find the features that are the outcome in another form, or another endpoint of it."""
    if len(data.y) < MIN_ROWS:
        return
    outcome, y = data.dataset.outcome, data.y
    if outcome.has_classes:
        is_leak = _is_recoded_label(data) | _is_flag_of(data, _side_marks(data.sides))
        what = "The values of {} all but give the class, as if they were the label recoded."
    elif outcome.has_events:
        is_leak = _is_copy_of(data, y["time"]) | _is_flag_of(data, y["event"][:, None])
        what = "The values of {} follow the outcome as closely as another endpoint's would."
    else:
        is_leak = _is_copy_of(data, y)
        what = "The values of {} follow the outcome as closely as a copy of it would."
    if names := data.feature_names(is_leak):
        yield Finding(
            "outcome as feature",
            f"{what.format(quoted_list(names))} A feature that comes from the outcome, or is known "
            "only after it, is a leak: leave it out.",
            names,
        )


def _near_copies(explained: Floats) -> Mask:
    """Mark the features that share 99% of their variance with the outcome, unless many do."""
    is_near = explained >= 0.99
    return is_near if is_near.sum() <= 3 else explained > 1 - 1e-9  # Many are a strong signal.


def _is_recoded_label(data: _Checked) -> Mask:
    """Mark the features that have one value in each class, or nearly."""
    classes = indicators(data.sides)

    def between(X: Matrix) -> Floats:
        fit = _fit(X, classes)
        return np.where((fit.n_known >= max(MIN_ROWS, len(X) / 2)) & ~_is_flag(X), fit.between, 0)

    explained, sizes = data.per_feature(between), classes.sum(axis=0)
    # A sparse feature can fit a tiny class by chance, in one of all the orders of the labels.
    log_orders = special.gammaln(sizes.sum() + 1) - special.gammaln(sizes + 1).sum()
    is_credible = log_orders > np.log(len(explained) / EXACT_LEVEL)
    return _near_copies(explained) if is_credible else explained > 1 - 1e-9


def _is_flag(X: Matrix) -> Mask:
    """Mark the columns that have two values."""
    low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    return np.asarray((low < high) & ~((low < X) & (high > X)).any(axis=0))


def _is_flag_of(data: _Checked, sides: Mask) -> Mask:
    """Mark the features of two values that nearly equal a class or the event.

    Another endpoint differs more from the event, but mostly in one direction: who died of the
    disease has died, and who has died is no longer free of progression.
    """
    has_events = data.dataset.outcome.has_events

    def least_p(X: Matrix) -> Floats:
        """Return each flag's p-value if it is close, or else 1; NaN for other columns."""
        found, is_flag = np.full(X.shape[1], np.nan), _is_flag(X)
        flags = X[:, is_flag]
        p, tables = _crossed(flags > np.fmin.reduce(flags), ~np.isnan(flags), sides)
        shared = _phi_squared(np.moveaxis(tables, -1, 0))
        is_close = shared >= (0.5 if has_events else 0.8)  # The latter is 95% agreement.
        if has_events:
            is_close |= (shared >= 0.2) & (tables.min(axis=-1) <= 0.01 * tables.sum(axis=-1))
        found[is_flag] = np.where(is_close, p, 1).min(axis=1)
        return found

    p = data.per_feature(least_p)
    return np.asarray(p * np.isfinite(p).sum() * sides.shape[1] <= EXACT_LEVEL)


def _is_copy_of(data: _Checked, values: Floats) -> Mask:
    """Mark the features that are a response or a time: rescaled, cut in two, or in many rows."""
    order, n_rows = np.argsort(values), len(values)
    is_tied = (np.diff(values[order]) == 0)[:, None]
    ranks = _as_target(np.argsort(order).astype(np.float64))

    def is_copy(X: Matrix) -> Mask:
        """Mark the columns that only rise or only fall with the values, or often equal them."""
        steps = np.diff(_filled_forward(X[order]), axis=0)
        rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
        is_monotone = (rises * falls == 0) & ~(is_tied & (np.abs(steps) > 0)).any(axis=0)
        # A feature that is constant but for a few extreme samples is monotone by chance.
        n_low, n_known = (np.fmin.reduce(X) == X).sum(axis=0), (~np.isnan(X)).sum(axis=0)
        log_chance = special.betaln(n_low + 1, n_known - n_low + 1) + np.log1p(n_known)
        is_cut = (log_chance < np.log(LEVEL / 2 / data.dataset.X.shape[1])) & (n_known == n_rows)
        is_monotone &= (2 * (rises + falls) >= max(2, (~is_tied).sum())) | is_cut
        is_monotone &= n_known >= MIN_ROWS
        # Two endpoints have the same time for many patients, and far more than by chance.
        n_equal = (values[:, None] == X).sum(axis=0)
        by_chance = (np.roll(values, n_rows // 2)[:, None] == X).sum(axis=0)
        return np.asarray(is_monotone | (n_equal >= np.maximum(n_rows / 5, 10 + 5 * by_chance)))

    def explained(X: Matrix) -> Floats:
        fit = _fit(X, np.hstack([_as_target(values), ranks]))
        linear, by_rank = fit.correlations.T**2
        # One extreme sample can make a correlation alone, but not one with the ranks.
        return np.where((fit.n_known >= MIN_ROWS) & (by_rank > 0.25), linear, 0)

    return np.asarray(data.per_feature(is_copy) | _near_copies(data.per_feature(explained)))


def _filled_forward(X: Matrix) -> Matrix:
    """Return the matrix with each gap holding the last value above it, if there is one."""
    if not (gaps := np.isnan(X)).any():
        return X
    rows = np.maximum.accumulate(np.where(gaps, 0, np.arange(len(X))[:, None]), axis=0)
    return np.take_along_axis(X, rows, axis=0)


def _p_between(between: Floats, n_rows: Floats | int, n_levels: int) -> Floats:
    """Return the F-test's p-value for the share of the variance that lies between some levels."""
    rest = np.clip(1 - between, 0, 1)
    return np.asarray(special.betainc((n_rows - n_levels) / 2, (n_levels - 1) / 2, rest))


def _sides_differ(data: _Checked, values: Floats) -> tuple[float, float, str] | None:
    """Return the least and the greatest median of the sides, and where they are, if they differ."""
    marks = indicators(data.sides)
    between = _fit(values[:, None], marks).between
    if not _p_between(between, len(values), marks.shape[1])[0] <= LEVEL:
        return None
    medians = [float(np.median(values[mark > 0])) for mark in marks.T]
    where = "in one half of the outcome than in the other"
    if data.dataset.outcome.has_classes:
        names = np.unique(data.y).astype(str).tolist()
        where = (
            f"in {quoted(names[np.argmax(medians)])} than in {quoted(names[np.argmin(medians)])}"
        )
    return min(medians), max(medians), where


def _unequal_depth(data: _Checked) -> Iterator[Finding]:
    """Find counts whose totals follow the outcome."""
    if data.depths is None or any(steps.rarefy for steps in data.preprocessing):
        return
    if (found := _sides_differ(data, np.log1p(data.depths[data.rows]))) is None:
        return
    low, high = np.expm1(found[:2])
    if high >= 1.25 * low:
        yield Finding(
            "depth",
            f"Sequencing depth is a confounder: the median total count is higher {found[2]} "
            f"({high:,.0f} against {low:,.0f}). Shallow samples have more zeros, which no "
            "normalisation removes, so noise passes for signal. Thin all samples to one depth.",
            setting="preprocess.rarefy=true",
            call="simbench.preprocessing.Rarefier().fit_transform(X)",
        )


def _telling_gaps(data: _Checked) -> Iterator[Finding]:
    """Find missing values that follow the outcome, in single features or else in whole samples."""
    X, sides = data.dataset.X, _side_marks(data.sides)
    n_gaps = np.sum([np.isnan(block).sum(axis=1) for block in _blocks(X)], axis=0)[data.rows]
    if not n_gaps.any():
        return
    if data.dataset.outcome.has_events:
        sides = np.column_stack([sides, data.y["event"]])

    def least_p(block: Matrix) -> Floats:
        gaps = np.isnan(block)
        p, tables = _crossed(gaps, np.ones_like(gaps), sides)
        a, b, c, d = np.moveaxis(tables, -1, 0)
        is_large = np.abs(a / (a + b) - c / (c + d)) >= 0.2
        return np.where(gaps.any(axis=0), np.where(is_large, p, 1).min(axis=1), np.nan)

    p = data.per_feature(least_p)
    if names := data.feature_names(p * np.isfinite(p).sum() * sides.shape[1] <= EXACT_LEVEL):
        seen = f"in {counted(len(names), 'feature')}: {quoted_list(names, 10)}"
    elif (found := _sides_differ(data, n_gaps / X.shape[1])) and found[1] - found[0] >= 0.05:
        seen = f"overall: more are missing {found[2]} ({found[1]:.0%} against {found[0]:.0%})"
    else:
        return
    steps, least = data.preprocessing[0], np.fmin.reduce(X, axis=None)
    if least >= 0 or steps.log_floor:
        least = steps.take_log(np.array(least))
    imputer = f"_target_:sklearn.impute.SimpleImputer,strategy:constant,fill_value:{least:.4g}"
    yield Finding(
        "missing values",
        f"Missing values follow the outcome {seen}. The median, which fills them by default, hides "
        "that difference. If it comes from how the samples were handled, leave such features out. "
        "If the values lie below a detection limit, fill them with a low one.",
        setting="" if steps.steps else f"'preprocess.steps=[{{{imputer}}}]'",
        call=f"numpy.nan_to_num(X, nan={least:.4g})",
    )


def _screened_table(data: _Checked) -> Iterator[Finding]:
    """Find a table from which the features that do not go with the outcome were removed.

    A strong signal also makes most p-values small. But its statistics then spread widely, and those
    of one contrast pass through 0 on their way from falling to rising. Screening leaves a hole
    there, with the statistics piled up at its edge.
    """
    X, outcome = data.sample[data.rows], data.dataset.outcome
    n_levels = len(np.unique(data.sides)) if outcome.has_classes else 2
    if n_levels > 2:
        fit = _fit(X, indicators(data.sides))
        explained = fit.between
    else:
        fit = _fit(X, _as_target(outcome.numeric(data.y).astype(np.float64)))
        explained = fit.correlations[:, 0] ** 2
    statistics = np.sqrt(explained / (1 - explained) * (fit.n_known - n_levels))
    is_usable = np.isfinite(statistics)
    if is_usable.sum() < (100 if n_levels > 2 else 30):
        return
    p = _p_between(explained, fit.n_known, n_levels)[is_usable]
    edge, low, median = np.quantile(statistics[is_usable], [0.01, 0.1, 0.5])
    if n_levels > 2:  # A normal law has 0.82 for this ratio, and a tail that was cut off 0.16.
        is_cut = (low - edge) < 0.3 * (median - low) and median < 2 * edge
    else:  # Features that all move in one direction are one common factor.
        rising = np.mean(fit.correlations[is_usable, 0] > 0)
        is_cut = median < 2.5 * low and 0.05 <= rising <= 0.95
    if is_cut and np.mean(p > 0.3) <= 0.05:
        yield Finding(
            "screened table",
            f"The features look screened on this outcome: {np.mean(p <= 0.05):.0%} have p <= 0.05, "
            "and next to none is unrelated to it. If so, the test rows helped to choose them, and "
            "accuracy and the signature are too good, even for noise. Give the table from before "
            "the screening, or judge accuracy on a cohort that had no part in it.",
        )


def bends_over(X: Matrix, codes: Floats) -> Mask:
    """Mark the features whose means over a covariate's few values are far from a straight line."""
    levels = indicators(codes)
    n_levels = levels.shape[1]

    def p_values(block: Matrix) -> Floats:
        fit, line = _fit(block, levels), _fit(block, _as_target(codes)).correlations[:, 0] ** 2
        beyond = (fit.between - line) / (1 - line)
        return np.where(beyond >= 0.1, _p_between(beyond, fit.n_known - 1, n_levels - 1), 1)

    with np.errstate(all="ignore"):
        is_bent = np.concatenate([p_values(block) for block in _blocks(X)]) * X.shape[1] <= LEVEL
        for column in np.flatnonzero(is_bent):  # A few extreme values can bend the means alone.
            values = X[:, [column]]
            clipped = np.clip(values, *np.nanquantile(values, [0.1, 0.9]))
            is_bent[column] = p_values(clipped)[0] * X.shape[1] <= LEVEL
    return is_bent
