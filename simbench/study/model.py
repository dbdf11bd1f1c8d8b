"""What a study consists of, in plain values that are stored with its results."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from typing import Annotated, Any, Literal

from pydantic import Field

from simbench.preprocessing.steps import Preprocessing
from simbench.resampling import Resampling

# Raise it when a change to drawing, resampling or preprocessing alters results.
PIPELINE_VERSION = 1

Node = dict[str, Any]  # A `_target_` and its arguments, as Hydra instantiates them.
Setting = bool | int | float | str | None


def digest(*parts: Any) -> str:
    """Return a short hash of plain values. Stored keys are made of it, so it cannot change."""
    return blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=10).hexdigest()


@dataclass(frozen=True)
class EstimatorSpec:
    """A selector or a classifier.

    `node` leaves out arguments that have their default value, so that a release which adds a
    parameter finds the stored results. `version` changes when the code's results may have.
    """

    name: str
    node: Node
    version: str
    depends_on_k: bool = False
    is_control: bool = False
    #: An object handed over in Python, used in place of `node`.
    instance: Annotated[Any, Field(exclude=True)] = None

    @cached_property
    def key(self) -> str:
        return digest(self.name, self.node, self.version)


@dataclass(frozen=True)
class Source:
    """One dataset of the grid: a generator, a table of real data, or a generator fed by one."""

    name: str
    generator: Node | None = None
    table: str | None = None  # The content hash of real data, which the store keeps.
    perturb: dict[str, Any] = field(default_factory=dict)
    version: str = ""
    shape: tuple[int, int] = (0, 0)
    notes: tuple[str, ...] = ()

    @property
    def is_real(self) -> bool:
        return self.generator is None

    @cached_property
    def key(self) -> str:
        return digest(self.generator, self.table, self.perturb, self.version, PIPELINE_VERSION)


@dataclass(frozen=True)
class Cell:
    """One selector on one dataset: its fits over all replicates and resamples."""

    source: Source
    selector: EstimatorSpec
    ks: tuple[int, ...]
    seed: int = 0
    replicates: int = 1
    resampling: Resampling = field(default_factory=Resampling)
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    classifier: EstimatorSpec | None = None
    #: Further sizes, scored only for the curves against k.
    curve_ks: tuple[int, ...] = ()
    reference: Source | None = None
    n_shuffles: int = 0
    resamples_per_shuffle: int = 0
    purpose: Literal["study", "reference", "shuffled"] = "study"
    #: The cell's place in the grid: its value in each column of the tables.
    settings: dict[str, Setting] = field(default_factory=dict)

    @cached_property
    def data_key(self) -> str:
        """What decides each replicate's dataset."""
        return digest(self.source.key, self.seed, self.purpose == "shuffled")

    @cached_property
    def sample_key(self) -> str:
        """What decides each sample that the selector sees."""
        usual = asdict(Preprocessing())
        steps = {name: value for name, value in asdict(self.preprocessing).items()
                 if value != usual[name]}  # fmt: skip
        return digest(self.data_key, self.resampling.identity, steps)

    @cached_property
    def key(self) -> str:
        return digest(self.sample_key, self.selector.key, self.purpose)

    @cached_property
    def seed_name(self) -> str:
        """What the selector's seeds derive from: the same for a file and for its arrays."""
        kind = self.selector.node["_target_"].rpartition(".")[2]
        data = self.source.generator or self.source.shape
        return digest(
            self.seed, data, self.source.perturb, self.resampling.identity, kind, self.purpose
        )

    @property
    def fits(self) -> dict[int | None, tuple[int, ...]]:
        """The k of each fit, or None if one fit serves all, and the sizes scored from it."""
        if self.selector.depends_on_k:
            return {k: (k,) for k in self.ks}
        return {None: tuple(sorted({*self.ks, *self.curve_ks}))}

    @property
    def n_tasks(self) -> int:
        return self.replicates * self.resampling.count * len(self.fits)

    @cached_property
    def reference_cell(self) -> "Cell | None":
        """A separate fit on the clean reference, which `reference_stability` compares with."""
        if self.reference is None:
            return None
        width = self.preprocessing.n_kept(self.reference.shape[1])
        ks = tuple(k for k in self.ks if k <= width)
        if not ks:
            return None
        return Cell(
            self.reference,
            self.selector,
            ks,
            self.seed,
            self.replicates,
            preprocessing=self.preprocessing,
            purpose="reference",
        )

    @cached_property
    def shuffled_cell(self) -> "Cell | None":
        """The same fits with no signal: each replicate is one shuffle of the labels."""
        if not self.n_shuffles or self.resampling.method == "none":
            return None
        # Even, since disjoint halves come in pairs. Fewer folds or repeats would overlap less.
        n = min(self.resamples_per_shuffle + self.resamples_per_shuffle % 2, self.resampling.n)
        is_kfold = self.resampling.method == "kfold"
        fewer = self.resampling if is_kfold else replace(self.resampling, n=n)
        return replace(
            self,
            purpose="shuffled",
            replicates=self.n_shuffles,
            resampling=fewer,
            reference=None,
            n_shuffles=0,
        )


@dataclass(frozen=True)
class Study:
    """The cells of one command, what to measure on them, and where they came from."""

    name: str
    cells: tuple[Cell, ...]
    stability: tuple[str, ...] = ("nogueira", "dice", "footrule")
    complexity: tuple[str, ...] = ()
    title: str = ""
    x_axes: tuple[str, ...] = ()
    heatmap_axes: tuple[str, ...] = ()
    plugin_dirs: tuple[str, ...] = ()
    command: str = ""
    config: str = ""
    versions: dict[str, str] = field(default_factory=dict)

    def planned_cells(self) -> Iterator[Cell]:
        """Yield the cells, and with them their reference fits and label shuffles."""
        for cell in self.cells:
            yield from filter(None, (cell, cell.reference_cell, cell.shuffled_cell))
