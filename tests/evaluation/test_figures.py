import json
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.figures import Figures, Scorer
from evaluation.labels import LeftOut, label
from evaluation.planning import costs, sample_size
from patients.clock import DAY, Duration
from patients.table import Table
from rules.evaluator import any_fires
from rules.language.parser import parse_rule
from tests import strategies
from tests.cohorts import day, make_data

THREE_DAYS = Duration(3 * DAY)


def score(diary, events, miss_cost=10, horizon=THREE_DAYS, **more):
    table = Table(make_data(diary, events, **more))
    fired = any_fires([parse_rule("if x >= 1 then call")], table)
    return Scorer(table, label(table, horizon), miss_cost).figures(fired, intervals=True)


@settings(max_examples=150)
@given(
    strategies.diaries,
    strategies.event_lists,
    st.lists(strategies.rules, min_size=1, max_size=3),
    st.sampled_from([(0, 0), (3, 0), (3, 1), (2, 2)]),
)
def test_alerts_and_figures_equal_the_plain_reference(diary, events, rules, timing):
    data, reference = strategies.both(diary, events)
    table, alerts = Table(data), reference.alerts(rules)
    fired = any_fires(rules, table)
    assert fired.tolist() == [row in alerts for row in reference.rows]

    labels = label(table, *(Duration(days * DAY) for days in timing))
    figures = Scorer(table, labels, 7).figures(fired).as_dict()
    expected = reference.figures(alerts, *timing, 7, strategies.FOLLOWUP_END)
    assert {name: figures[name] for name in expected} == expected


@pytest.mark.parametrize(("miss_cost", "cost", "never"), [(10, 382, 320), (20, 642, 640)])
def test_the_papers_test_figures_come_out(miss_cost, cost, never):
    positive = [(f"v{n // 4}", n % 4, "x", int(n < 6)) for n in range(32)]
    negative = [(f"q{n // 100}", n % 100, "x", int(n < 122)) for n in range(122 + 2346)]
    figures = score(positive + negative, [(f"v{n}", 3) for n in range(8)], miss_cost)
    assert (figures.tp, figures.fp, figures.fn, figures.tn) == (6, 122, 26, 2346)
    assert (figures.recall, round(figures.precision, 4)) == (0.1875, 0.0469)
    assert (figures.cost, figures.never_alert_cost) == (cost, never)
    assert round(figures.alerts_per_100_days, 1) == 5.1
    assert figures.break_even_miss_cost == pytest.approx(122 / 6)
    assert [(at.cost, at.never_alert_cost) for at in costs(figures) if at.miss_cost == 20] == [
        (642, 640)
    ]


def test_two_visits_two_days_apart_are_two_events_and_each_row_counts_once():
    figures = score([("a", n, "x", 1) for n in range(8)], [("a", 5), ("a", 7)])
    assert (figures.tp, figures.fp, figures.events, figures.events_caught) == (6, 2, 2, 2)


def test_a_visit_with_no_diary_before_it_is_a_missed_event():
    figures = score([("a", 0, "x", 1)], [("a", 20), ("b", 3)])
    assert (figures.events, figures.events_caught, figures.recall) == (2, 0, None)


def test_events_within_one_step_count_once():
    assert score([("a", 0, "x", 1)], [("a", 1, "visit"), ("a", 1, "admission")]).events == 1


def test_an_alert_on_the_day_itself_gives_no_notice():
    figures = score([("a", 4, "x", 0), ("a", 5, "x", 1)], [("a", 5)])
    assert (figures.events_caught, figures.events_caught_ahead, figures.median_notice_days) == (
        1,
        0,
        0,
    )


def test_an_empty_denominator_is_null_and_survives_json():
    figures = score([("a", 0, "x", 0)], [])
    stored = json.loads(json.dumps(figures.as_dict(), allow_nan=False))
    assert (stored["precision"], stored["recall"], stored["intervals"]["precision"]) == (None,) * 3
    assert Figures.from_dict(stored) == figures


def test_hourly_alerts_are_counted_per_calendar_day():
    diary = [("a", f"{day(n)} {hour}:00", "x", int(n == 0)) for n in range(4) for hour in (10, 11)]
    figures = score(diary, [], step="1h")
    assert (figures.diary_days, figures.alerts_per_100_days) == (4, 50)


def test_readings_after_an_event_are_left_out_only_where_both_have_clock_times():
    diary = [(who, f"{day(0)} 18:00", "x", 1) for who in "ab"]
    assert score(diary, [("a", f"{day(0)} 12:00"), ("b", day(0))]).tp == 1


def test_rows_whose_horizon_passes_the_freezing_moment_are_left_out():
    table = Table(make_data([("a", n, "x", 1) for n in range(10)]))
    labels = label(table, THREE_DAYS, frozen_at=datetime(2024, 3, 10, 12, tzinfo=UTC))
    assert labels.kept.tolist() == [True] * 6 + [False] * 4
    assert labels.left_out == LeftOut(0, 0, 4, 0)


def test_intervals_resample_patients_and_not_rows():
    """One of two patients has all the true alerts. By rows, the interval would be narrow."""
    diary = [(who, n, "x", 1) for who in "ab" for n in range(50)]
    interval = score(diary, [("a", 49)], horizon=Duration(60 * DAY)).intervals.precision
    assert (interval.low, interval.high) == (0, 1)


def test_three_of_three_is_not_certainty():
    figures = score([(who, 0, "x", 1) for who in "abc"], [(who, 1) for who in "abc"])
    assert figures.intervals.share_of_events_caught.low == pytest.approx(0.292, abs=0.001)


def test_a_paired_interval_cancels_what_two_sets_share():
    diary = [(f"p{n}", at, "x", at <= n) for n in range(10) for at in range(10)]
    table = Table(make_data(diary, variables=[{"variable": "x", "type": "number"}]))
    noisy = any_fires([parse_rule("if x >= 1 then call")], table)
    first_days = np.arange(100) % 10 == 0
    difference = Scorer(table, label(table, THREE_DAYS), 10).difference(noisy, noisy & ~first_days)
    assert (difference.cost, difference.cost_interval.low, difference.cost_interval.high) == (
        10,
    ) * 3


def test_half_caught_within_ten_points_takes_about_a_hundred_events():
    diary = [(f"p{n}", 0, "x", n % 2) for n in range(200)]
    size = sample_size(score(diary, [(f"p{n}", 1) for n in range(200)]), 0.1)
    assert 97 <= size.events <= 115
    assert size.patients == size.events
