"""The columns of the result tables, and their names in plain words."""

from simbench.measures.registry import MEASURES, measures_of
from simbench.study.model import Study

#: runs.csv has these even where they have no value.
ALWAYS_IN_RUNS = (
    "replicate", "resample", "selector", "status", "message", "top_k", "reference_top_k",
    "recall", "reference_stability", "seconds",
)  # fmt: skip
# Released columns keep their order. The registry's other measures follow them.
_RELEASED_ORDER = (
    "precision", "exact_recovery", "false_discovery_rate", "ranking_auc", "success_index",
    "accuracy", "by_lot", "natural_size",
)  # fmt: skip
PER_TASK = tuple(measure.name for measure in measures_of("fits", "task", "classifier"))
RUN_COLUMNS = tuple(dict.fromkeys((*ALWAYS_IN_RUNS, *_RELEASED_ORDER, *PER_TASK, "natural_subset")))
RUN_NAMES = {name: MEASURES[name].per_run for name in PER_TASK if MEASURES[name].per_run}
RESULT_COLUMNS = (
    "task",
    "seed",
    "k",
    "dataset",
    "cell",
    "series",
    "bayes_error",
    *RUN_COLUMNS,
    *RUN_NAMES.values(),
)


def difficulty_columns(study: Study) -> list[str]:
    """Return the columns that say how hard each dataset is."""
    complexity = [name + suffix for name in study.complexity for suffix in ("_relevant", "")]
    return [*complexity, "bayes_error"]
