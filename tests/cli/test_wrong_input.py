import re

import pytest


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("replicats=3", "Did you mean 'replicates'"),
        ("+typo=1", "no setting typo"),
        ("sigma=3", "Did you mean 'data.sigma'"),
        ("data.sigmma=3", "Did you mean 'data.sigma'"),
        ("++data.sigmma=3", "Did you mean 'data.sigma'"),
        ("data.sigma=-1", "data.sigma is -1"),
        ("data.sigma=nan", "finite"),
        ("data.sigma=wide", "valid number"),
        ("data.sigma=[]", "empty list"),
        ("data.sigma=[1,", "cannot be read"),
        ("data.sigma=interval(0,1)", "interval"),
        ("data.sigma", "Did you mean|Choose from"),
        ("data.n_samples=10.5", "valid integer"),
        ("data.n_samples=6", "at least 2"),
        ("data.n_features=4", "6 features"),
        ("data.n_classes=3", "4 part"),
        ("data.scale=standardised", "data.scale is 'standardised'"),
        ("data.target_n4=0.9", "out of reach"),
        ("data.reference.sigmma=1", "data.reference.sigma"),
        ("data.path=x.csv", "experiment=file"),
        ("data=[wine,digits]", "-m data=wine,digits"),
        ("data=golub", "data.name=golub"),
        ("experiment=overlapp", "Did you mean 'overlap'"),
        ("selectors=[anova,rfe]", "Did you mean 'rfecv'"),
        ("selectors=[]", "at least one"),
        ("selectors.rfecv.stepp=1", "selectors.rfecv.step"),
        ("selectors.rfecv.step=0", "selectors.rfecv.step is 0"),
        ("selectors.rfecv.estimator=forest", "estimator"),
        ("selectors.rfecv.estimator._target_=sklearn.svm.LinarSVC", "mean 'LinearSVC'"),
        ("selectors.anova.k=3", "top-level k"),
        ("selectors.lasso.n_folds=3", r"\+selectors=lasso"),
        ("k=0", "k is 0"),
        ("k=51", "k is 51.*50 features"),
        ("k=10 data.n_features=4 data.n_relevant=2", "k is 10.*4 features"),
        ("k=20 preprocess.prefilter=10", "k is 20.*10 features after"),
        ("preprocess.log=true", "log_floor"),
        ("perturb.label_nois=0.1", "perturb.label_noise"),
        ("perturb.label_noise=2", "perturb.label_noise is 2"),
        ("replicates=0", "replicates is 0"),
        ("workers=-1", "workers is -1"),
        ("timeout=-1", "timeout is -1"),
        ("stability=[jacard]", "Did you mean 'jaccard'"),
        ("complexity=[N9]", "no complexity measure"),
        ("x_axis=sigmma", "Did you mean 'sigma'"),
        ("resampling.n=5", "no effect"),
        ("resampling=bootstrap resampling.fraction=0.5", "resampling=subsample"),
        ("resampling=disjoint resampling.n=5", "even"),
        ("data=wine resampling=fresh", "only a generator"),
        ("classifier=knn classifier.n_neighbors=0", "n_neighbors"),
        ("backend.address=tcp://127.0.0.1:1", "backend=dask"),
        ("-m hydra/launcher=jobless", "Could not find"),
        ("hydra.job.chdir=true", "stays in the current folder"),
        ("workers=0 timeout=5", "allow no timeout"),
        ("+unused=3", "no setting unused"),
        ("-cn absent", "no absent.yaml"),
        ("-m workers=1,2", "differs between jobs"),
        ("--workers=2", "no dashes"),
        ("--workers 2", "written KEY=VALUE"),
        ("--multiru", "--multirun"),
        ("--config-dir nowhere", "not a folder"),
        ("replicates=1000000", "limit of 1,000,000"),
        ("data.n_samples=1000000 data.n_features=1000000", "limit"),
        ("-m data.sigma=range(1,100000000)", "limit"),
        ("data=file", "data.path has no value"),
        ("data=file data.path=absent.csv", "absent.csv"),
    ],
)
def test_wrong_input_gives_one_message_before_any_work(cli, tmp_path, line, message):
    words = line if "experiment" in line or "=" not in line else f"experiment=quick {line}"
    status, out, err = cli(words)
    assert (status, out) == (2, "")
    assert err.startswith("Error: ")
    assert err.count("\n") == 1
    assert re.search(message, err)
    assert not list(tmp_path.iterdir())


def test_a_file_named_like_one_of_ours_takes_its_place_with_a_warning(cli, plugins, tmp_path):
    flag = plugins("")
    (tmp_path / "mine/data/counts.yaml").write_text("defaults: [xor, _self_]\nn_samples: 77")
    status, out, err = cli(f"{flag} data=counts --cfg job")
    assert status == 0
    assert "n_samples: 77" in out
    assert "takes the place of simbench's own data=counts" in err


def test_two_files_of_one_name_are_refused(cli, tmp_path):
    for folder in ("one", "two"):
        (tmp_path / folder / "data").mkdir(parents=True)
        (tmp_path / folder / "data/own.yaml").write_text("defaults: [xor]")
    status, _, err = cli("--config-dir one --config-dir two data=own")
    assert status == 2
    assert "Rename it" in err


def test_a_selectors_file_needs_no_package_line(cli, plugins, tmp_path):
    flag = plugins("")
    (tmp_path / "mine/selectors/bare.yaml").write_text("_target_: sklearn.svm.SVC")
    assert cli(f"{flag} selectors=bare dry_run=true")[0] == 0


def test_an_unquoted_ratio_in_yaml_is_explained(cli, plugins, tmp_path):
    flag = plugins("")
    (tmp_path / "mine/data/mine.yaml").write_text(
        "defaults: [blobs, _self_]\nundersample_to: 25:10:20:5"
    )
    assert "base-60" in cli(f"{flag} data=mine")[2]


def test_a_users_own_files_are_not_overwritten(cli, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    status, _, err = cli("experiment=quick selectors=anova output=.")
    assert status == 2
    assert "summary.csv" in err
    assert (tmp_path / "summary.csv").read_text() == "mine"


def test_a_folder_that_cannot_be_made_gives_one_message(cli, tmp_path):
    (tmp_path / "file").write_text("")
    status, _, err = cli("experiment=quick selectors=anova output=file/results")
    assert status == 2
    assert "cannot be written" in err


def test_a_stray_first_word_gets_its_own_cure(cli, expression_file):
    assert "needs no subcommand" in cli("run experiment=quick")[2]
    assert "simbench inspect counts.csv" in cli("counts.csv")[2]
