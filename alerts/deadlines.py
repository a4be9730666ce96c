"""The sweep that escalates what is overdue. Deadlines are rows, so a restart loses none."""

import logging
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from alerts.episodes import Cause, lock_patients, reckon
from alerts.health import Loop, beat
from alerts.measurements import settle_tests
from alerts.models import Alert, AskedTest, Notification, Policy
from alerts.notifications import notify
from core.rights import OPERATOR
from patients.models import Patient

log = logging.getLogger(__name__)


def sweep_deadlines() -> None:
    """Safe in any number of processes. It shows a pulse only if nothing failed."""
    now, failed = timezone.now(), False
    tests = AskedTest.objects.filter(state=AskedTest.State.WAITING, finding__due_at__lte=now)
    overdue = Alert.objects.filter(escalate_at__lte=now).order_by("-urgency")
    patients = [
        *overdue.values_list("patient", flat=True),
        *tests.values_list("finding__alert__patient", flat=True),
    ]
    for patient in dict.fromkeys(patients):
        try:
            _escalate(patient)
        except Exception:
            log.exception("The deadlines of patient %s could not be checked", patient)
            failed = True
    if not failed:
        beat(Loop.DEADLINES)


@transaction.atomic
def _escalate(patient: int) -> None:
    lock_patients([patient])
    cohort = Patient.objects.get(pk=patient).cohort
    cause = Cause(OPERATOR, cohort, Policy.of(cohort), timezone.now())
    for alert in Alert.objects.filter(patient=patient, escalate_at__lte=cause.now):
        findings = list(alert.findings.all())
        alert.escalated_urgency = max(
            f.level.urgency for f in findings if f.is_due and f.due_at <= cause.now
        )
        alert.snoozed_until, alert.escalate_at = None, cause.now + timedelta.resolution
        reckon(alert, findings)
        alert.activities.create(at=cause.now, what="Escalated: the deadline has passed")
        cause.audit("escalated", alert)
        notify(alert, Notification.Occasion.OVERDUE, cause.now)
    settle_tests(cause, [patient])
