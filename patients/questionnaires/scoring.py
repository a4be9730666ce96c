"""A question's score for a patient, and the choice. Serving and the replay both use this."""

from dataclasses import dataclass

import numpy as np

from patients.data import Floats, Integers, Mask
from patients.questionnaires.answers import Answers
from patients.questionnaires.profiles import spread_of
from patients.questionnaires.set_up import SetUp


@dataclass(frozen=True, eq=False)
class Memory:
    """Patients' own answers, by patient and question.

    `sums` holds the four `moments`, each answer weighted by how much it still counts.
    `age` is the latest answer's in days, or infinite, and `severe` is whether it was.
    """

    sums: Floats
    age: Floats
    severe: Mask

    @classmethod
    def empty(cls, patients: int, questions: int) -> "Memory":
        shape = (patients, questions)
        return cls(np.zeros((4, *shape)), np.full(shape, np.inf), np.zeros(shape, bool))

    @classmethod
    def of(cls, answers: Answers, today: float, set_up: SetUp) -> "Memory":
        memory = cls.empty(len(answers.attributes), len(answers.questions))
        cell = answers.patient[answers.row], answers.question
        day = answers.day[answers.row]
        # A phone in another time zone may be a step ahead.
        age = (today - day).clip(min=0)
        for total, each in zip(memory.sums, moments(answers.level), strict=True):
            np.add.at(total, cell, each * set_up.kept(age))
        np.minimum.at(memory.age, cell, age)
        np.logical_or.at(memory.severe, cell, answers.severe & (age == memory.age[cell]))
        return memory

    def later(self, patients: Integers, days: Floats, set_up: SetUp) -> "Memory":
        """Of these patients, each so many days on."""
        return Memory(
            self.sums[:, patients] * set_up.kept(days)[:, None],
            self.age[patients] + days[:, None],
            self.severe[patients],
        )

    def told(self, answered: Mask, level: Floats, severe: Mask) -> "Memory":
        return Memory(
            self.sums + np.where(answered, moments(level), 0),
            np.where(answered, 0, self.age),
            np.where(answered, severe, self.severe),
        )


@dataclass(frozen=True, eq=False)
class Scores:
    """By patient and question, each from 0 to 1. `weight` is importance's, by patient."""

    importance: Floats
    cluster_uncertainty: Floats
    own_spread: Floats
    own_uncertainty: Floats
    weight: Floats

    @classmethod
    def of(cls, memory: Memory, expected: Floats, weight: Floats, set_up: SetUp) -> "Scores":
        count, present, total, squares = memory.sums
        importance, cluster_spread = expected
        spread = spread_of(count, total, squares)
        return cls(
            # The cluster counts as much as one fresh answer of the patient's own.
            (importance + present) / (1 + count),
            cluster_spread,
            spread,
            1 - set_up.kept(memory.age) * (1 - spread),
            weight[:, None],
        )

    @property
    def terms(self) -> tuple[Floats, Floats, Floats]:
        half = (1 - self.weight) / 2
        return (
            self.weight * self.importance,
            half * self.cluster_uncertainty,
            half * self.own_uncertainty,
        )

    @property
    def total(self) -> Floats:
        # Rounded, so that equal scores tie however they were added up.
        return np.round(sum(self.terms), 9)


def moments(level: Floats) -> Floats:
    return np.array([np.ones_like(level), level > 0, level, level**2])


def best(score: Floats, severe: Mask, needed: Mask, places: int) -> Integers:
    """For each patient, the questions that fill the places which the rules leave.

    What was severe at its latest answer comes first. By its score alone, a symptom would be
    dropped just because it is known.
    """
    free = np.flatnonzero(~needed)
    return free[np.argsort(-(score + 2 * severe)[:, free], axis=1, kind="stable")[:, :places]]
