"""`simbench stability FILE n_features=P`: score selections that were made elsewhere."""

import warnings

from simbench import measures
from simbench.cli.file_arguments import file_and_settings
from simbench.cli.terminal import print_table
from simbench.config.schema import as_list, check_measures
from simbench.data.io import read_selections
from simbench.errors import InputError, SimbenchWarning
from simbench.stats.estimate import Estimate

USAGE = "simbench stability selections.txt n_features=7129"


def main(words: list[str]) -> int:
    path, settings = file_and_settings(words, ["n_features", "measure", "data.encoding"], USAGE)
    n_features = settings.get("n_features")
    if type(n_features) is not int or n_features < 1:
        given = "is missing" if n_features is None else f"is {n_features!r}"
        raise InputError(
            f"n_features {given}. It is the number of features that the selector chose from, which "
            f"the selections cannot tell, and stability depends on it. Write: {USAGE}"
        )
    numbers: dict[str, int] = {}
    selections = read_selections(path, settings.get("data.encoding"))
    runs = [[numbers.setdefault(name, len(numbers)) for name in run] for run in selections]
    if len(numbers) > n_features:
        raise InputError(
            f"{path} names {len(numbers)} different features, but n_features is {n_features}. "
            "Give the number of all features, selected or not."
        )

    sizes = {len(run) for run in runs}
    usable = {"sets"} | ({"top lists"} if len(sizes) == 1 else set())
    usable |= {"rankings"} if sizes == {n_features} else set()
    names = [name for name, each in measures.STABILITY_MEASURES.items() if each.input in usable]
    if len(sizes) > 1:
        names.remove("kuncheva")  # It is defined for one size only.
    asked = as_list(settings.get("measure", names))
    check_measures("stability", asked)
    for name in asked:
        if name not in names:
            raise InputError(
                f"{name} cannot be computed from these lists of names: it needs equal sizes, whole "
                f"rankings, weights or similarities. Choose from: {', '.join(names)}."
            )

    size = f"{min(sizes)}" if len(sizes) == 1 else f"{min(sizes)} to {max(sizes)}"
    print_table(
        f"{len(runs)} runs, each of {size} features out of {n_features}",
        ["measure", "value (95% interval)", "range", "corrected for chance", "note"],
        [_row(name, runs, n_features) for name in asked],
    )
    print("\nThe intervals are conditional on the data that the runs were drawn from.")
    return 0


def _row(name: str, runs: list[list[int]], n_features: int) -> tuple[str, ...]:
    measure = measures.STABILITY_MEASURES[name]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SimbenchWarning)
        value = measures.stability(runs, n_features, name)
        estimate = Estimate(value, *measures.stability_interval(runs, n_features, name))
    note = "" if measure.input == "sets" else "takes each line as best first"
    note = str(caught[0].message) if caught else note
    return name, estimate.show(".4f"), measure.range, "yes" if measure.corrected else "no", note
