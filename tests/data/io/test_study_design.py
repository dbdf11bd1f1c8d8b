"""Batches, covariates, categorical features, confounders and test cohorts."""

import re

import numpy as np
import pandas as pd
import pytest

from simbench import InputError, SimbenchWarning, read_dataset
from simbench.analysis.caveats import caveats
from simbench.data.generators import make_counts
from simbench.data.io.diagnostics import suitable_preprocessing

QUICK = "selectors=anova resampling.n=10 shuffles.n=0 complexity=[] k=3 k_curve=[]"


def cohort(seed=0, n=60):
    """Genes 0 to 2 differ by status. Genes 3 to 9 differ by lab, which goes with the status."""
    rng, is_ill = np.random.default_rng(seed), np.arange(n) % 2 == 1
    is_north = is_ill ^ (np.arange(n) % 10 < 2)
    X = rng.normal(8, 1, (n, 30)) + 2 * np.outer(is_ill, np.arange(30) < 3)
    X[:, 3:10] += 9 * is_north[:, None]
    table = pd.DataFrame(X.round(3), [f"c{seed}s{i}" for i in range(n)]).add_prefix("gene-")
    facts = {
        "status": np.where(is_ill, "ill", "well"),
        "lab": np.where(is_north, "north", "south"),
        "age": np.repeat(rng.integers(30, 80, n // 2), 2),
        "stage": np.repeat(rng.choice(["I", "II", "III"], n // 2), 2),
    }
    return table.assign(**facts).rename_axis("sample")


@pytest.fixture
def saved(tmp_path):
    def save(table, name="train.csv"):
        table.to_csv(tmp_path / name)
        return tmp_path / name

    return save


@pytest.mark.parametrize("in_sheet", [False, True])
def test_named_annotations_come_from_the_table_or_its_sheet(saved, in_sheet):
    table = cohort()
    files = (
        [saved(table.iloc[:, :30].T), None, saved(table.iloc[::-1, 30:], "sheet.csv")]
        if in_sheet
        else [saved(table)]
    )
    data = read_dataset(*files, batch="LAB", covariates=["age"], categorical="stage")
    assert data.feature_names[29:] == ("gene-29", "stage=I", "stage=II", "stage=III")
    assert data.y.tolist() == table["status"].tolist()
    assert data.batch.tolist() == table["lab"].tolist()
    assert data.covariates[:, 0].tolist() == table["age"].tolist()
    assert data.X[:, 31].tolist() == (table["stage"] == "II").tolist()


@pytest.mark.filterwarnings("ignore::simbench.SimbenchWarning")
def test_a_confounder_is_named_and_its_cure_works(study_tables, saved):
    line = f"data=file data.path={saved(cohort())} data.label=status {QUICK}"
    naive = study_tables(line)
    assert naive.signature.set_index("feature")["q_value"].filter(regex="-[3-9]$").max() < 0.05
    (warning,) = (each for each in caveats(naive) if "annotation" in each)
    assert re.search(r"'lab'.*36%", warning)
    cured = study_tables(f"{line} {warning.partition('add ')[2]}")
    assert set(cured.signature.query("in_signature")["feature"]) == {"gene-0", "gene-1", "gene-2"}
    assert not any("annotation" in each for each in caveats(cured))


@pytest.mark.parametrize(
    ("settings", "cure"),
    [
        ("", "data.batch=lab preprocess.adjust=true"),
        ("data.covariates=[lab]", "preprocess.adjust=true"),
        (
            "data.batch=day data.covariates=[age]",
            "'data.covariates=[age,lab]' preprocess.adjust=true",
        ),
    ],
)
def test_a_confounders_cure_keeps_the_design_that_is_named(cli, saved, settings, cure):
    table = cohort().assign(day=[*"aabb"] * 15, age=np.arange(60) // 2 % 7 + 40.5)
    out = cli(f"inspect {saved(table)} data.label=status complexity=[] {settings}")[1]
    (line,) = (line for line in out.splitlines() if "annotation 'lab'" in line)
    assert line.endswith(f"add {cure}")


def test_a_survival_file_is_offered_its_settings_and_its_ids_are_no_confounder(cli, saved):
    table = (
        cohort()
        .filter(like="gene")
        .assign(
            patient_id=range(101, 161),
            time=np.arange(60) + 0.5,
            event=[1, 1, 0] * 20,
            er=[*"np"] * 30,
        )
    )
    assert "data.time" in cli(f"inspect {saved(table)}")[2]
    status, out, _ = cli(f"inspect {saved(table)} data.outcome=survival")
    assert status == 0 and "annotation 'patient_id'" not in out


def test_inspect_names_a_leak(cli, saved):
    table = cohort().assign(treated=lambda each: each["status"].map({"ill": "yes", "well": "no"}))
    out = " ".join(cli(f"inspect {saved(table)} data.label=status complexity=[]")[1].split())
    assert re.search(r"'treated'.*100%.*p = 0\.001.*data\.group=treated", out)


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({"lab": [*"ab"] * 30}, {"batch": "lab"}, r"batch.*covariates.*label"),
        ({"lab": [*"abcd"] * 15}, {"batch": "lab"}, r"batch.*covariates.*label"),
        ({"age": [np.inf, *range(59)]}, {"covariates": "age"}, r"'age'.*'c0s0'"),
        ({}, {"batch": "status"}, r"data\.batch.*'status'"),
        ({}, {"batch": "labb"}, r"'labb'.*'lab'"),
        (
            {"age": ["NA"] + [50, 60, 70] * 19 + [1, 2]},
            {"covariates": "age"},
            r"data.ignore=\[c0s0\]",
        ),
        ({"age": ["90+"] + [50, 60, 70] * 19 + [1, 2]}, {"covariates": "age"}, r"'age'.*'90\+'"),
        ({}, {"batch": "lab", "covariates": ["lab"]}, r"data\.batch.*data\.covariates.*'lab'"),
        ({}, {"test_label_file": "sheet.csv"}, "data.test_path"),
    ],
)
@pytest.mark.filterwarnings("ignore::simbench.SimbenchWarning")
def test_a_design_that_cannot_serve_is_refused(saved, change, settings, message):
    with pytest.raises(InputError, match=message):
        read_dataset(saved(cohort().assign(**change)), "status", **settings)


def test_a_test_cohort_is_matched_by_name_and_accounted_for(saved):
    train, test = cohort().iloc[:, :31], cohort(1, 20).iloc[:, :31]
    other = (
        pd.concat([test, train[:1]])
        .drop(columns="gene-7")
        .iloc[:, ::-1]
        .assign(extra=np.arange(21) / 7)
    )
    other = other.assign(status=other["status"].str.upper()).rename(
        columns=lambda name: name.replace("-", ".")
    )
    account = (
        "lacks them: 1 feature \\('gene-7'\\).*not used: 1 feature \\('extra'\\).*copies.*'c0s0'"
    )
    with pytest.warns(SimbenchWarning, match=account):
        data = read_dataset(saved(train), "status", test_path=saved(other, "test.csv"))
    assert data.X[data.held_out].tolist() == test[list(data.feature_names)].to_numpy().tolist()
    assert data.y[data.held_out].tolist() == test["status"].tolist()


def test_no_fit_sees_the_test_cohort(results, saved):
    train, test = cohort().iloc[:, :31], cohort(1, 20).iloc[:, :31]
    line = (
        f"data=file data.path={saved(train)} {QUICK} preprocess.normalize=quantile selectors=lasso"
    )
    flipped = test.assign(status=test["status"][::-1].to_numpy())
    alone, honest, wrong = (
        results(f"{line} {more}")
        for more in (
            "",
            f"data.test_path={saved(test, 'a.csv')}",
            f"data.test_path={saved(flipped, 'b.csv')}",
        )
    )
    assert (
        alone.runs["top_k"].tolist()
        == honest.runs["top_k"].tolist()
        == wrong.runs["top_k"].tolist()
    )
    assert alone.signature.drop(columns="dataset").equals(wrong.signature.drop(columns="dataset"))
    assert (honest.runs["accuracy"] + wrong.runs["accuracy"]).to_numpy() == pytest.approx(1)
    assert honest.summary["accuracy"][0] > 0.75


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda test: test.rename(columns=lambda n: n.replace("gene", "probe")),
            r"b\.csv.*'gene.*'probe",
        ),
        (lambda test: test.replace("ill", "sick"), r"'sick'.*'ill'"),
        (lambda test: test.assign(patient=np.arange(20) // 2), r"'patient'.*'0'.*b\.csv"),
    ],
)
def test_a_cohort_that_does_not_fit_is_refused(saved, spoil, message):
    train = saved(cohort().iloc[:, :31].assign(patient=np.arange(60) // 2))
    with pytest.raises(InputError, match=message):
        read_dataset(
            train,
            "status",
            group="patient",
            test_path=saved(spoil(cohort(1, 20).iloc[:, :31]), "b.csv"),
        )


def test_counts_and_proportions_are_recognised_and_other_values_are_not():
    counts, rng = make_counts().X, np.random.default_rng(0)
    shares = counts / counts.sum(axis=1, keepdims=True)
    assert suitable_preprocessing(counts).endswith("preprocess.normalize=tmm")
    for whole in (1, 100):
        assert suitable_preprocessing(whole * shares).endswith("preprocess.normalize=clr")
    for other in (np.log2(1 + counts), rng.integers(3, size=(40, 500)), rng.normal(size=(40, 500))):
        assert suitable_preprocessing(other.astype(float)) is None


@pytest.mark.parametrize("transposed", [False, True])
def test_implanting_needs_no_label(results, saved, transposed):
    table = cohort().iloc[:, :30]
    path = saved(table.T.rename_axis("gene") if transposed else table)
    with pytest.warns(SimbenchWarning, match="data.orientation"):
        found = results(f"experiment=implanted data.path={path} selectors=anova replicates=1")
    assert sorted(set(found.summary["n_samples"])) == [15, 30, 60]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::simbench.SimbenchWarning")
def test_advice_takes_no_batch_effect_for_a_signal(results, saved):
    table = cohort().iloc[:, 3:32]
    line = f"experiment=advice data.path={saved(table)} data.label=status"
    line += " selectors=anova k=5 data.n_samples=120"
    fooled = results(line).summary.iloc[0]
    assert fooled["signal_p"] < 0.05
    assert fooled["accuracy"] > 0.7
    adjusted = results(f"{line} data.batch=lab preprocess.adjust=true").summary.iloc[0]
    assert adjusted["signal_p"] > 0.05
    assert adjusted["accuracy"] == pytest.approx(0.5, abs=0.06)


def test_each_cohort_writes_a_covariate_with_its_own_decimal_mark(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (16, 3)).round(1))
    table = table.set_axis(["a", "b", "age"], axis=1).assign(status=["ill", "well"] * 8)
    table[:8].to_csv(tmp_path / "train.csv", index=False)
    table[8:].to_csv(tmp_path / "test.csv", index=False, sep=";", decimal=",")
    data = read_dataset(tmp_path / "train.csv", test_path=tmp_path / "test.csv", covariates="age")
    assert data.covariates.ravel().tolist() == table["age"].tolist()
