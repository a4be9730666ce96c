import json

import pytest
from django.db import transaction

from alerts import silence
from alerts.intake import MOST_LINES, post_entries
from alerts.models import Alert, Finding, UnreadLine
from alerts.working import close_alert
from core.errors import Refusal
from core.models import AuditRecord
from core.rights import OPERATOR
from evaluation.actions import refresh_study
from patients.importing import import_files
from patients.models import Cohort, Import, Reading
from tests.cohorts import make_files

ENTRIES = "/api/v1/cohorts/ward/entries/"
LIVE = Reading.objects.filter(source__live=True)


def test_a_fever_alerts_and_the_app_is_told_what_to_do(ward, api):
    answer = api(ward.device).post(ENTRIES, ward.lines(temperature=38.0, pain=10))
    instruction = "Drink, and stay by the phone."
    assert answer.json() == {
        "accepted": 2,
        "history": 0,
        "watched": True,
        "consequence": "call",
        "instruction": instruction,
        "patients": [
            {
                "patient": "P30",
                "consequence": "call",
                "instruction": instruction,
                "measure": None,
                "quiet": False,
            }
        ],
        "problems": [],
        "warnings": [],
    }
    [alert] = api(ward.nurse).get("/api/v1/alerts/?cohort=ward").json()["results"]
    assert (alert["patient"], alert["consequence"]) == ("P30", "call")
    assert alert["due_at"] == "2025-03-10T20:00:00Z"
    [finding] = alert["findings"]
    assert finding["values"] == [
        {"clause": "Temperature is 38 °C or more", "value": "38 °C", "holds": True}
    ]
    assert (finding["rule_set"], finding["version"], finding["key"]) == (ward.rule_set.pk, 1, 1)


@pytest.mark.parametrize(
    ("sign", "fires"), [(">", False), (">=", True), ("<", False), ("<=", True)]
)
def test_the_boundary_is_exact(unwatched, sign, fires):
    unwatched.release(f"if temperature {sign} 38 then call")
    assert bool(unwatched.report(temperature="38,0").consequence) == fires


def test_a_retry_changes_nothing_and_gets_the_same_answer(ward, notified):
    lines = ward.lines(temperature=38.5, pain=999) + ward.lines(temperature=38.5)
    first = ward.post(lines)
    counts = [m._base_manager.count() for m in (Reading, Finding, UnreadLine, Import, AuditRecord)]
    close_alert(by=ward.nurse, alert=ward.alert, outcome="advice")
    counts[-1] += 1
    ward.clock.wait(days=2)
    assert ward.post(lines) == first
    assert counts == [
        m._base_manager.count() for m in (Reading, Finding, UnreadLine, Import, AuditRecord)
    ]
    assert LIVE.count() == 2
    assert notified() == ["opened"]


def test_a_rolled_back_entry_leaves_no_alert_and_no_notification(ward, notified):
    with transaction.atomic():
        assert ward.report(temperature=39).consequence == "call"
        transaction.set_rollback(True)
    assert (LIVE.count(), Alert.objects.count(), notified()) == (0, 0, [])


BAD = [
    {"value": "lots"},
    {"value": 101},
    {"value": float("nan")},
    {"value": 10**400},
    {"value": [1]},
    {"value": "1,234"},
    {"unit": "cm"},
    {"variable": "pian"},
    {"variable": "age"},
    {"variable": None},
    {"variable": "note", "value": "x" * 10_001},
    {"variable": "note", "value": True},
    {"time": "03/04/2025"},
    {"time": "2025-03"},
    {"time": 1741608000},
    {"time": "9999-12-31T23:59:59-12:00"},
    {"time": "\ud800\0"},
    {"patient": ""},
    {"patient": {"id": 1}},
    {"patient": "P" * 201},
]


def test_bad_lines_are_reported_and_do_not_stop_a_fever(ward, api):
    good, fever = ward.lines("P31", pain=10)[0], ward.lines(temperature=40.2)[0] | {"unit": "°C"}
    lines = [*(good | bad for bad in BAD), "text", None, fever]
    answer = api(ward.device).post(ENTRIES, json.dumps(lines), content_type="application/json")
    assert [problem["index"] for problem in answer.json()["problems"]] == [*range(len(BAD) + 2)]
    assert ward.open == [("P30", "emergency"), ("P31", "call")]
    assert [reading.number for reading in LIVE.all()] == [40.2]


def test_an_implausible_temperature_is_no_reading_and_a_nurse_checks_it(ward):
    [problem] = ward.report(temperature=101.3).problems
    assert problem.message == "Temperature of 101.3 is implausible: it is above 46 °C."
    assert problem.nurse_asked
    assert not LIVE.exists()
    [finding] = ward.alert.findings.all()
    assert (finding.kind, finding.consequence) == ("check", "call")
    assert "value: 101.3" in finding.values[0]["value"]


def test_a_fever_under_an_unknown_variable_reaches_a_nurse(ward):
    ward.report(temprature=39.4)
    assert "temprature, value: 39.4" in ward.alert.findings.get().values[0]["value"]
    assert not ward.cohort.variables.filter(name="temprature").exists()


@pytest.mark.parametrize("time", ["yesterday", None, "2026-03-10T12:00:00Z"])
def test_a_fever_with_no_usable_time_is_judged_as_of_now_and_not_stored(ward, time):
    receipt = ward.post([ward.lines(temperature=40.5)[0] | {"time": time}])
    assert (receipt.consequence, ward.alert.level) == ("emergency", "emergency")
    assert not LIVE.exists()


def test_the_same_undated_fever_a_day_later_is_no_retry(ward):
    line = {"patient": "P30", "variable": "temperature", "value": 39}
    ward.post([line])
    close_alert(by=ward.nurse, alert=ward.alert, outcome="advice")
    ward.post([line])
    assert ward.open == []
    ward.clock.wait(days=1)
    ward.post([line])
    assert ward.open == [("P30", "call")]


def test_an_unknown_patient_is_alerted_on_and_listed_until_imported(ward):
    ward.report("p30", temperature=39)
    assert ward.open == [("p30", "call")]
    assert [patient.code for patient in silence.unlisted(ward.cohort)] == ["p30"]
    import_files(by=OPERATOR, name="ward", files=make_files(patients={"p30": {"age": 50}}))
    assert not silence.unlisted(ward.cohort).exists()


def test_a_fever_with_no_patient_is_kept_for_the_nurses(ward):
    [problem] = ward.report(None, temperature=39).problems
    assert not problem.nurse_asked
    assert "value: 39" in silence.nameless_lines([ward.cohort]).get().sent


def test_an_unanswered_question_is_no_reading_and_no_problem(ward):
    receipt = ward.report(pain=None, wellbeing=" ")
    assert (receipt.accepted, receipt.problems, ward.open) == (0, [], [])


def test_old_entries_are_stored_and_page_nobody(ward):
    receipt = ward.report(days_ago=4, temperature=40.5, pain=999)
    assert (receipt.consequence, receipt.problems[0].nurse_asked, ward.open) == (None, False, [])
    assert LIVE.count() == 1
    ward.report(days_ago=3, temperature=38.5)
    assert ward.open == [("P30", "call")]


def test_times_fall_into_the_cohorts_own_days(unwatched):
    Cohort.objects.update(time_zone="Europe/Zurich")
    unwatched.cohort.refresh_from_db()
    line = unwatched.lines(pain=1)[0]
    times = ["2024-03-01T23:30:00Z", "2024-03-02T23:30", "2024-03-02"]
    unwatched.post([line | {"time": time} for time in times])
    assert [(f"{r.time:%d %H:%M}", r.timed) for r in LIVE.order_by("pk")] == [
        ("01 23:30", True),
        ("02 22:30", True),
        ("01 23:00", False),
    ]
    assert len({reading.step for reading in LIVE.all()}) == 1


def test_a_reading_is_the_same_by_file_and_by_call(unwatched):
    unwatched.post(unwatched.lines(pain=5))
    diary = [("P30", unwatched.clock.now.isoformat(), "pain", 5)]
    assert import_files(by=OPERATOR, name="ward", files=make_files(diary)).counts.readings == 0
    unwatched.post([{"patient": "P30", "time": "2024-03-01", "variable": "Pain", "value": "10"}])
    assert Reading.objects.count() == 3610 + 1
    assert unwatched.cohort.imports.count() == 1


def test_with_no_live_rules_the_answer_says_that_nobody_watches(unwatched):
    receipt = unwatched.report(temperature=41, pain=999)
    assert (receipt.watched, receipt.problems[0].nurse_asked) == (False, False)
    assert (LIVE.count(), unwatched.open) == (1, [])


def test_the_answer_tells_a_device_nothing_that_it_did_not_send(ward):
    post_entries(by=ward.nurse, cohort=ward.cohort, lines=ward.lines(temperature=40.5))
    assert ward.post(ward.lines(temperature=40.5)).consequence is None
    answers = [repr(ward.report(code, pain=0)).replace(code, "") for code in ("P30", "P31", "X99")]
    assert len(set(answers)) == 1


def test_only_devices_and_nurses_of_the_cohort_post(ward, api, member):
    for role in ("scientist", "reviewer", "admin"):
        assert api(member(role)).post(ENTRIES, ward.lines(pain=1)).status_code == 403
    assert api(ward.nurse).post(ENTRIES, ward.lines(pain=1)[0]).json()["accepted"] == 1
    ward.cohort.members.remove(ward.device)
    assert api(ward.device).post(ENTRIES, ward.lines(pain=1)).status_code == 404


@pytest.mark.parametrize("body", ['{"entries": []}', "3", "[", "[" * 100_000])
def test_a_body_that_is_no_list_is_refused(unwatched, api, body):
    answer = api(unwatched.device).post(ENTRIES, body, content_type="application/json")
    assert answer.status_code == 400


def test_too_many_lines_are_refused_whole(unwatched):
    with pytest.raises(Refusal, match="at most 10,000"):
        unwatched.post(unwatched.lines(pain=1) * (MOST_LINES + 1))


def test_queries_do_not_grow_with_a_batch(ward, django_assert_max_num_queries):
    lines = [line for n in range(40) for line in ward.lines(f"P{n:02}", pain=5, temperature=37)]
    with django_assert_max_num_queries(20):
        assert ward.post(lines).accepted == 80


def test_the_audit_trail_holds_no_health_data(ward):
    before = AuditRecord.objects.latest("pk").pk
    ward.report(temperature=38.7, note="shivering")
    close_alert(by=ward.nurse, alert=ward.alert, outcome="admitted", note="septic")
    records = AuditRecord.objects.filter(pk__gt=before).order_by("pk")
    assert [(record.action, record.details) for record in records] == [
        ("posted", {"readings": 2, "unread": 0}),
        ("opened", {}),
        ("closed", {}),
    ]


def test_the_answer_counts_what_is_history(ward):
    receipt = ward.post(ward.lines(days_ago=365, temperature=39.5, pain=5) + ward.lines(pain=5))
    assert (receipt.accepted, receipt.history, receipt.problems) == (3, 2, [])


@pytest.mark.parametrize(
    ("value", "asked"),
    [("gren", [True]), ("green-yellow", [True]), ("clear", [False]), ("WHITE", [])],
)
def test_an_unknown_category_is_stored_and_checked_if_near_a_rules(unwatched, value, asked):
    ward = unwatched
    diary = [(f"P{n:02}", 3, "sputum", text) for n in range(40) for text in ("White", "green")]
    files = make_files(diary, variables=[{"variable": "sputum", "type": "category"}])
    import_files(by=OPERATOR, name="ward", files=files)
    ward.study = refresh_study(by=OPERATOR, study=ward.study)
    ward.release('if sputum = "green" then visit')
    for patient in ("P30", "P31"):
        lines = ward.lines(patient, sputum=value)
        receipt = ward.post(lines)
        assert [warning.nurse_asked for warning in receipt.warnings] == asked
        assert ward.post(lines) == receipt
    assert (LIVE.count(), Finding.objects.count()) == (2, 2 * any(asked))


def test_a_line_with_no_patient_is_a_trouble(ward, api):
    ward.report(None, temperature=39)
    troubles = api(ward.nurse).get("/api/v1/alerts/health/").json()["troubles"]
    assert troubles[-1].startswith("1 line came with no patient id")


def test_a_new_id_that_differs_only_in_case_is_checked_once(ward):
    assert ward.report("p30", pain=0).consequence is None
    ward.report("p30", pain=0)
    ward.report("X99", pain=0)
    assert ward.alert.findings.get().reason == "The new id p30 differs from P30 only in case."


def test_an_unknown_variable_is_asked_about_once_for_each_patient(ward):
    ward.post(ward.lines(steps=1) + ward.lines(steps=2))
    assert ward.alert.findings.count() == 1
    close_alert(by=ward.nurse, alert=ward.alert, outcome="not_needed")
    assert ward.report(Steps=3).problems
    ward.report("P31", steps=3)
    assert ward.open == [("P31", "call")]
    ward.report(temprature=39)
    assert len(ward.open) == 2
