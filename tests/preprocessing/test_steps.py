import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from simbench.errors import InputError
from simbench.preprocessing.steps import Preprocessing


def test_imputing_and_scaling_equal_scikit_learns_fitted_on_the_training_rows():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((30, 8)) < 0.2, np.nan, rng.normal(5, 3, (30, 8)))
    X[:20, 0], X[:20, 1] = np.nan, 0.1
    expected = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
    ).fit(X[:20])
    train, test, _ = Preprocessing(scale="standard").apply(X[:20], X[20:], rng)
    np.testing.assert_allclose(train, expected.transform(X[:20]), atol=1e-12)
    np.testing.assert_allclose(test, expected.transform(X[20:]), atol=1e-12)


@pytest.mark.parametrize("prefilter", [2, 0.5])
def test_the_prefilter_judges_variance_on_the_training_rows_alone(prefilter):
    train = np.array([[0, 0, 0, 0], [1, 9, 2, 5.0]])
    test = np.array([[1000, 0, 1000, 0.0]])
    assert Preprocessing(prefilter=prefilter).apply(train, test, np.random.default_rng())[
        2
    ].tolist() == [1, 3]


def test_logarithms_of_negative_values_need_a_floor():
    X = np.array([[-5.0, 7.0, 32.0]])
    with pytest.raises(InputError, match="log_floor"):
        Preprocessing(log=True).take_log(X)
    assert Preprocessing(log=True, log_floor=8).take_log(X).tolist() == [[3, 3, 5]]
    assert Preprocessing(log=True).take_log(X[:, 1:2]).tolist() == [[3]]
