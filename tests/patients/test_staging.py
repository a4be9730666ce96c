"""What others see and do while an import is written, and when its process dies."""

from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.intake import post_entries
from core.errors import Conflict
from core.models import Job
from core.rights import OPERATOR
from patients import importing, staging, undoing, uploads
from patients.curating import merge_variables
from patients.exporting import export_cohort
from patients.files.options import Options
from patients.files.settings import Settings
from patients.importing import import_files
from patients.loading import load_cohort
from patients.models import Cohort, HiddenImport, Import, Patient, Reading, Upload, Variable
from patients.tasks import read_upload
from patients.undoing import sweep_imports, undo_import
from tests.cohorts import make_files

DIARY = [("P01", 40, "pain", 5), ("New", 40, "pain", 6), ("New", 41, "cough", 1)]
FILES = make_files(DIARY, [("New", 42)], {"New": {"stage": "II"}, "P01": {"age": 99}})
MODELS = (Cohort, HiddenImport, Import, Patient, Reading, Variable)


def send():
    return import_files(by=OPERATOR, name="ward", files=FILES)


def rows():
    return [model._base_manager.count() for model in MODELS]


@pytest.fixture(autouse=True)
def small_parts(monkeypatch, cohort):
    monkeypatch.setattr(staging, "READINGS_AT_ONCE", 2)
    monkeypatch.setattr(staging, "PAUSE_SECONDS", 0)


@pytest.fixture
def meanwhile(monkeypatch):
    """`meanwhile(action)` runs it once, when the next import has written its readings."""
    write, actions = staging.write, []

    def write_and_act(*arguments):
        write(*arguments)
        if actions:
            actions.pop()()

    monkeypatch.setattr(staging, "write", write_and_act)
    return actions.append


def test_a_killed_import_shows_nothing_and_is_swept_away(
    cohort, meanwhile, monkeypatch, member, pages
):
    def shown():
        page = browser.get("/cohorts/ward/variables/").context["variables"]
        counts = [variable.count for variable in page]
        return export_cohort(by=OPERATOR, cohort=cohort), counts, list(Cohort.objects.all())

    browser = pages(member("scientist"))
    before, stored = shown(), rows()
    monkeypatch.setattr(importing, "clear_away", lambda source: None)
    meanwhile(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        send()
    sweep_imports()
    assert Reading._base_manager.count() == 3613
    assert shown() == before
    HiddenImport.objects.update(alive_at=timezone.now() - timedelta(minutes=11))
    sweep_imports()
    assert rows() == stored


def test_an_import_that_was_taken_for_dead_stores_nothing(meanwhile):
    stored = rows()
    meanwhile(lambda: HiddenImport.objects.update(alive_at=None))
    with pytest.raises(Conflict, match="stood still"):
        send()
    assert rows() == stored


def test_the_same_files_at_the_same_time_are_stored_once(meanwhile):
    meanwhile(send)
    assert not send().counts.changed
    assert rows() == [1, 0, 2, 41, 3613, Variable.objects.filter(cohort__name="ward").count()]


def test_live_entries_that_came_meanwhile_are_not_doubled(cohort, meanwhile):
    lines = [
        {"patient": patient, "time": "2024-04-10", "variable": "pain", "value": value}
        for patient, value in [("P01", 5), ("New", 6)]
    ]
    meanwhile(lambda: post_entries(by=OPERATOR, cohort=cohort, lines=lines))
    counts = send().counts
    assert (counts.patients, counts.readings, counts.known_readings) == (0, 1, 2)
    new = Patient.objects.get(code="New")
    assert (new.readings.count(), new.events.count(), Reading.objects.count()) == (2, 1, 3613)


def test_a_patient_who_first_reports_meanwhile_still_gets_their_attributes(cohort, meanwhile):
    line = {"patient": "New", "time": "2024-04-10", "variable": "pain", "value": 6}
    meanwhile(lambda: post_entries(by=OPERATOR, cohort=cohort, lines=[line]))
    files = make_files(patients={"New": {"age": 81}})
    counts = import_files(by=OPERATOR, name="ward", files=files).counts
    assert load_cohort(cohort).patients.at["New", "age"] == 81
    assert (counts.patients, counts.updated_patients) == (0, 1)


def test_readings_that_came_and_went_while_the_files_were_read_are_stored(cohort):
    def come(share, message):
        if message.startswith("Comparing") and cohort.imports.count() == 1:
            import_files(by=OPERATOR, name="ward", files=files)

    files = make_files([("P01", 40, "pain", 5)])
    plan = importing.Plan(OPERATOR, "ward", files, Settings(), Options(), come)
    undo_import(by=OPERATOR, source=cohort.imports.first())
    plan.store()
    assert Reading.objects.count() == 3611


def test_a_merge_meanwhile_is_followed(cohort, meanwhile):
    ache, pain = (
        cohort.variables.create(name="ache", type="number"),
        Variable.objects.get(name="pain"),
    )
    meanwhile(lambda: merge_variables(by=OPERATOR, variable=pain, into=ache))
    assert send().counts.readings == 3
    assert ache.readings.count() == 1202


def test_erasing_a_patient_takes_their_hidden_readings_too(meanwhile):
    erased = Patient.objects.get(code="P01").pk
    meanwhile(lambda: Patient.objects.filter(pk=erased).delete())
    assert send().counts.patients == 2
    assert not Reading._base_manager.filter(patient=erased).exists()
    assert Reading.objects.filter(patient__code="P01").count() == 1


def test_a_killed_undoing_holds_and_is_finished_later(cohort, monkeypatch):
    before = export_cohort(by=OPERATOR, cohort=cohort)
    send()
    with monkeypatch.context() as killed:
        killed.setattr(undoing, "clear_away", lambda source: None)
        undo_import(by=OPERATOR, source=cohort.imports.first())
    assert (Reading.objects.count(), Reading._base_manager.count()) == (3610, 3613)
    sweep_imports()
    assert export_cohort(by=OPERATOR, cohort=cohort) == before
    assert (Reading._base_manager.count(), HiddenImport.objects.count()) == (3610, 0)


def test_a_job_stores_nothing_once_cancelled_and_nothing_twice(member, meanwhile):
    def confirm():
        return uploads.confirm_upload(by=user, upload=Upload.objects.get())

    user = member("scientist")
    uploads.start_upload(by=user, name="ward", files=FILES, settings=Settings(), options=Options())
    stored = rows()
    meanwhile(lambda: Job.objects.filter(status="running").update(status="cancelled"))
    assert (confirm().outcome, rows()) == (None, stored)
    job = confirm().job
    Job.objects.filter(pk=job.pk).update(status="queued", result=None)
    read_upload(job.pk)
    assert Job.objects.get(pk=job.pk).result == job.result
    assert Reading.objects.count() == 3613
