import numpy as np
import pytest

from simbench.data.generators import make_counts


def test_counts_have_the_dispersion_and_the_fold_change_asked_for():
    data = make_counts(n_samples=4000, n_features=40, n_relevant=8, fold_change=3, library_spread=0)
    means = np.array([data.X[data.y == label].mean(axis=0) for label in (0, 1)])
    is_relevant = np.array(data.truth.roles) == "relevant"
    assert means.max(axis=0) / means.min(axis=0) == pytest.approx(1 + 2 * is_relevant, rel=0.1)
    assert np.median((data.X[data.y == 0].var(axis=0) - means[0]) / means[0] ** 2) == pytest.approx(
        0.2, rel=0.05
    )
    assert not (data.X % 1).any()


def test_library_sizes_spread_as_asked():
    data = make_counts(n_samples=400, dispersion=0.01, fold_change=1, library_spread=0.7)
    assert np.log(data.X.sum(axis=1)).std() == pytest.approx(0.7, rel=0.1)
