"""A cohort with one real record of every kind that an address can name."""

from contextlib import contextmanager

import pytest
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.utils import timezone

from alerts.configuring import add_target
from alerts.intake import post_entries
from alerts.models import Alert
from alerts.tasks import fit_questions, start_fitting
from core.models import AuditRecord, Token, User, audit
from core.rights import OPERATOR, Role
from evaluation.actions import create_study
from evaluation.assessment.choices import Choices
from evaluation.assessment.jobs import search_now
from patients.files.options import Options
from patients.files.settings import Settings
from patients.importing import import_files
from patients.models import Cohort, Patient
from patients.questionnaires.set_up import SetUp
from patients.uploads import start_upload
from rules import tasks
from rules.comparing import options as comparing
from rules.comparing import tasks as comparisons
from rules.editing import write_rule_set
from rules.held_out import check_held_out
from rules.models import State
from rules.signoff import move
from tests.alerts.ward import release
from tests.cohorts import make_files, ward_files

RULES = "if temperature >= 38 then call\nif pain >= 60 then visit"


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


class World:
    """`members` and `strangers` are users by role, and `ids` fill the gaps in addresses."""

    def __init__(self):
        import_files(by=OPERATOR, name="ward", files=ward_files())
        cohort, other = Cohort.objects.get(), Cohort.objects.create(name="other")
        self.members = {r: User.objects.create(username=f"ward-{r}", role=r) for r in Role.values}
        self.strangers = {r: User.objects.create(username=f"far-{r}", role=r) for r in Role.values}
        cohort.members.add(*self.members.values())
        other.members.add(*self.strangers.values())
        users = [*self.members.values(), *self.strangers.values()]
        self.tokens = {user: Token.issue(user) for user in users}
        audit(OPERATOR, "gave a role to", self.members["nurse"], None)
        audit(self.members["nurse"], "signed in as", self.members["nurse"], None)
        import_files(by=OPERATOR, name="ward", files=make_files([("P01", 3, "pulse", 80)]))
        study = create_study(by=OPERATOR, cohort=cohort, holdout=0.25)
        self.ids = {
            "cohort": cohort.name,
            "cohort_id": cohort.pk,
            "cohort_type": ContentType.objects.get_for_model(Cohort).pk,
            "study": study.pk,
            "user": self.members["nurse"].pk,
            "token": self.members["nurse"].tokens.get().pk,
            "record": AuditRecord.objects.filter(cohort=cohort).first().pk,
            **self._rule_sets(study),
            **self._data(cohort),
            **self._jobs(study),
            **self._alerts(cohort),
        }

    def _data(self, cohort):
        import_files(
            by=OPERATOR,
            name="ward",
            files=make_files([("P01", 31, "ache", 20), ("P02", 31, "soreness", 20)]),
        )
        files = make_files([("P02", 31, "pain", 20)])
        upload = start_upload(
            by=self.members["scientist"],
            name="ward",
            files=files,
            settings=Settings(),
            options=Options(),
        )
        return {
            "upload": upload.pk,
            "import": cohort.imports.first().pk,
            "mapping": cohort.mappings.create(name="ward files", options={}).pk,
            "variable": cohort.variables.get(name="ache").pk,
            "twin": cohort.variables.get(name="soreness").pk,
        }

    def _rule_sets(self, study):
        found = {
            "retired": release(study, "if pain >= 90 then call"),
            "live": release(study, RULES),
        }
        author, approver = (User.objects.get(username=name) for name in ("reviewer", "approver"))
        for name in ("draft", "submitted", "approved"):
            found[name] = rule_set = write_rule_set(by=author, study=study, rules=RULES)
            check_held_out(by=author, rule_set=rule_set)
            if name != "draft":
                move(by=author, rule_set=rule_set, to=State.SUBMITTED, reason="For a test.")
        move(by=approver, rule_set=found["approved"], to=State.APPROVED)
        return {name: rule_set.pk for name, rule_set in found.items()}

    def _jobs(self, study):
        seen = Patient.objects.filter(side__held_out=False).first().code
        options = comparing.Options(models=["svm"])
        compared = comparisons.start_comparison(by=OPERATOR, study=study, options=options)
        comparisons.compare_models(compared.pk)
        compared.refresh_from_db()
        explained = comparisons.start_explaining(by=OPERATOR, comparison=compared, patient=seen)
        fitting = start_fitting(by=OPERATOR, cohort=study.cohort, set_up=SetUp(), use=True)
        fit_questions(fitting.pk)
        return {
            "code": seen,
            "job": tasks.start_learning(by=OPERATOR, study=study, steering=tasks.Steering()).pk,
            "comparison": compared.pk,
            "explanation": explained.pk,
            "search": search_now(by=OPERATOR, study=study, choices=Choices())[0].pk,
            "fitting": fitting.pk,
            "questionnaire": study.cohort.questionnaires.get().pk,
        }

    def _alerts(self, cohort):
        # No test that uses the world runs the loop that would deliver to it.
        target = add_target(by=OPERATOR, cohort=cohort, address="https://ward.invalid/hook")
        now = timezone.now().isoformat()
        lines = [
            {"patient": code, "time": now, "variable": "temperature", "value": 39}
            for code in ("P30", "unlisted", "")
        ]
        post_entries(by=self.members["device"], cohort=cohort, lines=lines)
        alert = Alert.objects.get(patient__code="P30")
        return {
            "now": now,
            "target": target.pk,
            "alert": alert.pk,
            "patient": alert.patient_id,
            "reading": alert.patient.readings.latest("pk").pk,
        }


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), undone():
        yield World()
