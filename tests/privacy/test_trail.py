import re
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from alerts.privacy.erasing import erase_patient
from core import trail
from core.models import AuditRecord, User
from core.rights import OPERATOR
from evaluation.exporting import export_study
from evaluation.frozen import open_study
from patients.exporting import export_cohort
from patients.importing import import_files
from patients.models import Cohort, Patient
from tests.cohorts import make_files
from tests.privacy.busy import Texts, addresses, make_busy, unpacked


def test_whatever_names_a_patient_is_in_their_trail(cohort, member, pages, api, monkeypatch):
    patient = make_busy(cohort, member, pages, Texts("P99", "rare", "A reason"))
    study, rules = cohort.studies.first(), {"rules": 'if note contains "fever" then call'}
    draft = study.rule_sets.filter(state="draft").first()
    asked = [("get", address, {}) for address in addresses(patient) if "/uploads/" not in address]
    asked += [
        *(("post", f"/api/v1/studies/{study.pk}/{call}/", rules) for call in ("cases", "explain")),
        ("post", f"/api/v1/studies/{study.pk}/effect/", rules | {"before": "if never then call"}),
        ("post", f"/api/v1/studies/{study.pk}/export/", {"format": "csv"}),
        ("post", f"/api/v1/alerts/{patient.alerts.get(silent=False).pk}/note/", {"note": "A"}),
        ("post", f"/rule-sets/{draft.pk}/edit/", {"key": 2, "version": 2, "do": "open"}),
        ("post", "/cohorts/ward/export-alerts/", {}),
        ("get", f"/rule-sets/{draft.pk}/patient/", {"patient": "P99"}),
        ("get", "/cohorts/ward/questions/", {"patient": "P99"}),
        ("get", "/api/v1/cohorts/ward/next-questions/", {"patient": "P99"}),
    ]
    monkeypatch.setattr(trail, "SAME_LOOK", timedelta(0))
    admin, nurse, naming = pages(member("admin")), pages(member("nurse")), 0
    for method, address, body in asked:
        last = AuditRecord.objects.first().pk
        answer = getattr(nurse if re.search("/(enter|note)/", address) else admin, method)(
            address, body
        )
        assert answer.status_code == 200 or not body, address
        # A file's name, and the trail's own heading, tell nothing of a patient.
        text = unpacked(answer.getvalue()).replace("P99 diary.csv", "")
        if re.search(r"\bP\d\d\b", text) and not address.endswith("/trail/"):
            naming += 1
            new = AuditRecord.objects.filter(pk__gt=last, action__regex="^(viewed|exported)")
            assert new.exists(), address
    assert naming > 30


def test_polls_and_key_presses_write_once_in_ten_minutes(draft, reviewer, pages, monkeypatch):
    browser, pk, start = pages(reviewer), Patient.objects.first().pk, timezone.now()
    views = AuditRecord.objects.filter(action__startswith="viewed")
    for minutes, records in (0, 2), (9, 2), (11, 4):
        monkeypatch.setattr(timezone, "now", lambda m=minutes: start + timedelta(minutes=m))
        browser.get(f"/patients/{pk}/")
        browser.post(f"/rule-sets/{draft.pk}/edit/", {"key": 1, "version": 1, "do": "open"})
        assert views.count() == records


def test_who_saw_a_patient_is_known_before_and_after_erasure(study, member, api, pages, tmp_path):
    opened, kim, admin = open_study(study), member("scientist", "kim"), api(member("admin"))
    seen, hidden = (
        Patient.objects.get(code=opened.table.patients.index[side.patients][0])
        for side in (opened.development, opened.held_out)
    )
    pages(member("nurse")).get(seen.get_absolute_url())
    export_cohort(by=kim, cohort=study.cohort)
    export_study(by=kim, study=study, format="csv")
    (rules := tmp_path / "rules").write_text("if pain >= 60 then call")
    call_command("score", "ward", rules, alerts=tmp_path / "alerts.csv")
    import_files(by=OPERATOR, name="ward", files=make_files([("Late", 1, "pain", 1)]))

    def sightings(patient):
        found = admin.get(f"/api/v1/patients/{patient.pk}/trail/").json()["results"]
        return [(each["by"], each["what"], each["certain"]) for each in found]

    scored = ("the command line", "Exported the rows that fire in the cohort", False)
    whole = ("kim", "Exported the cohort", True)
    before = [
        scored,
        ("kim", f"Exported study {study.pk}", False),
        whole,
        ("nurse", "Viewed the patient", True),
    ]
    assert sightings(seen) == before
    assert sightings(hidden) == [scored, whole]
    assert sightings(Patient.objects.get(code="Late")) == []
    erase_patient(by=member("admin"), patient=seen, confirm=seen.code)
    export_cohort(by=kim, cohort=study.cohort)
    assert sightings(seen) == [("admin", "Erased the patient", True), *before]
    assert admin.get("/api/v1/cohorts/ward/erasures/").json()["results"][0]["number"] == seen.pk

    stranger = User.objects.create(username="stranger", role="admin")
    Cohort.objects.create(name="other").members.add(stranger)
    for user, refusal in (stranger, 404), (kim, 403):
        assert pages(user).get(f"/patients/{seen.pk}/trail/").status_code == refusal


def test_the_database_refuses_to_change_the_trail(cohort):
    before = list(AuditRecord.objects.values())
    for change in (
        AuditRecord.objects.first().save,
        AuditRecord.objects.all().delete,
        lambda: connection.cursor().execute("UPDATE core_auditrecord SET action = ''"),
    ):
        with pytest.raises(IntegrityError, match="cannot be changed"), transaction.atomic():
            change()
    assert list(AuditRecord.objects.values()) == before
