from datetime import timedelta

import pytest

from alerts.configuring import change_policy
from alerts.deadlines import sweep_deadlines
from alerts.models import Alert, Finding
from alerts.working import close_alert, snooze_alert
from core.rights import OPERATOR


def close(ward, outcome="advice"):
    close_alert(by=ward.nurse, alert=ward.alert, outcome=outcome)


def test_many_rules_on_many_days_make_one_alert_at_the_most_urgent(ward, notified):
    for _ in range(3):
        ward.report(temperature=38.5, pain=45)
        ward.clock.wait(days=1)
    assert ward.open == [("P30", "call")]
    assert (Alert.objects.count(), Finding.objects.count(), notified()) == (1, 6, ["opened"])


def test_a_worse_evening_raises_a_mild_morning_through_a_snooze(ward, notified):
    ward.report(pain=45)
    snooze_alert(by=ward.nurse, alert=ward.alert, duration="12h")
    ward.report(pain=50)
    assert ward.alert.is_snoozed
    ward.clock.wait(hours=7)
    assert ward.report(pain=85).consequence == "visit"
    assert (ward.alert.level, ward.alert.is_snoozed) == ("visit", False)
    assert ward.alert.due_at == ward.clock.now + timedelta(hours=2)
    assert notified() == ["opened", "raised"]


def test_an_alert_stands_though_later_readings_would_not_have_raised_it(unwatched):
    unwatched.release("if mean(pain, 1d) >= 50 then call")
    unwatched.report(pain=60)
    assert unwatched.report(pain=0).consequence is None
    assert unwatched.open == [("P30", "call")]


def test_after_closing_the_same_again_is_recorded_quietly_until_the_quiet_time_ends(ward, notified):
    ward.report(temperature=38.5)
    close(ward)
    ward.clock.wait(hours=23, minutes=58)
    assert ward.report(temperature=38.7).consequence == "call"
    assert (ward.open, Finding.objects.filter(quiet=True).count()) == ([], 1)
    ward.report(temperature=38.8)
    assert (ward.open, notified()) == ([("P30", "call")], ["opened", "opened"])


def test_the_quiet_time_is_the_cohorts_to_set(ward):
    change_policy(by=OPERATOR, cohort=ward.cohort, quiet_time="2h")
    ward.report(temperature=38.5)
    close(ward)
    ward.clock.wait(hours=2)
    ward.report(temperature=38.5)
    assert ward.open == [("P30", "call")]


@pytest.mark.parametrize(
    ("first", "outcome", "then", "opens"),
    [
        ({"temperature": 38.5}, "advice", {"pain": 45}, None),
        ({"temperature": 38.5}, "advice", {"pain": 85}, "visit"),
        ({"temperature": 40.1}, "seen", {"temperature": 40.1}, "emergency"),
        ({"temperature": 40.1}, "seen", {"temperature": 37, "pain": 0}, None),
        ({"temperature": 38.5}, "unreachable", {"temperature": 38.5}, "call"),
        ({"temperature": 101.3}, "not_needed", {"temperature": 38.5}, "call"),
        ({"temperature": 38.5}, "advice", {"temperature": 104}, "call"),
    ],
)
def test_what_opens_a_new_alert_in_the_quiet_time(ward, first, outcome, then, opens):
    ward.report(**first)
    close(ward, outcome)
    ward.report(**then)
    assert ward.open == ([("P30", opens)] if opens else [])


def test_a_new_emergency_is_told_from_an_old_one_in_a_window_too(unwatched):
    unwatched.release("if max(temperature, 1d) >= 40 then emergency")
    unwatched.report(temperature=40.6)
    close(unwatched)
    assert unwatched.report(temperature=37).consequence is None
    assert unwatched.report(temperature=40.1).consequence == "emergency"


def test_a_real_fever_raises_an_alert_that_was_only_a_check(ward, notified):
    ward.report(pain=999)
    ward.report(temperature=38.5)
    assert notified() == ["opened", "raised"]


def test_an_overdue_alert_escalates_once_and_again_when_more_urgent(ward, notified):
    ward.report(temperature=38.5)
    snooze_alert(by=ward.nurse, alert=ward.alert, duration="24h")
    ward.clock.wait(hours=7, minutes=59)
    sweep_deadlines()
    assert (notified(), ward.alert.is_snoozed) == (["opened"], True)
    ward.clock.wait(minutes=1)
    assert not ward.alert.is_snoozed
    sweep_deadlines()
    ward.report(temperature=38.6)
    ward.clock.wait(days=1)
    sweep_deadlines()
    assert notified() == ["opened", "overdue"]
    ward.report(temperature=40)
    sweep_deadlines()
    assert notified() == ["opened", "overdue", "raised"]
    ward.clock.wait(minutes=15)
    sweep_deadlines()
    assert notified() == ["opened", "overdue", "raised", "overdue"]


def test_raising_an_alert_never_postpones_its_deadline(ward):
    ward.report(temperature=38.5)
    due = ward.alert.due_at
    ward.clock.wait(hours=7)
    ward.report(pain=85)
    assert (ward.alert.level, ward.alert.due_at) == ("visit", due)


def test_a_closed_alert_does_not_escalate(ward, notified):
    ward.report(temperature=38.5)
    close(ward)
    ward.clock.wait(days=1)
    sweep_deadlines()
    assert notified() == ["opened"]


def test_erasing_a_patient_takes_all_of_their_alerts(ward, notified):
    ward.report(wellbeing=10, temperature=101.3)
    ward.alert.patient.delete()
    assert (Finding.objects.count(), notified()) == (0, [])


def test_a_rule_new_to_an_overdue_alert_escalates_and_ends_its_snooze(unwatched, notified):
    ward = unwatched
    ward.release("if pain >= 70 then call\nif temperature >= 38 then call")
    ward.report(pain=80)
    ward.clock.wait(hours=4)
    sweep_deadlines()
    snooze_alert(by=ward.nurse, alert=ward.alert, duration="24h")
    ward.report(temperature=39.8)
    ward.report(temperature=39.9, pain=85)
    assert ward.alert.is_snoozed
    for _ in range(2):
        ward.clock.wait(hours=4)
        sweep_deadlines()
        assert (notified(), ward.alert.is_snoozed) == (["opened", "overdue", "overdue"], False)


def test_an_unreachable_patient_loses_the_quiet_of_earlier_alerts(ward):
    ward.report(temperature=38.5)
    close(ward)
    ward.report(pain=85)
    close(ward, "unreachable")
    ward.report(temperature=38.5)
    assert ward.open == [("P30", "call")]


def test_a_safety_net_is_quiet_only_if_it_fired_in_the_closed_episode(unwatched):
    unwatched.release("if pain >= 70 then visit\nsafety_net if temperature >= 38 then call")
    unwatched.report(pain=80)
    close(unwatched)
    assert not unwatched.report(temperature=39).patients[0].quiet
    close(unwatched)
    assert unwatched.report(temperature=39).patients[0].quiet
    assert unwatched.open == []
