from dataclasses import replace

import numpy as np
import pytest
from sklearn.covariance import ledoit_wolf
from sklearn.feature_selection import f_classif

from simbench import InputError
from simbench.data.generators import make_blobs, make_correlated, make_planted
from simbench.data.generators.blob_theory import f_test_found
from simbench.data.generators.planted import Background


def f_test_recall(datasets):
    return np.mean(
        [
            np.isin(np.argsort(-f_classif(data.X, data.y)[0])[:6], data.truth.relevant).mean()
            for data in datasets
        ]
    )


def test_the_background_is_scikit_learns_ledoit_wolf_covariance():
    rng = np.random.default_rng(0)
    residuals = rng.normal(size=(25, 40)) + rng.normal(size=(25, 1))
    residuals = (residuals - residuals.mean(axis=0)) / residuals.std(axis=0)
    background = Background.fit(residuals)
    covariance = background.loadings.T @ background.loadings + np.diag(background.unique_spread**2)
    np.testing.assert_allclose(covariance, ledoit_wolf(residuals)[0], atol=1e-10)
    np.testing.assert_allclose(np.cov(background.draw(50_000, rng).T), covariance, atol=0.03)


def test_planted_data_has_the_files_shape_and_class_ratio_in_new_rows():
    file = make_blobs(sigma=3, imbalanced=True)
    planted = make_planted(file, n_relevant=4, n_samples=120)
    assert planted.X.shape == (120, 50)
    assert sorted(np.bincount(planted.y)) == [10, 20, 40, 50]
    assert len(planted.truth.relevant) == 4
    assert np.linalg.matrix_rank(planted.X[:50]) == 50


def test_a_chosen_strength_is_cohens_f_and_other_features_have_none():
    planted = make_planted(make_correlated(), strength=0.5, n_relevant=5, n_samples=20_000)
    f = np.sqrt(f_classif(planted.X, planted.y)[0] / 20_000)
    np.testing.assert_allclose(f[planted.truth.relevant], 0.5, atol=0.03)
    assert np.delete(f, planted.truth.relevant).max() < 0.04


def test_pure_noise_gets_no_estimate():
    file = make_blobs(n_features=300)
    file = replace(file, y=np.random.default_rng(1).permutation(file.y))
    with pytest.raises(InputError, match=r"p = .*data\.strength"):
        make_planted(file)


def test_the_interval_of_the_strength_is_ordered():
    file = make_blobs(sigma=8, n_features=200)
    sizes = [
        make_planted(file, n_relevant=6, strength=level).population.effect_size
        for level in ("low", "estimate", "high")
    ]
    assert sizes[0] < sizes[1] < sizes[2]


def test_predicted_recall_is_near_that_of_each_files_own_population():
    errors = {1: [], 4: []}
    for seed, sigma in enumerate([4, 6, 8, 10] * 2):
        file = make_blobs(sigma=sigma, n_features=100, random_state=seed)
        for times, its_errors in errors.items():
            true = f_test_found(file.population.centres, sigma, np.full(4, 25 * times), 100).mean()
            planted = (
                make_planted(file, n_relevant=6, n_samples=100 * times, draw=d) for d in range(20)
            )
            its_errors.append(f_test_recall(planted) - true)
    assert np.abs(errors[1]).mean() < 0.1
    assert np.abs(errors[4]).mean() < 0.1


def test_constant_missing_and_separating_columns_do_no_harm():
    file = make_blobs(sigma=3)
    file.X[:, 0], file.X[:, 1], file.X[:, 2], file.X[:5, 3] = 7, np.nan, file.y, np.nan
    planted = make_planted(file, n_relevant=5)
    assert np.isfinite(planted.X).all()
    assert (np.ptp(planted.X, axis=0) == 0).sum() == 2
