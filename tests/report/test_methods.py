import numpy as np
import pandas as pd

from simbench.analysis.results import tables_of
from simbench.report.assembly import build_report
from simbench.report.methods_text import methods_paragraph

BLOBS = "data.n_samples=100 data.n_features=10 data.reference=null complexity=[]"
FEW = "selectors=anova resampling.n=2 shuffles.n=0 complexity=[] k_curve=[]"


def methods(found):
    return methods_paragraph(tables_of(found), build_report(found).methods)


def test_they_give_the_size_that_imbalance_leaves_and_no_test_that_was_not_made(results):
    text = methods(results(f"{BLOBS} data.sigma=3 selectors=anova classifier=knn"))
    assert "kept 60 of 100." in text
    assert "never saw: a new sample of the same population." in text
    assert "Bonferroni" not in text


def test_they_name_the_tests_behind_the_findings(results):
    line = f"{BLOBS} data.imbalanced=false data.sigma=[3,9]"
    line += " selectors=[anova,pearson,t_test]"
    text = methods(results(f"{line} replicates=5 sections=[findings]"))
    for words in ("paired differences", "Friedman", "The effect of a", "analysis of variance"):
        assert text.count(words) == 1
    assert "were removed" not in text


def test_they_name_the_groups_and_the_logarithm(results, expression_file):
    table = pd.read_csv(expression_file).assign(donor=[f"d{n // 2}" for n in np.arange(40)])
    table.to_csv(expression_file, index=False)
    line = f"experiment=file data.path={expression_file} data.label=status data.group=donor {FEW}"
    text = methods(results(f"{line} preprocess.log=true preprocess.log_floor=7"))
    for words in ("20 groups", "data.group = donor", "log2(max(x, 7))", "outside the resample."):
        assert words in text


def test_they_name_the_test_set(results, plugins):
    source = """
        import numpy as np, simbench
        def load():
            X, rows = np.random.default_rng(0).normal(size=(30, 4)), np.arange(30)
            return simbench.Dataset(X, rows % 2, tuple("abcd"), held_out=rows < 8)
    """
    text = methods(results(f"{plugins(source, data={'mine': 'own.load'})} data=mine {FEW}"))
    assert "(22 training samples, 4 features, and a held-out test set of 8 samples)" in text
    assert "never saw: the held-out test set." in text
