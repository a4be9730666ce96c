"""Fitting a cohort's questions, replaying them on its history, and putting them to use."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from django.db import transaction

from alerts.questions import needs_of_rules, required_among
from core.errors import Refusal
from core.jobs import Store
from core.models import Job, audit
from core.rights import Actor, Right, require
from core.threads import Progress
from evaluation.figures import Interval, ratio_interval, share_interval
from patients.loading import load_diaries
from patients.models import Questionnaire
from patients.offered import FEWEST_PATIENTS
from patients.questionnaires.answers import Answers
from patients.questionnaires.catalogue import questions_of
from patients.questionnaires.profiles import Fit
from patients.questionnaires.replay import FEWEST_REPLAYED, Counts, Way, draw_folds, replay
from patients.questionnaires.set_up import SetUp


@dataclass(frozen=True)
class ReplayedList:
    """`lead` is the personal list's share less this one's, on the same resamples of patients."""

    way: Way
    asked: float
    share: float | None
    interval: Interval | None
    lead: float | None
    lead_interval: Interval | None


@dataclass(frozen=True)
class Replay:
    """Cross-validated by patient. Of `length` questions a row, the rules needed `required`."""

    patients: int
    patients_with_severe: int
    rows: int
    severe: int
    scales: int
    length: int
    required: int
    lists: list[ReplayedList]

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Replay":
        lists = [
            ReplayedList(
                **each
                | {
                    key: each[key] and Interval(**each[key])
                    for key in ("interval", "lead_interval")
                }
            )
            for each in stored["lists"]
        ]
        return replace(cls(**stored), lists=lists)


def fit_questionnaire(job: Job, progress: Progress) -> Store:
    cohort, set_up = job.cohort, SetUp(**job.arguments["set_up"])
    assert cohort
    progress(0, "Reading the diaries.")
    # With no lock, so that live entries need not wait. Patients who arrive meanwhile are left out.
    data = load_diaries(cohort)
    data = data.only(data.patients.index)
    set_up.check(data.variables)
    questions = questions_of(data.variables)
    answers = Answers.of(data, set_up.scored(questions), set_up)
    progress(0.3, "Clustering the patients.")
    fit = _fit(answers, set_up)
    replayed = None
    if fit.overall.patients >= FEWEST_REPLAYED:
        required = required_among(questions, needs_of_rules(cohort, data.variables))
        needed = np.array([question.key in required for question in answers.questions])
        places = min(max(set_up.length - len(required), 0), int((~needed).sum()))
        counts = replay(
            answers,
            set_up,
            needed,
            places,
            draw_folds(answers),
            lambda share, doing: progress(0.4 + 0.6 * share, doing),
        )
        replayed = asdict(_figures(counts, len(needed), len(required), places))

    def store() -> dict[str, Any]:
        made = cohort.questionnaires.create(
            by=job.by, set_up=asdict(set_up), fit=asdict(fit), replay=replayed
        )
        audit(job.by, "fitted", made, cohort.pk)
        if job.arguments["use"]:
            use_questionnaire(by=job.by, questionnaire=made)
        return {"questionnaire": made.pk}

    return store


@transaction.atomic
def use_questionnaire(*, by: Actor, questionnaire: Questionnaire, in_use: bool = True) -> None:
    cohort = questionnaire.cohort
    require(by, Right.STUDY, cohort.pk)
    cohort.lock()
    if in_use:
        cohort.questionnaires.filter(in_use=True).update(in_use=False)
    questionnaire.in_use = in_use
    questionnaire.save(update_fields=["in_use"])
    audit(by, "began using" if in_use else "stopped using", questionnaire, cohort.pk)


def _fit(answers: Answers, set_up: SetUp) -> Fit:
    diarists = answers.rows_by_patient > 0
    if diarists.sum() < FEWEST_PATIENTS:
        raise Refusal(f"A fit needs the diaries of at least {FEWEST_PATIENTS} patients.")
    fit = Fit.of(answers, diarists, set_up.clusters)
    if set_up.clusters and (found := max(len(fit.profiles), 1)) < set_up.clusters:
        raise Refusal(
            f"These attributes give no {set_up.clusters} clusters of at least {FEWEST_PATIENTS} "
            f"patients each. Choose {found}, or leave the number to the elbow."
        )
    return fit


def _figures(counts: Counts, scales: int, required: int, places: int) -> Replay:
    severe, personal = counts.severe, counts.asked[Way.PERSONAL]
    total = int(severe.sum())
    lists = [
        ReplayedList(
            way,
            float(asked.sum()),
            float(asked.sum() / total) if total else None,
            share_interval(asked, severe),
            float((personal - asked).sum() / total) if total else None,
            ratio_interval(personal - asked, severe),
        )
        for way, asked in counts.asked.items()
    ]
    patients, affected, rows = len(severe), int(np.count_nonzero(severe)), int(counts.rows.sum())
    return Replay(patients, affected, rows, total, scales, required + places, required, lists)
