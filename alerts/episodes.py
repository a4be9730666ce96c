"""One alert for each patient episode: how findings open it, join it and raise it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Model, Q

from alerts.models import Alert, AskedTest, Finding, Notification, Outcome, Policy, span
from alerts.notifications import notify
from core.errors import Conflict
from core.models import audit
from core.rights import Actor
from patients.clock import Duration
from patients.models import Cohort, Import, Patient
from rules.language.parser import parse_rule
from rules.language.sentences import LEVELS
from rules.language.structure import Level

# For a rule that names no deadline.
DEADLINES = {
    Level.MONITOR: "3d",
    Level.SELF_CARE: "1d",
    Level.TEST: "8h",
    Level.CALL: "4h",
    Level.VISIT: "2h",
    Level.EMERGENCY: "15min",
}
# A value that cannot be read may be a fever, and its urgency is unknown.
CHECK_WITHIN = Duration.parse("1h")


@dataclass(frozen=True)
class Cause:
    """Who or what is changing a cohort's alerts, and when."""

    by: Actor
    cohort: Cohort
    policy: Policy
    now: datetime
    source: Import | None = None

    def finding(
        self, kind: Finding.Kind, level: Level, within: Duration | None = None, **fields: object
    ) -> Finding:
        due_at = self.now + span(DEADLINES[level] if within is None else within)
        return Finding(
            kind=kind, consequence=level, at=self.now, due_at=due_at, source=self.source, **fields
        )

    def check(self, reason: str, **fields: object) -> Finding:
        return self.finding(Finding.Kind.CHECK, Level.CALL, CHECK_WITHIN, reason=reason, **fields)

    def audit(self, action: str, target: Model, **details: object) -> None:
        audit(self.by, action, target, self.cohort.pk, **details)


class PatientGone(Conflict):
    """Erased while this transaction waited for their lock."""


def lock_patients(ids: Iterable[int]) -> None:
    """Always in one order, so that two batches cannot deadlock. SQLite has one writer anyway."""
    wanted = set(ids)
    chosen = Patient.objects.filter(pk__in=wanted).order_by("pk")
    if len(chosen.select_for_update(no_key=True).values_list("pk")) < len(wanted):
        raise PatientGone("Meanwhile, this patient was erased.")


def add_findings(cause: Cause, patient: int, findings: Sequence[Finding]) -> None:
    """Call it with the patient locked."""
    lately = Q(closed_at=None) | Q(closed_at__gt=cause.now - span(cause.policy.quiet_time))
    recent = list(Alert.objects.filter(lately, patient=patient, silent=False))
    alert = next((each for each in recent if each.is_open), None)
    if not alert and (closed := _keeping_quiet(recent, findings)):
        for finding in findings:
            finding.quiet = True
        # The app asks the patient to measure all the same, so the test waits like any other.
        _attach(closed, findings)
        return
    earlier = list(alert.findings.all()) if alert else []
    alert = alert or _new_alert(cause, patient, silent=False)
    before = max((finding.rank for finding in earlier if finding.is_due), default=(-1, False))
    results = {f.reason for f in findings if f.kind == Finding.Kind.TEST}
    results -= {f.reason for f in earlier if not f.retracted}
    is_raised = results or any(f.rank > before for f in findings)
    if is_raised:
        alert.snoozed_until = None
    reckon(alert, [*earlier, *findings])
    _attach(alert, findings)
    if is_raised:
        occasion = Notification.Occasion.RAISED if earlier else Notification.Occasion.OPENED
        what = f"{'Raised' if earlier else 'Opened'}: {LEVELS[alert.level].lower()}"
        alert.activities.create(at=cause.now, what=what)
        cause.audit(occasion, alert)
        # Only the clock has no source: the deadline of a test has passed.
        notify(alert, occasion if cause.source else Notification.Occasion.OVERDUE, cause.now)


def add_silent_findings(cause: Cause, patient: int, findings: Sequence[Finding]) -> None:
    """Nobody closes a silent alert, so it lapses after a quiet time with no finding."""
    alert = Alert.objects.filter(patient=patient, silent=True, state=Alert.State.OPEN).first()
    earlier = list(alert.findings.all()) if alert else []
    if alert and (
        earlier[-1].at + span(cause.policy.quiet_time) < cause.now
        or earlier[-1].version_id != findings[0].version_id
    ):
        end(alert, Outcome.LAPSED, cause.now)
        alert, earlier = None, []
    alert = alert or _new_alert(cause, patient, silent=True)
    reckon(alert, [*earlier, *findings])
    _attach(alert, findings)


def reckon(alert: Alert, findings: Sequence[Finding]) -> None:
    """Save the alert with the highest urgency and the earliest deadline of what is still due.

    It escalates once at each urgency, and once for each rule or other reason. A test has its own
    way, so it sets no time to escalate. Stored deadlines before `escalate_at` have had their turn.
    """
    due = [finding for finding in findings if finding.is_due]
    alert.revision = len(findings)
    alert.urgency = max(finding.level.urgency for finding in due)
    alert.due_at = min(finding.due_at for finding in due)
    firsts = {(f.rule or (f.key, f.reason), f.retracted): f for f in reversed(due)}
    unheard = [f for f in due if f.level.urgency > alert.escalated_urgency] + [
        f
        for f in firsts.values()
        if not f.pk or (alert.escalate_at and f.due_at >= alert.escalate_at)
    ]
    deadlines = [finding.due_at for finding in unheard if finding.level is not Level.TEST]
    alert.escalate_at = None if alert.silent else min(deadlines, default=None)
    if alert.snoozed_until and alert.escalate_at:
        alert.snoozed_until = min(alert.snoozed_until, alert.escalate_at)
    alert.save()


def end(alert: Alert, outcome: str, now: datetime) -> None:
    alert.state, alert.outcome, alert.closed_at = Alert.State.CLOSED, outcome, now
    alert.escalate_at = alert.snoozed_until = None
    alert.save()


def waiting_tests(alert: Alert) -> list[AskedTest]:
    waiting = AskedTest.objects.filter(finding__alert=alert, state=AskedTest.State.WAITING)
    return list(waiting.select_related("finding"))


def _keeping_quiet(closed: list[Alert], findings: Sequence[Finding]) -> Alert | None:
    """The lately closed alert to which these findings add nothing, if there is one.

    Quiet is earned by a rule or a result that someone dealt with: not by a check, a missed test or
    a mistyped reading. It ends when nobody reaches the patient.
    """
    if any(f.kind != Finding.Kind.RULE or f.level is Level.EMERGENCY for f in findings):
        return None
    unreached = max((each.pk for each in closed if each.outcome == Outcome.UNREACHABLE), default=0)
    dealt_with = [
        finding
        for alert in closed
        if alert.pk > unreached
        for finding in alert.findings.all()
        if finding.reported_at
        and not (finding.quiet or finding.retracted or finding.kind == Finding.Kind.CHECK)
    ]
    new_rules = {f.rule for f in findings} - {f.rule for f in dealt_with}
    if dealt_with and any(parse_rule(rule).safety_net for rule in new_rules):
        return None
    top = max(dealt_with, key=lambda finding: (finding.rank, finding.pk), default=None)
    return top.alert if top and all(finding.rank <= top.rank for finding in findings) else None


def _new_alert(cause: Cause, patient: int, *, silent: bool) -> Alert:
    return Alert(cohort=cause.cohort, patient_id=patient, silent=silent, opened_at=cause.now)


def _attach(alert: Alert, findings: Sequence[Finding]) -> None:
    for finding in findings:
        finding.alert = alert
    Finding.objects.bulk_create(findings)
    if not alert.silent:
        asking = (finding for finding in findings if finding.level is Level.TEST)
        AskedTest.objects.bulk_create(AskedTest(finding=finding) for finding in asking)
