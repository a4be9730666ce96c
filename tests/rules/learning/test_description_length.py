from math import log2

import pytest

from rules.learning.description_length import Code, Tally


def test_one_clause_of_two_takes_one_bit():
    # Two yes/no choices at even odds are two bits, of which half count.
    assert Code(2, 1, 1).rule_bits(1) == pytest.approx(1)


def test_faultless_rules_send_only_the_number_of_rows():
    assert Code(2, 15, 48).error_bits(15, 0) == pytest.approx(6, abs=1e-6)


def test_never_alerting_sends_every_positive_row():
    # 4 missed of 8, where half of the errors are expected to be misses: a share of 1/4.
    expected = log2(9) + 4 * 2 + 4 * log2(4 / 3)

    assert Code(2, 4, 4).error_bits(0, 0) == pytest.approx(expected)


def test_rules_that_are_mostly_wrong_or_longer_than_their_worth_are_deleted():
    rules = [Tally(1, 100, 0), Tally(1, 100, 101), Tally(9, 1, 0)]

    assert Code(1000, 300, 10_000).delete(rules, range(3))[0] == {1, 2}
