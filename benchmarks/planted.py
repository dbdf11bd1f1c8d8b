"""Check planted advice where the answer is known: python -m benchmarks.planted [N_FILES]

Blob datasets are written as files. The recall that planting predicts from each file is compared
with the recall on new samples from that file's own centres.
"""

import sys
import tempfile
from itertools import count, cycle, islice, product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

import simbench
from simbench.data.generators import make_blobs, make_planted
from simbench.selectors import AnovaSelector, LassoSelector

SELECTORS = {"anova": AnovaSelector, "lasso": LassoSelector}
SETTINGS = [
    {"sigma": sigma, "n_samples": n_samples, "n_features": n_features}
    for (n_samples, n_features), sigma in product([(100, 500), (60, 200)], [4, 6, 8, 10, 12])
]
N_DRAWS = 20


def mean_recalls(datasets: list[simbench.Dataset]) -> dict[str, float]:
    def recall(selector: type, data: simbench.Dataset) -> float:
        kept = selector(6, random_state=0).fit(scale(data.X), data.y).get_support()
        return float(kept[data.truth.relevant].mean())

    return {name: np.mean([recall(s, data) for data in datasets]) for name, s in SELECTORS.items()}


def check_file(seed: int, settings: dict, folder: Path) -> list[dict]:
    blobs = make_blobs(**settings, random_state=seed)
    pd.DataFrame(blobs.X).add_prefix("g").assign(label=blobs.y).to_csv(
        folder / "f.csv", index=False
    )
    file = simbench.read_dataset(folder / "f.csv", label="label")
    rows = []
    for times in (1, 4):
        sized = settings | {"n_samples": times * settings["n_samples"]}
        draws = range(1, N_DRAWS + 1)
        truth = mean_recalls([make_blobs(**sized, random_state=seed, draw=d) for d in draws])
        planted = {"n_samples": sized["n_samples"], "n_relevant": 6}
        predicted = mean_recalls([make_planted(file, **planted, draw=d) for d in draws])
        rows += [
            {"selector": name, "size": times, "true": truth[name], "predicted": predicted[name]}
            for name in SELECTORS
        ]
    return rows


def main(n_files: int) -> None:
    refused = 0

    def checked(folder: Path):
        nonlocal refused
        for seed, settings in zip(count(1000), cycle(SETTINGS)):
            try:
                yield check_file(seed, settings, folder)
            except simbench.InputError:  # No signal shows, so no estimate is given.
                refused += 1

    with tempfile.TemporaryDirectory() as folder:
        table = pd.DataFrame(
            [row for rows in islice(checked(Path(folder)), n_files) for row in rows]
        )
    table["error"] = table["predicted"] - table["true"]
    table["absolute error"] = table["error"].abs()
    print(f"Means over {n_files} files; {refused} more failed the permutation test.")
    print(table.groupby(["selector", "size"]).mean().round(3))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
