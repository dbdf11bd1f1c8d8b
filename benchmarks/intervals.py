"""Coverage and width of the intervals over replicates: python -m benchmarks.intervals

Each study is run with 200 replicates, which then stand for the population. docs/statistics.md has
the latest figures. It exits with 1 if any coverage is below 93%.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

import simbench
from simbench.analysis.results import scores_of
from simbench.analysis.summary import interval_over_replicates
from simbench.stats.intervals import plain_t_interval

SAMPLING = "stability=[nogueira,dice] replicates=200 complexity=[]"
#: The first was used to choose the interval; the others only to check it.
STUDIES = {
    "blobs": "experiment=quick selectors=[anova,mutual_info,tree,lasso_codes,random,variance] "
    "replicates=200 complexity=[]",
    "linear": "data=linear data.n_samples=80 data.n_features=40 data.n_relevant=8 "
    "data.snr=[0.25,2,16] selectors=[pearson,bh,mrmr] resampling=fresh resampling.n=3 "
    f"classifier=default {SAMPLING}",
    "two_classes": "data=two_classes data.n_features=50 data.shift=[0.2,0.5,1] "
    "selectors=[anova,bh,relieff] resampling=bootstrap resampling.n=4 classifier=logistic "
    + SAMPLING,
}
MEASURES = (
    "recall", "exact_recovery", "reference_stability", "nogueira", "dice", "accuracy",
    "ranking_auc", "natural_fdr", "natural_recall",
)  # fmt: skip
TRIALS = 2000


def trials(name: str, results: simbench.Results) -> Iterator[dict[str, object]]:
    scores, rng = scores_of(results), np.random.default_rng(0)
    factors = scores.design.factors
    groupings = [["cell"], ["series"], *(["series", f] for f in factors if len(factors) > 1)]
    for measure in filter(scores.has, MEASURES):
        table = scores.replicates.dropna(subset=measure)
        for rows in (rows for by in groupings for _, rows in table.groupby(by)):
            population, n_cells = rows.groupby("replicate")[measure].mean(), rows["cell"].nunique()
            truth, sizes = population.mean(), (rows["k"].max(), rows["n_columns"].max(), n_cells)
            for n in (2, 3, 5, 10, 30):
                values = pd.Series(rng.choice(population, TRIALS * n))
                studies = values.groupby(values.index // n)
                for method, (low, high) in {
                    "default": interval_over_replicates(
                        scores.study, scores.measures[measure], studies, *sizes
                    ),
                    "t": plain_t_interval(n, studies.mean(), studies.var(ddof=0)),
                }.items():
                    is_shown = name == "blobs" and measure == "recall" and n_cells in (1, 6)
                    yield {
                        "of": "one cell" if n_cells == 1 else "several cells",
                        "method": method,
                        "n": n,
                        "coverage": np.mean((low - 1e-9 <= truth) & (truth <= high + 1e-9)),
                        "width": np.mean(high - low) if is_shown else np.nan,
                    }


def main(folder: str = "outputs/intervals") -> int:
    rows = pd.DataFrame(
        row
        for name, line in STUDIES.items()
        for row in trials(name, simbench.run([*line.split(), f"output={folder}/{name}"]))
    )
    table = rows.groupby(["of", "method", "n"]).agg(
        worst_coverage=("coverage", "min"), median_width=("width", "median"), cases=("n", "size")
    )
    print(table.round(3).to_string())
    return int(rows.query("method == 'default'")["coverage"].min() < 0.93)


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
