"""Append an independent cohort to a dataset, feature by feature."""

import re
import warnings
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from simbench.data.dataset import Dataset
from simbench.data.io.spelling import as_label, folded
from simbench.data.io.study_design import annotation
from simbench.errors import InputError, SimbenchWarning
from simbench.outcomes import CLASSES
from simbench.phrases import counted, quoted_list

LEAST_SHARED = 0.5


def with_test_cohort(train: Dataset, test: Dataset, source: str, group: str | None) -> Dataset:
    """Return both as one dataset on the features that they share, with the test rows held out."""
    pairs = _matching_features(train.feature_names, test.feature_names)
    lost = [name for column, name in enumerate(train.feature_names) if column not in pairs]
    if len(pairs) < LEAST_SHARED * min(train.X.shape[1], test.X.shape[1]):
        raise InputError(
            f"{source} shares only {counted(len(pairs), 'feature')} with the training data, which "
            f"has {quoted_list(lost, 3)} where it has {quoted_list(test.feature_names, 3)}. Name "
            "the features of both in the same way."
        )
    spare = np.delete(np.array(test.feature_names, object), [*pairs.values()]).tolist()
    train, test = (
        train.take_columns(np.array([*pairs])),
        test.take_columns(np.array([*pairs.values()])),
    )

    seen = {row.tobytes() for row in train.X}
    is_copy = np.array([row.tobytes() in seen for row in test.X]) & (len(seen) == len(train.y))
    copies = np.array(test.sample_names)[is_copy].tolist()
    if is_copy.all():
        raise InputError(
            f"Every sample of {source} is a training sample. Give an independent cohort."
        )
    test = test.take_rows(np.flatnonzero(~is_copy))
    surprises = [
        f"{what}: {counted(len(names), noun)} ({quoted_list(names, 4)})."
        for names, noun, what in (
            (lost, "feature", f"Left out of the study, since {source} lacks them"),
            (spare, "feature", f"Only in {source}, and so not used"),
            (copies, "sample", f"Left out of {source} as copies of training samples"),
        )
        if names
    ]
    if surprises:
        warnings.warn(" ".join(surprises), SimbenchWarning, stacklevel=1)
    note = f"The test cohort {source} has {counted(len(test.y), 'sample')}."
    obs = [each.obs.rename(columns=folded) for each in (train, test) if each.obs is not None]
    names = {folded(name): name for name in (() if train.obs is None else train.obs)}
    return replace(
        train,
        X=np.vstack([train.X, test.X]),
        y=np.append(
            train.y,
            _in_training_spelling(train, test, source) if train.outcome is CLASSES else test.y,
        ),
        groups=None
        if train.groups is None
        else np.append(train.groups, _groups(train, test, source, str(group))),
        held_out=np.arange(len(train.y) + len(test.y)) >= len(train.y),
        sample_names=(*(train.sample_names or ()), *(test.sample_names or ())),
        obs=pd.concat(each.loc[:, ~each.columns.duplicated()] for each in obs).rename(
            columns=names
        ),
        notes=(*train.notes, note, *surprises, *(f"{source}: {each}" for each in test.notes)),
    )


def _matching_features(ours: tuple[str, ...], theirs: tuple[str, ...]) -> dict[int, int]:
    """Match by name, or else by a unique name that differs only as R rewrites names."""

    def loose(name: str) -> str:
        return re.sub(r"^x(?=\d)", "", re.sub(r"[\W_]", ".", folded(name)))

    exact = {name: column for column, name in enumerate(theirs)}
    near = {loose(name): column for column, name in enumerate(theirs)}
    counts = Counter(map(loose, (*ours, *theirs)))
    return {
        column: exact[name] if name in exact else near[loose(name)]
        for column, name in enumerate(ours)
        if name in exact or (loose(name) in near and counts[loose(name)] == 2)
    }


def _in_training_spelling(train: Dataset, test: Dataset, source: str) -> list[str]:
    classes = np.unique(train.y).tolist()
    spellings = {as_label(label): label for label in classes}
    y = [
        label if label in classes else spellings.get(as_label(label), label)
        for label in test.y.tolist()
    ]
    if set(y) != set(classes):
        raise InputError(
            f"{source} has the classes {quoted_list(sorted(set(y)))}, but the training data has "
            f"{quoted_list(classes)}. Name them alike, or keep those of both with data.classes."
        )
    return y


def _groups(train: Dataset, test: Dataset, source: str, name: str) -> list[str]:
    """Without a group, each test sample is its own."""
    given = annotation(test, name)
    known = set(map(as_label, () if train.groups is None else train.groups.tolist()))
    if shared := [value for value in given.dropna().unique() if as_label(value) in known]:
        raise InputError(
            f"'{name}' has {quoted_list(shared)} in both cohorts, so {source} is not independent. "
            "Remove these from one file, or rename them if they are different patients."
        )
    return [f"test sample {row}" if pd.isna(value) else value for row, value in enumerate(given)]
