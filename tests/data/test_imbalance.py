"""`imbalance_ratio`: the class sizes, the law within each class, and what it is refused with."""

import numpy as np
import pytest
from scipy import stats

from simbench.data import generators
from simbench.errors import InputError

LIKE = generators.make_correlated(n_samples=200, n_features=20)
NEEDS = {
    "make_linear": {"outcome": "classes"},
    "make_planted": {"like": LIKE},
    "make_implanted": {"like": LIKE},
}
NAMES = [name for name in dir(generators) if name.startswith("make_") and "pilot" not in name]


@pytest.mark.parametrize("name", NAMES)
def test_every_generator_of_classes_keeps_its_size(name):
    data = getattr(generators, name)(n_samples=120, imbalance_ratio=3, **NEEDS.get(name, {}))
    sizes = np.bincount(data.training_rows().y)
    exact = 3.0 ** -np.linspace(0, 1, len(sizes))
    assert sizes.sum() == 120
    assert sizes == pytest.approx(120 * exact / exact.sum(), abs=1)


def test_thinning_leaves_each_class_its_law_and_claims_no_bayes_error():
    data = generators.make_correlated(n_samples=3000, n_features=15, imbalance_ratio=9)
    for label, centre in enumerate((-1, 1)):
        assert stats.kstest(data.X[data.y == label, 0], stats.norm(centre).cdf).pvalue > 0.01
    assert data.population is None


def test_blobs_solve_for_their_difficulty_at_the_new_sizes():
    data = generators.make_blobs(n_classes=2, imbalance_ratio=4, target_bayes_error=0.1)
    twin = generators.make_blobs(n_classes=2, class_ratio="4:1", target_bayes_error=0.1)
    assert np.array_equal(data.X, twin.X)
    assert data.population.facts(data)["bayes_error"] == pytest.approx(0.1, abs=0.005)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("data=blobs_medium data.imbalanced=true", "data.imbalanced=false"),
        ("data=classification data.class_ratio=3:1", "data.class_ratio=null"),
        ("data=xor perturb.imbalance=3:1", "perturb.imbalance"),
        ("data=linear", "data.outcome=classes"),
        ("data=xor data.imbalance_ratio=0.5", "data.imbalance_ratio"),
        ("data=xor data.imbalance_ratio=500", "200, 0"),
    ],
)
def test_a_contradiction_is_refused(results, settings, cause):
    with pytest.raises(InputError, match=cause):
        results(f"selectors=random data.imbalance_ratio=4 {settings}")
