"""Generators at the ends of their settings: no signal, and sizes past all reason."""

import inspect

import numpy as np
import pytest

from simbench import InputError
from simbench.data import Dataset, generators
from simbench.data.traits import traits_of

FILE = Dataset(
    np.random.default_rng(0).normal(size=(40, 26)), np.arange(40) % 2, tuple(map(str, range(26)))
)
GENERATORS = [getattr(generators, name) for name in generators.__all__]


def draw(generator, **settings):
    like = inspect.signature(generator).parameters.get("like")
    if like and like.default is like.empty:
        settings = {"like": FILE, "n_samples": 30} | settings
    return generator(**settings)


@pytest.mark.parametrize(
    ("generator", "settings"),
    [
        (generators.make_linear, {"snr": 0}),
        (generators.make_linear, {"snr": 0, "outcome": "survival"}),
        (generators.make_linear, {"snr": 0, "like": FILE, "n_samples": 30, "n_features": 20}),
        (generators.make_counts, {"fold_change": 1}),
        (generators.make_implanted, {"strength": 0}),
        (generators.make_led, {"flip": 0.5}),
        (generators.make_monk3, {"flip": 0.5}),
    ],
)
def test_without_a_signal_no_feature_is_relevant(generator, settings):
    assert set(draw(generator, **settings).truth.roles) == {"noise"}
    assert traits_of(generator).n_silenced(settings) == len(draw(generator).truth.relevant)


def test_the_level_without_a_signal_keeps_its_k_and_counts_every_pick_as_false(results):
    line = "data=linear data.snr=[0,9] data.n_relevant=3 selectors=anova replicates=2 complexity=[]"
    summary = results(line).summary
    assert summary["k"].tolist() == [3, 3]
    assert summary["recall"].isna().tolist() == [True, False]


def test_values_too_large_to_compute_with_are_refused(results):
    with pytest.raises(InputError, match="signal_"):
        results("data=two_classes data.shift=1e300 selectors=anova")


@pytest.mark.parametrize(
    ("generator", "name"),
    [
        (generator, name)
        for generator in GENERATORS
        for name in inspect.signature(generator).parameters
        if name.startswith("n_")
    ],
)
def test_a_huge_count_is_refused_before_anything_is_drawn(generator, name):
    with pytest.raises(InputError):  # An array of this size would give a MemoryError.
        draw(generator, **{name: 10**15})
