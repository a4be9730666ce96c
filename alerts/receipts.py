"""What a sender is told about its lines."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.db.models import Q

from alerts.models import AskedTest, Finding
from rules.language.structure import Level


@dataclass(frozen=True)
class LineProblem:
    """`index` counts the submission's lines from 0."""

    index: int
    message: str
    nurse_asked: bool


@dataclass(frozen=True)
class PatientAnswer:
    """What one patient's lines led to. `measure` is the variable that a test asks for.

    `quiet` is true when a rule fired and no alert opened, because one was closed lately.
    """

    patient: str
    consequence: Level | None
    instruction: str
    measure: str | None
    quiet: bool


@dataclass(frozen=True)
class Receipt:
    """It speaks only of what was sent. A retry gets the same one, until a test is answered.

    `consequence` and `instruction` are the most urgent among `patients`. `watched` is false when
    no rules are live, so that no consequence does not mean that all is well. `history` counts the
    accepted lines that are too old to be judged. Lines with `warnings` are stored.
    """

    accepted: int
    history: int
    watched: bool
    consequence: Level | None
    instruction: str
    patients: list[PatientAnswer]
    problems: list[LineProblem]
    warnings: list[LineProblem]


def answers_to(
    origins: set[tuple[int, int]], ids: Mapping[str, int]
) -> tuple[PatientAnswer, list[PatientAnswer]]:
    """The most urgent answer, and each patient's. `origins` pairs patients with calls."""
    escalated = Q(test__state__in=[AskedTest.State.ABNORMAL, AskedTest.State.MISSED])
    findings = Finding.objects.filter(
        Q(answered=False) | escalated,
        source__in={source for _, source in origins},
        alert__silent=False,
        retracted=False,
    ).select_related("alert")
    own = [
        _follow_up(f) if f.answered else f
        for f in findings
        if (f.alert.patient_id, f.source_id) in origins
    ]
    own.sort(key=lambda finding: (finding.rank, not finding.quiet, bool(finding.instruction)))
    top = {finding.alert.patient_id: finding for finding in own}
    overall = _answer("", own[-1] if own else None)
    return overall, [_answer(code, top.get(patient)) for code, patient in ids.items()]


def _follow_up(asking: Finding) -> Finding:
    """Stands in, unsaved, for what an abnormal or missed test led to."""
    assert asking.measurement
    return Finding(alert=asking.alert, kind=Finding.Kind.TEST, consequence=asking.measurement.then)


def _answer(patient: str, finding: Finding | None) -> PatientAnswer:
    if not finding:
        return PatientAnswer(patient, None, "", None, False)
    test = finding.measurement
    return PatientAnswer(
        patient, finding.level, finding.instruction, test.variable if test else None, finding.quiet
    )
