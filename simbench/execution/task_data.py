"""From the dataset of a replicate to the rows that one task is fitted and tested on."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from simbench.data.dataset import Dataset
from simbench.resampling import Resampler, shuffled_labels
from simbench.study import keys
from simbench.study.drawing import RealData, draw_dataset, preprocessed
from simbench.study.model import Cell, Source


@dataclass(frozen=True)
class TaskData:
    """What a selector sees, and the unseen rows that its selection is tested on."""

    train: Dataset
    test_X: NDArray[np.float64]
    test_y: NDArray[np.generic]
    n_features: int
    #: The dataset's columns that passed the filters, or None if all did.
    kept: NDArray[np.intp] | None


class TaskDataCache:
    """Draws tasks' data, and keeps the last dataset and resample for the tasks that share them."""

    def __init__(self, real_data: RealData) -> None:
        self.real_data = real_data
        self._dataset: dict[tuple[str, int], tuple[Dataset, Dataset | None]] = {}
        self._resampler: dict[tuple[str, int], Resampler] = {}
        self._clean: TaskDataCache | None = None
        self._task_data: dict[tuple[str, int, int, bool], TaskData] = {}

    def split(self, cell: Cell, replicate: int) -> tuple[Dataset, Dataset | None]:
        """Return the training rows of a replicate's dataset, and its held-out rows if any."""
        key = cell.data_key, replicate
        if key not in self._dataset:
            self._dataset.clear()
            self._task_data.clear()
            is_shuffled = cell.purpose == "shuffled"
            train = draw_dataset(
                cell.source, self.real_data, cell.seed, 0 if is_shuffled else replicate
            )
            train, held_out = _part_held_out(train)
            if is_shuffled:
                rng = keys.label_shuffle_stream(cell, replicate)
                train = replace(train, y=shuffled_labels(train.y, train.groups, rng, train.batch))
            self._dataset[key] = train, held_out
        return self._dataset[key]

    def task_data(self, cell: Cell, replicate: int, resample: int, *, tested: bool) -> TaskData:
        """Return one resample, preprocessed; with test rows if it is to be `tested`."""
        key = cell.resample_key, replicate, resample, tested
        if key not in self._task_data:
            train, test = self._rows(cell, replicate, resample, tested)
            n_features = train.X.shape[1]
            rng = keys.prefilter_stream(cell, replicate, resample)
            train, test_X, kept = preprocessed(cell.preprocessing, train, test, rng)
            self._task_data = {key: TaskData(train, test_X, test.y, n_features, kept)}
        return self._task_data[key]

    def _rows(
        self, cell: Cell, replicate: int, resample: int, tested: bool
    ) -> tuple[Dataset, Dataset]:
        dataset, test = self.split(cell, replicate)
        method, unseen = cell.resampling.method, np.arange(0)
        if method == "none":
            train = dataset
        elif method == "fresh":
            drawn = draw_dataset(cell.source, self.real_data, cell.seed, replicate, resample + 2)
            train, test = _part_held_out(drawn)
        else:
            key = cell.resample_key, replicate
            if key not in self._resampler:
                self._resampler = {
                    key: Resampler(
                        cell.resampling,
                        dataset.outcome.strata(dataset.y, dataset.groups),
                        dataset.groups,
                    )
                }
            seed = keys.resampling_seed(cell, replicate)
            rows = self._resampler[key].rows(resample, seed)
            train = dataset.take_rows(rows)
            if cell.resampling.scheme.repeats_rows and train.groups is None:
                train = replace(train, groups=rows)
            unseen = np.flatnonzero(np.bincount(rows, minlength=len(dataset.y)) == 0)

        if not tested:
            return train, dataset.take_rows(unseen[:0])
        if test is None and method in ("none", "fresh") and cell.source.has_new_samples:
            source = _without_label_noise(cell.source)
            test = draw_dataset(source, self.real_data, cell.seed, replicate, draw=1)
        if test is None:
            test = self._truly_labelled(cell, replicate).take_rows(unseen)
        return train, test

    def _truly_labelled(self, cell: Cell, replicate: int) -> Dataset:
        if "label_noise" not in cell.source.perturb or cell.purpose == "shuffled":
            return self.split(cell, replicate)[0]
        self._clean = self._clean or TaskDataCache(self.real_data)
        return self._clean.split(
            replace(cell, source=_without_label_noise(cell.source)), replicate
        )[0]


def _part_held_out(dataset: Dataset) -> tuple[Dataset, Dataset | None]:
    marks, dataset = dataset.held_out, replace(dataset, held_out=None)
    if marks is None or not marks.any():
        return dataset, None
    return dataset.take_rows(np.flatnonzero(~marks)), dataset.take_rows(np.flatnonzero(marks))


def _without_label_noise(source: Source) -> Source:
    """Test rows are judged by their true labels, wherever they come from."""
    return replace(source, perturb={n: v for n, v in source.perturb.items() if n != "label_noise"})
