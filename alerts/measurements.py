"""A `test` consequence waits for its measurement, and then escalates or closes."""

from collections.abc import Collection, Iterable
from itertools import groupby

from django.db.models import Q

from alerts.episodes import Cause, add_findings, end, reckon
from alerts.models import Alert, AskedTest, Finding, Outcome, span
from patients.data import name_key
from patients.features import Feature
from patients.loading import load_variables
from patients.models import Reading
from patients.vocabulary import Vocabulary
from rules.language.parser import parse_rule
from rules.language.sentences import Speaker
from rules.released import meaning

State = AskedTest.State


def settle_tests(cause: Cause, patients: Collection[int]) -> None:
    """Compare the locked patients' tests with their readings and with the clock.

    A test that no longer waits still listens for the late limit: an abnormal result counts even
    after a normal one, or after its alert was closed.
    """
    recent = Q(finding__due_at__gt=cause.now - span(cause.policy.late_limit))
    tests = (
        AskedTest.objects.filter(Q(state=State.WAITING) | recent)
        .filter(finding__alert__patient__in=list(patients))
        .exclude(state=State.ABNORMAL)
    )
    if not tests.exists():
        return
    tests = tests.select_related("finding__alert").order_by("finding__alert__patient", "pk")
    speaker = Speaker(load_variables(cause.cohort), Vocabulary(cause.cohort.clock, ()))
    for patient, own in groupby(tests, key=lambda test: test.finding.alert.patient_id):
        _settle(cause, patient, own, speaker)


def _settle(cause: Cause, patient: int, tests: Iterable[AskedTest], speaker: Speaker) -> None:
    following: dict[tuple[str, str], Finding] = {}
    normal: dict[int, str] = {}
    for test in tests:
        asking, (state, reason) = test.finding, _judge(cause, test, speaker)
        if state == test.state:
            continue
        assert asking.measurement
        test.state, asking.answered = state, True
        test.save()
        asking.save(update_fields=["answered"])
        if state == State.NORMAL:
            normal[asking.alert_id] = reason
            continue
        then = asking.measurement.then
        following[reason, then] = cause.finding(
            Finding.Kind.TEST, then, reason=reason, version_id=asking.version_id, key=asking.key
        )
    if following:
        add_findings(cause, patient, list(following.values()))
    for alert in Alert.objects.filter(pk__in=normal):
        alert.activities.create(at=cause.now, what=normal[alert.pk])
        findings = list(alert.findings.all())
        if alert.is_open and any(finding.is_due for finding in findings):
            reckon(alert, findings)
        elif alert.is_open:
            end(alert, Outcome.TEST_NORMAL, cause.now)
            alert.activities.create(at=cause.now, what="Closed: test normal")
            cause.audit("closed", alert)


def _judge(cause: Cause, test: AskedTest, speaker: Speaker) -> tuple[str, str]:
    """The state that the test should be in, and why."""
    asking = test.finding
    assert asking.measurement
    wanted, abnormal = name_key(asking.measurement.variable), asking.measurement.abnormal
    name = next((name for name in speaker.variables if name_key(name) == wanted), wanted)
    title, feature = speaker.title(name), Feature(name)
    readings = Reading.objects.filter(
        patient=asking.alert.patient_id, step__gte=asking.step, variable__name=name, set_aside=False
    )
    if asking.quiet:  # Earlier results belong to the episode that was closed.
        readings = readings.filter(source__at__gte=asking.at)
    results = [(r, r.number) for r in readings.select_related("source") if r.number is not None]
    for _, number in results:
        if abnormal.holds(number):  # type: ignore[arg-type]
            found, limit = speaker.quantity(feature, number), speaker.amount(feature, abnormal)
            return State.ABNORMAL, f"{title} was measured at {found}, which is {limit}."
    is_repeat = name in meaning([parse_rule(asking.rule)], speaker.variables)
    answers = [number for reading, number in results if _follows(reading, asking, is_repeat)]
    if answers and test.state in (State.WAITING, State.NORMAL):
        found = speaker.quantity(feature, answers[-1])
        return State.NORMAL, f"{title} was measured at {found}, which is normal"
    if test.state == State.NORMAL:
        return State.MISSED, f"The normal result for {title} was withdrawn."
    if test.state == State.WAITING and asking.due_at <= cause.now:
        return State.MISSED, f"{title} was not measured by the deadline."
    return test.state, ""


def _follows(reading: Reading, asking: Finding, is_repeat: bool) -> bool:
    """A normal result reassures only if it is no older than what raised the doubt.

    Where the test repeats a measurement of the rule, it must be newer.
    """
    assert asking.reported_at
    ours, theirs = (
        (reading.time, asking.reported_at) if reading.timed else (reading.source.at, asking.at)
    )
    return ours > theirs or (ours == theirs and not is_repeat)
