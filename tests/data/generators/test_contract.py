"""What holds for every generator that needs no data to imitate."""

import inspect
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from omegaconf import OmegaConf
from scipy import stats

from simbench.data import generators
from simbench.data.perturb import perturb
from simbench.errors import InputError

ROOT = Path(__file__).parents[3]
# Relevant, redundant and decoy features at the defaults.
ROLES = {
    "classification": (5, 0, 0),
    "corral": (4, 0, 1),
    "correlated": (15, 0, 0),
    "friedman1": (5, 0, 0),
    "led": (7, 0, 0),
    "madelon": (5, 15, 0),
    "monk3": (3, 0, 0),
    "moons": (2, 0, 0),
    "parity": (3, 3, 0),
    "rings": (2, 0, 0),
    "xor": (2, 0, 0),
}
pytestmark = [pytest.mark.parametrize("name", ROLES), pytest.mark.filterwarnings("error")]


def make(name, **settings):
    return getattr(generators, f"make_{name}")(**settings)


def columns(dataset):
    return dict(zip(dataset.feature_names, dataset.X.T, strict=True))


def test_columns_are_named_after_their_roles_and_shuffled(name):
    data = make(name, n_samples=90, n_features=40)
    assert (data.X.shape, data.X.dtype, data.y.shape) == ((90, 40), float, (90,))
    counts = Counter(data.truth.roles)
    assert (counts["relevant"], counts["redundant"], counts["decoy"]) == ROLES[name]
    values = columns(data)
    assert len(values) == 40
    for feature, role, original in zip(
        data.feature_names, data.truth.roles, data.truth.stands_for, strict=True
    ):
        assert feature.startswith(role.replace("relevant", "signal"))
        assert (original == feature) == (role == "relevant")
        assert not original or (values[original] == values[feature]).all()
    assert make(name, n_features=40, random_state=1).feature_names != data.feature_names


def test_a_seed_repeats_and_more_features_only_add_noise(name):
    small, large = make(name, n_features=25), make(name, n_features=40)
    assert (small.y == large.y).all()
    assert all((values == columns(large)[key]).all() for key, values in columns(small).items())


def test_draws_are_independent_samples_of_one_population(name):
    first = make(name, n_samples=3000, n_features=22)
    second = make(name, n_samples=4000, n_features=22, draw=1)
    assert (first.feature_names, first.truth) == (second.feature_names, second.truth)
    # Random projections see the covariances too.
    directions = np.hstack([np.eye(22), np.random.default_rng(0).normal(size=(22, 20))])
    for label in np.unique(first.y):
        one, other = (data.X[data.y == label] @ directions for data in (first, second))
        assert stats.ks_2samp(one, other, method="asymp").pvalue.min() > 1e-5
    again = make(name, n_samples=3000, n_features=22, draw=1)
    assert np.abs(stats.pearsonr(first.X, again.X).statistic).max() < 0.08


def test_noise_says_nothing_of_the_class(name):
    data = make(name, n_samples=2000, n_features=30)
    noise = data.X[:, np.array(data.truth.roles) == "noise"]
    assert stats.f_oneway(*(noise[data.y == c] for c in np.unique(data.y))).pvalue.min() > 1e-4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_features": 1}, r"n_features.*\b1\b"),
        ({"n_samples": 3}, r"\b2\b.*n_samples"),
        ({"n_samples": 0}, r"n_samples.*\b0\b"),
        ({"n_samples": 10**9}, "200,000,000"),
    ],
)
def test_impossible_sizes_are_refused(name, settings, message):
    with pytest.raises(InputError, match=message):
        make(name, **settings)


def test_the_config_holds_every_setting_with_its_default(name):
    parameters = inspect.signature(getattr(generators, f"make_{name}")).parameters
    defaults = {key: p.default for key, p in parameters.items()}
    del defaults["random_state"], defaults["draw"]
    target = {"_target_": f"simbench.data.generators.make_{name}", "scale": "raw"}
    assert OmegaConf.load(ROOT / "conf" / "data" / f"{name}.yaml") == defaults | target
    assert not defaults.keys() & inspect.signature(perturb).parameters
