import pandas as pd
import pytest

from simbench.execution.backends.local import LocalWorkers
from simbench.store.database import Store

BASE = "data.n_samples=40 data.n_features=12 data.imbalanced=false data.reference=null"


def numbers(found):
    return found.runs.drop(columns="seconds")


@pytest.mark.parametrize(
    ("more", "n_new"),
    [
        ("data.sigma=[2,3,6]", 4),
        ("selectors=[mutual_info,tree,random]", 4),
        ("replicates=3", 4),
        ("k=[3,6]", 0),
        ("stability=[jaccard] complexity=[N1]", 0),
        ("data.sigma=[3.0,6.0] selectors.tree.n_trees=100", 0),
    ],
)
def test_a_larger_study_computes_only_what_is_new(results, more, n_new):
    line, store = f"{BASE} data.sigma=[3,6] selectors=[tree,random] replicates=2", Store()
    before = results(line, store).runs
    after = results(f"{line} {more}", store)
    assert after.n_computed == n_new
    pd.testing.assert_frame_equal(before[["task", "k"]].merge(after.runs)[before.columns], before)
    pd.testing.assert_frame_equal(numbers(after), numbers(results(f"{line} {more}")))


@pytest.mark.parametrize(
    ("change", "n_new"),
    [("selectors.tree.n_trees=7", 1), ("data.scale=standard", 3), ("seed=1", 3), ("k=3", 1)],
)
def test_a_change_recomputes_just_what_it_touches(results, change, n_new):
    line, store = f"{BASE} data.sigma=3 selectors=[tree,anova,mrmr]", Store()
    results(line, store)
    assert results(f"{line} {change}", store).n_computed == n_new


def test_more_resamples_and_another_classifier_keep_the_fits(results):
    line, store = "data=wine selectors=anova shuffles.n=0 k_curve=[]", Store()
    before = results(f"{line} resampling.n=4", store).runs
    assert results(f"{line} resampling.n=6", store).n_computed == 2
    with_knn = results(f"{line} resampling.n=4 classifier=knn", store).runs
    assert with_knn["seconds"].tolist() == before["seconds"].tolist()
    anew = results(f"{line} resampling.n=4 classifier=knn").runs
    assert with_knn["accuracy"].tolist() == anew["accuracy"].tolist() != before["accuracy"].tolist()


def test_a_file_is_known_by_its_content(results, expression_file):
    line, store = "experiment=file selectors=anova resampling.n=3 shuffles.n=0 data.path=", Store()
    results(f"{line}{expression_file}", store)
    moved = expression_file.rename(expression_file.with_name("moved.csv"))
    assert results(f"{line}{moved}", store).n_computed == 0
    table = pd.read_csv(moved)
    table.loc[0, "gene7"] += 1
    table.to_csv(moved, index=False)
    assert results(f"{line}{moved}", store).n_computed == 3


def test_editing_a_plugin_or_its_helper_recomputes_only_that_plugin(results, plugins, tmp_path):
    source = "import helper\ndef score(X, y): return helper.SIGN * X.var(axis=0)"
    flag = plugins(source, selectors={"mine": "own.score"})
    line, store = f"{flag} {BASE} data.sigma=6 selectors=[mine,anova]", Store()
    (tmp_path / "mine/helper.py").write_text("SIGN = +1")
    assert results(line, store).runs["recall"][0] == 1
    assert results(line, store).n_computed == 0

    (tmp_path / "mine/helper.py").write_text("SIGN = -1")
    edited = results(line, store)
    assert (edited.n_computed, edited.runs["recall"][0]) == (1, 0)
    plugins(source.replace("helper.SIGN", "-helper.SIGN"))
    edited = results(line, store)
    assert (edited.n_computed, edited.runs["recall"][0]) == (1, 1)


def test_results_do_not_depend_on_workers_order_or_global_random_state(results, plugins):
    flag = plugins(
        """
        import random, numpy as np
        def meddler(X, y):
            random.seed(1); np.random.seed(1)
            return X[0]
        def unseeded(X, y):
            return np.random.rand(X.shape[1])
        """,
        selectors={"meddler": "own.meddler", "unseeded": "own.unseeded"},
    )
    line = f"{flag} {BASE} data.sigma=6 replicates=3 selectors.ga.generations=3"
    here = results(f"{line} selectors=[ga,meddler,unseeded]")
    for workers, order in ((1, "[unseeded,meddler,ga]"), (2, "[meddler,ga,unseeded]")):
        there = results(f"{line} selectors={order}", backend=LocalWorkers(workers))
        pd.testing.assert_frame_equal(
            *(numbers(each).set_index("task").sort_index() for each in (here, there))
        )
    assert (here.runs.groupby("selector")["top_k"].nunique() == 3).all()


def test_a_file_that_any_argument_names_is_part_of_the_key(results, plugins, tmp_path):
    source = "def score(X, y, files): return X[int(open(files['rows'][0]).read())]"
    node = {"_target_": "own.score", "files": {"rows": [str(tmp_path / "row.txt")]}}
    line, store = f"{plugins(source, {'mine': node})} {BASE} data.sigma=6 selectors=mine", Store()
    for row, n_new in (("0", 1), ("0", 0), ("1", 1)):
        (tmp_path / "row.txt").write_text(row)
        assert results(line, store).n_computed == n_new
