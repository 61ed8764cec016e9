"""Stored rows are exact."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from svmstruct.base.arrays import SparseRows
from svmstruct.engine.offers import Offered
from svmstruct.engine.working_sets import WorkingSets

values = st.sampled_from([1.0, -1.0, 3.0, 0.5, 20_000.0, -32_768.0, 1e10])
rows = st.tuples(st.lists(st.tuples(st.integers(0, 3), values), max_size=5), st.sampled_from([1.0, 2.0, 0.25]))


def offer(sets, entries, factor, b):
    row = SparseRows.from_lengths([len(entries)], [index for index, _ in entries], [value for _, value in entries])
    offered = Offered.of(row, np.array([factor]), np.array([b]))
    sets.offer(np.zeros(1, np.int64), offered, np.zeros(4), threshold=0.0, solve=False)


@given(st.lists(rows, min_size=1, max_size=6))
def test_rows_and_their_products_survive_a_checkpoint(offered):
    sets, expected = WorkingSets(np.ones(1), np.zeros(1)), np.zeros((len(offered), 4))
    for number, (entries, factor) in enumerate(offered):
        offer(sets, entries, factor, number + 1.0)
        saved, sets = sets.save(), WorkingSets(np.ones(1), np.zeros(1))
        sets.restore(saved, 4)
        for index, value in entries:
            expected[number, index] += factor * value
    assert np.array_equal(sets.matrix().to_scipy(4).toarray(), expected)
    assert sets.gram_matrix(0) == pytest.approx(expected @ expected.T, rel=1e-12, abs=1e-15 * (expected**2).max())
