"""The cells of a sampled design: points in the ranges, each with one level of every list."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np

from simbench.config.compose import HydraJob
from simbench.config.grid.cells import (
    preprocessing_steps,
    resampling_schemes,
    sizes_to_keep,
    try_preprocessing,
)
from simbench.config.grid.estimators import selector_variants
from simbench.config.grid.job_grid import (
    CellMaker,
    Layout,
    check_adjustable,
    column_of,
    explaining_the_reference,
    needs_trying,
)
from simbench.config.grid.miniatures import previews
from simbench.config.grid.preview import DatasetPreview
from simbench.config.grid.scenarios import (
    Dimension,
    Scenario,
    dimensions_of,
    is_factor,
    ranges_in,
    scenarios_of,
)
from simbench.config.grid.sources import DataPoint, Sources
from simbench.config.ranges import EXAMPLE, Path, dotted, is_range, with_value
from simbench.config.resources import check_task_count
from simbench.config.schema import DEFAULT_POINTS, Settings
from simbench.data.dataset import Dataset
from simbench.data.traits import traits_of
from simbench.errors import InputError, SimbenchWarning
from simbench.plugins.fingerprint import Fingerprints
from simbench.study import keys
from simbench.study.design import Axis, impossible_in_words
from simbench.study.model import (
    Cell,
    Factor,
    ImpossiblePoint,
    Node,
    Sampling,
    SamplingMethod,
    Setting,
    Source,
    generator_name,
)
from simbench.study.nodes import as_setting, is_node, shipped_target
from simbench.study.sampling import deal, unit_points, values_in

#: A design is refused if a smaller share of its points is possible.
LEAST_POSSIBLE = 0.1
#: If so many points fail before the first that is possible, the rest are not tried.
PATIENCE = 128
#: A level of a list is refused if it has at least so many points, and none is possible.
POINTS_TO_CONDEMN = 4

T = TypeVar("T")


class _FaultOfAll(InputError):
    """A fault that was met at one point, but that lies in the command."""


class _Point(NamedTuple):
    """One point of the design, before it is known to be possible."""

    number: int
    root_seed: int
    seed: int
    #: The key of the scenario that it was dealt.
    scenario: str
    #: Its value in each dimension.
    values: tuple[float, ...]


def sampling_method(jobs: list[HydraJob], settings: list[Settings]) -> SamplingMethod | None:
    """Return how the points are drawn, or None for a grid. Refuse a design that does not fit."""
    design, typed = settings[0].design, jobs[0].typed
    ranged = [dotted(path) for job in jobs for path in ranges_in(job.config)]
    if not ranged:
        has_n = "design.n" in typed or (design.method == "auto" and design.n != DEFAULT_POINTS)
        if design.method not in ("auto", "grid") or has_n:
            asked = "design.n" if has_n else f"design={design.method}"
            raise InputError(
                f"{asked} is for points that are drawn from ranges, but no setting has one. Give "
                f"one, as in {EXAMPLE}, or use design=grid{' without it' if has_n else ''}."
            )
        return None
    if design.method == "grid":
        raise InputError(
            f"{ranged[0]} has a range, but design=grid needs values. Give it a list, or use "
            "design=sobol."
        )
    if jobs[0].hydra.has_sweeper:
        raise InputError(
            f"{ranged[0]} has a range in a config file, and a sweeper cannot search a sampled "
            "design. Leave the sweeper out; tune.replicates chooses a selector's settings."
        )
    if any(each.design != design for each in settings):
        raise InputError("design differs between jobs, but a sweep is one design. Give one value.")
    return "sobol" if design.method == "auto" else design.method


def sampled_layout(
    method: SamplingMethod,
    jobs: list[HydraJob],
    settings: list[Settings],
    sources: Sources,
    fingerprints: Fingerprints,
) -> Layout:
    """Return the cells at every point that can exist."""
    made = _SampledDesign(method, jobs, settings, sources, fingerprints)
    return Layout(
        made.cells_by_job, made.listed_columns, made.axes, made.ranged_factors, made.sampling
    )


class _SampledDesign:
    """The points of all jobs together.

    The lists of all jobs are dealt as one, so `-m a=1,2` gives the same study as `a=[1,2]`. A point
    belongs to every job that has its scenario, such as the jobs of a sweep over selectors.
    """

    def __init__(
        self,
        method: SamplingMethod,
        jobs: list[HydraJob],
        settings: list[Settings],
        sources: Sources,
        fingerprints: Fingerprints,
    ) -> None:
        self._method, self._n_points = method, settings[0].design.n
        self._sources, self._fingerprints = sources, fingerprints
        self._scenarios: dict[str, Scenario] = {}
        #: By root seed and scenario: the number of each job that has them, and its maker of cells.
        self._makers: dict[int, dict[str, list[tuple[int, CellMaker]]]] = defaultdict(dict)
        for number, (job, each) in enumerate(zip(jobs, settings, strict=True)):
            self._add_job(number, job, each)
        self._dimensions = self._shared_dimensions()
        self._levels = {key: _levels_of(scenario) for key, scenario in self._scenarios.items()}
        #: A source of each plug-in, which has shown whether its rows are real or reused.
        self._probed: dict[str, Source] = {}
        self._references: dict[str, Source] = {}
        self._impossible: list[tuple[_Point, str]] = []
        self.cells_by_job: list[list[Cell]] = [[] for _ in jobs]

        points = list(self._points())
        makers = (maker for each in points for _, maker in self._makers_at(each))
        check_task_count(sum(maker.least_fits for maker in makers))
        for n_tried, point in enumerate(points, 1):
            self._add_point(point)
            if len(self._impossible) == n_tried == PATIENCE:
                points = points[:n_tried]
                break
        self._check_possible(points)

    def _add_job(self, number: int, job: HydraJob, settings: Settings) -> None:
        selectors = list(selector_variants(settings.selectors, self._fingerprints))
        for scenario in scenarios_of(job.config):
            key = keys.digest(scenario)
            self._scenarios[key] = scenario | {"k": job.config["k"]}
            narrowed = settings.model_copy(update={"classifier": scenario["classifier"]})
            maker = CellMaker(job, narrowed, selectors, self._fingerprints)
            self._makers[settings.seed].setdefault(key, []).append((number, maker))

    def _makers_at(self, point: _Point) -> list[tuple[int, CellMaker]]:
        return self._makers[point.root_seed][point.scenario]

    def _shared_dimensions(self) -> tuple[Dimension, ...]:
        """Return the ranges, which all scenarios must have alike."""
        found = [dimensions_of(scenario) for scenario in self._scenarios.values()]
        spans = [{(each.key, each.range) for each in dimensions} for dimensions in found]
        if differing := set.union(*spans) - set.intersection(*spans):
            raise InputError(
                f"{min(key for key, _ in differing)} does not have the same range in every job and "
                "at every level, but they make one design. Give it one range throughout."
            )
        self._paths = {
            key: [each.paths for each in dimensions]
            for key, dimensions in zip(self._scenarios, found, strict=True)
        }
        return found[0]

    def _points(self) -> Iterator[_Point]:
        """Yield the points of each root seed in turn."""
        spans = [each.range for each in self._dimensions]
        for place, root_seed in enumerate(sorted(self._makers)):
            unit = unit_points(self._method, self._n_points, len(spans), root_seed)
            rows = zip(*map(values_in, spans, unit.T), strict=True)
            scenarios = self._dealt(list(self._makers[root_seed]), unit, root_seed)
            for number, (scenario, values) in enumerate(zip(scenarios, rows, strict=True)):
                seed = keys.point_seed(root_seed, number, values)
                yield _Point(place * self._n_points + number, root_seed, seed, scenario, values)

    def _dealt(self, scenarios: list[str], unit: np.ndarray, seed: int) -> list[str]:
        """Return each point's scenario, whatever the order of the lists and of their levels."""
        columns = _varied([self._levels[key] for key in scenarios])
        texts = {key: [_text(self._levels[key].get(c)) for c in columns] for key in scenarios}
        scenarios = sorted(scenarios, key=lambda key: (texts[key], key))
        table = np.array([texts[key] for key in scenarios], dtype=str)
        codes = np.unique(table, return_inverse=True)[1].reshape(table.shape)
        dealt = deal(codes, unit, seed)
        for name, levels in zip(columns, codes.T, strict=True):
            if set(levels) != set(levels[dealt]):
                raise InputError(
                    f"design.n is {self._n_points}, too few points to give each of the "
                    f"{len(set(levels))} levels of {name} one. Raise it."
                )
        return [scenarios[number] for number in dealt]

    def _add_point(self, point: _Point) -> None:
        """Add a point's cells to its jobs, or else note why it is impossible."""
        sections = self._scenarios[point.scenario]
        for paths, value in zip(self._paths[point.scenario], point.values, strict=True):
            for path in paths:
                sections = with_value(sections, path, value)
        try:
            by_job = self._cells_at(point, sections)
        except _FaultOfAll as error:
            raise InputError(str(error)) from None
        except InputError as error:
            self._impossible.append((point, str(error)))
            return
        for number, cells in by_job:
            self.cells_by_job[number] += cells

    def _cells_at(self, point: _Point, sections: Scenario) -> list[tuple[int, list[Cell]]]:
        """Return a point's cells in each of its jobs, or raise if it cannot exist."""
        data = dict(sections["data"])
        all_steps, _ = preprocessing_steps(
            sections["preprocess"], data.pop("scale", "raw"), self._fingerprints
        )
        asked = self._data_point(data, sections["perturb"])
        source = self._source(asked.node, asked.perturb, asked.like)
        source = replace(source, caveats=self._sources.caveats(asked, all_steps))
        schemes, _ = resampling_schemes(sections["resampling"], is_real=False)
        ranged = self._ranged_settings(point)
        n_silenced = traits_of(shipped_target(asked.node)).n_silenced(asked.node)

        def cells(preview: DatasetPreview, dataset: Dataset) -> list[tuple[int, list[Cell]]]:
            """Return each job's number and its cells, or raise if this copy fails a check."""
            if any(self.cells_by_job):  # One point's warning about its values stands for all.
                preview = replace(preview, positive_values=())
            preview = replace(preview, n_relevant=preview.n_relevant or n_silenced)
            check_adjustable(all_steps, [preview])
            fields = {
                "reference": self._reference(asked, point),
                "seed": point.seed,
                "point": point.number,
            }
            by_job = []
            for number, maker in self._makers_at(point):
                _settle_outcome(maker, preview)
                k = sections["k"] if is_range(maker.job.config["k"]) else maker.settings.k
                for steps in filter(needs_trying, all_steps):
                    try_preprocessing(
                        dataset, source.name, steps, sizes_to_keep(k, preview, steps)[-1]
                    )
                made = maker.cells_on(asked, preview, all_steps, schemes, k, ranged, **fields)
                by_job.append((number, list(made)))
            return by_job

        return self._on_smallest_copy(source, point.seed, cells)

    def _on_smallest_copy(
        self, source: Source, seed: int, use: Callable[[DatasetPreview, Dataset], T]
    ) -> T:
        """Return what `use` makes of the first copy of a dataset that it accepts."""
        refusal = None
        for preview, dataset in previews(self._sources, source, seed):
            try:
                return use(preview, dataset)
            except _FaultOfAll:
                raise
            except InputError as error:
                refusal = error
        assert refusal is not None
        raise refusal

    def _data_point(self, data: Node, perturb: dict[str, Any]) -> DataPoint:
        """Return the one checked dataset that a point's sections ask for."""
        asked, *others = self._sources.points(data, perturb)
        if others:
            name = _varied([each.settings for each in (asked, *others)])[0]
            raise _FaultOfAll(
                f"data.{name} stands for several values here, and a point has one. Give it a "
                "range, a list or a number."
            )
        if "point" in asked.settings:
            raise _FaultOfAll(
                "data.point has the name of the column that numbers a design's points. Rename that "
                "parameter of the generator."
            )
        for each in self._dimensions:
            if each.paths[0][0] == "data" and each.paths[0][1] not in asked.node:
                raise _FaultOfAll(
                    f"{each.key} has a range, but the other settings of the data leave it without "
                    "effect. Leave the range out, or change those."
                )
        return asked

    def _source(self, node: Node, perturb: dict[str, Any], like: Node | None) -> Source:
        """Return the source of a node, and refuse real data."""
        source = self._sources.source(node, perturb, like, self._probed.get(node["_target_"]))
        if source.is_real:
            raise _FaultOfAll(
                f"{self._dimensions[0].key} has a range, but {source.problem} is real data. Its "
                "points would all be the same rows, and no independent datasets. Give a list, or "
                "simulate on those rows with experiment=implanted."
            )
        self._probed.setdefault(node["_target_"], source)
        return source

    def _reference(self, asked: DataPoint, point: _Point) -> Source | None:
        """Return the source of a point's clean reference. Points with equal ones draw it once."""
        if asked.reference is None:
            return None
        key = keys.digest(asked.reference, asked.like)
        if key not in self._references:
            with explaining_the_reference():
                source = self._source(asked.reference, {}, asked.like)
                self._references[key] = next(previews(self._sources, source, point.seed))[0].source
        return self._references[key]

    def _ranged_settings(self, point: _Point) -> dict[str, Setting]:
        """Return a point's value in the column of each range and of its followers."""
        return {
            _column(path): value
            for paths, value in zip(self._paths[point.scenario], point.values, strict=True)
            for path in filter(is_factor, paths)
        }

    def _check_possible(self, points: list[_Point]) -> None:
        """Warn of the impossible points. Refuse a design, or a level, that has hardly any other."""
        if not self._impossible:
            return
        reasons = [reason for _, reason in self._impossible]
        n_possible = len(points) - len(reasons)
        if not n_possible and len(set(reasons)) == 1:
            raise InputError(reasons[0])
        if n_possible < LEAST_POSSIBLE * len(points):
            raise InputError(
                f"{len(reasons)} of {len(points)} points cannot exist, which leaves too few. "
                f"Change the ranges. At point {self._impossible[0][0].number}: {reasons[0]}"
            )
        n_left = Counter(level for p in points for level in self._levels[p.scenario].items())
        n_dealt = n_left.copy()
        for point, reason in self._impossible:
            for level in self._levels[point.scenario].items():
                n_left[level] -= 1
                if not n_left[level] and n_dealt[level] >= POINTS_TO_CONDEMN:
                    raise InputError(f"No point can exist with {level[0]}={level[1]}. {reason}")
        warnings.warn(impossible_in_words(self.sampling), SimbenchWarning, stacklevel=1)

    @property
    def sampling(self) -> Sampling:
        """How the points were drawn, and those that cannot exist."""
        dealt = _varied(list(self._levels.values()))
        impossible = []
        for point, reason in self._impossible:
            levels = {name: v for name, v in self._levels[point.scenario].items() if name in dealt}
            settings = self._ranged_settings(point) | levels
            impossible.append(ImpossiblePoint(point.number, settings, reason))
        n_points = self._n_points * len(self._makers)
        return Sampling(self._method, n_points, tuple(impossible), min(self._makers))

    @property
    def ranged_factors(self) -> tuple[Factor, ...]:
        """The factor of each range. Its axis has the columns that show it within their text too."""
        factors = []
        for each in self._dimensions:
            paths = list(filter(is_factor, each.paths))
            holders = (_column(path[:2]) for path in paths if len(path) > 2)
            axis = tuple(dict.fromkeys([*map(_column, paths), *holders]))
            factors.append(Factor(axis[0], (), axis=axis, range=each.range))
        return tuple(factors)

    @property
    def listed_columns(self) -> set[str]:
        """The columns that the tables get even if they hold one value."""
        makers = chain.from_iterable(chain.from_iterable(m.values() for m in self._makers.values()))
        ranged = {factor.name for factor in self.ranged_factors}
        return ranged.union(*(maker.listed_columns for _, maker in makers))

    @property
    def axes(self) -> list[Axis]:
        """The lists that were dealt."""
        by_scenario = [self._levels[key] for key in self._scenarios]
        together: dict[tuple[int, ...], list[str]] = defaultdict(list)
        for name in _varied(by_scenario):  # A follower splits the scenarios as its list does.
            texts = [_text(levels.get(name)) for levels in by_scenario]
            together[tuple(map(texts.index, texts))].append(name)
        return [tuple(names) for names in together.values()]


def _settle_outcome(maker: CellMaker, preview: DatasetPreview) -> None:
    """Check the selectors and models against a point's kind of outcome, which no range changes."""
    try:
        maker.settle_outcomes([preview])
    except InputError as error:
        raise _FaultOfAll(str(error)) from None


def _column(path: Path) -> str:
    """Return the column of a setting that has a range."""
    return dotted(path[1:]) if path[0] == "preprocess" else str(column_of(dotted(path)))


def _levels_of(scenario: Scenario) -> dict[str, Setting]:
    """Return a scenario's settings by column, without those that have a range."""
    levels: dict[str, Setting] = {"problem": generator_name(scenario["data"])}
    (resampling,), _ = resampling_schemes(scenario["resampling"], is_real=False)
    levels["scheme"] = resampling.scheme.label
    for section in ("data", "perturb", "preprocess", "resampling", "classifier"):
        for key, value in _settings_in(scenario[section], section):
            if column := column_of(key):
                levels[column] = value
    return levels


def _settings_in(section: dict[str, Any], where: str) -> Iterator[tuple[str, Setting]]:
    """Yield the key and the level of each setting of a section, at any depth."""
    for name, value in section.items():
        key, level = f"{where}.{name}", value
        if isinstance(value, list) and len(value) == 1:
            level = value[0]
        if key == "preprocess.steps":
            yield key, str(value)
        elif key not in ("data.reference", "data._target_") and not is_range(level):
            yield key, as_setting(level)
            if is_node(level):
                yield from _settings_in(level, key)


def _varied(rows: list[dict[str, Setting]]) -> list[str]:
    """Return the columns in which some rows differ, sorted."""
    columns = sorted({name for row in rows for name in row})
    return [name for name in columns if len({row.get(name) for row in rows}) > 1]


def _text(level: Setting) -> str:
    """Return a level as text that is the same for 1 and 1.0."""
    return str(float(level)) if isinstance(level, int) else str(level)
