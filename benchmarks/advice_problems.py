"""Large datasets from which pilots are drawn, and whose own subsamples give the truth."""

import os
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits

import simbench
from simbench.data.generators import make_linear

Problem = tuple[np.ndarray, np.ndarray]
N_SIMULATED, WIDTH = 2000, 1000


def _path(name: str) -> Path:
    return Path(os.environ["SIMBENCH_DATA"], name)


@cache
def _omics(name: str) -> pd.DataFrame:
    return pd.read_csv(_path(f"omics/{name}.csv.gz"), engine="pyarrow")


def cell_types(*patterns: str, logged: bool = True) -> Problem:
    table = _omics("pbmc_facs")
    matches = np.array([table["celltype"].str.contains(pattern) for pattern in patterns])
    table = table[matches.any(axis=0)]
    X = table.iloc[:, 4:].to_numpy(float)
    if logged:
        X = np.log1p(X / table[["total_umi"]].to_numpy() * 1e4)
    return X, matches[:, matches.any(axis=0)].argmax(axis=0)


def column_of(name: str, label: str) -> Problem:
    table = _omics(name)
    return table.loc[:, "event":].iloc[:, 1:].to_numpy(float), pd.factorize(table[label])[0]


def survival_of(name: str) -> Problem:
    table = _omics(name)
    y = np.rec.fromarrays([table["event"] == 1, table["time"]], names="event,time")
    return column_of(name, "event")[0], np.asarray(y)


def gene_from_the_others(gene: str) -> Problem:
    table = _omics("pbmc_facs")
    logs = np.log1p(table.iloc[:, 4:].div(table["total_umi"], axis=0) * 1e4)
    (name,) = (column for column in logs if column == gene or column.endswith(f"_{gene}"))
    return logs.drop(columns=name).to_numpy(), logs[name].to_numpy()


def response_of(name: str) -> Problem:
    table = _omics(name)
    return table.iloc[:, 2:].to_numpy(float), table.iloc[:, 1].to_numpy(float)


def linear(outcome: str) -> Problem:
    data = make_linear(
        outcome=outcome, n_samples=N_SIMULATED, n_features=500, n_relevant=20, correlation=0.5
    )
    return data.X, data.y


def shuffled(problem: Callable[[], Problem]) -> Problem:
    X, y = problem()
    return X, np.random.default_rng(1).permutation(y)


def zeller() -> Problem:
    files = (_path(f"formats/{kind}_crc_zeller_msb_mocat_specI.tsv") for kind in ("feat", "label"))
    with warnings.catch_warnings(action="ignore"):
        data = simbench.read_dataset(next(files), label_file=next(files))
    return np.log10(data.X + 1e-6), pd.factorize(data.y)[0]


def cachexia() -> Problem:
    data = simbench.read_dataset(_path("formats/human_cachexia.csv"))
    return data.X, pd.factorize(data.y)[0]


def dense() -> Problem:
    """Skewed concentrations that all follow one factor, on which the classes differ."""
    rng, y = np.random.default_rng(5), np.arange(N_SIMULATED)[:, None] % 2
    loadings, factor = rng.uniform(0.5, 0.85, 63), rng.normal(size=y.shape) + 0.9 * y
    own = np.sqrt(1 - loadings**2) * rng.normal(size=(N_SIMULATED, 63)) + y * rng.normal(
        0, 0.12, 63
    )
    return np.exp(loadings * factor + own), y.ravel()


def digits(*kept: int) -> Problem:
    X, y = load_digits(return_X_y=True)
    return X[np.isin(y, kept)], pd.factorize(y[np.isin(y, kept)])[0]


def counts() -> Problem:
    """Negative binomial counts with library sizes, of which 15% have a fold change."""
    rng, y = np.random.default_rng(2), np.arange(N_SIMULATED) % 2
    effects = rng.laplace(0, 0.25, WIDTH) * (rng.random(WIDTH) < 0.15)
    logs = rng.normal(2, 1.5, WIDTH) + rng.normal(0, 0.3, (N_SIMULATED, 1)) + np.outer(y, effects)
    return np.log2(1 + rng.negative_binomial(4, 4 / (4 + np.exp(logs)))), y


def heavy_tails() -> Problem:
    rng, y = np.random.default_rng(3), np.arange(N_SIMULATED) % 2
    X = rng.standard_t(3, (N_SIMULATED, WIDTH))
    X[:, :20] += y[:, None]
    return X, y


def blocks() -> Problem:
    """Blocks of 50 features with correlation 0.7, and no signal."""
    rng = np.random.default_rng(4)
    common = rng.normal(size=(N_SIMULATED, WIDTH // 50)).repeat(50, axis=1)
    return 0.7**0.5 * common + 0.3**0.5 * rng.normal(size=common.shape), np.arange(N_SIMULATED) % 2


#: The method was chosen, and its constants were set, on these.
DEVELOPMENT: dict[str, Callable[[], Problem]] = {
    "CD8 against CD4 cells": partial(cell_types, "^CD8", "^CD4"),
    "B against NK cells": partial(cell_types, "CD19", "NK"),
    "B, NK and CD8 cells": partial(cell_types, "CD19", "NK", "^CD8"),
    "T cells, shuffled": partial(shuffled, partial(cell_types, "^CD8", "^CD4")),
    "nki, death": partial(column_of, "nki", "event"),
    "Zeller, cancer": zeller,
    "breast cancer": partial(load_breast_cancer, return_X_y=True),
    "cachexia": cachexia,
    "simulated dense signal": dense,
    "simulated counts": counts,
    "simulated heavy tails": heavy_tails,
    "simulated blocks, null": blocks,
}
#: These were first run when the method was final.
KEPT_ASIDE: dict[str, Callable[[], Problem]] = {
    "naive against memory CD4 cells": partial(cell_types, "CD25- Naive", "Memory"),
    "CD34 cells against monocytes, raw counts": partial(cell_types, "CD34", "CD14", logged=False),
    "dlbcl_lenz, death": partial(column_of, "dlbcl_lenz", "event"),
    "dlbcl_lenz, cohort": partial(column_of, "dlbcl_lenz", "cohort"),
    "dlbcl_rosenwald, shuffled": partial(shuffled, partial(column_of, "dlbcl_rosenwald", "event")),
    "digits 3, 5 and 8": partial(digits, 3, 5, 8),
}


#: The allowances for R squared and Harrell's C were set on these, with the pilots of seed 1000.
OTHER_OUTCOMES: dict[str, Callable[[], Problem]] = {
    "continuous: NKG7 in blood cells": partial(gene_from_the_others, "NKG7"),
    "continuous: riboflavin": partial(response_of, "riboflavin"),
    "continuous: eyedata": partial(response_of, "eyedata"),
    "continuous: simulated": partial(linear, "continuous"),
    "survival: nki": partial(survival_of, "nki"),
    "survival: dlbcl_lenz": partial(survival_of, "dlbcl_lenz"),
    "survival: dlbcl_rosenwald, shuffled": partial(
        shuffled, partial(survival_of, "dlbcl_rosenwald")
    ),
    "survival: simulated": partial(linear, "survival"),
}
