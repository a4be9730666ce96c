"""The demo's live side: rules released through the real sign-off, and a day's worth of alerts."""

from datetime import datetime, timedelta

import pandas as pd
from django.db import transaction
from django.db.models import F, Max
from django.utils import timezone

from alerts.intake import post_entries
from alerts.models import Alert
from alerts.tasks import start_fitting
from core.models import User
from core.rights import OPERATOR
from evaluation.actions import create_study
from patients.importing import import_files
from patients.loading import load_cohort
from patients.models import Cohort
from patients.questionnaires.set_up import SetUp
from rules.editing import write_rule_set
from rules.held_out import check_held_out
from rules.models import State
from rules.signoff import move

RULES = """\
safety_net if temperature >= 38 then call within 1h \
"Fever under chemotherapy can be neutropenic sepsis. Be assessed today."
safety_net if spo2 <= 90 then emergency "Call the emergency number now."
if temperature >= 37.6 and change(wellbeing) <= -20 then test crp >= 50 then visit \
"Take a CRP test, and enter the result."
if streak(nausea >= 60) >= 2 then self_care \
"Take the prescribed antiemetic, and drink little and often."
"""
# What each patient of the day reports, by how many days ago.
COURSES: list[dict[int, dict[str, object]]] = [
    {
        2: {"temperature": 36.9, "wellbeing": 70},
        1: {"temperature": 37.4, "wellbeing": 65},
        0: {"temperature": 38.6, "note": "Shivering since this morning"},
    },
    {2: {"spo2": 95}, 1: {"spo2": 93}, 0: {"spo2": 88, "note": "Out of breath on the stairs"}},
    {2: {"wellbeing": 80}, 1: {"temperature": 37.2}, 0: {"temperature": 37.8, "wellbeing": 15}},
    {2: {"nausea": 40}, 1: {"nausea": 65}, 0: {"nausea": 70}},
    {1: {"temperature": 36.8}, 0: {"temperature": 101.3, "wellbeing": 60}},
    {1: {"wellbeing": 80}, 0: {"wellbeing": 85}},
    {},
]
# Before that, each repeats the start of their own simulated diary, up to this many days ago.
REPLAYED_DAYS, REPLAY_ENDS = 10, 5
FOLLOWED_FOR = timedelta(days=30)


@transaction.atomic
def release_rules(cohort: Cohort, author: User, approver: User) -> None:
    if cohort.rule_sets.filter(state=State.LIVE).exists():
        return
    study = cohort.studies.first() or create_study(by=author, cohort=cohort)
    rules = write_rule_set(by=author, study=study, rules=RULES, name="Ward rules")
    check_held_out(by=author, rule_set=rules)
    reason = "Written for the demo, on simulated patients. Safety nets are kept whatever they cost."
    move(by=author, rule_set=rules, to=State.SUBMITTED, reason=reason)
    move(by=approver, rule_set=rules, to=State.APPROVED)
    move(by=approver, rule_set=rules, to=State.LIVE)


def choose_questions(cohort: Cohort, attributes: list[str]) -> None:
    """By the worker, once it has started."""
    if not cohort.questionnaires.exists():
        start_fitting(by=OPERATOR, cohort=cohort, set_up=SetUp(attributes), use=True)


@transaction.atomic
def bring_alerts(cohort: Cohort, device: User) -> None:
    """Unless today's are still open, a few more patients take up their diaries again."""
    now = timezone.now()
    lately = now - timedelta(hours=12)
    if cohort.alerts.filter(state=Alert.State.OPEN, silent=False, opened_at__gt=lately).exists():
        return
    rested = cohort.patients.alias(last=Max("readings__time")).order_by(
        F("last").asc(nulls_last=True)
    )
    codes = list(rested.values_list("code", flat=True)[: len(COURSES)])
    followed = "".join(f"{code},{now + FOLLOWED_FOR:%Y-%m-%d}\n" for code in codes)
    files = [("patients.csv", f"patient,followup_end\n{followed}".encode())]
    import_files(by=OPERATOR, name=cohort.name, files=files)
    lines = _replayed(cohort, codes, now) + [
        _line(code, now - timedelta(days=ago), name, value)
        for code, course in zip(codes, COURSES, strict=True)
        for ago, entry in course.items()
        for name, value in entry.items()
    ]
    post_entries(by=device, cohort=cohort, lines=lines)


def _replayed(cohort: Cohort, codes: list[str], now: datetime) -> list[dict[str, object]]:
    readings = load_cohort(cohort, cohort.patients.filter(code__in=codes)).readings
    day = readings["step"] - readings.groupby("patient")["step"].transform("min")
    return [
        _line(
            each.patient,
            now - timedelta(days=REPLAY_ENDS + REPLAYED_DAYS - 1 - each.day),
            each.variable,
            each.text if pd.isna(each.number) else each.number,
        )
        for each in readings.assign(day=day)[day < REPLAYED_DAYS].itertuples()
    ]


def _line(patient: str, time: datetime, variable: str, value: object) -> dict[str, object]:
    return {"patient": patient, "time": time.isoformat(), "variable": variable, "value": value}
