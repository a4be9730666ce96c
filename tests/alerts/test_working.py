import pytest

from alerts.models import Alert
from patients.models import Event, Reading


@pytest.fixture
def work(ward, api):
    """`work("claim")` calls the API on a fever's alert, as the nurse unless another is given."""
    ward.report(temperature=38.5)
    pk = ward.alert.pk
    return lambda step, by=ward.nurse, **body: api(by).post(f"/api/v1/alerts/{pk}/{step}/", body)


def test_a_claim_holds_until_it_is_handed_back_or_taken_over(work, member):
    other = member("nurse", "other")
    assert work("claim").json()["claimed_by"] == "nurse"
    assert work("claim").status_code == 200
    bodies = {"snooze": {"duration": "1h"}, "close": {"outcome": "advice"}}
    for step in ("claim", "hand-back", "snooze", "close"):
        assert work(step, other, **bodies.get(step, {})).status_code == 409
    assert work("claim", other, take_over=True).json()["claimed_by"] == "other"
    assert work("hand-back", other).json()["claimed_by"] is None


def test_an_alert_tells_its_trend_and_all_that_happened(ward, work, api):
    ward.report(days_ago=2, temperature=37.1, pain=5)
    work("claim")
    work("note", note="Line busy")
    work("close", outcome="advice", note="Paracetamol")
    whole = api(ward.nurse).get(f"/api/v1/alerts/{Alert.objects.get().pk}/").json()
    assert [(each["by"], each["what"], each["note"]) for each in whole["activities"]] == [
        (None, "Opened: call the patient", ""),
        ("nurse", "Claimed", ""),
        ("nurse", "Note", "Line busy"),
        ("nurse", "Closed: advice given", "Paracetamol"),
    ]
    assert [reading["value"] for reading in whole["trend"]] == [37.1, 38.5]
    assert work("close", outcome="seen").status_code == 409


def test_closing_is_refused_when_something_new_has_come_in(ward, work):
    seen = work("claim").json()["revision"]
    ward.report(temperature=40.3)
    assert work("close", outcome="advice", revision=seen).status_code == 409
    assert ward.open == [("P30", "emergency")]
    assert "cannot be snoozed" in work("snooze", duration="30min").json()["detail"]


def test_closing_with_a_visit_records_the_event_or_nothing_at_all(ward, work):
    assert work("close", outcome="advice", event_type="unplanned visit").status_code == 400
    refused = work("close", outcome="seen", event_type="unplaned visit").json()["detail"]
    assert "nearest is “unplanned visit”" in refused
    assert ward.alert.is_open
    work("close", outcome="admitted", event_type="unplanned visit")
    assert Event.objects.get(patient__code="P30").time == ward.clock.now


@pytest.mark.parametrize(
    ("step", "body"),
    [
        ("snooze", {"duration": "25h"}),
        ("snooze", {"duration": "soon"}),
        ("close", {"outcome": "test_normal"}),
        ("note", {"note": " "}),
    ],
)
def test_bad_steps_are_refused(work, step, body):
    assert work(step, **body).status_code == 400


def test_only_nurses_and_reviewers_work_alerts(work, member):
    roles = ("scientist", "admin", "device", "reviewer")
    assert [work("claim", member(role)).status_code for role in roles] == [403, 403, 403, 200]


def test_alerts_are_listed_by_urgency_then_deadline_and_only_to_members(ward, api):
    for code, values in [
        ("P01", {"pain": 45}),
        ("P03", {"temperature": 39}),
        ("P04", {"pain": 90}),
    ]:
        ward.report(code, **values)
    ward.report("P02", temperature=39)
    listed = api(ward.nurse).get("/api/v1/alerts/?state=open").json()["results"]
    assert [alert["patient"] for alert in listed] == ["P04", "P03", "P02", "P01"]
    assert api(ward.nurse).get("/api/v1/alerts/?cohort=other").json()["count"] == 0
    assert api(ward.device).get("/api/v1/alerts/").status_code == 403
    ward.cohort.members.remove(ward.nurse)
    assert api(ward.nurse).get(f"/api/v1/alerts/{listed[0]['id']}/").status_code == 404


@pytest.fixture
def change(ward, api):
    def call(number, step, by=ward.nurse, **body):
        reading = Reading.objects.get(number=number, source__live=True)
        path = f"/api/v1/patients/{reading.patient_id}/readings/{reading.pk}/{step}/"
        return api(by).post(path, {"reason": "Mistyped", **body})

    return call


def test_a_corrected_reading_is_judged_and_leaves_a_trace(ward, change, api):
    lines = ward.lines(temperature=36.9)
    ward.post(lines)
    assert change(36.9, "correct", value=396).status_code == 400
    assert change(36.9, "correct", ward.device, value=39.6).status_code == 403
    assert change(36.9, "correct", value="39,6").status_code == 201
    assert ward.open == [("P30", "call")]
    ward.post(lines)
    patient = f"/api/v1/patients/{ward.alert.patient_id}"
    newest = api(ward.nurse).get(f"{patient}/readings/").json()["results"][:2]
    assert [(each["time"][:4], each["value"]) for each in newest] == [
        ("2025", 39.6),
        ("2024", 36.8),
    ]
    [trace] = api(ward.nurse).get(f"{patient}/corrections/").json()["results"]
    assert [trace[key] for key in ("old", "new", "by", "reason")] == [
        36.9,
        39.6,
        "nurse",
        "Mistyped",
    ]


def test_a_withdrawn_fever_leaves_its_alert_standing_and_earns_no_quiet(ward, work, change):
    change(38.5, "withdraw")
    assert ward.alert.findings.get().retracted
    assert ward.alert.activities.last().what == "Temperature of 38.5 °C was withdrawn"
    work("close", outcome="not_needed")
    ward.report(temperature=38.6)
    assert ward.open == [("P30", "call")]


def test_a_correction_makes_a_later_row_fire(unwatched, api):
    unwatched.release("if streak(pain >= 40) >= 2 then call")
    unwatched.report(days_ago=1, pain=4)
    unwatched.report(pain=45)
    reading = Reading.objects.get(number=4)
    path = f"/api/v1/patients/{reading.patient_id}/readings/{reading.pk}/correct/"
    api(unwatched.nurse).post(path, {"value": 40, "reason": "A zero was lost"})
    assert unwatched.open == [("P30", "call")]


def test_an_event_is_recorded_once_and_takes_its_end_later(unwatched, api):
    path = f"/api/v1/patients/{unwatched.cohort.patients.get(code='P30').pk}/events/"
    nurse, event = api(unwatched.nurse), {"type": "unplanned visit", "time": "2025-03-08"}
    assert nurse.post(path, event).json() == nurse.post(path, event).json()
    assert nurse.post(path, event | {"end": "2025-03-07"}).status_code == 400
    assert nurse.post(path, event | {"end": "2025-03-09"}).json()["end"] == "2025-03-09T23:59:59Z"
    events = nurse.get("/api/v1/cohorts/ward/events/").json()["results"]
    assert [each["end"] for each in events if each["patient"] == "P30"] == ["2025-03-09T23:59:59Z"]
