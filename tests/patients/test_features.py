import pytest
from hypothesis import given
from hypothesis import strategies as st

from patients.clock import Duration
from patients.features import Feature, Kind, feature_values
from patients.table import Table
from tests import strategies
from tests.cohorts import make_data


def by_row(table, feature):
    """The values of each row, keyed by patient and by days since the first of March."""
    values, found = feature_values(table, feature), {}
    for row, value in zip(values.row, values.value, strict=True):
        day = table.clock.starts_of([table.step[row]])[0].day - 1
        found.setdefault((table.patients.index[table.patient[row]], day), []).append(value)
    return {row: sorted(values) for row, values in found.items()}


def test_change_is_against_the_mean_up_to_two_steps_earlier():
    diary = [("a", day, "wellbeing", value) for day, value in enumerate([80, 70, 60, 50])]
    change = by_row(Table(make_data(diary)), Feature("wellbeing", Kind.CHANGE))
    assert change == {("a", 2): [-20], ("a", 3): [-25]}


def test_a_change_of_exactly_one_degree_is_exactly_one():
    table = Table(make_data([("a", 0, "temperature", 37.3), ("a", 2, "temperature", 38.3)]))
    assert by_row(table, Feature("temperature", Kind.CHANGE)) == {("a", 2): [1]}


def test_a_window_counts_time_and_not_rows():
    table = Table(make_data([("a", 0, "pain", 90), ("a", 2, "pain", 10), ("a", 3, "pain", 20)]))
    highest = by_row(table, Feature("pain", Kind.MAX, Duration.parse("3d")))
    assert highest == {("a", 0): [90], ("a", 2): [90], ("a", 3): [20]}


def test_windows_follow_an_hourly_step():
    diary = [("a", f"2024-03-01 {hour}:10", "pulse", 60 + hour) for hour in (10, 11, 13)]
    table = Table(make_data(diary, step="1h"))
    lowest = feature_values(table, Feature("pulse", Kind.MIN, Duration.parse("3h")))
    assert lowest.value.tolist() == [70, 70, 71]


def test_a_reading_after_an_event_is_hidden_from_its_own_row_but_not_from_later_ones():
    diary = [
        ("a", "2024-03-01 08:00", "pain", 10),
        ("a", "2024-03-01 20:00", "pain", 90),
        ("a", "2024-03-02 08:00", "pain", 20),
    ]
    table = Table(make_data(diary, [("a", "2024-03-01 12:00")]))
    for kind in (Kind.MAX, Kind.LAST):
        assert by_row(table, Feature("pain", kind, Duration.parse("2d")))["a", 0] == [10]
    assert by_row(table, Feature("pain", Kind.MAX, Duration.parse("2d")))["a", 1] == [90]


@given(strategies.diaries, strategies.event_lists)
def test_every_feature_equals_the_plain_reference(diary, events):
    data, reference = strategies.both(diary, events)
    table = Table(data)
    for feature in strategies.EVERY_FEATURE:
        found = by_row(table, feature)
        for row in reference.rows:
            expected = sorted(reference.feature(feature, *row))
            assert found.get(row, []) == pytest.approx(expected, abs=1e-8), (feature, row)


@given(strategies.diaries, strategies.event_lists, st.integers(0, 9))
def test_deleting_the_future_and_the_other_patients_changes_no_feature(diary, events, today):
    whole = Table(strategies.both(diary, events)[0])
    past_diary = [line for line in diary if line[0] == "b" and line[1] <= today]
    past_events = [event for event in events if event[0] == "b" and event[1] < today]
    past = Table(strategies.both(past_diary, past_events)[0])
    for feature in strategies.EVERY_FEATURE:
        known = by_row(whole, feature).items()
        assert by_row(past, feature) == {r: v for r, v in known if r[0] == "b" and r[1] <= today}
