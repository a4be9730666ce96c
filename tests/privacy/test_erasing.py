import json
import os
import subprocess
import sys
import weakref

import pytest
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection

from alerts.intake import post_entries
from alerts.privacy import erasing
from alerts.privacy.erasing import erase_patient, plan_erasure
from alerts.privacy.mentions import is_distinctive
from core import jobs
from core.errors import Conflict
from core.models import Job
from core.rights import OPERATOR
from evaluation.actions import create_study
from evaluation.erasing import take_out
from evaluation.frozen import drop_outdated, open_study
from evaluation.models import Study
from patients import staging
from patients.importing import import_files
from patients.members import patient_named
from patients.models import Patient, Reading
from rules.editing import write_rule_set
from rules.verdicts import give_verdict
from tests.cohorts import make_files, ward_files, write_files
from tests.privacy.busy import Texts, addresses, columns_with, make_busy

MARK = "zqxjv"
MARKED = Texts(code="Zqxjv-7", own="zqxjvown", said="As in zqxjv-7, it comes late")


def erase(code):
    return erase_patient(by=OPERATOR, patient=patient_named("ward", code), confirm=code)


def members(study):
    return set(open_study(Study.objects.get(pk=study.pk)).table.patients.index)


@pytest.mark.django_db(transaction=True)
def test_after_everything_was_done_nothing_of_the_patient_is_anywhere(cohort, member, pages):
    patient, admin = make_busy(cohort, member, pages, MARKED), pages(member("admin"))
    assert columns_with(MARK) >= {
        "alerts_activity.note",
        "core_job.result",
        "django_session.session_data",
        "evaluation_frozencopy.readings",
        "evaluation_study.where",
        "patients_import.files",
        "patients_uploadedfile.data",
        "rules_verdict.comment",
    }
    others = Reading.objects.exclude(patient=patient).count()

    answer = admin.post(f"/patients/{patient.pk}/erase/", {"confirm": "Zqxjv-7"}, follow=True)

    assert f"The patient with the number {patient.pk} is erased." in answer.text
    assert columns_with(MARK) == set()
    if connection.vendor == "sqlite":
        assert MARK.encode() not in connection.connection.serialize().lower()
    assert Reading.objects.count() == others
    assert [(s.erased_patients, s.where["tumour"]) for s in Study.objects.order_by("pk")] == [
        (1, ["[erased]"]),
        (0, ["colon"]),
        (1, ["breast", "colon"]),
    ]
    # One of the studies is empty now.
    for address in addresses(patient):
        answer = admin.get(address)
        assert answer.streaming or MARK not in answer.text.lower(), address


def test_a_study_has_the_figures_of_the_remaining_patients_and_says_so(
    study, draft, api, pages, reviewer
):
    def figures():
        rules = {"rules": "if temperature >= 38 then call"}
        found = api(reviewer).post(f"/api/v1/studies/{study.pk}/score/", rules).json()
        return [found[name] for name in ("tp", "fn", "tn", "events")]

    opened, before = open_study(study), figures()
    feverish = opened.table.patients.index[opened.development.patients][0]
    hidden = opened.table.patients.index[opened.held_out.patients][0]
    erase(feverish)
    erase(hidden)
    # Of their 30 days, four came before the visit, and three of those had a fever.
    assert [old - new for old, new in zip(before, figures(), strict=True)] == [3, 1, 26, 1]
    now = api(reviewer).get(f"/api/v1/studies/{study.pk}/").json()
    assert (now["development_patients"], now["held_out_patients"]) == (29, 9)
    assert not columns_with(hidden.lower())
    assert api(reviewer).get(f"/api/v1/rule-sets/{draft.pk}/report/").json()["erased_patients"] == 2
    for page in (study.get_absolute_url(), f"/rule-sets/{draft.pk}/report/"):
        assert "2 patients were erased from this study" in pages(reviewer).get(page).text


def test_it_takes_an_admin_and_the_typed_id(cohort, member, api, pages):
    pk = Patient.objects.get(code="P01").pk
    call, page = f"/api/v1/patients/{pk}/erasure/", f"/patients/{pk}/erase/"
    for role in ("reviewer", "scientist", "nurse"):
        assert api(member(role)).post(call, {"confirm": "P01"}).status_code == 403
        assert pages(member(role)).post(page, {"confirm": "P01"}).status_code == 403
    admin = api(member("admin"))
    assert "Nothing was erased" in pages(member("admin")).post(page, {"confirm": "P02"}).text
    with pytest.raises(CommandError, match=r"(?s)With --yes.*readings \(90\)"):
        call_command("erase_patient", "ward", "P01")
    plan = admin.get(call).json()
    assert plan["records"] == {"details": 1, "readings": 90, "events": 1}
    assert admin.post(call, {"confirm": "P01"}).json()["erasure"] == plan
    assert admin.post(call, {"confirm": "P01"}).status_code == 404
    assert cohort.patients.count() == 39


def test_the_id_leaves_comments_but_no_rule_and_no_other_patients_record(study, reviewer):
    rules = 'if pain >= 60 then call "Unlike P01"'
    draft = write_rule_set(by=reviewer, study=study, rules=rules)
    said = "p01, (P01) and P010 or P01-2"
    verdict = give_verdict(
        by=reviewer, rule_set=draft, key=1, version=1, choice="keep", comment=said
    )
    import_files(by=OPERATOR, name="ward", files=make_files([("P02", 9, "note", "Met P01.")]))
    assert erase("P01").erasure.kept == ["patient P02", f"rule set {draft.pk}"]
    verdict.refresh_from_db()
    assert verdict.comment == "[erased], ([erased]) and P010 or P01-2"
    assert columns_with("met p01") == {"patients_reading.text"}
    assert draft.latest().rules[0]["text"] == rules


def test_an_id_that_could_be_any_word_or_number_is_not_searched_for():
    assert all(map(is_distinctive, ["P1", "pt-07", "104233", "12-345"]))
    assert not any(map(is_distinctive, ["7", "2024", "3d", "A", "fever"]))


def test_the_same_id_again_is_a_new_patient_whom_old_studies_lack(study, member):
    old = erase("P01").erasure.number
    line = {"patient": "P01", "time": "2024-05-01", "variable": "pain", "value": 1}
    post_entries(by=member("device"), cohort=study.cohort, lines=[line])
    again = Patient.objects.get(code="P01")
    assert again.pk != old
    assert plan_erasure(by=OPERATOR, patient=again).records == {"readings": 1}
    assert "P01" not in members(study)


def test_a_study_that_is_frozen_meanwhile_loses_the_patient_too(study, monkeypatch):
    made = []

    def freeze_another(*given):
        take_out(*given)
        made.extend([] if made else [create_study(by=OPERATOR, cohort=study.cohort)])

    monkeypatch.setattr(erasing, "take_out", freeze_another)
    erase("P01")
    assert len(members(made[0])) == len(members(study)) == 39


def test_an_erasure_that_was_cut_short_can_be_repeated(study, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(erasing, "clear_filters", lambda *given: sys.exit())
        with pytest.raises(SystemExit):
            erase("P01")
    erase("P01")
    assert Study.objects.get().erased_patients == 1
    assert not columns_with("p01")


@pytest.mark.parametrize("code", ["P01", "New1"])
def test_an_import_under_way_does_not_bring_the_patient_back(cohort, monkeypatch, code):
    write, files = staging.write, make_files([(code, 40, "pain", 5)])

    def write_then_erase(*given):
        write(*given)
        line = {"patient": code, "time": "2024-05-01", "variable": "pain", "value": 1}
        post_entries(by=OPERATOR, cohort=cohort, lines=[line])
        erase(code)

    monkeypatch.setattr(staging, "write", write_then_erase)
    with pytest.raises(Conflict, match="a patient was erased meanwhile"):
        import_files(by=OPERATOR, name="ward", files=files)
    assert not columns_with(code.lower())


def test_a_running_job_stores_nothing_and_says_why(cohort):
    def work(job, progress):
        erase("P01")
        return lambda: {"about": "P01"}

    jobs.run(jobs.create_job(by=OPERATOR, cohort_id=cohort.pk, task="any").pk, work)
    assert Job.objects.values_list("status", "result", "message").get() == (
        "failed",
        None,
        erasing.STOPPED,
    )


def test_a_process_lets_go_of_a_study_that_another_has_rewritten(study):
    kept = weakref.ref(open_study(study).table)
    take_out(OPERATOR, Patient.objects.get(code="P01"), study)
    assert kept()
    drop_outdated()
    assert not kept()


def test_a_command_erases_under_a_running_server_and_leaves_no_byte(site, tmp_path):
    files = [(name, data.replace(b"P01", b"Zqxjv-7")) for name, data in ward_files()]
    site.run("import_cohort", "ward", write_files(tmp_path / "ward", files))
    _, token = site.add_user("kim", "scientist", "ward")
    study = site.serve().call(token, "studies/", {"cohort": "ward", "holdout": 0})[1]

    def on_disk():
        return any(b"Zqxjv-7" in file.read_bytes() for file in tmp_path.glob("data/ews.sqlite3*"))

    assert (study["development_patients"], on_disk()) == (40, True)
    done = json.loads(site.run("erase_patient", "ward", "Zqxjv-7", "--yes", "--json").stdout)
    assert (done["erasure"]["studies"], done["warning"], on_disk()) == ([study["id"]], "", False)
    assert site.call(token, f"studies/{study['id']}/")[1]["development_patients"] == 39


def test_on_postgresql(postgres):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "tests/privacy/on_postgresql.py"],
        env=os.environ | {"TEST_DATABASE_URL": f"{postgres}/privacy"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.django_db(transaction=True)
def test_an_erasure_stands_when_the_disk_is_too_full_to_compact(cohort, monkeypatch):
    def full():
        raise OperationalError("database or disk is full")

    monkeypatch.setattr("core.free_pages.compact", full)
    assert "ews compact" in erase("P16").warning
    assert not Patient.objects.filter(code="P16").exists()
