"""The report's comparisons and effects, as tidy tables."""

from collections.abc import Sequence

import pandas as pd

from simbench.analysis.standings import standings
from simbench.analysis.study_tables import StudyTables
from simbench.errors import InputError, suggest
from simbench.stats.comparison import Comparison
from simbench.stats.effects import VarianceShares, factor_effects
from simbench.stats.estimate import Estimate

NOT_ENOUGH = "not enough evidence"
ENDS = ("", "_low", "_high")


def check_measure(tables: StudyTables, measure: str) -> None:
    known = [n for n, each in tables.measures.items() if tables.has(n) and n in tables.replicates]
    if measure not in known:
        raise InputError(f"This study has no values of {measure!r}. {suggest(measure, known)}")


def checked_axes(tables: StudyTables, names: str | Sequence[str] | None, *more: str) -> list[str]:
    """Return one or several names of axes as a list."""
    names = [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))
    design = tables.design
    axes = [*design.factors, *(axis for axis in design.axes if axis not in design.selector_axes)]
    for name in names:
        if name not in (known := dict.fromkeys([*axes, "dataset", *more])):
            raise InputError(f"This study has no axis {name!r}. {suggest(name, known)}")
    return names


def _simulated(tables: StudyTables, measure: str) -> pd.DataFrame:
    check_measure(tables, measure)
    if tables.main["is_real"].all():
        raise InputError(
            "Comparisons and effects rest on independent replicates, which real data lacks. Read "
            "the intervals in .summary, or simulate data like yours with experiment=implanted."
        )
    return tables.simulated_replicates


def overall_comparison(tables: StudyTables, measure: str) -> Comparison | None:
    return Comparison.of(_simulated(tables, measure), measure, tables.design.factors)


def differences(tables: StudyTables, measure: str, by: list[str]) -> pd.DataFrame:
    """Return a row per pair of selectors, the better first, at each level of `by`."""
    overall = overall_comparison(tables, measure)
    places: list[tuple[list[object], Comparison | None]] = [([], overall)]
    if by:
        found = standings(tables, measure, by, tables.main[~tables.main["is_real"]])
        places = [(each.means[by].iloc[0].tolist(), each.comparison) for each in found]
    rows = [
        (*levels, *pair, *each.difference(*pair), _pair_verdict(each, *pair), len(each.means))
        for levels, each in places
        if each is not None
        for pair in each.pairs
    ]
    ends = (f"difference{end}" for end in ENDS)
    return pd.DataFrame(rows, columns=[*by, "selector", "against", *ends, "verdict", "replicates"])


def _pair_verdict(comparison: Comparison, first: str, second: str) -> str:
    if not comparison.is_enough:
        return NOT_ENOUGH
    return "ahead" if comparison.is_ahead(first, second) else "no difference shown"


def effects(tables: StudyTables, measure: str) -> pd.DataFrame:
    """Return a row per factor: its largest effect on a measure, and its share of the variance."""
    table, factors = _simulated(tables, measure), tables.design.factors
    shares, rows = VarianceShares.of(table, measure, factors), []
    for each in factor_effects(table, measure, factors):
        verdict = "has an effect" if each.is_shown else "no effect shown"
        change = each.change if each.is_enough else Estimate(each.change.value)
        share = (
            shares.share(each.factor)
            if shares and shares.has(each.factor)
            else Estimate(float("nan"))
        )
        levels = each.factor, each.start, each.end
        rows.append(
            (*levels, *change, verdict if each.is_enough else NOT_ENOUGH, *share, each.n_replicates)
        )
    changes, parts = ([name + end for end in ENDS] for name in ("change", "share"))
    columns = ["factor", "start", "end", *changes, "verdict", *parts, "replicates"]
    # Without this, a column of levels would turn False into 0.0.
    table = pd.DataFrame(rows, columns=columns, dtype=object)
    return table.astype(dict.fromkeys([*changes, *parts], float) | {"replicates": int})
