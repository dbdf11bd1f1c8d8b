"""`simbench inspect FILE`: what is understood of a file, and how hard its problem is."""

import inspect

import numpy as np

from simbench import measures
from simbench.cli.file_arguments import file_and_settings
from simbench.cli.terminal import print_table
from simbench.config.schema import as_list, check_measures
from simbench.data.io import read_dataset, read_file
from simbench.data.io.confounders import confounders
from simbench.data.value_kinds import suitable_preprocessing
from simbench.outcomes import CLASSES
from simbench.preprocessing.columns import impute

# Past these sizes the measures take minutes, so they wait to be asked for.
MAX_ROWS, MAX_CELLS = 3000, 5_000_000


def main(words: list[str]) -> int:
    parameters = inspect.signature(read_dataset).parameters
    keys = [f"data.{name}" for name in parameters if name != "path"]
    path, settings = file_and_settings(
        words, [*keys, "complexity"], "simbench inspect samples.csv data.label=status"
    )
    asked = settings.pop("complexity", None)
    names = list(measures.COMPLEXITY_MEASURES) if asked is None else as_list(asked)
    check_measures("complexity", names)
    arguments = {key.removeprefix("data."): value for key, value in settings.items()}
    reading = read_file(path, **arguments)
    print_table(path, ["", ""], reading.describe())

    X, y = (dataset := reading.dataset.training_rows()).X, dataset.y
    covariates = [*filter(None, as_list(arguments.get("covariates")))]
    for advice in (
        *confounders(
            dataset, filter(None, [arguments.get("group")]), arguments.get("batch"), covariates
        ),
        suitable_preprocessing(X),
    ):
        if advice:
            print(f"\n{advice}")
    if dataset.outcome is not CLASSES:
        print("\nComplexity is measured on classes only.")
    elif asked is None and (len(X) > MAX_ROWS or X.size > MAX_CELLS):
        print("\nAt this size complexity is slow. To have it, add 'complexity=[F1,N3,N4]'.")
    elif names:
        values = measures.complexity(impute(X, X[:0])[0], y, names)
        print_table(
            "Complexity (higher is harder)" + (", after imputing" if np.isnan(X).any() else ""),
            ["", "", ""],
            [(n, f"{values[n]:.3f}", measures.COMPLEXITY_MEASURES[n].description) for n in names],
        )
    return 0
