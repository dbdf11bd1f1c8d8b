"""The datasets of a job: from the `data` and `perturb` sections to checked sources."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from simbench.config.grid.axes import expand
from simbench.config.grid.node_checks import (
    changed,
    check_node,
    check_own_arguments,
    find_target,
    without_defaults,
)
from simbench.config.grid.preview import DatasetPreview, is_same_table, preview_of, share_rows
from simbench.config.schema import as_list
from simbench.data import Dataset, read_dataset
from simbench.data.dataset import check_size
from simbench.data.io import read_file
from simbench.data.io.confounders import confounders
from simbench.data.traits import Traits, traits_of
from simbench.data.value_kinds import suitable_preprocessing
from simbench.errors import InputError, suggest
from simbench.outcomes import OUTCOMES
from simbench.phrases import counted
from simbench.plugins.fingerprint import Fingerprints
from simbench.preprocessing.columns import IMPUTATION
from simbench.preprocessing.steps import Preprocessing
from simbench.study.drawing import draw_dataset
from simbench.study.keys import content_hash, digest
from simbench.study.model import Node, Setting, Source
from simbench.study.nodes import arguments_of, as_setting, build, flatten, is_node, is_ours

# These have a column in the tables, and a place in a dataset's name, even when they do not vary.
ALWAYS_SHOWN = ("sigma", "n_samples", "n_features", "imbalanced")
#: A store's copies of data files, by the path that they had.
StoredFiles = Mapping[str, Dataset]
READER_KEYS = tuple(inspect.signature(read_dataset).parameters)


@dataclass(frozen=True)
class DataPoint:
    """One dataset of the grid, checked but not yet drawn."""

    node: Node
    perturb: dict[str, Any]
    reference: Node | None
    like: Node | None  # The file that a generator imitates.
    settings: dict[str, Setting]
    axes: frozenset[str]


class Sources:
    """Reads each file once, and draws each dataset once to see that its settings work."""

    def __init__(self, fingerprints: Fingerprints, stored_files: StoredFiles) -> None:
        self._stored_files = stored_files
        self.real_data: dict[str, Dataset] = {}
        self._fingerprints = fingerprints
        self._read: dict[str, str] = {}
        self._previews: dict[str, DatasetPreview] = {}
        self._unperturbed: dict[str, Source] = {}
        self._annotated: dict[str, Dataset] = {}
        self._caveats: dict[str, tuple[str, ...]] = {}
        self._paths: dict[str, str] = {}

    def points(self, data: dict[str, Any], perturb: dict[str, Any]) -> Iterator[DataPoint]:
        """Yield each combination of the data's and the perturbations' listed parameters."""
        if not is_node(data):
            raise InputError("data has no _target_. Name a generator function under that key.")
        if isinstance(data["_target_"], list):  # Several generators, with settings in common.
            for each in data["_target_"]:
                own = each if is_node(each) else {"_target_": each}
                yield from self.points(data | own, perturb)
            return
        data = dict(data)
        reference = data.pop("reference", None)
        if not isinstance(reference, dict | None):
            raise InputError("data.reference must be null, or hold settings such as sigma: 0.4.")
        parameters = inspect.signature(find_target(data["_target_"], "data")).parameters
        like = None
        if "like" in parameters and parameters["like"].default is None and not data.get("path"):
            data.pop("path", None)  # It can do without a file.
        elif "like" in parameters:
            keys = [key for key in READER_KEYS if key in data and key not in parameters]
            reading = {key: data.pop(key) for key in keys}
            like = check_node({"_target_": "simbench.data.read_dataset", **reading}, "data")
            file = self.real_data[self._table(like, _traits(data).needs_labels)].training_rows()
            data["n_samples"] = _traits(data).sizes(_or_own_size(data.get("n_samples"), file), file)
        elif "path" in data and "path" not in parameters and is_ours(data["_target_"]):
            raise InputError("data.path is for your own file. Add experiment=file to the command.")
        if "outcome" in data and "outcome" not in parameters:
            data |= _declared_outcome(data.pop("outcome"), data["_target_"])

        nodes, axes = expand(data, "data")
        changes, perturb_axes = _perturbations(perturb)
        for node in nodes:
            node = check_node(node, "data")
            for name in _traits(node).void_arguments(node):
                node.pop(name, None)
            size = [node.get("n_samples"), node.get("n_features")]
            if all(isinstance(side, int) for side in size):
                check_size(*size)  # type: ignore[arg-type]
            clean = None if reference is None else check_node(node | reference, "data.reference")
            for change, shown in changes:
                settings = {
                    "problem": self._problem(node, like),
                    **dict(flatten(node)),
                    **dict(flatten(shown)),
                }
                yield DataPoint(node, change, clean, like, settings, frozenset(axes | perturb_axes))

    def preview(
        self, node: Node, perturb: dict[str, Any], like: Node | None, seed: int
    ) -> DatasetPreview:
        """Return the source of a dataset, having drawn its first replicate."""
        key = digest(node, perturb, like, seed)
        if key not in self._previews:
            source = self._source(node, perturb, like)
            dataset = self.draw(source, seed)
            self._previews[key] = preview_of(dataset, source)
        return self._previews[key]

    def draw(self, source: Source, seed: int, draw: int = 0) -> Dataset:
        try:
            return draw_dataset(source, self.real_data, seed, replicate=0, draw=draw)
        except InputError:
            raise
        except Exception as error:
            target = (source.generator or {}).get("_target_", "perturb")
            raise InputError(
                f"{target} could not make {source.name} ({type(error).__name__}: {error}). Mend "
                "the generator or its settings."
            ) from error

    def is_real(self, point: DataPoint) -> bool:
        return self._source(point.node, {}, point.like).is_real

    def _source(self, node: Node, perturb: dict[str, Any], like: Node | None) -> Source:
        key = digest(node, like)
        if key not in self._unperturbed:
            self._unperturbed[key] = self._unperturbed_source(node, like)
        source = self._unperturbed[key]
        return replace(source, name=source.name + _bracketed(perturb), perturb=perturb)

    def _unperturbed_source(self, node: Node, like: Node | None) -> Source:
        if is_reader(node):
            return Source(self._problem(node, like), table=self._table(node))
        source = Source(
            _name(node, self._problem(node, like)),
            generator=without_defaults(node),
            table=self._table(like, _traits(node).needs_labels) if like else None,
            version=self._fingerprints.of(node),
            reuses_rows=_traits(node).reuses_rows and like is not None,
        )
        if is_ours(node["_target_"]):
            return source
        first, second = (self.draw(source, 0, draw) for draw in (0, 1))
        if first.truth is None and is_same_table(first, second):
            return Source(source.name, table=self._keep(first))
        if not share_rows(first, second):
            return source
        # Another key, since results that took these rows for new samples must not be reused.
        return replace(source, reuses_rows=True, version=f"{source.version} reuses rows")

    def _keep(self, dataset: Dataset) -> str:
        """Add real data, without what no fit uses: that is neither sent to workers nor stored."""
        key = content_hash(dataset)
        self.real_data[key] = replace(dataset, sample_names=None, obs=None)
        return key

    def _problem(self, node: Node, like: Node | None) -> str:
        """Return the name of a file, a public set or a generator."""
        if not is_reader(node):
            generator = str(node["_target_"]).rpartition(".")[2].removeprefix("make_")
            return f"{generator} {self._problem(like, None)}" if like else generator
        if "path" not in node:
            return str(node["name"])
        name, path = Path(node["path"]).name, str(node["path"])
        # A second file of the same name goes by its path.
        return name if self._paths.setdefault(name, path) == path else path

    def _table(self, node: Node, needs_labels: bool = True) -> str:
        key = digest(node, needs_labels)
        if key not in self._read:
            reader, arguments = find_target(node["_target_"], "data"), build(arguments_of(node))
            dataset = self._stored_files.get(str(node.get("path"))) or (
                reader(**arguments)
                if needs_labels
                else read_file(**arguments, needs_labels=False).dataset
            )
            self._read[key] = self._keep(dataset)
            self._annotated[digest(node)] = dataset
        return self._read[key]

    def caveats(self, point: DataPoint, preprocessing: list[Preprocessing]) -> tuple[str, ...]:
        """Return what is amiss with a point's file, and that none of the preprocessing mends."""
        node = point.like or point.node
        if (dataset := self._annotated.get(digest(node))) is None or "path" not in node:
            return ()
        skipped = [node.get("group")]
        batch, covariates = node.get("batch"), [*filter(None, as_list(node.get("covariates")))]
        if any(steps.adjust for steps in preprocessing):
            skipped += [batch, *covariates]
        is_treated = any(steps.normalize or steps.log or steps.steps for steps in preprocessing)
        key = digest(node, skipped, is_treated)
        if key not in self._caveats:
            found = (
                [*confounders(dataset, filter(None, skipped), batch, covariates)]
                if _traits(point.node).needs_labels
                else []
            )
            found += [] if is_treated else filter(None, [suitable_preprocessing(dataset.X)])
            if not point.like and (n_missing := np.isnan(dataset.X).sum()):
                found.append(f"It has {counted(int(n_missing), 'missing cell')}. {IMPUTATION}")
            self._caveats[key] = tuple(f"{self._problem(node, None)}: {each}" for each in found)
        return self._caveats[key]


def is_reader(node: Node) -> bool:
    """Whether a node loads real data, as against generating it."""
    return _traits(node).is_reader


def _declared_outcome(outcome: Any, generator: str) -> dict[str, Any]:
    """Return what tells that the whole numbers of a user's generator are no classes."""
    if outcome is not None and outcome not in list(OUTCOMES):
        raise InputError(f"data.outcome is {outcome!r}. {suggest(outcome, OUTCOMES)}")
    if outcome in (None, "classes"):
        return {}
    if is_ours(generator):
        raise InputError(
            f"data.outcome is {outcome}, but {generator.rpartition('.')[2]} gives only classes. "
            "Add data=linear, or experiment=file for your own data."
        )
    return {"_outcome_": outcome}


def _perturbations(
    section: dict[str, Any],
) -> tuple[list[tuple[dict[str, Any], dict[str, Any]]], set[str]]:
    """Return each combination twice, without and with its default values, and the axes."""
    if not section:
        return [({}, {})], set()
    from simbench.data.perturb import perturb

    points, axes = expand(section, "perturb", perturb)
    checked = [check_own_arguments(perturb, point, "perturb") for point in points]
    return [(changed(perturb, point), point) for point in checked], axes


def _or_own_size(asked: Any, file: Dataset) -> Any:
    if isinstance(asked, list):
        return [_or_own_size(size, file) for size in asked]
    return len(file.y) if asked is None else asked


def _traits(node: Node) -> Traits:
    return traits_of(find_target(node["_target_"], "data"))


def _name(node: Node, problem: str) -> str:
    """Return a dataset's established name, or else one that no other level of the study changes."""
    special = arguments_of(without_defaults(node))
    shown = {name: node[name] for name in ALWAYS_SHOWN if name in node} | special
    return _traits(node).dataset_name(node, special) or problem + _bracketed(shown)


def _bracketed(arguments: dict[str, Any]) -> str:
    pairs = (
        f"{name}={f'{value:.12g}' if isinstance(value, float) else as_setting(value)}"
        for name, value in arguments.items()
    )
    return f"({', '.join(pairs)})" if arguments else ""
