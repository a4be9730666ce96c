import io
import json

import pytest
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, call_command

from core.errors import Refusal
from core.models import AuditRecord
from core.rights import OPERATOR
from patients.importing import import_files
from patients.loading import load_cohort
from patients.models import Cohort, Import, Reading
from tests.cohorts import make_files, ward_files, write_files
from tests.patients.reading import attached

pytestmark = pytest.mark.django_db
GOOD = make_files([("A", 0, "pain", 5)], [("A", 2)])
BAD = make_files([("A", 0, "pain", 5), ("A", "soon", "pain", 6)])


def send(files, **options):
    return import_files(by=OPERATOR, name="new", files=files, **options).counts


def stored():
    return load_cohort(Cohort.objects.get(name="new"))


def test_one_bad_line_stores_nothing():
    with pytest.raises(Refusal, match=r"diary\.csv, line 3, column time"):
        send(BAD)
    assert not Cohort.objects.exists()


def test_a_dry_run_counts_and_stores_nothing():
    assert send(GOOD, dry_run=True).readings == 1
    assert not Cohort.objects.exists()


def test_the_same_files_twice_change_nothing(cohort):
    before = Reading.objects.count(), Import.objects.count(), AuditRecord.objects.count()
    counts = import_files(by=OPERATOR, name="ward", files=ward_files()).counts
    assert (counts.changed, counts.known_readings) == (False, 3610)
    assert (Reading.objects.count(), Import.objects.count(), AuditRecord.objects.count()) == before


def test_two_equal_doses_are_two_and_a_third_is_added_later():
    dose = ("A", 0, "ibuprofen", 400)
    assert send(make_files([dose] * 2)).readings == 2
    assert send(make_files([dose] * 3)).readings == 1
    assert len(stored().readings) == 3


def test_a_wider_range_restores_what_was_set_aside():
    diary = [("A", 0, "pain", 50), ("A", 1, "pain", 5)]
    assert send(make_files(diary, variables=[{"variable": "pain", "max": 10}])).set_aside == 1
    assert Reading.objects.get(set_aside=True).number == 50
    send(make_files(variables=[{"variable": "pain", "max": 100}]))
    assert not Reading.objects.filter(set_aside=True).exists()


def test_a_later_file_updates_attributes_and_the_end_of_an_event():
    send(make_files(events=[("A", 2)], patients={"A": {"age": 60, "stage": "II"}}))
    counts = send(make_files(events=[("A", 2, "visit", 4)], patients={"A": {"stage": "III"}}))
    assert (counts.updated_patients, counts.updated_events, counts.events) == (1, 1, 0)
    data = stored()
    assert data.patients.loc["A", ["age", "stage"]].tolist() == [60, "III"]
    assert data.events["end"].astype(str).tolist() == ["2024-03-05 23:59:59+00:00"]


@pytest.mark.parametrize("role", ["reviewer", "nurse", "device"])
def test_only_scientists_and_admins_import(member, api, pages, role):
    user = member(role)
    with pytest.raises(PermissionDenied):
        import_files(by=user, name="ward", files=GOOD)
    body = {"files": attached(GOOD)}
    assert api(user).post("/api/v1/cohorts/ward/imports/", body, "multipart").status_code == 403
    assert pages(user).get("/cohorts/ward/import/").status_code == 403


def test_the_api_imports_or_lists_the_problems(member, api):
    client, url = api(member("scientist")), "/api/v1/cohorts/new/imports/"
    refused = client.post(url, {"files": attached(BAD)}, "multipart")
    assert refused.status_code == 400
    assert [(p["line"], p["column"]) for p in refused.json()["problems"]] == [(3, "time")]
    assert client.post(url, {"files": attached(GOOD)}, "multipart").json()["readings"] == 1
    assert client.get(url).json()["count"] == 1


def test_the_command_imports_or_names_the_line(tmp_path):
    with pytest.raises(CommandError, match="line 3"):
        call_command("import_cohort", "new", write_files(tmp_path / "bad", BAD))
    out = io.StringIO()
    call_command("import_cohort", "new", write_files(tmp_path / "good", GOOD), "--json", stdout=out)
    assert json.loads(out.getvalue())["readings"] == 1
