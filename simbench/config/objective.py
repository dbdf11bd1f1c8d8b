"""What tuning or a sweeper optimises, and whether a study can be tuned."""

from collections import defaultdict
from itertools import chain

from simbench.analysis.columns import measures_in
from simbench.config.resources import check_task_count
from simbench.errors import InputError, suggest
from simbench.study.model import Cell, Study, Tuning


def objective_of(asked: list[str], study: Study) -> tuple[str, ...]:
    """Return the columns of the summary to optimise."""
    source = study.cells[0].source
    usual = source.outcome.metrics[0] if source.is_real else "recall"
    names = tuple(usual if name == "auto" else name for name in asked or ["auto"])
    known = list(measures_in(study))
    for name in names:
        if name not in known:
            raise InputError(
                f"The objective '{name}' is no column of the summary. {suggest(name, known)}"
            )
    return names


def cells_to_tune(study: Study) -> list[Cell]:
    """Return the cells of the selectors that have several combinations of settings."""
    by_selector: dict[str, list[Cell]] = defaultdict(list)
    for cell in study.cells:
        by_selector[cell.selector.name].append(cell)
    contested = (
        cells for cells in by_selector.values() if len({c.selector.key for c in cells}) > 1
    )
    return list(chain.from_iterable(contested))


def tuning_of(study: Study, objective: tuple[str, ...], replicates: int) -> Tuning:
    """Refuse what could not be tuned fairly, and return the tuning that is yet to be run."""
    if any(cell.source.is_real for cell in study.cells):
        raise InputError(
            "tune.replicates needs new datasets, and real data has only one, so the winner would "
            "be judged on the rows that chose it. Tune on experiment=implanted, or within each fit "
            "by a search such as GridSearchCV."
        )
    if study.summary is not None:
        raise InputError("This experiment has a summary of its own. Leave tune.replicates out.")
    if len(objective) > 1:
        raise InputError("Tuning names one winner, so it takes one objective.")
    if not (cells := cells_to_tune(study)):
        raise InputError(
            "tune.replicates is set, but no selector has settings to choose from. Give one a list, "
            "as in 'selectors.relieff.n_neighbors=[3,10,30]'."
        )
    check_task_count(replicates * sum(cell.n_tasks // cell.replicates for cell in cells))
    return Tuning(objective[0], replicates)
