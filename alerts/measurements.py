"""A `test` consequence waits for its measurement, and then escalates or closes."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import groupby

from django.db.models import Q

from alerts.episodes import Cause, add_findings, end, reckon
from alerts.lines import Line
from alerts.models import Alert, AskedTest, Finding, Outcome, span
from patients.data import name_key
from patients.features import Feature
from patients.loading import load_variables
from patients.models import Reading
from patients.vocabulary import Vocabulary
from rules.language.parser import parse_rule
from rules.language.sentences import Speaker
from rules.language.variables import variables_read

State = AskedTest.State


def settle_tests(cause: Cause, patients: Collection[int], unstored: Sequence[Line] = ()) -> None:
    """Compare the locked patients' tests with their readings and with the clock.

    A test that no longer waits still listens for the late limit: an abnormal result counts even
    after a normal one, or after its alert was closed. An `unstored` line can only escalate.
    """
    recent = Q(finding__due_at__gt=cause.now - span(cause.policy.late_limit))
    tests = (
        AskedTest.objects.filter(Q(state=State.WAITING) | recent)
        .filter(finding__alert__patient__in=list(patients))
        .exclude(state=State.ABNORMAL)
    )
    if not tests.exists():
        return
    tests = tests.select_related("finding__alert__patient").order_by(
        "finding__alert__patient", "pk"
    )
    speaker = _speaker(cause)
    for patient, own in groupby(tests, key=lambda test: test.finding.alert.patient):
        lines = [line for line in unstored if line.patient == patient.code]
        _settle(cause, patient.pk, (_Test(test, speaker) for test in own), lines)


def retract_result(cause: Cause, reading: Reading) -> None:
    """Call it before a reading is changed: the tests that it made abnormal are judged again."""
    speaker, patient = _speaker(cause), reading.patient_id
    for asked in AskedTest.objects.filter(finding__alert__patient=patient, state=State.ABNORMAL):
        test = _Test(asked, speaker)
        if test.abnormal_result == reading:
            asked.state = State.DROPPED
            asked.save()
            Finding.objects.filter(
                alert__patient=patient, reported_at=reading.time, reason=test.alarm(reading.number)
            ).update(retracted=True)


def _speaker(cause: Cause) -> Speaker:
    return Speaker(load_variables(cause.cohort), Vocabulary(cause.cohort.clock, ()))


def _settle(cause: Cause, patient: int, tests: Iterable["_Test"], unstored: list[Line]) -> None:
    following: dict[tuple[str, str], Finding] = {}
    normal: dict[int, str] = {}
    for test in tests:
        asked, asking, then = test.asked, test.asking, test.measurement.then
        reasons: dict[str, datetime | None] = dict.fromkeys(test.alarms_among(unstored))
        state, reason = test.judge(cause)
        if state != asked.state:
            asked.state, asking.answered = state, True
            asked.save()
            asking.save(update_fields=["answered"])
            if state == State.NORMAL:
                normal[asking.alert_id] = reason
            else:
                reasons[reason] = test.abnormal_result.time if test.abnormal_result else None
        for reason, time in reasons.items():
            following[reason, then] = cause.finding(
                Finding.Kind.TEST,
                then,
                reason=reason,
                reported_at=time,
                version_id=asking.version_id,
                key=asking.key,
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


class _Test:
    """An asked test beside the patient's results."""

    def __init__(self, asked: AskedTest, speaker: Speaker) -> None:
        self.asked, self.asking, self.speaker = asked, asked.finding, speaker
        asking = self.asking
        assert asking.measurement
        assert asking.step is not None
        self.measurement, self.step = asking.measurement, asking.step
        wanted = name_key(self.measurement.variable)
        self.name = next((name for name in speaker.variables if name_key(name) == wanted), wanted)
        self.read = variables_read([parse_rule(asking.rule)], speaker.variables)
        self.readings = Reading.objects.filter(patient=asking.alert.patient_id, set_aside=False)
        results = self.readings.filter(step__gte=self.step, variable__name=self.name)
        if asking.quiet:  # Earlier results belong to the episode that was closed.
            results = results.filter(source__at__gte=asking.at)
        self.results = list(results.exclude(number=None).select_related("source").order_by("pk"))
        self.abnormal_result = next((r for r in self.results if self.alarm(r.number)), None)

    def alarm(self, value: object) -> str:
        """What is wrong with this result, if anything."""
        abnormal = self.measurement.abnormal
        if not isinstance(value, float) or not abnormal.holds(value):  # type: ignore[arg-type]
            return ""
        return self._measured(value, self.speaker.amount(Feature(self.name), abnormal)) + "."

    def alarms_among(self, lines: list[Line]) -> list[str]:
        return [
            alarm
            for line in lines
            if line.variable and line.variable.name == self.name
            if not line.time or line.time.step >= self.step
            if (alarm := self.alarm(line.value))
        ]

    def judge(self, cause: Cause) -> tuple[str, str]:
        """The state that the test should be in, and why."""
        state, title = self.asked.state, self.speaker.title(self.name)
        if self.abnormal_result:
            return State.ABNORMAL, self.alarm(self.abnormal_result.number)
        answers = [result.number or 0 for result in self.results if self._reassures(result)]
        was_corrected = state == State.DROPPED and self.asking.answered
        if answers and (was_corrected or state in (State.WAITING, State.NORMAL)):
            return State.NORMAL, self._measured(answers[-1], "normal")
        if state == State.NORMAL:
            return State.MISSED, f"The normal result for {title} was withdrawn."
        if state == State.WAITING and self.asking.due_at <= cause.now:
            return State.MISSED, f"{title} was not measured by the deadline."
        return state, ""

    def _measured(self, number: float, verdict: str) -> str:
        found = self.speaker.quantity(Feature(self.name), number)
        return f"{self.speaker.title(self.name)} was measured at {found}, which is {verdict}"

    def _reassures(self, result: Reading) -> bool:
        """A normal result must be no older than what raised the doubt.

        Where the test repeats a measurement of the rule, it must be newer. Nothing was taken after
        it arrived, and where either has only a date, the doubt counts from its arrival.
        """
        asking, arrival = self.asking, result.source.at
        assert asking.reported_at
        # Devices send a negative number for a measurement that failed.
        if (result.number or 0) < 0 and self.speaker.variables[self.name].min is None:
            return False
        if not result.timed:
            if result.time + timedelta(days=1) <= asking.reported_at:
                return False
            ours, theirs = arrival, asking.at
        elif self._has_only_a_date:
            ours, theirs = min(result.time, arrival), asking.at
        elif result.source_id == asking.source_id:
            ours, theirs = result.time, asking.reported_at
        else:
            ours, theirs = min(result.time, arrival), min(asking.reported_at, asking.at)
        return ours > theirs or (ours == theirs and self.name not in self.read)

    @cached_property
    def _has_only_a_date(self) -> bool:
        behind = Q(variable__name__in=self.read) | Q(time=self.asking.reported_at)
        known = self.readings.filter(behind, step=self.step, source__at__lte=self.asking.at)
        return known.filter(timed=False).exists()
