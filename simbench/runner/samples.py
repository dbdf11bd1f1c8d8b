"""Draw the dataset of a replicate, and from it the sample that a task sees."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pkgutil import resolve_name

import numpy as np
from numpy.typing import NDArray

from simbench.data.dataset import Dataset
from simbench.data.foreign import as_dataset
from simbench.resampling import Resampler, shuffled_labels
from simbench.runner.components import arguments_of, build, globals_restored, seed_globals
from simbench.runner.study import Cell, Source
from simbench.seeds import derive_seed, stream

Tables = Mapping[str, Dataset]


@dataclass(frozen=True)
class Sample:
    """What a selector sees, and the unseen rows that its selection is tested on."""

    train: Dataset
    test_X: NDArray[np.float64]
    test_y: NDArray[np.generic]
    n_features: int
    #: The dataset's columns that passed the prefilter, or None if all did.
    kept: NDArray[np.intp] | None


def draw_dataset(
    source: Source, tables: Tables, root_seed: int, replicate: int, draw: int = 0
) -> Dataset:
    """Return one replicate's dataset. Its seed knows no axis, so that levels are paired."""
    seed = derive_seed(root_seed, "data", replicate)
    if source.generator is None:
        dataset = tables[str(source.table)]
    else:
        dataset = _generate(source, tables, seed, draw)
    if source.perturb:
        from simbench.data.perturb import perturb

        dataset = perturb(dataset, **source.perturb, random_state=seed, draw=draw)
    if dataset.truth is not None:
        # Whatever made the data, a selector that favours some positions must gain nothing.
        by_name = np.argsort(dataset.feature_names)
        dataset = dataset.take_columns(stream(seed, "layout").permutation(by_name))
    return dataset


def _generate(source: Source, tables: Tables, seed: int, draw: int) -> Dataset:
    node = source.generator or {}
    generator = resolve_name(node["_target_"])
    arguments = build(arguments_of(node))
    accepted = inspect.signature(generator).parameters
    draw_seed = derive_seed(seed, draw) if draw else seed
    if "draw" in accepted:
        arguments["draw"] = draw
    else:
        seed = draw_seed
    for name in {"random_state", "seed"} & accepted.keys():
        arguments[name] = seed
    if source.table is not None:
        arguments["like"] = tables[source.table]
    with globals_restored():
        seed_globals(draw_seed)
        return as_dataset(generator(**arguments), node["_target_"])


class Sampler:
    """Makes samples, and keeps the last dataset and sample for the tasks that share them."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self._dataset: dict[tuple[str, int], tuple[Dataset, Dataset | None]] = {}
        self._resampler: dict[tuple[str, int], Resampler] = {}
        self._clean: Sampler | None = None
        self._sample: dict[tuple[str, int, int, bool], Sample] = {}

    def split(self, cell: Cell, replicate: int) -> tuple[Dataset, Dataset | None]:
        """Return the training rows of a replicate's dataset, and its held-out rows if any."""
        key = cell.data_key, replicate
        if key not in self._dataset:
            self._dataset.clear()
            self._sample.clear()
            is_shuffled = cell.purpose == "shuffled"
            train = draw_dataset(
                cell.source, self.tables, cell.seed, 0 if is_shuffled else replicate
            )
            held_out = None
            if train.held_out is not None and train.held_out.any():
                held_out = train.take_rows(np.flatnonzero(train.held_out))
                train = train.take_rows(np.flatnonzero(~train.held_out))
            if is_shuffled:
                rng = stream(cell.seed, "labels", replicate)
                train = replace(train, y=shuffled_labels(train.y, train.groups, rng))
            self._dataset[key] = replace(train, held_out=None), held_out
        return self._dataset[key]

    def sample(self, cell: Cell, replicate: int, resample: int, *, tested: bool) -> Sample:
        """Return one resample, preprocessed; with test rows if it is to be `tested`."""
        key = cell.sample_key, replicate, resample, tested
        if key not in self._sample:
            train, test = self._rows(cell, replicate, resample, tested)
            n_features = train.X.shape[1]
            rng = stream(cell.seed, "prefilter", replicate, resample)
            X, test_X, kept = cell.preprocessing.apply(train.X, test.X, rng)
            train = replace(train if kept is None else train.take_columns(kept), X=X)
            self._sample = {key: Sample(train, test_X, test.y, n_features, kept)}
        return self._sample[key]

    def _rows(
        self, cell: Cell, replicate: int, resample: int, tested: bool
    ) -> tuple[Dataset, Dataset]:
        dataset, test = self.split(cell, replicate)
        method, unseen = cell.resampling.method, np.arange(0)
        if method == "none":
            train = dataset
        elif method == "fresh":
            train = draw_dataset(cell.source, self.tables, cell.seed, replicate, resample + 2)
        else:
            key = cell.sample_key, replicate
            if key not in self._resampler:
                self._resampler = {key: Resampler(cell.resampling, dataset.y, dataset.groups)}
            seed = derive_seed(cell.seed, cell.purpose, replicate)
            rows = self._resampler[key].rows(resample, seed)
            train = dataset.take_rows(rows)
            if method == "bootstrap" and train.groups is None:
                train = replace(train, groups=rows)
            unseen = np.flatnonzero(np.bincount(rows, minlength=len(dataset.y)) == 0)

        if not tested:
            return train, dataset.take_rows(unseen[:0])
        if test is None and method in ("none", "fresh") and not cell.source.is_real:
            source = _without_label_noise(cell.source)
            test = draw_dataset(source, self.tables, cell.seed, replicate, draw=1)
        if test is None:
            test = self._truly_labelled(cell, replicate).take_rows(unseen)
        return train, test

    def _truly_labelled(self, cell: Cell, replicate: int) -> Dataset:
        if "label_noise" not in cell.source.perturb or cell.purpose == "shuffled":
            return self.split(cell, replicate)[0]
        self._clean = self._clean or Sampler(self.tables)
        return self._clean.split(
            replace(cell, source=_without_label_noise(cell.source)), replicate
        )[0]


def _without_label_noise(source: Source) -> Source:
    """Test rows are judged by their true labels, wherever they come from."""
    return replace(source, perturb={n: v for n, v in source.perturb.items() if n != "label_noise"})
