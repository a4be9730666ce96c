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


def correct(ward, old, new):
    reading = Reading.objects.get(variable__name="crp", number=old)
    correct_reading(by=ward.nurse, reading=reading, value=new, reason="Mistyped")


@pytest.mark.parametrize(("value", "state"), [(8, "normal"), (None, "dropped")])
@pytest.mark.parametrize(
    ("then", "level"), [({"crp": 120}, "visit"), ({"temperature": 39}, "call")]
)
def test_a_corrected_abnormal_result_earns_no_quiet(asked, value, state, then, level):
    asked.report(crp=80)
    correct(asked, 80, value)
    assert (asked.open, AskedTest.objects.get().state) == ([("P30", "visit")], state)
    assert asked.alert.findings.get(kind="test").retracted
    close_alert(by=asked.nurse, alert=asked.alert, outcome="not_needed")
    asked.report(**then)
    assert asked.open == [("P30", level)]


def test_a_result_that_a_mistyped_one_hid_is_heard(asked):
    asked.report(crp=80)
    close_alert(by=asked.nurse, alert=asked.alert, outcome="not_needed")
    asked.report(crp=120)
    correct(asked, 80, 8)
    assert "120" in asked.alert.findings.get().reason


def test_a_normal_result_stamped_ahead_counts_from_its_arrival(ward):
    ward.report(hours_ago=-6, crp=5)
    ward.report(wellbeing=20)
    assert ward.open == [("P30", "test")]


def test_a_phone_that_runs_ahead_can_still_answer(ward):
    ward.report(hours_ago=-6, wellbeing=20)
    ward.report(hours_ago=-6, crp=5)
    assert ward.open == []


def test_a_doubt_with_only_a_date_counts_from_its_arrival(ward):
    ward.post([ward.lines(wellbeing=20)[0] | {"time": "2025-03-10"}])
    ward.report(hours_ago=11, crp=5)
    assert ward.open == [("P30", "test")]
    ward.report(crp=5)
    assert ward.open == []


@pytest.mark.parametrize("value", [-1, False, True, "no"])
def test_what_is_no_measurement_answers_no_test(asked, value):
    asked.report(crp=value)
    assert (asked.alert.is_open, AskedTest.objects.get().state) == (True, "waiting")


def test_a_result_cannot_be_corrected_to_no(asked):
    asked.report(crp=80)
    with pytest.raises(Refusal, match="not yes or no"):
        correct(asked, 80, "no")


@pytest.mark.parametrize(("crp", "opens"), [(None, True), (5, False)])
def test_a_test_asked_for_in_the_quiet_time_waits(ward, crp, opens):
    ward.report(temperature=38.5)
    close_alert(by=ward.nurse, alert=ward.alert, outcome="advice")
    ward.report(wellbeing=20)
    ward.report(crp=crp)
    ward.clock.wait(hours=6)
    sweep_deadlines()
    assert ward.open == [("P30", "visit")] * opens


def test_a_missed_test_earns_no_quiet_at_its_raised_level(asked):
    asked.clock.wait(hours=6)
    sweep_deadlines()
    close_alert(by=asked.nurse, alert=asked.alert, outcome="not_needed")
    asked.report(temperature=39.5)
    assert asked.open == [("P30", "call")]


@pytest.mark.parametrize("fault", [{"time": "10.03.2025 12:30"}, {"unit": "mg/L"}])
@pytest.mark.parametrize(("crp", "level"), [(190, "visit"), (5, "call")])
def test_a_result_that_is_not_stored_can_only_escalate(asked, fault, crp, level):
    assert asked.post([asked.lines(crp=crp)[0] | fault]).consequence == level
    assert (asked.alert.level, AskedTest.objects.get().state) == (level, "waiting")


def test_a_retry_of_the_call_that_asked_is_told_the_follow_up(ward):
    lines = ward.lines(wellbeing=20)
    ward.post(lines)
    ward.report(crp=90)
    [answer] = ward.post(lines).patients
    assert (answer.consequence, answer.measure) == ("visit", None)
