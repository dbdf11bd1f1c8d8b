import numpy as np
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif

import simbench
from simbench.data.generators import make_blobs
from simbench.data.generators.blob_theory import bayes_error, f_test_found


def column(data, name):
    return data.X[:, data.feature_names.index(name)]


def test_the_imbalanced_set_is_an_undersample_of_the_balanced_one():
    balanced, imbalanced = make_blobs(), make_blobs(imbalanced=True)
    assert np.bincount(imbalanced.y).tolist() == [25, 10, 20, 5]
    assert {tuple(row) for row in imbalanced.X} < {tuple(row) for row in balanced.X}


def test_levels_share_their_centres_and_draws():
    narrow, wide = make_blobs(sigma=1), make_blobs(sigma=3, n_features=1000)
    centres = narrow.population.centres[narrow.y, 2]
    np.testing.assert_allclose(
        column(wide, "signal_2") - centres, 3 * (column(narrow, "signal_2") - centres)
    )
    np.testing.assert_array_equal(column(wide, "noise_17"), column(narrow, "noise_17"))


def test_the_truth_travels_with_the_shuffled_columns():
    data = make_blobs(sigma=0.4, random_state=3)
    assert data.truth.relevant.tolist() != list(range(6))
    assert set(np.argsort(-f_classif(data.X, data.y)[0])[:6]) == set(data.truth.relevant)
    assert {data.feature_names[j] for j in data.truth.relevant} == {f"signal_{j}" for j in range(6)}


def test_any_number_of_classes_in_any_ratio():
    assert np.bincount(make_blobs(n_classes=3, class_ratio="7:2:1").y).tolist() == [70, 20, 10]


def test_the_bayes_error_of_two_classes_is_the_normal_tail():
    centres = np.array([[0, 0, 0], [3, 4, 0.0]])
    assert bayes_error(centres, 2.5, np.array([1, 1])) == pytest.approx(
        stats.norm.cdf(-1), abs=1e-3
    )


def test_a_target_bayes_error_is_the_error_of_a_discriminant_fitted_on_much_data():
    settings = {"n_samples": 40_000, "n_features": 6, "imbalanced": True, "target_bayes_error": 0.2}
    train, test = make_blobs(**settings), make_blobs(**settings, draw=1)
    error = 1 - LinearDiscriminantAnalysis().fit(train.X, train.y).score(test.X, test.y)
    assert error == pytest.approx(0.2, abs=0.01)


def test_a_target_n4_is_met_on_new_samples():
    samples = [make_blobs(n_features=6, target_n4=0.1, draw=draw) for draw in range(60)]
    measured = [
        simbench.complexity(data.X, data.y, ["N4"], random_state=i)["N4"]
        for i, data in enumerate(samples)
    ]
    assert np.mean(measured) == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize(
    ("settings", "ceiling"),
    [
        ({"target_n4": 0.4}, r"0\.2[1-5]"),
        ({"target_n4": 0.5, "n_samples": 1000}, r"0\.(3[6-9]|40)"),
        ({"target_bayes_error": 0.8}, r"0\.7[45]"),
    ],
)
def test_a_target_out_of_reach_is_refused_with_the_ceiling(settings, ceiling):
    with pytest.raises(simbench.InputError, match=f"target_.*{ceiling}"):
        make_blobs(**settings)


def test_without_signal_the_closed_form_is_hypergeometric():
    found = f_test_found(np.zeros((3, 4)), 1.0, np.array([10, 10, 10]), n_features=20)
    np.testing.assert_allclose(found, stats.hypergeom.sf(np.arange(4), 20, 4, 4), atol=1e-3)
