"""A patient's next questions: what the rules need, what was severe, and the best by their score."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from django.utils import timezone

from alerts.models import AskedTest
from alerts.releases import released_versions
from core.formats import counted
from core.models import User
from core.rights import Right, require
from core.trail import audit_view
from patients.data import VariableInfo, name_key
from patients.loading import load_diaries
from patients.models import Cohort
from patients.questionnaires.answers import Answers
from patients.questionnaires.catalogue import Question, questions_of
from patients.questionnaires.clusters import UNPLACED
from patients.questionnaires.profiles import Fit
from patients.questionnaires.scoring import Memory, Scores, best
from patients.questionnaires.set_up import SetUp
from rules.language.parser import parse_rule
from rules.language.variables import variables_read
from rules.models import State


class Reason(StrEnum):
    TEST = "test"
    SAFETY_NET = "safety_net"
    RULE = "rule"
    SEVERE = "severe"
    COMMON = "common"
    RECENT = "recent"
    VARIED = "varied"
    CHANGING = "changing"
    DUE = "due"
    UNANSWERED = "unanswered"
    CHOSEN = "chosen"


WHY = {
    Reason.TEST: "An alert waits for this test.",
    Reason.SAFETY_NET: "A safety net needs it.",
    Reason.RULE: "A released rule needs it.",
    Reason.SEVERE: "Severe when last answered.",
    Reason.COMMON: "Common in similar patients.",
    Reason.RECENT: "This patient had it lately.",
    Reason.VARIED: "Similar patients differ on it.",
    Reason.CHANGING: "It has been changing.",
    Reason.DUE: "Last answered {} ago.",
    Reason.UNANSWERED: "Never answered.",
    Reason.CHOSEN: "Chosen for this patient.",
}


@dataclass(frozen=True)
class QuestionPart:
    """Post its answer under `variable`."""

    variable: str
    label: str
    type: str
    unit: str
    min: float | None
    max: float | None
    worse: str


@dataclass(frozen=True)
class QuestionScore:
    total: float
    importance: float
    cluster_uncertainty: float
    own_uncertainty: float


@dataclass(frozen=True)
class NextQuestion:
    """`required` means that the released rules need it."""

    key: str
    title: str
    area: str
    required: bool
    reason: Reason
    why: str
    parts: list[QuestionPart]
    score: QuestionScore | None = None


@dataclass(frozen=True)
class NextQuestions:
    """A device gets no phase, cluster or score, since they follow from the patient's data."""

    patient: str
    questions: list[NextQuestion]
    phase: str | None = None
    cluster: int | None = None


def read_next_questions(*, by: User, cohort: Cohort, code: str) -> NextQuestions:
    """An unknown id gets a new patient's questions, since its first entry will enrol it."""
    may_read = by.may["READ_PATIENTS"]
    require(by, Right.READ_PATIENTS if may_read else Right.POST_ENTRIES, cohort.pk)
    found = next_questions(cohort, code)
    if not may_read:
        return _without_health_data(found)
    if patient := cohort.patients.filter(code=code).first():
        audit_view(by, patient)
    return found


def next_questions(cohort: Cohort, code: str) -> NextQuestions:
    data = load_diaries(cohort, cohort.patients.filter(code=code)).only([code])
    data, variables = replace(data, patients=data.patients.reindex([code])), data.variables
    stored = cohort.questionnaires.filter(in_use=True).values_list("set_up", "fit").first()
    set_up, fit = (SetUp(**stored[0]), Fit.from_dict(stored[1])) if stored else (SetUp(), Fit())
    questions = questions_of(variables)
    needs = needs_of_rules(cohort, variables) | _waiting_tests(cohort, code, variables)
    required = required_among(questions, needs)

    scored = set_up.scored(questions)
    answers = Answers.of(data, scored, set_up)
    today = float(cohort.clock.steps_of([timezone.now()])[0] * cohort.clock.length.days)
    days = np.array([today - answers.day.min(initial=today)])
    cycle = np.append(np.nan, answers.cycle)[-1:]
    memory = Memory.of(answers, today, set_up)
    expected = fit.expected(scored, answers.attributes)
    scores = Scores.of(memory, expected, set_up.weight(days, cycle), set_up)
    needed = np.array([question.key in required for question in scored], bool)
    places = max(set_up.length - len(required), int(memory.severe[0, ~needed].sum()))
    [chosen] = best(scores.total, memory.severe, needed, places)

    asked = [_asked(q, required[q.key], required=True) for q in questions if q.key in required]
    asked.sort(key=lambda question: list(Reason).index(question.reason))
    asked += [_scored(scored[n], n, scores, memory, expected[0, 0, n]) for n in chosen]
    [cluster] = fit.clusters.assign(answers.attributes).tolist()
    phase = "early" if set_up.is_early(days, cycle)[0] else "later"
    return NextQuestions(code, asked, phase, None if cluster == UNPLACED else cluster + 1)


def needs_of_rules(cohort: Cohort, variables: Mapping[str, VariableInfo]) -> dict[str, Reason]:
    """By variable. A silent rule is told apart from no other, since it must sway nobody."""
    versions = released_versions(cohort)
    rules = [rule for version in versions for rule in version.active]
    live = (version for version in versions if version.rule_set.state == State.LIVE)
    nets = [rule for version in live for rule in version.active if rule.safety_net]
    return dict.fromkeys(sorted(variables_read(rules, variables)), Reason.RULE) | dict.fromkeys(
        sorted(variables_read(nets, variables)), Reason.SAFETY_NET
    )


def required_among(questions: list[Question], needs: Mapping[str, Reason]) -> dict[str, Reason]:
    """A symptom is asked whole, also where the rules read one of its attributes."""
    return {
        question.key: min(reasons, key=list(Reason).index)
        for question in questions
        if (reasons := [needs[part.name] for part in question.parts if part.name in needs])
    }


def _waiting_tests(
    cohort: Cohort, code: str, variables: Mapping[str, VariableInfo]
) -> dict[str, Reason]:
    waiting = AskedTest.objects.filter(
        state=AskedTest.State.WAITING,
        finding__alert__patient__cohort=cohort,
        finding__alert__patient__code=code,
        finding__alert__silent=False,
    )
    rules = map(parse_rule, waiting.values_list("finding__rule", flat=True))
    keys = {name_key(test.variable) for rule in rules if (test := rule.consequence.measurement)}
    return {name: Reason.TEST for name in variables if name_key(name) in keys}


def _asked(question: Question, reason: Reason, *, required: bool) -> NextQuestion:
    parts = [
        QuestionPart(p.name, p.title, p.type.value, p.unit, p.min, p.max, p.worse)
        for p in question.parts
    ]
    key, title, area = question.key, question.title, question.area
    return NextQuestion(key, title, area, required, reason, WHY[reason], parts)


def _scored(
    question: Question, number: int, scores: Scores, memory: Memory, in_cluster: float
) -> NextQuestion:
    """Its reason is the largest term of its score."""
    at = 0, number
    age, own = memory.age[at], scores.own_uncertainty[at]
    unknown = Reason.CHANGING if 2 * scores.own_spread[at] >= own else Reason.DUE
    reasons = (
        Reason.RECENT if memory.sums[1][at] > in_cluster else Reason.COMMON,
        Reason.VARIED,
        unknown if np.isfinite(age) else Reason.UNANSWERED,
    )
    terms = [term[at] for term in scores.terms]
    reason = reasons[np.argmax(terms)] if any(terms) else Reason.CHOSEN
    asked = _asked(question, Reason.SEVERE if memory.severe[at] else reason, required=False)
    parts = scores.total, scores.importance, scores.cluster_uncertainty, scores.own_uncertainty
    return replace(
        asked,
        why=asked.why.format(counted(age, "day")),
        score=QuestionScore(*(float(part[at]) for part in parts)),
    )


def _without_health_data(found: NextQuestions) -> NextQuestions:
    """The ranking would tell of the readings too, so these go by area and title."""
    questions = [
        replace(question, reason=reason, why=WHY[reason], score=None)
        for question in sorted(found.questions, key=lambda q: (q.area, q.title, q.key))
        for reason in [Reason.RULE if question.required else Reason.CHOSEN]
    ]
    return NextQuestions(found.patient, questions)
