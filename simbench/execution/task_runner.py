"""Do one item: fit a selector and test its selection, or describe a dataset."""

import sys
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from numba.core import event

from simbench.errors import InputError
from simbench.execution.accuracy import scores_on_test_rows
from simbench.execution.clock import Clock
from simbench.execution.describe import describe
from simbench.execution.task_data import TaskData, TaskDataCache
from simbench.execution.work import FitItem, WorkerContext, WorkItem, failure
from simbench.outcomes import outcome_of
from simbench.plugins import plugins_importable
from simbench.plugins.snapshot import FileCopies, frozen_imports
from simbench.plugins.versions import package_versions
from simbench.seeds import seed_globals, stream
from simbench.selectors._context import FitContext
from simbench.selectors.adapter import ForeignSelector, as_selector, transforming_part
from simbench.selectors.base import RankingSelector, fit_in_context
from simbench.store.records import Fit, WorkResult, pack, unpack
from simbench.study.model import EstimatorSpec
from simbench.study.nodes import arguments_replaced, build_estimator
from simbench.study.tasks import Task

MAX_MESSAGE = 2000
MAX_TRACEBACK = 20_000
QUICK_SECONDS = 5e-6  # For each feature. A filter takes about a tenth of this.


@contextmanager
def task_runner(context: WorkerContext, clock: Clock) -> Iterator["TaskRunner"]:
    """Yield a runner that sees the user's code and files as they were hashed."""
    copies = FileCopies(context.snapshot.files, context.scratch)
    with (
        plugins_importable(context.plugin_dirs),
        frozen_imports(context.snapshot),
        arguments_replaced(copies.paths),
    ):
        yield TaskRunner(context, clock, copies)


class TaskRunner:
    """Does items one after another, and keeps what neighbouring items share."""

    def __init__(self, context: WorkerContext, clock: Clock, copies: FileCopies) -> None:
        self._cache = TaskDataCache(context.real_data)
        self._clock, self._copies, self._has_debugger = clock, copies, context.pdb
        self._built: dict[str, Any] = {}
        self._versions = tuple(package_versions(context.libraries).items())

    def do(self, item: WorkItem) -> WorkResult:
        """Return an item's result, which holds the reason if the item raised."""
        started, compiled = time.perf_counter(), self._clock.compiling_seconds
        try:
            self._notice_edits()
            result = self._attempt(item)
            while self._notice_edits():  # It may have read the edited file.
                result = self._attempt(item)
        except (InputError, OSError) as error:
            result = failure(item, "failed", _reason(error))
        result.versions, result.seconds = self._versions, time.perf_counter() - started
        result.compiling_seconds = self._clock.compiling_seconds - compiled
        return result

    def _notice_edits(self) -> bool:
        if has_changed := self._copies.refresh():
            self._cache, self._built = TaskDataCache(self._cache.real_data), {}
        return has_changed

    def _attempt(self, item: WorkItem) -> WorkResult:
        try:
            with event.install_listener("numba:compiler_lock", self._clock):
                if isinstance(item, FitItem):
                    return self._fit_and_test(item)
                self._clock.restart()
                dataset, held_out = self._cache.split(item.cell, item.replicate)
                self._clock.stop()  # The limit is for users' code, not for our own measures.
                return WorkResult(
                    item.key, description=describe(dataset, held_out, item).to_bytes()
                )
        except (Exception, SystemExit) as error:
            return replace(failure(item, "failed", _reason(error)), traceback=self._trace(error))
        finally:
            self._clock.stop()

    def _trace(self, error: BaseException) -> str:
        text = "".join(traceback.format_exception(error))[-MAX_TRACEBACK:]
        if self._has_debugger:
            import pdb

            print(text, file=sys.stderr)
            pdb.post_mortem(error.__traceback__)
            self._has_debugger = False  # The next hundred tasks would fail alike.
        return _storable(text, MAX_TRACEBACK)

    def _build(self, method: EstimatorSpec) -> Any:
        if method.key not in self._built:
            self._built[method.key] = build_estimator(method)
        return self._built[method.key]

    def _fit_and_test(self, item: FitItem) -> WorkResult:
        task, seed = item.task, item.task.seed
        # Built before the clock starts, since the first build imports a plug-in's modules.
        for method in (task.cell.selector, *(classifier for classifier, _ in item.accuracies)):
            self._build(method)
        self._clock.restart()
        data = self._cache.task_data(
            task.cell, task.replicate, task.resample, tested=bool(item.accuracies)
        )
        result = WorkResult(task.key)
        # Any k serves a fit that does not depend on it; a fixed one keeps it the same for all.
        selector = as_selector(self._build(task.cell.selector), task.k or 1, seed)
        if item.stored_order is None:
            started = time.process_time()  # A busy machine must not make for a larger store.
            result.fit = fit = self._fit(selector, data, seed)
            seconds = min(fit.seconds or 0, time.process_time() - started)
            if not item.needs_scores and seconds < QUICK_SECONDS * data.n_features:
                result.fit = fit._replace(scores=None)
        order = unpack(item.stored_order or (result.fit and result.fit.order) or b"")
        try:
            if item.accuracies:
                data = self._as_seen(task, selector, data)
            for classifier, wanted in groupby(item.accuracies, itemgetter(0)):
                ks = [k for _, k in wanted]
                values = scores_on_test_rows(
                    self._build(classifier), classifier.metrics, data, order, ks, seed
                )
                for k in ks:
                    self._clock.restart()
                    scores = zip(classifier.score_keys, next(values), strict=True)
                    result.accuracies += [(key, k, value) for key, value in scores]
        except Exception as error:
            result.error = f"The classifier failed. {_reason(error)}"
            result.traceback = self._trace(error)
        return result

    def _as_seen(self, task: Task, selector: Any, data: TaskData) -> TaskData:
        """Give the predictive model the columns as a pipeline's steps gave them to its selector."""
        part = transforming_part(self._build(task.cell.selector))
        if part is None:
            return data
        train = data.train
        if not (isinstance(selector, ForeignSelector) and hasattr(selector, "ranking_")):
            selector = as_selector(part, task.k or 1, task.seed)  # The store keeps no fitted steps.
            self._fit(selector, data, task.seed)
        self._clock.restart()
        seed_globals(task.seed)
        train = replace(train, X=selector.as_seen(train.X))
        return replace(data, train=train, test_X=selector.as_seen(data.test_X))

    def _fit(self, selector: RankingSelector, data: TaskData, seed: int) -> Fit:
        train, marks = data.train, []
        if isinstance(selector, ForeignSelector):
            selector.on_method_done = lambda: marks.append(self._clock.seconds())
        has_nuisance = train.batch is not None or train.covariates is not None
        context = FitContext(
            outcome_of(train.y, declared=train.outcome),
            groups=train.groups,
            covariates=train.nuisance() if has_nuisance else None,
        )
        seed_globals(seed)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self._clock.restart()
            fit_in_context(selector, train.X, train.y, context)
            seconds = marks[-1] if marks else self._clock.seconds()
        noteworthy = (
            str(warning.message)
            for warning in caught
            if not issubclass(warning.category, DeprecationWarning | ResourceWarning)
        )
        message = _storable(" | ".join(dict.fromkeys(noteworthy)))

        order = np.empty_like(selector.ranking_)
        order[selector.ranking_ - 1] = np.arange(len(order))
        scores, n_by_lot = selector.scores_, selector.n_by_lot_
        support = selector.natural_support_
        natural = None if support is None else np.flatnonzero(support)
        if data.kept is not None:
            dropped = stream(seed).permutation(np.delete(np.arange(data.n_features), data.kept))
            order = np.append(data.kept[order], dropped)
            n_by_lot = np.append(n_by_lot, np.arange(1, len(dropped) + 1))
            natural = None if natural is None else data.kept[natural]
            scores = np.full(data.n_features, np.nan)
            scores[data.kept] = selector.scores_
        arrays = (order, scores.astype(np.float64), n_by_lot, natural)
        return Fit("ok", message, seconds, *(None if a is None else pack(a) for a in arrays))


def _reason(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = "(its message cannot be shown)"
    return _storable(f"{type(error).__name__}: {text}")


def _storable(text: str, limit: int = MAX_MESSAGE) -> str:
    """Spell out what UTF-8 cannot hold, such as the stray bytes of a file's name."""
    return text[:limit].replace("\0", "\\0").encode(errors="backslashreplace").decode()
