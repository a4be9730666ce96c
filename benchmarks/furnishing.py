"""Giving a cohort all that its pages can show: rules, reviews, releases, alerts and results."""

import random
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta

import numpy as np
from django.test import Client
from django.utils import timezone

from alerts.intake import post_entries
from alerts.questionnaires import fit_questionnaire
from alerts.records import correct_reading
from alerts.tasks import fit_questions
from alerts.working import add_note, claim_alert
from core import jobs
from core.errors import Refusal
from core.models import Job, Token, User
from evaluation.actions import create_study
from evaluation.assessment.choices import Choices
from evaluation.assessment.jobs import search_now
from evaluation.frozen import open_study
from evaluation.models import Study
from patients.data import Type
from patients.files.options import Options as FileOptions
from patients.files.settings import Settings
from patients.models import Cohort
from patients.questionnaires.set_up import SetUp
from patients.uploads import start_upload
from rules.comparing.options import Options
from rules.comparing.tasks import compare_now, explain_risk, start_explaining
from rules.editing import change_rule, write_rule_set
from rules.held_out import check_held_out
from rules.language.parser import parse_rule
from rules.models import RuleSet, State
from rules.signoff import move
from rules.tasks import learn_now
from rules.verdicts import give_verdict

# A stored result is as large for these as for all, and takes seconds instead of minutes.
PATIENTS_OF_JOBS = 200


class Writer:
    """Writes rules that nobody has scored, and entries, on a study's most reported numbers."""

    def __init__(self, study: Study, seed: int = 0) -> None:
        table, self.draw = open_study(study).table, random.Random(seed)
        numbers = {
            name: table.values(name).value
            for name, info in table.variables.items()
            if info.is_in_diary and info.type is Type.NUMBER and name.isidentifier()
        }
        names = [name for name in numbers if len(numbers[name])]
        self.names = sorted(names, key=lambda name: -len(numbers[name]))[:7]
        self.ranges = {n: np.quantile(numbers[n], [0.5, 0.9, 1]).tolist() for n in self.names}

    def rule(self) -> str:
        """With two history features."""
        first, second, third = self.draw.sample(self.names, 3)
        statistic = self.draw.choice(["max", "min", "mean"])
        return (
            f"if change({first}) >= {self._high(first) - self.ranges[first][0]:.2f} "
            f"and {second} >= {self._high(second):.2f} "
            f"and {statistic}({third}, {self.draw.randint(2, 30)}d) >= {self._high(third):.2f} "
            "then call"
        )

    def rules(self, count: int) -> str:
        return "\n".join(self.rule() for _ in range(count))

    def safety_net(self) -> str:
        return f"safety_net if {self.names[0]} >= {self.ranges[self.names[0]][2]} then call"

    def entry(self, patient: str, alarming: bool = True) -> list[dict[str, object]]:
        """Five readings. An alarming one sets off the safety net."""
        time = (timezone.now() - timedelta(minutes=1)).isoformat()
        return [
            {"patient": patient, "time": time, "variable": name, "value": self.ranges[name][at]}
            for name, at in zip(self.names, [2 * alarming, 0, 0, 0, 0], strict=False)
        ]

    def file(self, patient: str) -> tuple[str, bytes]:
        line = f"{patient},2024-03-01T12:00,{self.names[0]},{self.ranges[self.names[0]][0]}"
        return "diary.csv", f"patient,time,variable,value\n{line}\n".encode()

    def _high(self, name: str) -> float:
        return self.draw.uniform(*self.ranges[name][:2])


def member(cohort: Cohort, name: str, role: str = "reviewer") -> User:
    user, _ = User.objects.get_or_create(username=name, role=role)
    cohort.members.add(user)
    return user


def credentials(user: User) -> tuple[str, str]:
    """An API token, and the key of a session that is signed in."""
    client = Client()
    client.force_login(user)
    return Token.issue(user), client.cookies["sessionid"].value


def add_results(study: Study) -> None:
    """A finished job of each kind that the cohort's data allows."""
    cohort, table = study.cohort, open_study(study).table
    by = member(cohort, "author")
    if len(table.patients) > 2 * PATIENTS_OF_JOBS:
        ages = table.attribute("age").dropna().sort_values().tolist()[len(table.patients) // 2 :]
        where = {"age": {"min": ages[0], "max": ages[PATIENTS_OF_JOBS]}}
        study = create_study(by=by, cohort=cohort, where=where, horizon=study.horizon)
    learn_now(by=by, study=study)
    with suppress(Refusal):
        search_now(by=by, study=study, choices=Choices())
    with suppress(Refusal):
        compared = compare_now(by=by, study=study, options=Options(["logistic"]))["comparison"]
        comparison, patient = Job.objects.get(pk=compared), development_patient(study)
        explain_risk(start_explaining(by=by, comparison=comparison, patient=patient).pk)
    arguments = {"set_up": asdict(SetUp()), "use": True}
    fitting = jobs.create_job(by=by, cohort_id=cohort.pk, task=fit_questions.name, **arguments)
    jobs.run(fitting.pk, fit_questionnaire)


def add_work(study: Study, times: int) -> None:
    """So many more drafts, edits, verdicts and uploads, a release, and five alerts each time."""
    cohort, writer = study.cohort, Writer(study, seed=study.rule_sets.count())
    author, approver = member(cohort, "author"), member(cohort, "approver")
    admin = member(cohort, "admin", "admin")
    for _ in range(times):
        write_rule_set(by=author, study=study, rules=writer.rules(7))
        start_upload(
            by=admin,
            name=cohort.name,
            files=[writer.file("uploaded")],
            settings=Settings(),
            options=FileOptions(),
        )
    draft = study.rule_sets.earliest("pk")
    for _ in range(times):
        judge = member(cohort, f"judge-{User.objects.count()}")
        seen, rule = draft.latest().number, parse_rule(writer.rule())
        saved = change_rule(by=author, rule_set=draft, key=1, version=seen, rule=rule)
        give_verdict(by=judge, rule_set=draft, key=2, version=saved.number, choice="keep")
        check_held_out(by=author, rule_set=draft)
    live = write_rule_set(by=author, study=study, rules=f"{writer.safety_net()}\n{writer.rules(5)}")
    check_held_out(by=author, rule_set=live)
    move(by=author, rule_set=live, to=State.SUBMITTED, reason="A benchmark.")
    for state in (State.APPROVED, State.LIVE):
        move(by=approver, rule_set=live, to=state, reason="A benchmark.")
    cohort.targets.create(channel="email", address=f"ward-{live.pk}@example.org")
    calm = cohort.patients.filter(alerts=None).values_list("code", flat=True)[: 5 * times]
    lines = [line for code in calm for line in writer.entry(code)]
    post_entries(by=member(cohort, "device", "device"), cohort=cohort, lines=lines)
    alert = cohort.alerts.earliest("pk")
    claim_alert(by=author, alert=alert)
    for reading in alert.patient.readings.order_by("pk")[:times]:
        correct_reading(by=member(cohort, "nurse", "nurse"), reading=reading, reason="A benchmark.")
        add_note(by=author, alert=alert, note="No answer.")


def development_patient(study: Study) -> str:
    opened = open_study(study)
    return str(opened.table.patients.index[opened.table.patient[opened.development.rows][0]])


def live_rules(cohort: Cohort) -> RuleSet:
    return cohort.rule_sets.get(state=State.LIVE)
