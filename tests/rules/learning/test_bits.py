import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rules.learning.bits import count_both, pack, scatter, unpack


@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=200))
def test_packed_sets_keep_and_count_their_rows(pairs):
    one, other = np.array(pairs, dtype=bool).reshape(-1, 2).T

    assert unpack(pack(one), len(pairs)).tolist() == one.tolist()
    assert count_both(pack(one), pack(other)) == sum(a and b for a, b in pairs)


def test_rows_land_on_the_documented_bits():
    bits = scatter(np.array([0, 0, 0, 1]), np.array([0, 63, 63, 65]), lines=2, rows=66)

    assert bits.tolist() == [[1 + 2**63, 0], [0, 2]]
