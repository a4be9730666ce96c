"""Whatever users name or write stays text, wherever it goes."""

import csv
import io
import zipfile
from html import escape

import pytest
from django.core import mail
from django.core.management import CommandError, call_command

from alerts.notifications import deliver_due
from core.spreadsheets import write_csv
from tests.cohorts import make_files, write_files
from tests.privacy.busy import Texts, addresses, make_busy

NAME = "=1+1 <xss a='\"> {{7}}\x1b[2J"
TEXT = f"{NAME}\r=2+2\n@SUM(3)\r\nBcc: xss"


def tables_in(data):
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    return {"alone.csv": data}


def assert_no_formula(data):
    for row in csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")):
        assert not any(cell.startswith(("=", "@")) for cell in row), row


def test_markup_formulas_and_line_breaks_stay_text(cohort, member, pages, settings, tmp_path):
    settings.EMAIL_URL = "memorymail://"
    patient = make_busy(cohort, member, pages, Texts(f"{NAME} 7", TEXT, TEXT, NAME))
    study = cohort.studies.first()
    draft = study.rule_sets.filter(state="draft").first()
    admin, nurse, reviewer = (pages(member(role)) for role in ("admin", "nurse", "reviewer"))
    answers = [
        *map(admin.get, addresses(patient)),
        admin.post(f"/patients/{patient.pk}/export/"),
        admin.post("/cohorts/ward/export-alerts/"),
        admin.post(f"/studies/{study.pk}/export/", {"format": "csv"}),
        admin.post(f"/studies/{study.pk}/export/", {"format": TEXT}),
        admin.post(f"/studies/{study.pk}/write/", {"rules": TEXT, "name": TEXT}),
        admin.get("/cohorts/ward/patients/", {"search": TEXT}),
        admin.get("/cohorts/ward/questions/", {"patient": TEXT}),
        nurse.get(f"/patients/{patient.pk}/enter/"),
        *(nurse.get(alert.get_absolute_url()) for alert in cohort.alerts.all()),
        *(reviewer.get(f"/rule-sets/{draft.pk}/{tab}/") for tab in ("verdicts", "history")),
        reviewer.get(f"/rule-sets/{draft.pk}/patient/", {"patient": patient.code}),
        reviewer.get(f"/rule-sets/{draft.pk}/", {"add": f"if `{NAME[:-4]}` >= 1 then call"}),
        reviewer.post(f"/rule-sets/{draft.pk}/edit/", {"key": 1, "version": 2, "do": "open"}),
    ]
    escaped = spreadsheets = 0
    for answer in answers:
        address, body = answer.request["PATH_INFO"], answer.getvalue()
        assert "xss" not in str(answer.headers), address
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
        files = tables_in(body) if answer.streaming else {}
        if "html" in answer.headers.get("Content-Type", ""):
            files = {"page.html": body}
        for name, data in files.items():
            if name.endswith(".html"):
                text = data.decode()
                assert not any(raw in text for raw in ("<xss", "a='", '&#x27;"&gt;')), address
                escaped += escape("<xss a='\">") in text
            elif name.endswith(".csv"):
                assert_no_formula(data)
                spreadsheets += b"'=1+1" in data
    assert escaped > 40
    assert spreadsheets > 8

    deliver_due()
    assert mail.outbox
    assert not any("xss" in str(each.message()) for each in mail.outbox)

    (rules := tmp_path / "rules").write_text("if temperature >= 38 then call")
    call_command(
        "score", "ward", rules, alerts=tmp_path / "alerts.csv", stdout=(out := io.StringIO())
    )
    assert_no_formula((tmp_path / "alerts.csv").read_bytes())
    assert ("\x1b" in out.getvalue(), "\\x1b[2J" in out.getvalue()) == (False, True)


def test_a_lone_carriage_return_starts_no_line_in_a_spreadsheet():
    write_csv(file := io.StringIO(), ["patient"], [["a\r=1+1"]])
    assert file.getvalue() == 'patient\n"a\r=1+1"\n'


def test_a_refusal_cannot_steer_the_terminal(cohort, tmp_path):
    folder = write_files(tmp_path, make_files([("P01", 1, "pain", "\x1b[2J\x9b\u202e")]))
    with pytest.raises(CommandError) as refusal:
        call_command("import_cohort", "ward", folder)
    assert r"\x1b[2J\x9b\u202e" in str(refusal.value)
