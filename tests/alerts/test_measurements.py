import pytest

from alerts.deadlines import sweep_deadlines
from alerts.models import Alert, AskedTest
from alerts.records import correct_reading
from alerts.working import close_alert
from core.errors import Refusal
from patients.models import Reading


@pytest.fixture
def asked(ward, notified):
    answer = ward.report(wellbeing=20).patients[0]
    assert (answer.consequence, answer.measure) == ("test", "crp")
    return ward


def test_an_abnormal_result_escalates_as_the_rule_says(asked, notified):
    assert asked.report(crp=50).consequence == "visit"
    assert asked.alert.ranked[0].reason == "Crp was measured at 50, which is 50 or more."
    assert (asked.open, notified()) == ([("P30", "visit")], ["opened", "raised"])


def test_a_normal_result_closes_the_alert(asked):
    assert asked.report(crp=49.9).consequence is None
    assert (Alert.objects.get().outcome, Alert.objects.get().responded_at) == ("test_normal", None)


def test_a_normal_result_leaves_open_what_else_fired(asked):
    asked.report(pain=45)
    asked.report(crp=5)
    assert asked.open == [("P30", "monitor")]


def test_no_result_by_the_deadline_escalates_once(asked, notified):
    asked.clock.wait(hours=5, minutes=59)
    sweep_deadlines()
    assert asked.open == [("P30", "test")]
    asked.clock.wait(minutes=1)
    sweep_deadlines()
    sweep_deadlines()
    assert (asked.open, notified()) == ([("P30", "visit")], ["opened", "overdue"])
    asked.report(crp=5)
    assert asked.open == [("P30", "visit")]


def test_a_test_stays_pending_under_a_more_urgent_alert(asked):
    asked.report(temperature=38.5)
    assert (asked.alert.level, AskedTest.objects.get().state) == ("call", "waiting")
    asked.report(crp=80)
    assert asked.open == [("P30", "visit")]


def test_a_normal_result_from_before_the_doubt_does_not_reassure(ward):
    ward.report(crp=5)
    ward.report(wellbeing=20)
    ward.report(hours_ago=2, crp=6)
    assert ward.open == [("P30", "test")]


@pytest.mark.parametrize(("crp", "consequence"), [(5, None), (90, "visit")])
def test_a_result_in_the_same_entry_answers_at_once(ward, crp, consequence):
    assert ward.report(wellbeing=20, crp=crp).consequence == consequence


def test_a_result_with_only_a_date_answers_if_it_came_later(asked):
    asked.post([{"patient": "P30", "time": "2025-03-10", "variable": "CRP", "value": 4}])
    assert asked.open == []


def test_the_reading_that_asked_for_a_repeat_does_not_answer_it(unwatched):
    unwatched.release("if temperature >= 37.5 then test temperature >= 38 then call")
    unwatched.report(temperature=37.7)
    assert unwatched.open == [("P30", "test")]
    unwatched.report(temperature=37)
    assert unwatched.open == []


def test_closing_over_a_waiting_test_takes_a_word_and_its_result_still_counts(asked):
    with pytest.raises(Refusal, match="A test is still waiting"):
        close_alert(by=asked.nurse, alert=asked.alert, outcome="advice")
    close_alert(by=asked.nurse, alert=asked.alert, outcome="advice", drop_test=True)
    asked.clock.wait(hours=9)
    sweep_deadlines()
    assert asked.open == []
    asked.report(crp=120)
    assert asked.open == [("P30", "visit")]


@pytest.mark.parametrize(("value", "opens"), [(120, True), (None, True), (13, False)])
def test_correcting_the_normal_result_that_closed_an_alert(asked, value, opens):
    asked.report(crp=12)
    reading = Reading.objects.get(variable__name="crp")
    correct_reading(by=asked.nurse, reading=reading, value=value, reason="Mistyped")
    assert asked.open == [("P30", "visit")] * opens


def test_a_test_asked_for_in_the_quiet_time_is_heard_when_abnormal(ward):
    ward.report(temperature=38.5)
    close_alert(by=ward.nurse, alert=ward.alert, outcome="advice")
    assert (ward.report(wellbeing=20).consequence, ward.open) == ("test", [])
    ward.report(crp=120)
    assert ward.open == [("P30", "visit")]


def test_one_abnormal_result_notifies_once(asked, notified):
    asked.report(crp=120)
    asked.report(wellbeing=21)
    close_alert(by=asked.nurse, alert=asked.alert, outcome="seen")
    asked.report(wellbeing=22)
    assert (asked.open, notified()) == ([], ["opened", "raised"])
