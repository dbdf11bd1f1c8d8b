import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from simbench.preprocessing.normalisation import _is_central


@given(st.lists(st.integers(0, 5), min_size=1, max_size=40), st.sampled_from([0.05, 0.3]))
def test_trimming_goes_by_mean_ranks(values, trim):
    ranks, cut = rankdata(values), np.floor(len(values) * trim)
    expected = (ranks >= cut + 1) & (ranks <= len(values) - cut)
    assert _is_central(np.array(values, float), trim).tolist() == expected.tolist()
