"""The columns of the result tables, and their names in plain words."""

from simbench.study.model import Study

RECOVERY = (
    "recall",
    "precision",
    "exact_recovery",
    "false_discovery_rate",
    "ranking_auc",
    "success_index",
)
RUN_COLUMNS = (
    "replicate",
    "resample",
    "selector",
    "status",
    "message",
    "top_k",
    "reference_top_k",
    "recall",
    "reference_stability",
    "seconds",
    *RECOVERY[1:],
    "accuracy",
    "by_lot",
    "natural_size",
    "natural_recall",
    "natural_precision",
)
RESULT_COLUMNS = ("task", "seed", "k", "dataset", "cell", "series", "bayes_error", *RUN_COLUMNS)

WORDS = {
    "recall": "recall",
    "exact_recovery": "exact recovery",
    "reference_stability": "reference stability",
    "nogueira": "Nogueira stability",
    "dice": "Dice stability",
    "footrule": "footrule stability",
    "accuracy": "balanced accuracy",
    "seconds": "seconds per fit",
    "n_samples": "samples",
    "n_features": "features",
    "sigma": "sigma",
    "imbalanced": "imbalance",
    "problem": "dataset",
    "series": "selector",
    "bayes_error": "Bayes error",
}


def in_words(column: str) -> str:
    """Return a column's name for a sentence or an axis label."""
    if column.endswith("_relevant") and column != "n_relevant":
        return f"{column.removesuffix('_relevant')} on the relevant features"
    return WORDS.get(column, column.replace("_", " "))


def recorded_facts(study: Study) -> list[str]:
    """Return the columns that say how hard each dataset is."""
    complexity = [name + suffix for name in study.complexity for suffix in ("_relevant", "")]
    return [*complexity, "bayes_error"]
