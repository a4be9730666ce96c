"""A cohort in which everything has been done to one patient, and ways to see what came of it."""

import io
import json
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd
from django.apps import apps
from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.core import signing
from django.db import connection
from django.test import override_settings
from django.urls import get_resolver
from django.utils import timezone

from alerts import records, working
from alerts.configuring import add_target
from alerts.intake import post_entries
from alerts.models import Alert
from alerts.tasks import fit_questions, start_fitting
from core.models import Job, User
from core.rights import OPERATOR
from evaluation.actions import create_study
from evaluation.assessment.choices import Choices
from evaluation.assessment.jobs import search_now
from patients import uploads
from patients.exporting import zipped
from patients.files.options import Options
from patients.files.settings import Settings
from patients.importing import import_files
from patients.models import Patient
from patients.questionnaires.set_up import SetUp
from rules.comparing import tasks as comparing
from rules.comparing.options import Options as Compared
from rules.editing import change_rule, write_rule_set
from rules.models import State, Status
from rules.signoff import move
from rules.tasks import learn_now
from rules.verdicts import give_verdict
from tests.alerts.ward import release
from tests.cohorts import make_files


@dataclass(frozen=True)
class Texts:
    """`own` is in the patient's record, `said` in staff's other texts, `name` in what all share."""

    code: str
    own: str
    said: str
    name: str = "mood"


def files_of(texts):
    """The patient has a fever, a note and a visit, and is the only one with their tumour."""
    code, own, name = texts.code, texts.own, texts.name
    diary = [(code, at, "temperature", 39 if at > 17 else 37) for at in range(21)]
    diary += [(code, 19, "note", f"no fever {own}"), (code, 19, name, 1), (code, 3, "pain", 900)]
    described = [{"variable": name, "label": name, "group": name, "unit": name}]
    events = [(code, 20, "unplanned visit"), (code, 2, name)]
    files = make_files(diary, events, {code: {"tumour": own, "age": 50}}, described)
    return [
        (f"{code} {file}", data) if file == "diary.csv" else (file, data) for file, data in files
    ]


def make_busy(cohort, member, pages, texts):
    code, own, said = texts.code, texts.own, texts.said
    admin, nurse, device, reviewer = map(member, ("admin", "nurse", "device", "reviewer"))
    files = files_of(texts)
    for last in (False, True):
        upload = uploads.start_upload(
            by=admin,
            name="ward",
            files=[("all.zip", zipped(files))] if last else files,
            settings=Settings(),
            options=Options(),
        )
        if not last:
            uploads.confirm_upload(by=admin, upload=upload, save_mapping=texts.name)
    faulty = make_files([(code, own, "pain", own)])
    uploads.start_upload(
        by=admin, name="ward", files=faulty, settings=Settings(), options=Options()
    )
    patient = Patient.objects.get(code=code)

    def study(**settings):
        return create_study(by=reviewer, cohort=cohort, name=said, **settings)

    study(holdout=0.9, where={"tumour": [own]})
    patient.side.held_out = False
    patient.side.save()
    study(where={"tumour": ["colon"]}, holdout=0.25)
    main = study(where={"tumour": ["breast", "colon", own]}, holdout=0.25)
    learn_now(by=reviewer, study=main)
    search_now(by=reviewer, study=main, choices=Choices(groups=["vital", "symptom"]))
    compared = comparing.compare_now(by=reviewer, study=main, options=Compared(models=["svm"]))
    comparison = Job.objects.get(pk=compared["comparison"])
    comparing.explain_risk(
        comparing.start_explaining(by=reviewer, comparison=comparison, patient=code).pk
    )
    set_up = SetUp(attributes=["tumour", "age"])
    fit_questions(start_fitting(by=admin, cohort=cohort, set_up=set_up, use=True).pk)

    instruction = json.dumps(texts.name)
    rules = (
        f'if temperature >= 38 then call {instruction}\nif note contains "fever" then monitor\n'
        "if wellbeing <= 30 then test pain >= 50 then visit"
    )
    draft = write_rule_set(by=reviewer, study=main, rules=rules, name=said)
    change_rule(by=reviewer, rule_set=draft, key=3, version=1, status=Status.REMOVED, reason=said)
    give_verdict(by=reviewer, rule_set=draft, key=1, version=2, choice="keep", comment=said)
    silent = release(main, rules, State.SILENT)
    release(main, rules)
    with override_settings(EMAIL_URL="memorymail://"):
        add_target(by=admin, cohort=cohort, address="ward@example.org", least="monitor")

    now = timezone.now().isoformat()
    values = {"temperature": 39, "wellbeing": 20, "note": f"fever {own}", "pain": own, own: 1}
    lines = [{"patient": code, "time": now, "variable": n, "value": v} for n, v in values.items()]
    lines += [{"who": code, "value": own}, {**lines[0], "patient": "P30"}]
    post_entries(by=device, cohort=cohort, lines=lines)
    move(by=User.objects.get(username="approver"), rule_set=silent, to=State.RETIRED, reason=said)
    alert = patient.alerts.get(silent=False)
    working.add_note(by=nurse, alert=alert, note=own)
    records.record_event(by=nurse, patient=patient, type="unplanned visit", time=now)
    # The notices of these two wait in their sessions.
    note = patient.readings.filter(variable__name="note").latest("pk")
    pages(nurse).post(
        f"/patients/{patient.pk}/enter/", {"step": "withdraw", "reading": note.pk, "reason": own}
    )
    revision = Alert.objects.get(pk=alert.pk).revision
    closing = {"step": "close", "outcome": "advice", "note": own, "revision": revision}
    closing["drop_test"] = True
    assert pages(nurse).post(alert.get_absolute_url(), closing).status_code == 302
    assert not Job.objects.exclude(status="done").exists()
    import_files(by=OPERATOR, name="ward", files=make_files([("P01", 40, "pain", 5)]))
    return patient


def addresses(patient):
    """Every route, with each object that it can name. Of patients and rule sets, only one."""
    named = {
        "alerts": "alerts.Alert",
        "comparisons": "core.Job",
        "explanations": "core.Job",
        "jobs": "core.Job",
        "questionnaires": "patients.Questionnaire",
        "rule-sets": "rules.RuleSet",
        "studies": "evaluation.Study",
        "targets": "alerts.Target",
        "uploads": "patients.Upload",
        "variables": "patients.Variable",
    }
    ids = {
        key: list(apps.get_model(model).objects.values_list("pk", flat=True))
        for key, model in named.items()
    } | {"cohorts": ["ward"], "patients": [patient.pk]}
    # The live set has all that the others have.
    ids["rule-sets"] = ids["rule-sets"][:1]
    for _, pattern, *_ in extract_views_from_urlpatterns(get_resolver().url_patterns):
        route = simplify_regex(pattern)
        if route.count("<") > 1 or re.search("/(schema|docs)/|^/admin/.*<", route):
            continue
        kind = re.search(r"([\w-]+)/<", route)
        for each in ids.get(kind[1], []) if kind else [""]:
            yield re.sub("<.*>", str(each), route)


def unpacked(value):
    """A value as text, with all that is packed inside it."""
    if isinstance(value, bytes | memoryview):
        data = bytes(value)
        if data.startswith(b"PAR1"):
            frame = pd.read_parquet(io.BytesIO(data))
            known = [list(frame[name].cat.categories) for name in frame.select_dtypes("category")]
            return f"{frame.to_csv()} {known} {data.decode('latin-1')}"
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                return " ".join(name + unpacked(archive.read(name)) for name in archive.namelist())
        return data.decode(errors="replace")
    with suppress(signing.BadSignature):
        if isinstance(value, str) and value.count(":") == 2:
            return str(signing.loads(value, salt="django.contrib.sessions.SessionStore"))
    return str(value)


def columns_with(mark):
    """Searches the database itself, so that no table can be missed."""
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            cursor.execute(f"SELECT * FROM {table}")
            names = [column[0] for column in cursor.description]
            for row in cursor.fetchall():
                found |= {
                    f"{table}.{name}"
                    for name, value in zip(names, row, strict=True)
                    if mark in unpacked(value).lower()
                }
    return found
