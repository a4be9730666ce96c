"""What each cluster's diaries say about each question. This is all that a fit keeps."""

from dataclasses import dataclass, field
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from patients.data import Floats, Mask
from patients.offered import FEWEST_PATIENTS
from patients.questionnaires.answers import Answers
from patients.questionnaires.catalogue import Question
from patients.questionnaires.clusters import (
    Axis,
    Clusters,
    ElbowPoint,
    fit_clusters,
)


@dataclass(frozen=True)
class Profile:
    """By question: the share of diary rows with the symptom, and the spread of the answers."""

    patients: int = 0
    importance: dict[str, float] = field(default_factory=dict)
    spread: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Fit:
    """The default knows nothing, and leaves the choice to each patient's own answers."""

    clusters: Clusters = field(default_factory=lambda: Clusters([], [], []))
    profiles: list[Profile] = field(default_factory=list)
    overall: Profile = field(default_factory=Profile)

    @classmethod
    def of(cls, answers: Answers, patients: Mask, clusters: int | None) -> "Fit":
        patients = patients & (answers.rows_by_patient > 0)
        found = fit_clusters(answers.attributes[patients], clusters)
        labels = found.assign(answers.attributes)
        profiles = [_profile(answers, patients & (labels == n)) for n in range(len(found.centres))]
        return cls(found, profiles, _profile(answers, patients))

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Fit":
        clusters = stored["clusters"]
        return cls(
            Clusters(
                [Axis(**axis) for axis in clusters["axes"]],
                clusters["centres"],
                [ElbowPoint(**point) for point in clusters["elbow"]],
            ),
            [Profile(**profile) for profile in stored["profiles"]],
            Profile(**stored["overall"]),
        )

    def expected(self, questions: list[Question], attributes: pd.DataFrame) -> Floats:
        """Importance and spread, each by patient and question.

        What a cluster lacks comes from the whole cohort. A question that hardly anyone has
        answered has no importance and a middling spread.
        """
        overall = self.overall
        middling = median(overall.spread.values() or [0])
        by_cluster = [
            [
                [own.importance.get(q.key, overall.importance.get(q.key, 0)) for q in questions],
                [own.spread.get(q.key, overall.spread.get(q.key, middling)) for q in questions],
            ]
            # Last, where `UNPLACED` points.
            for own in (*self.profiles, overall)
        ]
        return np.array(by_cluster, float)[self.clusters.assign(attributes)].swapaxes(0, 1)


def spread_of(count: Floats, total: Floats, squares: Floats) -> Floats:
    """Twice the standard deviation, which is 1 for answers at both ends of the scale."""
    count = np.where(count > 0, count, 1)
    return np.asarray(2 * np.sqrt((squares / count - (total / count) ** 2).round(12).clip(min=0)))


def _profile(answers: Answers, patients: Mask) -> Profile:
    patient, size = answers.patient[answers.row], len(answers.questions)
    own = patients[patient]
    question, level = answers.question[own], answers.level[own]
    count, present, total, squares = (
        np.bincount(question, each, size).astype(float)
        for each in (None, level > 0, level, level**2)
    )
    answering = np.bincount(pd.unique(patient[own] * size + question) % size, minlength=size)
    known = {answers.questions[n].key: n for n in np.flatnonzero(answering >= FEWEST_PATIENTS)}
    rows, spread = answers.rows_by_patient[patients].sum(), spread_of(count, total, squares)
    return Profile(
        int(patients.sum()),
        {key: float(present[n] / rows) for key, n in known.items()},
        {key: float(spread[n]) for key, n in known.items()},
    )
