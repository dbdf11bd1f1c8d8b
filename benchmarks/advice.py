"""Check advice against disjoint subsamples of large datasets: python -m benchmarks.advice

Pilots are written as files and go through the product. The truth uses only the selectors
themselves, scikit-learn and scikit-survival.
SIMBENCH_DATA must name the folder of the real data.
"""

import argparse
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import resample
from threadpoolctl import threadpool_limits

import simbench
from benchmarks.advice_problems import DEVELOPMENT, KEPT_ASIDE, OTHER_OUTCOMES
from simbench.api.running import run_config
from simbench.config.build import build_config
from simbench.config.command import parse_command
from simbench.execution.backends.local import InProcess
from simbench.outcomes import outcome_of
from simbench.selectors import AnovaSelector, LassoSelector, TreeSelector

PROBLEMS = DEVELOPMENT | KEPT_ASIDE | OTHER_OUTCOMES
SELECTORS = {"anova": AnovaSelector, "lasso": LassoSelector, "tree": TreeSelector}
N_PAIRS = {"anova": 40, "lasso": 15, "tree": 20}
PILOT_SIZES = (30, 60, 100)
MEASURES = ("reproducibility", "accuracy")


def stratified(y: np.ndarray, size: int, seed: int) -> np.ndarray:
    strata = y["event"] if y.dtype.names else None if y.dtype.kind == "f" else y
    return resample(
        np.arange(len(y)), n_samples=size, replace=False, stratify=strata, random_state=seed
    )


def tested(X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> float:
    """Return the balanced accuracy, R squared or Harrell's C outside the training rows."""
    train, test = (X[rows], y[rows]), (np.delete(X, rows, axis=0), np.delete(y, rows))
    if y.dtype.names:
        from sksurv.linear_model import CoxPHSurvivalAnalysis

        return CoxPHSurvivalAnalysis(X.shape[1], ties="efron").fit(*train).score(*test)
    if y.dtype.kind == "f":
        return Ridge(X.shape[1]).fit(*train).score(*test)
    return balanced_accuracy_score(test[1], SVC(kernel="linear").fit(*train).predict(test[0]))


def truth(X: np.ndarray, y: np.ndarray, selector: str, size: int, k: int) -> dict[str, float]:
    shared, accuracies = [], []
    for seed in range(N_PAIRS[selector]):
        both, tops = stratified(y, 2 * size, seed), []
        first = stratified(y[both], size, seed)
        for half, rows in enumerate((both[first], np.delete(both, first))):
            fit = SELECTORS[selector](k, random_state=2 * seed + half)
            scaler = StandardScaler()
            tops.append(top := fit.fit(scaler.fit_transform(X[rows]), y[rows]).get_support())
            kept = (X[:, top] - scaler.mean_[top]) / scaler.scale_[top]
            accuracies.append(tested(kept, y, rows))
        shared.append((tops[0] & tops[1]).sum() / k)
    return {"true_reproducibility": np.mean(shared), "true_accuracy": np.mean(accuracies)}


def advice(X: np.ndarray, y: np.ndarray, settings: list[str]) -> simbench.Results:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "pilot.csv")
        columns = pd.DataFrame(y if y.dtype.names else {"label": y})
        pd.DataFrame(X).add_prefix("g").join(columns).to_csv(path, index=False)
        words = [
            "experiment=advice",
            f"data.path={path}",
            f"data.outcome={outcome_of(y).name}",
            *settings,
        ]
        return run_config(
            replace(build_config(parse_command(words)), output=None, backend=InProcess())
        )


def check_problem(name: str, options: argparse.Namespace) -> pd.DataFrame:
    X, y = PROBLEMS[name]()
    X = X[:, X.std(axis=0) > 0]
    X = X[:, np.sort(np.random.default_rng(0).permutation(X.shape[1])[: options.features])]
    k, tables = 20 if X.shape[1] > 100 else 10 if X.shape[1] > 40 else 5, []
    for n in (n for n in PILOT_SIZES if n < len(y)):
        sizes = [size for size in (n // 2, n, 2 * n, 4 * n) if 2 * size < len(y) - 10]
        if not sizes:
            continue
        settings = [f"k={k}", f"data.n_samples={sizes}", f"selectors=[{options.selectors}]"]
        for pilot in range(options.pilots):
            rows = stratified(y, n, seed=options.seed + n + pilot)
            tables.append(advice(X[rows], y[rows], settings).summary.assign(pilot=pilot))
    group = (
        name.partition(":")[0]
        if name in OTHER_OUTCOMES
        else "kept aside"
        if name in KEPT_ASIDE
        else "development"
    )
    table = pd.concat(tables).assign(problem=name, group=group)
    # Each outcome's metric stands in the columns of accuracy.
    table.columns = table.columns.str.replace(outcome_of(y).metrics[0], "accuracy")
    cells = table[["selector", "n_samples"]].drop_duplicates().itertuples(index=False)
    return table.merge(pd.DataFrame(cell._asdict() | truth(X, y, *cell, k) for cell in cells))


def errors(table: pd.DataFrame) -> pd.Series:
    found = {}
    for measure in MEASURES:
        true, low, high = (
            table[n] for n in (f"true_{measure}", f"{measure}_low", f"{measure}_high")
        )
        error = table[measure] - true
        found |= {
            (measure, "to pilot"): error[table["n_samples"] <= table["pilot_size"]].abs().mean(),
            (measure, "to 4x"): error.abs().mean(),
            (measure, "bias"): error.mean(),
            (measure, "cover"): true.between(low, high).mean(),
            (measure, "width"): (high - low).median(),
        }
    return pd.Series(found)


def print_errors(table: pd.DataFrame) -> None:
    for by in ([], ["selector"], ["pilot_size"], ["problem"]):
        groups = table.groupby(["group", *by], sort=False)[list(table)]
        print(groups.apply(errors).round(3).to_string(), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--problems", choices=["development", "aside", "other_outcomes", "all"], default="all"
    )
    parser.add_argument("--selectors", default=",".join(SELECTORS))
    parser.add_argument("--features", type=int, default=500, help="keep this many, at random")
    parser.add_argument("--pilots", type=int, default=1, help="of each size")
    parser.add_argument("--seed", type=int, default=1000, help="of the pilots")
    parser.add_argument("--save", help="a CSV file for every prediction and its truth")
    options = parser.parse_args()
    chosen = {
        "development": DEVELOPMENT,
        "aside": KEPT_ASIDE,
        "other_outcomes": OTHER_OUTCOMES,
        "all": PROBLEMS,
    }
    tables = []
    with threadpool_limits(1):
        for name in chosen[options.problems]:
            tables.append(check_problem(name, options))
            if options.save:
                pd.concat(tables).to_csv(options.save, index=False)
    print_errors(pd.concat(tables, ignore_index=True))


if __name__ == "__main__":
    main()
