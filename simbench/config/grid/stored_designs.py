"""Unite the sampled designs or the precision targets of stored studies, or refuse them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from simbench.errors import InputError
from simbench.study.model import Cell, ImpossiblePoint, Range, Sampling, Study
from simbench.study.nodes import as_setting


def points_per_seed(study: Study) -> int:
    """Return the `design.n` of a sampled study."""
    assert study.sampling is not None
    return study.sampling.n_points // len(study.root_seeds)


def on_one_design(studies: Sequence[Study]) -> list[Study]:
    """Return the studies with the points and the `sampling` that one command would give them.

    Grids are returned as they are.
    """
    samplings = [study.sampling for study in studies if study.sampling]
    if not samplings:
        return list(studies)
    if len(samplings) < len(studies):
        raise InputError(
            "Some of these studies are grids and some are sampled designs, which make no one "
            "design. Merge each kind by itself."
        )
    _check_same_ranges(studies)
    n_points = _common_size(studies, samplings)
    seeds = sorted({seed for study in studies for seed in study.root_seeds})
    renumbered = [_renumbered(study, seeds, n_points) for study in studies]
    _check_same_levels(renumbered)

    impossible = _impossible_in_any(renumbered)
    in_order = tuple(impossible[number] for number in sorted(impossible))
    sampling = Sampling(samplings[0].method, n_points * len(seeds), in_order, seeds[0])
    possible = [[c for c in study.cells if c.point not in impossible] for study in renumbered]
    if not any(possible):
        raise InputError("No point can exist in all of these studies. Give them the same k.")
    return [
        replace(study, cells=tuple(cells), sampling=sampling)
        for study, cells in zip(renumbered, possible, strict=True)
    ]


def _impossible_in_any(studies: Sequence[Study]) -> dict[int, ImpossiblePoint]:
    """Return the points to leave out. One command does so if any of its jobs cannot have them."""
    samplings = filter(None, (study.sampling for study in reversed(studies)))
    return {each.point: each for sampling in samplings for each in sampling.impossible}


def _check_same_ranges(studies: Sequence[Study]) -> None:
    """Refuse designs whose points together would cover no box of ranges evenly."""
    ranges: list[set[tuple[str, Range]]] = [
        {(factor.name, factor.range) for factor in study.factors or () if factor.range}
        for study in studies
    ]
    if differing := set.union(*ranges) - set.intersection(*ranges):
        raise InputError(
            f"These studies differ in the range of {min(name for name, _ in differing)}, so their "
            "points make no one design. Run one study over ranges that cover both."
        )


def _common_size(studies: Sequence[Study], samplings: list[Sampling]) -> int:
    """Return the `design.n` whose points include those of all the studies."""
    first, *others = dict.fromkeys(sampling.method for sampling in samplings)
    if others:
        raise InputError(
            f"These studies have design={first} and design={others[0]}, and a study has only one. "
            f"Run one of them again with the other's: simbench rerun DIR design={first}"
        )
    sizes: dict[int, set[int]] = defaultdict(set)
    for study in studies:
        for seed in study.root_seeds:
            sizes[seed].add(points_per_seed(study))
    # The points of a Latin hypercube are not among those of a larger one.
    needed = {n for ns in sizes.values() for n in (ns if first == "lhs" else [max(ns)])}
    if len(needed) > 1:
        raise InputError(
            "These studies differ in design.n, and the points of one are not among the other's. "
            f"First give each the same: simbench rerun DIR design.n={max(needed)}"
        )
    return needed.pop()


def _renumbered(study: Study, seeds: list[int], n_points: int) -> Study:
    """Return a study whose points count on through those of all the root seeds."""
    assert study.sampling is not None
    own_seeds, own_n = sorted(study.root_seeds), points_per_seed(study)

    def number(point: int) -> int:
        return seeds.index(own_seeds[point // own_n]) * n_points + point % own_n

    def placed(cell: Cell) -> Cell:
        assert cell.point is not None
        column = {"root_seed": own_seeds[cell.point // own_n]} if len(seeds) > 1 else {}
        return replace(cell, point=number(cell.point), settings=cell.settings | column)

    impossible = (replace(each, point=number(each.point)) for each in study.sampling.impossible)
    sampling = replace(study.sampling, impossible=tuple(impossible))
    return replace(study, cells=tuple(map(placed, study.cells)), sampling=sampling)


def _check_same_levels(studies: Sequence[Study]) -> None:
    """Refuse a point that has two datasets or ways of testing.

    They would share its random numbers, and a surface takes its points for independent.
    """
    known: dict[int | None, dict[str, Any]] = {}
    for cell in (cell for study in studies for cell in study.cells):
        levels = {
            "data or perturb": (cell.data_key, cell.reference and cell.reference.key),
            "preprocess": cell.preprocessing,
            "resampling": cell.resampling,
            "classifier": cell.classifier and cell.classifier.key,
        }
        first = known.setdefault(cell.point, levels)
        if differing := [name for name in levels if levels[name] != first[name]]:
            raise InputError(
                f"These studies differ under {differing[0]} at the same points, which would then "
                "not be independent. Run one of them with another seed, or give the levels as a "
                "list in one command."
            )


def check_same_precision(studies: Sequence[Study]) -> None:
    """Refuse studies whose replicates together follow no one rule for stopping."""
    precision, *others = dict.fromkeys(study.precision for study in studies)
    if others:
        asked = next(each for each in (precision, *others) if each)
        raise InputError(
            "These studies differ in precision, or in its objective or its cap, and a study has "
            "one rule for its replicates. First give each the same, which keeps its fits: simbench "
            f"rerun DIR precision={asked.half_width:g} replicates={asked.cap} "
            f"'objective={as_setting(asked.objective)}'"
        )
    starts: dict[str, int] = {}
    for cell in (cell for study in studies for cell in study.cells if precision):
        if starts.setdefault(cell.data_key, cell.numbers[0]) != cell.numbers[0]:
            raise InputError(
                "These studies have a precision and differ in first_replicate, but the replicates "
                "of two stopped runs follow no one rule. Share such a study by its datasets."
            )


def with_equal_replicates(cells: Sequence[Cell]) -> tuple[Cell, ...]:
    """Give each cell all the replicates of its dataset, as `precision` does in one command."""
    numbers: dict[str, set[int]] = defaultdict(set)
    for cell in cells:
        numbers[cell.data_key].update(cell.numbers)
    return tuple(cell.with_replicates(numbers[cell.data_key]) for cell in cells)
