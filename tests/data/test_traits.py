"""What generators and perturbations declare must fit their signatures and their datasets."""

import inspect

import pytest

from simbench.data import generators
from simbench.data.perturb import perturb
from simbench.data.traits import PLUG_IN_TRAITS, traits_of

GENERATORS = [getattr(generators, name) for name in generators.__all__]


@pytest.mark.parametrize("function", [*GENERATORS, perturb])
def test_traits_name_only_real_arguments(function):
    traits = traits_of(function)
    named = {*traits.axes, *traits.training_only, *traits.solved_facts.values()}
    assert traits is not PLUG_IN_TRAITS
    assert named <= inspect.signature(function).parameters.keys()


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_generator_shows_the_arguments_that_it_would_as_a_plug_in(generator):
    parameters = inspect.signature(generator).parameters

    def shown(traits):
        return [name for name in traits.always_shown if name in parameters]

    assert shown(traits_of(generator)) == shown(traits_of(None))


def test_a_solved_fact_repeats_its_argument_where_that_is_given():
    ((fact, argument),) = traits_of(generators.make_blobs).solved_facts.items()
    dataset = generators.make_blobs(**{argument: 2.5})
    assert dataset.population.facts(dataset)[fact] == 2.5


def test_the_training_only_perturbations_change_nothing_but_labels():
    clean = generators.make_blobs()
    noisy = perturb(clean, **dict.fromkeys(traits_of(perturb).training_only, 0.5))
    assert (noisy.X == clean.X).all()
    assert (noisy.y != clean.y).any()
