import csv
import random
from datetime import datetime, timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from alerts.models import Alert, Finding
from alerts.records import record_event
from alerts.working import close_alert
from core.rights import OPERATOR
from evaluation.actions import create_study
from evaluation.models import Side
from patients.importing import import_files
from patients.models import Cohort
from tests.alerts.ward import Ward, release
from tests.cohorts import make_files

# `{n}` is n steps.
EVERY_FEATURE = """\
if temperature >= 38.5 and sex = "f" then call
if change(pain) >= 25 then monitor
if max(temperature, {3}) >= 39 and age >= 50 then visit
if min(pain, {2}) >= 50 then self_care
if mean(pain, {3}) <= 30 then monitor
if sd(pain, {4}) >= 30 or skew(pain, {4}) >= 1 then monitor
if slope(temperature, {3}) >= 0.5 then call
if last(temperature, {4}) <= 36.5 then monitor
if ago(pain, {2}) >= 70 then monitor
if streak(pain >= 40) >= 2 then call
if total(symptom) >= 120 then call
if count(symptom >= 40) >= 2 then call
if days_since_event <= 2 then call
if events({4}) >= 1 and pain >= 20 then emergency
if at least 2 of (note contains "chills", nausea >= 50, `Übelkeit 5-FU` >= 1) then call
if note lacks "fine" then monitor
"""
VALUES = {
    "temperature": [36.2, 37, 38.5, 39.1],
    "pain": [0, 20, 40, 70, 95],
    "nausea": [0, 50, 90],
    "Übelkeit 5-FU": [0, 1],
    "note": ["fine today", "Chills at night"],
    "unread by any rule": [1],
}


@pytest.mark.parametrize(
    ("seed", "step", "hours"), [(0, "1d", 24), (1, "1d", 24), (2, "1h", 1), (3, "7d", 168)]
)
def test_live_results_equal_the_score_command_at_the_end_of_each_step(
    db, clock, tmp_path, django_user_model, seed, step, hours
):
    draw, length = random.Random(seed), timedelta(hours=hours)
    patients = {"A": {"age": 70, "sex": "f"}, "B": {"age": 40, "sex": "f"}, "C": {"age": 55}}
    files = make_files(
        [("A", "2024-03-01T08:00", name, values[0]) for name, values in VALUES.items()],
        [("A", "2024-03-02T08:00", "visit"), ("B", "2024-03-02T08:00", "planned")],
        patients,
        [{"variable": name, "group": "symptom"} for name in ("pain", "nausea")]
        + [{"variable": "temperature", "unit": "°C"}],
    )
    import_files(by=OPERATOR, name="ward", files=files, step=step, time_zone="Europe/Zurich")
    cohort = Cohort.objects.get()
    study = create_study(by=OPERATOR, cohort=cohort, event_types=["visit"], holdout=0)
    rules = EVERY_FEATURE.format(*(f"{n * hours}h" for n in range(5)))
    entries = release(study, rules).latest().entries
    ward = Ward(study, clock, lambda role: cohort.members.create(username=role, role=role))
    first = int(cohort.clock.steps_of([clock.now])[0]) + 1

    live = set()
    for now, start in enumerate(cohort.clock.starts_of(range(first, first + 14)), start=first):
        for code in patients:
            clock.now = start.to_pydatetime()
            for _ in range(draw.choice([0, 1, 1, 2, 3])):
                clock.now += length / 5
                names = draw.sample(list(VALUES), draw.randint(1, 3))
                lines = ward.lines(code, **{name: draw.choice(VALUES[name]) for name in names})
                # Each entry is judged afresh, so that the step's last one gives the row's result.
                Alert.objects.filter(patient__code=code).delete()
                ward.post(lines)
            fired = Finding.objects.filter(alert__patient__code=code, step=now, kind="rule")
            live |= {(finding.key, code, start) for finding in fired}
            if draw.random() < 0.25:
                kind, patient = draw.choice(["visit", "planned"]), cohort.patients.get(code=code)
                time = (start + 0.9 * length).isoformat()
                clock.now = datetime.fromisoformat(time)
                record_event(by=ward.nurse, patient=patient, type=kind, time=time)

    scored = set()
    for key, entry in entries.items():
        (tmp_path / "rule").write_text(f'# events: ["visit"]\n{entry.text}')
        out = {"stdout": StringIO(), "stderr": StringIO()}
        call_command("score", "ward", tmp_path / "rule", alerts=tmp_path / "rows", **out)
        for row in csv.DictReader((tmp_path / "rows").read_text("utf-8-sig").splitlines()):
            if (time := datetime.fromisoformat(row["time"])).year > 2024:
                scored.add((key, row["patient"], time))
    assert {(key, code, time.timestamp()) for key, code, time in live} == {
        (key, code, time.timestamp()) for key, code, time in scored
    }
    assert len({key for key, *_ in live}) >= 12


@pytest.mark.parametrize(
    ("rule", "late"),
    [
        ("streak(pain >= 40) >= 2", {"days_ago": 1, "pain": 50}),
        ("max(temperature, 7d) >= 39 and pain >= 40", {"days_ago": 6, "temperature": 39}),
        ("change(pain) >= 30", {"days_ago": 100, "pain": 0}),
    ],
)
def test_a_late_reading_makes_a_later_row_fire(unwatched, rule, late):
    unwatched.release(f"if {rule} then call")
    unwatched.report("new", pain=45, days_ago=0)
    assert unwatched.open == []
    assert unwatched.report("new", **late).consequence == "call"
    today = unwatched.cohort.clock.steps_of([unwatched.clock.now])[0]
    assert unwatched.alert.findings.get().step == today


def test_a_late_event_makes_a_later_row_fire(unwatched):
    unwatched.release("if days_since_event <= 3 and pain >= 20 then call")
    unwatched.report(pain=25)
    patient = unwatched.cohort.patients.get(code="P30")
    record_event(by=unwatched.nurse, patient=patient, type="Unplanned visit", time="2025-03-08")
    assert unwatched.open == [("P30", "call")]


def test_a_fever_in_the_evening_after_a_visit_alerts(unwatched):
    unwatched.release("if temperature >= 38 and events(9d) <= 5 then call")
    patient = unwatched.cohort.patients.get(code="P30")
    visit = {"type": "unplanned visit", "time": "2025-03-10T10:00"}
    record_event(by=unwatched.nurse, patient=patient, **visit)
    assert unwatched.report(temperature=39).consequence == "call"


def test_a_held_out_patient_is_alerted_on(ward):
    code = Side.objects.filter(held_out=True).first().patient.code
    ward.report(code, temperature=39)
    assert ward.open == [(code, "call")]


def test_a_rule_that_cannot_be_evaluated_asks_a_nurse_and_stops_no_other(unwatched):
    unwatched.release("if diarrhea >= 50 then call\nif temperature >= 40 then emergency")
    unwatched.cohort.variables.filter(name="diarrhea").delete()
    unwatched.report(temperature=40)
    assert [(finding.kind, finding.key) for finding in unwatched.alert.ranked] == [
        ("rule", 2),
        ("check", 1),
    ]


def test_a_new_release_does_not_repeat_what_the_last_one_raised(ward):
    ward.report(temperature=40.5)
    close_alert(by=ward.nurse, alert=ward.alert, outcome="admitted")
    ward.release()
    ward.report(pain=0)
    assert ward.open == []


def test_a_batch_reads_the_diary_by_patient_and_never_by_variable(unwatched):
    unwatched.release("if change(pain) >= 20 and max(temperature, 3d) >= 38 then call")
    with CaptureQueriesContext(connection) as queries:
        unwatched.post([line for n in range(200) for line in unwatched.lines(f"P{n}", pain=5)])
    reads = [query["sql"] for query in queries if 'FROM "patients_reading"' in query["sql"]]
    assert reads
    with connection.cursor() as cursor:
        for read in reads:
            cursor.execute(f"{connection.ops.explain_query_prefix()} {read}")
            assert "patients_reading_variable_id" not in str(cursor.fetchall())
