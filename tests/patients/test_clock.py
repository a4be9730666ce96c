from datetime import datetime

import pytest

from core.errors import Refusal
from patients.clock import Clock, Duration


def start_of(clock, time):
    return clock.starts_of(clock.steps_of([datetime.fromisoformat(time)]))[0].isoformat()


@pytest.mark.parametrize(
    ("step", "zone", "time", "start"),
    [
        ("1d", "Europe/Zurich", "2024-03-01T23:30Z", "2024-03-02T00:00:00+01:00"),
        ("7d", "UTC", "2024-03-03T23:59Z", "2024-02-26T00:00:00+00:00"),
        ("30min", "UTC", "2024-03-01T10:59Z", "2024-03-01T10:30:00+00:00"),
        ("1h", "Asia/Kolkata", "2024-03-01T10:15+05:30", "2024-03-01T10:00:00+05:30"),
        ("1d", "America/Sao_Paulo", "2018-11-04T15:00Z", "2018-11-04T01:00:00-02:00"),
        ("1d", "UTC", "1965-06-01T12:00Z", "1965-06-01T00:00:00+00:00"),
    ],
)
def test_a_step_begins_on_the_local_clock(step, zone, time, start):
    assert start_of(Clock(step, zone), time) == start


def test_the_hour_that_daylight_saving_repeats_is_two_steps():
    times = [datetime.fromisoformat(f"2024-10-27T02:30+0{offset}:00") for offset in (2, 1)]
    first, second = Clock("1h", "Europe/Zurich").steps_of(times)
    assert second - first == 1


@pytest.mark.parametrize("text", ["3", "3 days", "-1d", "1.5d", "", "99999999d"])
def test_what_is_no_duration_is_refused_with_examples(text):
    with pytest.raises(Refusal, match="3d, 12h"):
        Duration.parse(text)


def test_a_duration_must_be_whole_steps():
    assert Clock("1h").steps_in(Duration.parse("2d")) == 48
    with pytest.raises(Refusal, match="whole number"):
        Clock("1d").steps_in(Duration.parse("36h"))
