import pytest

from alerts.deadlines import sweep_deadlines
from alerts.models import Alert
from alerts.records import record_event
from alerts.working import claim_alert, close_alert
from core.rights import OPERATOR
from patients.importing import import_files
from rules.models import Look, RuleSet, State
from tests.cohorts import make_files

ROLL_BACK = "/api/v1/cohorts/ward/roll-back/"


def test_a_silent_release_records_beside_the_live_one_and_tells_nobody(ward, notified, api, member):
    ward.release("if temperature >= 37.5 then emergency", State.SILENT)
    assert ward.report("P01", temperature=37.6).consequence is None
    assert ward.report("P02", temperature=38.5).consequence == "call"
    ward.clock.wait(hours=1)
    sweep_deadlines()
    assert (ward.open, notified()) == ([("P02", "call")], ["opened"])
    reviewer, nurse = api(member("reviewer")), api(ward.nurse)
    assert reviewer.get("/api/v1/alerts/").json()["count"] == 1
    silent = reviewer.get("/api/v1/alerts/?mode=silent").json()["results"]
    assert [(each["patient"], each["consequence"]) for each in silent] == [
        ("P01", "emergency"),
        ("P02", "emergency"),
    ]
    assert reviewer.post(f"/api/v1/alerts/{silent[0]['id']}/claim/").status_code == 409
    assert nurse.get(f"/api/v1/alerts/{silent[0]['id']}/").status_code == 404
    assert nurse.get("/api/v1/alerts/?mode=silent").status_code == 403
    released = [client.get("/api/v1/cohorts/ward/releases/").json() for client in (nurse, reviewer)]
    assert [[each["mode"] for each in page["results"]] for page in released] == [
        ["live"],
        ["live", "silent"],
    ]


def test_a_silent_episode_lapses_after_a_quiet_time(unwatched):
    unwatched.release("if temperature >= 38 then call", State.SILENT)
    for hours in (20, 20, 30, 0):
        unwatched.report(temperature=39, pain=999)
        unwatched.clock.wait(hours=hours)
    assert [(a.silent, a.findings.count()) for a in Alert.objects.order_by("pk")] == [
        (True, 3),
        (True, 1),
    ]


def test_going_back_is_one_step_and_open_alerts_stay(ward, api, member):
    reviewer = api(member("reviewer"))
    assert reviewer.post(ROLL_BACK).status_code == 400
    newer = ward.release("if temperature >= 37 then visit")
    ward.report("P01", temperature=37.2)
    assert api(ward.nurse).post(ROLL_BACK).status_code == 403
    assert reviewer.post(ROLL_BACK, {"to": ward.rule_set.pk}).json()["state"] == "live"
    assert reviewer.post(ROLL_BACK, {"to": ward.rule_set.pk}).status_code == 409
    assert reviewer.post(ROLL_BACK).status_code == 409
    assert RuleSet.objects.get(pk=newer.pk).state == "retired"
    ward.report("P02", temperature=37.2)
    assert ward.open == [("P01", "visit")]


def test_going_back_to_rules_without_a_safety_net_takes_a_reason(ward, api, pages, reviewer):
    ward.release("safety_net if temperature <= 35 then call")
    assert "Safety net" in api(reviewer).post(ROLL_BACK).json()["detail"]
    assert "They lack" in pages(reviewer).get("/cohorts/ward/releases/").text
    assert api(reviewer).post(ROLL_BACK, {"reason": "Faulty probes"}).json()["state"] == "live"


def visit(ward, code, time=None):
    patient = ward.cohort.patients.get(code=code)
    time = time or ward.clock.now.isoformat()
    record_event(by=ward.nurse, patient=patient, type="unplanned visit", time=time)


@pytest.fixture
def week(unwatched):
    """Five visits since release: P21's foreseen by two days, and P22's on the day itself.

    P23's has no diary, P24's fever arrives only after the visit, and P25's is four days early.
    """
    ward = unwatched
    visit(ward, "P20")
    ward.clock.wait(hours=1)
    ward.rule_set = ward.release("if temperature >= 38 then call\nif pain >= 60 then visit")
    ward.report("P25", temperature=39)
    ward.clock.wait(minutes=10)
    close_alert(by=ward.nurse, alert=ward.alert, outcome="advice")
    ward.clock.wait(days=2)
    ward.report("P21", temperature=39, pain=70)
    ward.clock.wait(minutes=30)
    claim_alert(by=ward.nurse, alert=ward.alert)
    ward.clock.wait(days=2)
    close_alert(by=ward.nurse, alert=ward.alert, outcome="admitted", event_type="unplanned visit")
    ward.report("P22", pain=70)
    ward.report("P26", pain=0)
    for code in ("P22", "P23", "P24", "P25"):
        visit(ward, code)
    ward.report("P24", days_ago=1, temperature=39)
    return ward


def test_what_a_release_did_is_counted_beside_its_forecast(week, api, reviewer):
    looks = Look.objects.count()
    result = api(reviewer).get(f"/api/v1/rule-sets/{week.rule_set.pk}/performance/").json()
    overall, (fever, pain) = result["overall"], (rule["tally"] for rule in result["rules"])
    forecasts = [tally.pop("forecast") for tally in (overall, fever, pain)]
    assert result["diary_days"] == 5
    assert overall == {
        "alerts": 4,
        "firings": 4,
        "firings_per_100_days": 80,
        "outcomes": {"advice": 1, "admitted": 1},
        "still_open": 2,
        "responded": 2,
        "median_minutes_to_respond": 20,
        "events": 5,
        "events_caught": 2,
        "events_caught_ahead": 1,
        "events_missed": 3,
    }
    assert [(each["alerts"], each["events_caught"]) for each in (fever, pain)] == [(3, 1), (2, 2)]
    assert [(each["patient"], each["notice_days"]) for each in result["events"]] == [
        ("P21", 2),
        ("P22", 0),
        ("P23", None),
        ("P24", None),
        ("P25", None),
    ]
    assert [each["whose"] for each in forecasts] == ["held_out", "development", "development"]
    assert Look.objects.count() == looks


def test_time_in_retirement_does_not_count(week, api, pages, reviewer):
    week.release("if pain >= 99 then call")
    week.clock.wait(days=2)
    week.report("P27", temperature=39)
    visit(week, "P27")
    week.clock.wait(days=2)
    api(reviewer).post(ROLL_BACK)
    page = pages(reviewer).get(f"/rule-sets/{week.rule_set.pk}/performance/")
    assert "These rules raised 4 alerts, and caught 2 of 5 visits." in page.text


def test_a_silent_release_is_measured_also_on_a_visit_with_no_diary(unwatched, pages, reviewer):
    rule_set = unwatched.release("if temperature >= 38 then call", State.SILENT)
    import_files(by=OPERATOR, name="ward", files=make_files(events=[("new", "2025-03-10")]))
    path = f"/rule-sets/{rule_set.pk}/performance/"
    assert "would have raised 0 alerts, and caught 0 of 1" in pages(reviewer).get(path).text
    unwatched.report(temperature=39)
    unwatched.clock.wait(days=1)
    visit(unwatched, "P30")
    assert "would have raised 1 alert, and caught 1 of 2" in pages(reviewer).get(path).text
    assert "would have raised 1 alert." in pages(reviewer).get("/alerts/?show=silent").text
    alert = pages(reviewer).get(Alert.objects.get().get_absolute_url())
    assert "would have said: Call patient P30" in alert.text


def test_rules_never_released_have_no_performance(draft, api, reviewer):
    answer = api(reviewer).get(f"/api/v1/rule-sets/{draft.pk}/performance/")
    assert "has not been released" in answer.json()["detail"]


def test_one_step_starts_a_study_of_todays_data_with_the_released_rules(week, api, reviewer):
    made = api(reviewer).post(f"/api/v1/rule-sets/{week.rule_set.pk}/study-again/").json()
    draft = RuleSet.objects.get(pk=made["id"])
    assert (draft.state, draft.latest().active) == ("draft", week.rule_set.latest().active)
    assert (draft.study.at, draft.study.holdout) == (week.clock.now, 0.25)
    assert draft.study != week.study


def test_patients_who_stopped_reporting_are_listed_latest_first(unwatched, api, member):
    ward = unwatched
    ends = {f"P{n:02}": {"followup_end": "2025-01-01"} for n in range(5, 40)}
    ends |= {"P04": {"followup_end": "2025-06-01"}, "never": {}}
    import_files(by=OPERATOR, name="ward", files=make_files(patients=ends))
    ward.clock.wait(days=10)
    for code, hours in {"P00": 71, "P01": 73, "P02": 100, "P03": 100, "P04": 200}.items():
        ward.report(code, hours_ago=hours, pain=0)
    stay = {"type": "unplanned visit", "time": "2025-03-18", "end": "2025-03-20"}
    record_event(by=ward.nurse, patient=ward.cohort.patients.get(code="P03"), **stay)

    def listed():
        found = api(ward.nurse).get("/api/v1/cohorts/ward/not-reporting/").json()["results"]
        return [patient["patient"] for patient in found]

    assert listed() == ["P01", "P02", "P04", "never"]
    settings = "/api/v1/cohorts/ward/alert-settings/"
    assert api(ward.nurse).patch(settings, {"silence_limit": "7d"}).status_code == 403
    for bad in ({"quiet_time": "soon"}, {"late_limit": "0d"}, {"silence_limit": "9999d"}):
        assert api(member("admin")).patch(settings, bad).status_code == 400
    assert api(member("admin")).patch(settings, {"silence_limit": "7d"}).json() == {
        "quiet_time": "24h",
        "late_limit": "3d",
        "silence_limit": "7d",
    }
    assert listed() == ["P04", "never"]
