"""Reading alerts: who sees which, and the readings behind one."""

from collections.abc import Mapping
from dataclasses import replace

from django.db.models import Prefetch, QuerySet
from django.utils import timezone

from alerts.models import Alert, Finding
from core.models import User
from core.rights import Right, require
from patients.data import CohortData, VariableInfo
from patients.timeline import read_patient
from rules.language.parser import parse_rule
from rules.language.structure import Rule
from rules.language.variables import variables_read, variables_tested

TREND_STEPS = 14


def alerts_for(user: User, *, silent: bool | None = False) -> QuerySet[Alert]:
    """Open ones first, by urgency and deadline. `None` adds the silent ones, where allowed."""
    if silent:
        require(user, Right.STUDY)
    alerts: QuerySet[Alert] = Alert.objects.visible_to(user)
    if silent is not None or not user.may["STUDY"]:
        alerts = alerts.filter(silent=bool(silent))
    return alerts.select_related("cohort", "patient", "claimed_by").prefetch_related(
        Prefetch("findings", Finding.objects.select_related("version__rule_set", "test"))
    )


def recent_diary(*, by: User, alert: Alert) -> CohortData:
    """The patient's data from shortly before the alert to its end. Records who looked."""
    data = read_patient(by=by, patient=alert.patient)
    opened, last = data.clock.steps_of([alert.opened_at, alert.closed_at or timezone.now()])
    readings, events = (
        frame[frame["step"].between(opened - TREND_STEPS, last + 1)]
        for frame in (data.readings, data.events)
    )
    return replace(data, readings=readings, events=events)


def trend(alert: Alert, diary: CohortData) -> CohortData:
    """The diary's readings of what the alert's rules read or ask for."""
    rules = [parse_rule(finding.rule) for finding in alert.findings.all() if finding.rule]
    names = variables_of(rules, diary.variables)
    return replace(diary, readings=diary.readings[diary.readings["variable"].isin(names)])


def variables_of(rules: list[Rule], variables: Mapping[str, VariableInfo]) -> set[str]:
    """What the rules read, and what their tests ask for."""
    return variables_read(rules, variables) | variables_tested(rules, variables)
