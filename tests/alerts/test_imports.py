"""Where imports and exports meet live alerts."""

import csv
import json
from datetime import timedelta

import pytest

from alerts.models import Alert
from alerts.records import correct_reading, record_event
from alerts.working import close_alert
from core.errors import Refusal
from core.rights import OPERATOR
from evaluation.actions import create_study
from patients.curating import merge_variables
from patients.importing import import_files
from patients.loading import load_cohort
from patients.models import Reading
from patients.undoing import undo_import
from tests.alerts.ward import Ward
from tests.cohorts import make_files
from tests.patients.test_fhir import bundle, observation


def test_a_device_may_still_send_a_spelling_that_was_merged_away(unwatched):
    variables = unwatched.cohort.variables
    old = variables.create(name="Fieber", type="number")
    merge_variables(by=OPERATOR, variable=old, into=variables.get(name="temperature"))
    unwatched.release()
    unwatched.report(Fieber=39)
    assert unwatched.open == [("P30", "call")]


def test_an_import_that_raised_an_alert_is_not_undone(ward):
    files = make_files([("P30", ward.clock.now.isoformat(), "temperature", 39)])
    import_files(by=OPERATOR, name="ward", files=files)
    with pytest.raises(Refusal, match="rest on this data"):
        undo_import(by=OPERATOR, source=ward.cohort.imports.first())
    assert ward.open == [("P30", "call")]


@pytest.mark.parametrize("answer", ["Ja", "TRUE", True])
def test_a_live_yes_fires_however_it_is_spelled(cohort, clock, member, answer):
    import_files(by=OPERATOR, name="ward", files=make_files([("P01", 0, "chills", "yes")]))
    ward = Ward(create_study(by=OPERATOR, cohort=cohort), clock, member)
    ward.release('if chills = "yes" then visit')
    ward.report(chills=answer)
    assert ward.open == [("P30", "visit")]


@pytest.mark.parametrize(
    ("reading", "consequence", "problems"),
    [
        ({"value": 104.2, "unit": "[degF]"}, "emergency", 0),
        ({"value": 41, "unit": "Cel", "comparator": ">"}, "call", 1),
        ({"value": 312, "unit": "K"}, "call", 1),
    ],
)
def test_a_bundle_alerts_and_a_faulty_reading_in_it_asks_a_nurse(
    ward, api, reading, consequence, problems
):
    time, more = ward.clock.now.isoformat(), dict(reading)
    sent = bundle(
        observation("8310-5", more.pop("value"), more.pop("unit"), time=time, **more),
        observation("8867-4", 80, "/min", time=time),
    )
    for _ in range(2):
        receipt = (
            api(ward.device)
            .post(
                "/api/v1/cohorts/ward/bundles/",
                json.dumps(sent),
                content_type="application/fhir+json",
            )
            .json()
        )
        assert (receipt["consequence"], len(receipt["problems"])) == (consequence, problems)
    assert receipt["skipped"] == {"heart_rate: not a variable of this cohort": 1}
    assert ward.open == [("P01", consequence)]


def test_alerts_are_exported_with_text_as_text_and_not_to_a_nurse(ward, api, pages, member):
    ward.post(ward.lines("=1+1", temperature=40.5))
    url = "/api/v1/cohorts/ward/export-alerts/"
    exported = api(member("scientist")).get(url).getvalue()
    [row] = csv.DictReader(exported.decode("utf-8-sig").splitlines(keepends=True))
    assert (row["patient"], row["consequence"], row["closed_at"]) == ("'=1+1", "emergency", "")
    assert row["rules"].count("if temperature") == 2
    assert pages(member("scientist")).post("/cohorts/ward/export-alerts/").getvalue() == exported
    assert api(ward.nurse).get(url).status_code == 403


def import_diary(ward, *lines):
    diary = [
        (patient, str((ward.clock.now - timedelta(days=ago)).date()), name, value)
        for patient, ago, name, value in lines
    ]
    import_files(by=OPERATOR, name="ward", files=make_files(diary))


def test_a_year_of_imported_history_pages_nobody(ward, notified):
    import_diary(
        ward, *(("P30", ago, "temperature", 40.5) for ago in range(4, 370)), ("P30", 0, "pain", 0)
    )
    assert (Alert.objects.count(), notified()) == (0, [])


def test_a_file_with_todays_fever_or_an_implausible_value_alerts(ward):
    import_diary(
        ward,
        ("P30", 0, "temperature", 40.5),
        ("P31", 1, "temperature", 101.3),
        ("P32", 9, "pain", 999),
    )
    assert ward.open == [("P30", "emergency"), ("P31", "call")]


def test_a_file_does_not_bring_back_a_withdrawn_reading(ward, api):
    import_diary(ward, ("P30", 0, "temperature", 40.5))
    reading = Reading.objects.get(number=40.5)
    path = f"/api/v1/patients/{reading.patient_id}/readings/{reading.pk}/withdraw/"
    api(ward.nurse).post(path, {"reason": "Another patient's"})
    close_alert(by=ward.nurse, alert=ward.alert, outcome="not_needed")
    import_diary(ward, ("P30", 0, "temperature", 40.5), ("P30", 0, "pain", 0))
    assert (Reading.objects.filter(number=40.5).count(), ward.open) == (0, [])


def test_a_file_with_only_a_withdrawn_reading_adds_nothing(ward):
    files = make_files([("P30", 3, "temperature", 37.5), ("P30", 3, "note", "cold")])
    import_files(by=OPERATOR, name="ward", files=files)
    for reading in Reading.objects.filter(source=ward.cohort.imports.first()):
        correct_reading(by=ward.nurse, reading=reading, reason="Another patient's")
    again = import_files(by=OPERATOR, name="ward", files=files)
    assert (again.counts.readings, again.import_id) == (0, None)


def test_undoing_a_file_keeps_a_reading_that_an_app_sent_too(ward):
    time = ward.clock.now.isoformat()
    files = make_files([("P30", time, "temperature", 37.5), ("P30", time, "pain", 7)])
    import_files(by=OPERATOR, name="ward", files=files)
    assert ward.post(ward.lines(temperature=37.5)).accepted == 1
    undo_import(by=OPERATOR, source=ward.cohort.imports.first())
    assert [each.number for each in Reading.objects.filter(time=ward.clock.now)] == [37.5]


def test_undoing_a_file_keeps_an_event_that_a_nurse_recorded_too(ward):
    import_files(by=OPERATOR, name="ward", files=make_files(events=[("P30", 9, "unplanned visit")]))
    patient = ward.cohort.patients.get(code="P30")
    record_event(by=ward.nurse, patient=patient, type="unplanned visit", time="2024-03-10")
    assert len(load_cohort(ward.cohort).events) == 21
    undo_import(by=OPERATOR, source=ward.cohort.imports.first())
    assert len(load_cohort(ward.cohort).events) == 21
