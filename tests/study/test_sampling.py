"""The geometry of a sampled design: ranges, points and the dealing of lists."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simbench.study.model import Range
from simbench.study.sampling import deal, unit_points, values_in

EVEN = (np.arange(6000) + 0.5) / 6000


def test_each_whole_number_gets_its_share():
    assert np.bincount(Range(0, 5, is_integer=True).value_at(EVEN)).tolist() == [1000] * 6
    shares = np.bincount(Range(1, 4, log=True, is_integer=True).value_at(EVEN))[1:] / len(EVEN)
    edges = stats.loguniform(0.5, 4.5).cdf(np.arange(0.5, 5))
    assert shares == pytest.approx(np.diff(edges), abs=1e-3)


@given(st.floats(1e-3, 1e6), st.floats(1e-3, 1e3), st.booleans())
def test_position_undoes_value_at_even_after_rounding(low, width, log):
    span, unit = Range(low, low + width, log), np.linspace(0, 1, 11)
    values = np.array(values_in(span, unit))
    assert span.position(values) == pytest.approx(unit, abs=1e-4)
    assert span.low <= values.min() < values.max() <= span.high


@pytest.mark.parametrize("method", ["sobol", "lhs"])
def test_every_slice_of_a_range_has_one_point(method):
    for column in unit_points(method, 32, 3, seed=1).T:
        assert sorted((column * 32).astype(int)) == [*range(32)]


@given(st.lists(st.integers(2, 5), min_size=1, max_size=3), st.integers(1, 80), st.integers(0, 99))
def test_levels_are_dealt_evenly_at_every_number_of_points(sizes, n_points, seed):
    table = np.array([*product(*map(range, sizes))])
    dealt = deal(table, unit_points("sobol", n_points, 2, seed), seed)
    assert np.ptp(np.bincount(dealt, minlength=len(table))) <= 1
    for size, levels in zip(sizes, table[dealt].T, strict=True):
        assert np.ptp(np.bincount(levels, minlength=size)) <= 2
    more = deal(table, unit_points("sobol", 2 * n_points, 2, seed), seed)
    assert more[:n_points].tolist() == dealt.tolist()


@pytest.mark.parametrize("method", ["sobol", "lhs", "random"])
@pytest.mark.parametrize(("sizes", "most"), [((2,), 0.1), ((2, 2, 4), 0.15), ((2,) * 8, 0.2)])
def test_lists_go_neither_with_each_other_nor_with_the_ranges(method, sizes, most):
    table, unit = np.array([*product(*map(range, sizes))]), unit_points(method, 128, 3, seed=5)
    levels = table[deal(table, unit, seed=5)].T
    pairs = [*combinations(levels, 2), *product(levels, unit.T)]
    assert max(abs(np.corrcoef(*pair)[0, 1]) for pair in pairs) < most
