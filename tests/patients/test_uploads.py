"""Previews, confirmation, saved mappings and jobs, by page, API and command."""

import json
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core.errors import Refusal
from core.models import AuditRecord, Job
from core.rights import OPERATOR
from patients import bulk, uploads
from patients.files.options import Options
from patients.files.settings import Settings
from patients.importing import Plan, import_files
from patients.loading import load_cohort
from patients.models import Cohort, Import, Reading, Upload, UploadedFile
from patients.tasks import read_upload
from tests.cohorts import make_files, write_files
from tests.patients.reading import as_files, attached

MARCH = as_files(
    {"march.csv": "Kürzel;Tag;Schmerz;Ward\nSecret1;03/04/2024;5;x\nSecret1;05/04/2024;lots;x\n"}
)
APRIL = as_files({"april.csv": "Kürzel;Tag;Schmerz;Ward;Husten\nSecret2;02/05/2024;6;x;1\n"})
CHOICES = {"date_order": "dmy", "columns": {"Kürzel": "patient", "Ward": "ignore"}}
GOOD = make_files([("A", 0, "pain", 5)])


@pytest.fixture
def scientist(member):
    return member("scientist")


def start(user, files=GOOD, name="ward"):
    return uploads.start_upload(
        by=user, name=name, files=files, settings=Settings(), options=Options()
    )


def lines(name):
    readings = load_cohort(Cohort.objects.get(name=name)).readings
    return sorted(
        (r.patient, str(r.time.date()), r.variable, r.number) for r in readings.itertuples()
    )


def test_the_page_stores_only_what_its_preview_showed(scientist, pages):
    client = pages(scientist)
    url = client.post("/import/", {"name": "new", "files": attached(MARCH)}).url
    assert "No column names the patient" in client.get(url).text
    choices = {"role-0-0": "patient", "role-0-3": "ignore", "date_order": "dmy", "confirm": ""}
    assert "“lots” is not a number" in client.post(url, choices, follow=True).text
    assert "Nothing was imported" in client.post(url, choices, follow=True).text
    assert not Cohort.objects.filter(name="new").exists()
    done = client.post(url, choices | {"leave_out": "on", "save_mapping": "ours"}, follow=True)
    assert "Added 1 patient, 1 reading and 0 events" in done.text
    assert lines("new") == [("Secret1", "2024-04-03", "Schmerz", 5)]
    assert not UploadedFile.objects.exists()

    url = client.post("/cohorts/new/import/", {"files": attached(APRIL)}).url
    assert "Read with the saved mapping “ours”" in client.get(url).text
    assert "is ambiguous" in client.post(url, {"date_order": ""}, follow=True).text
    shared = [*Job.objects.values(), *AuditRecord.objects.values()]
    assert not any(word in str(shared) for word in ("Secret", "lots"))


DOUBTFUL = make_files(
    [("A", 0, "pain", 5), ("A", 1, "pain.", 6)], patients={"A": {"status": "alive"}}
)
BOTH_AS_PAIN = [("A", "2024-03-01", "pain", 5), ("A", "2024-03-02", "pain", 6)]


def test_the_page_asks_about_an_outcome_and_a_slip_and_takes_the_answers(scientist, pages):
    client = pages(scientist)
    url = client.post("/import/", {"name": "new", "files": attached(DOUBTFUL)}).url
    page = client.get(url).text
    assert (page.count("Choose…"), "The same as “pain”" in page) == (2, True)
    client.post(url, {"role-0-1": "attribute", "type-2": "same"})
    client.post(url, {"confirm": "", "save_mapping": "ours"})
    assert lines("new") == BOTH_AS_PAIN
    later = make_files([("A", 2, "pain.", 7)])
    import_files(by=OPERATOR, name="new", files=later)
    assert lines("new")[2:] == [("A", "2024-03-03", "pain", 7)]


def test_the_command_and_the_api_take_those_answers_too(scientist, api, tmp_path):
    folder = write_files(tmp_path / "in", DOUBTFUL)
    call_command("import_cohort", "a", folder, "--column=status=ignore", "--same-as=pain.=pain")
    body = {"columns": '{"status": "ignore"}', "same_as": '{"pain.": "pain"}'}
    body["files"] = attached(DOUBTFUL)
    api(scientist).post("/api/v1/cohorts/b/imports/", body, "multipart")
    assert lines("a") == lines("b") == BOTH_AS_PAIN


def test_a_mapping_saved_for_an_empty_column_lets_no_outcome_in(scientist):
    empty, filled = (make_files(patients={"A": {"status": cell}}) for cell in ("", "died"))
    import_files(by=OPERATOR, name="ward", files=empty, save_mapping="ours")
    upload = start(scientist, filled)
    upload = uploads.revise_upload(by=scientist, upload=upload, options=Options(**upload.options))
    assert [error["column"] for error in upload.preview["errors"]] == ["status"]


def test_the_api_previews_revises_and_confirms(scientist, api):
    client = api(scientist)
    first = client.post(
        "/api/v1/uploads/", {"cohort": "new", "files": attached(MARCH)}, "multipart"
    )
    url = f"/api/v1/uploads/{first.json()['id']}/"
    assert client.patch(url, {"columns": {"Tag": "nonsense"}}).status_code == 400
    preview = client.patch(url, CHOICES).json()["preview"]
    assert [(e["line"], e["column"]) for e in preview["errors"]] == [(3, "Schmerz")]
    assert preview["readings"] == [
        {"patient": "Secret1", "time": "3 Apr 2024", "what": "Schmerz: 5"}
    ]
    done = client.post(f"{url}confirm/", {"leave_out": True, "save_mapping": "ours"}).json()
    assert (done["outcome"]["readings"], done["outcome"]["left_out"]) == (1, 1)
    assert client.post(f"{url}confirm/").status_code == 409

    again = client.post("/api/v1/cohorts/new/imports/", {"files": attached(APRIL)}, "multipart")
    assert (again.json()["mapping"], again.json()["readings"]) == ("ours", 2)
    (saved,) = client.get("/api/v1/cohorts/new/mappings/").json()["results"]
    assert client.delete(f"/api/v1/cohorts/new/mappings/{saved['id']}/").status_code == 204
    body = {
        "files": attached(APRIL),
        "date_order": "dmy",
        "columns": json.dumps(CHOICES["columns"]),
    }
    assert (
        client.post("/api/v1/cohorts/new/imports/", body, "multipart").json()["known_readings"] == 2
    )


def test_the_command_saves_a_mapping_but_never_the_leaving_out(db, tmp_path):
    march, april = write_files(tmp_path / "3", MARCH), write_files(tmp_path / "4", APRIL)
    choices = ["--column=Kürzel=patient", "--column=Ward=ignore", "--date-order=dmy"]
    call_command("import_cohort", "new", march, *choices, "--leave-out", "--save-mapping=ours")
    call_command("import_cohort", "new", april)
    assert lines("new")[1:] == [
        ("Secret2", "2024-05-02", "Husten", 1),
        ("Secret2", "2024-05-02", "Schmerz", 6),
    ]
    with pytest.raises(Refusal, match="lots"):
        import_files(by=OPERATOR, name="new", files=MARCH)


def test_only_its_uploader_sees_an_upload_and_only_for_a_day(scientist, member, api, pages):
    upload = start(scientist)
    urls = upload.get_absolute_url(), f"/api/v1/uploads/{upload.pk}/"

    def answers(user):
        return pages(user).get(urls[0]).status_code, api(user).get(urls[1]).status_code

    assert (answers(scientist), answers(member("admin")), answers(member("nurse"))) == (
        (200, 200),
        (404, 404),
        (403, 403),
    )
    Upload.objects.update(at=timezone.now() - timedelta(hours=25))
    assert answers(scientist) == (404, 404)
    uploads.delete_expired()
    assert not UploadedFile.objects.exists()


def test_a_large_upload_waits_for_a_worker_and_can_be_cancelled(scientist, pages, monkeypatch):
    monkeypatch.setattr(uploads, "LARGE", 0)
    upload = start(scientist)
    assert "Waiting for a worker" in pages(scientist).get(upload.get_absolute_url()).text
    read_upload(upload.job_id)
    job = uploads.confirm_upload(by=scientist, upload=Upload.objects.get()).job
    uploads.discard_upload(by=scientist, upload=Upload.objects.get())
    read_upload(job.pk)
    assert Import.objects.count() == 1


def test_an_import_catches_up_with_one_that_finished_while_it_read(cohort):
    plan = Plan(OPERATOR, "ward", GOOD, Settings(), Options())
    import_files(by=OPERATOR, name="ward", files=GOOD)
    assert not plan.store().counts.changed
    assert Reading.objects.filter(patient__code="A").count() == 1


def test_reading_and_comparing_write_nothing_so_that_others_can_save(cohort):
    with CaptureQueriesContext(connection) as queries:
        assert Plan(OPERATOR, "ward", GOOD, Settings(), Options()).outcome.counts.readings == 1
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_a_failure_while_storing_leaves_nothing(db, monkeypatch):
    insert = bulk.insert
    monkeypatch.setattr(bulk, "insert", lambda model, frame: insert(model, frame) or 1 / 0)
    with pytest.raises(ZeroDivisionError):
        import_files(by=OPERATOR, name="new", files=GOOD)
    assert not Cohort.objects.exists()


def test_next_months_ones_and_zeros_are_yes_and_no(db):
    import_files(by=OPERATOR, name="new", files=make_files([("A", 0, "cough", "TRUE")]))
    import_files(
        by=OPERATOR, name="new", files=make_files([("A", 1, "cough", 1), ("A", 2, "cough", 0)])
    )
    assert list(Reading.objects.order_by("time").values_list("text", flat=True)) == [
        "yes",
        "yes",
        "no",
    ]


def test_study_days_do_not_join_real_dates_unasked(cohort):
    with pytest.raises(Refusal, match="--day-zero"):
        import_files(by=OPERATOR, name="ward", files=as_files("id,day,pain\nP01,3,5\n"))


def test_a_saved_date_order_does_not_reach_another_kind_of_file(db):
    import_files(by=OPERATOR, name="new", files=APRIL, save_mapping="ours", **CHOICES)
    other = as_files({"lab.csv": "id,date,crp\nSecret2,05/02/2024,40\n"})
    with pytest.raises(Refusal, match=r"lab\.csv.*ambiguous"):
        import_files(by=OPERATOR, name="new", files=APRIL + other)
