"""Count the alarms of the checks on values: python -m benchmarks.value_checks [N_DRAWS]

It first draws clean simulated tables, on which every alarm is false. If SIMBENCH_DATA names the
folder of public data, it then prints each alarm on those files, for a reader to judge.
"""

import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from simbench.data import Dataset, load_public
from simbench.data.checks import check_values
from simbench.data.io import read_file
from simbench.outcomes import CLASSES, CONTINUOUS, SURVIVAL
from simbench.outcomes.survival import survival_array
from simbench.preprocessing.steps import Preprocessing

SURVIVAL_FILE = {"outcome": "survival"}
ZELLER = "formats/{}_crc_zeller_msb_mocat_specI.tsv"
#: The settings of each file that needs some. Those that end in _file or _path are files too.
FILES = {
    "hbc/nejm_brca_release.txt": {"label": "Mutation", "classes": ["BRCA1", "BRCA2", "Sporadic"]},
    "mll/mll-leukemia.csv": {},
    "mll/MLL.csv": {},
    "golub/golub-train.csv": {"test_path": "golub/golub-test.csv"},
    "dlbcl/DLBCL-Stanford.arff": {},
    "formats/all_aml_test.gct": {"label_file": "formats/all_aml_test.cls"},
    "formats/SRBCT.arff": {},
    "formats/GSE27174_series_matrix.txt.gz": {"label": "infection status"},
    ZELLER.format("feat"): {"label_file": ZELLER.format("label")},
    "formats/airway_scaledcounts.csv": {
        "label_file": "formats/airway_metadata.csv",
        "label": "dex",
    },
    "formats/brown-selected.tab": {},
    "formats/colon.mat": {},
    "formats/ST000291.xlsx": {"label": "Treatment"},
    "formats/Data2HM.csv": {"label_file": "formats/targets.csv", "label": "grupos"},
    "formats/10x_pbmc68k_reduced.h5ad": {"label": "bulk_labels"},
    "formats/human_cachexia.csv": {"label": "Muscle loss"},
    "omics/dlbcl_lenz.csv.gz": SURVIVAL_FILE,
    "omics/nki.csv.gz": SURVIVAL_FILE,
    "omics/dlbcl_rosenwald.csv.gz": SURVIVAL_FILE,
    "omics/gse7390.csv.gz": SURVIVAL_FILE,
    "omics/tcga_ovarian.csv.gz": SURVIVAL_FILE,
    "omics/tcga_hnscc.csv.gz": SURVIVAL_FILE,
    "omics/riboflavin.csv.gz": {"label": "y", "outcome": "continuous"},
    "omics/eyedata.csv.gz": {"label": "y", "outcome": "continuous"},
    "omics/gasoline.csv.gz": {"label": "octane", "outcome": "continuous"},
    "omics/montgomery_pickrell.csv.gz": {"label": "sex"},
    "omics/bladderbatch.csv.gz": {"label": "cancer", "batch": "batch"},
    "omics/pbmc_facs.csv.gz": {"label": "celltype", "ignore": "total_umi"},
    "omics/t2d.csv.gz": {"label": "status"},
}
LAWS = ("normal", "one factor", "heavy tails", "skewed", "counts", "sparse", "genotypes", "gaps")


def clean_features(law: str, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Draw features of one of the `LAWS`."""
    normal, common = rng.normal(size=shape), rng.normal(size=(shape[0], 1))
    means = np.exp(rng.normal(0, 1.5, shape[1]) + 0.5 * common + 0.5 * normal)
    return {
        "normal": normal,
        "one factor": 3 * common + normal,
        "heavy tails": rng.standard_t(2, shape),
        "skewed": np.exp(1.5 * normal + 0.5 * common),
        "counts": rng.poisson(30 * means),
        "sparse": rng.poisson(0.05 * means),
        "genotypes": np.digitize(normal + 2 * common, [1, 3]),
        "gaps": np.where(rng.random(shape) < rng.uniform(0, 0.5, shape[1]), np.nan, normal),
    }[law].astype(float)


def clean_tables(n_draws: int) -> Iterator[tuple[str, Dataset]]:
    """Yield tables whose outcome depends on three features, a third of whose rows are a cohort."""
    shapes, outcomes = [(24, 1000), (90, 300), (600, 20)], [CLASSES, CONTINUOUS, SURVIVAL]
    for seed, (_, law, shape, outcome) in enumerate(
        product(range(n_draws), LAWS, shapes, outcomes)
    ):
        rng = np.random.default_rng(seed)
        X = clean_features(law, shape, rng)
        own = np.nan_to_num(X[:, :3] - X[:, 3:6])  # Free of the samples' depths.
        risk = np.sign(own).sum(axis=1) * (law != "counts") + rng.normal(size=len(X))
        times, ends = rng.exponential(np.exp(-risk)), rng.exponential(3, len(X))
        y = {
            CLASSES: (risk > np.median(risk)).astype(int),
            CONTINUOUS: risk,
            SURVIVAL: survival_array(times < ends, np.minimum(times, ends)),
        }[outcome]
        names = tuple(f"g{column}" for column in range(shape[1]))
        held_out = np.arange(len(X)) % 3 == 0
        yield f"{law}, {shape}", Dataset(X, y, names, held_out=held_out, outcome=outcome)


def real_tables(folder: Path) -> Iterator[tuple[str, Dataset]]:
    """Yield each public file with its usual outcome, and scikit-learn's bundled sets."""
    suite = {f"suite/{path.name}": {} for path in sorted(folder.glob("suite/*.mat"))}
    for name, settings in (FILES | suite).items():
        paths = {k: folder / v for k, v in settings.items() if k.endswith(("_file", "_path"))}
        with warnings.catch_warnings(action="ignore"):
            yield name, read_file(folder / name, **settings | paths).dataset
    for name in ("breast_cancer", "wine", "digits"):
        yield name, load_public(name)


def main(n_draws: int = 10) -> None:
    alarms, n_tables = Counter(), 0
    for name, dataset in clean_tables(n_draws):
        alarms.update(f"{finding.check} on {name}" for finding in check_values(dataset))
        n_tables += 1
    print(f"{alarms.total()} alarms on {n_tables} clean simulated tables: {dict(alarms)}")
    if folder := os.environ.get("SIMBENCH_DATA"):
        for name, dataset in real_tables(Path(folder)):
            # With a logarithm asked for, the check on values that are logged already runs too.
            findings = check_values(dataset, [Preprocessing(log=True, log_floor=1e-9)])
            print(name, dataset.X.shape, "" if findings else "quiet", flush=True)
            for finding in findings:
                print(f"    {finding.check}: {finding.text.partition('. ')[0]}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
