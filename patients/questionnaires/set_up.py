"""What a scientist chooses about a cohort's questions."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from core.errors import Refusal, nearest
from patients.data import Floats, Type, VariableInfo, name_key
from patients.questionnaires.catalogue import Question, questions_of

MOST_CLUSTERS = 8
LIMITS = {
    "clusters": (1, MOST_CLUSTERS),
    "length": (1, 200),
    "half_life_days": (0.01, 365),
    "early_days": (0, 3650),
    "early_cycles": (0, 100),
    "early_weight": (0, 1),
    "later_weight": (0, 1),
}


@dataclass(frozen=True)
class SetUp:
    """No `clusters` means the elbow's number, and no `groups` means all.

    A weight is importance's share of the score in that phase. Uncertainty has the rest.
    """

    attributes: list[str] = field(default_factory=list)
    clusters: int | None = None
    groups: list[str] = field(default_factory=list)
    length: int = 10
    # PRO-CTCAE asks about the last seven days.
    half_life_days: float = 7
    # Two cycles of three weeks.
    early_days: int = 42
    cycle_variable: str | None = None
    early_cycles: int = 2
    early_weight: float = 0.3
    later_weight: float = 0.7

    def check(self, variables: Mapping[str, VariableInfo]) -> None:
        for name, (low, high) in LIMITS.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise Refusal(f"{name} must be from {low} to {high}.")
        questions = questions_of(variables)
        _known(self.attributes, attributes_in(variables), "number or category of a patient")
        _known(self.groups, groups_in(questions), "group with a symptom scale")
        _known(filter(None, [self.cycle_variable]), counters_in(variables), "number in the diary")
        if (self.clusters or 1) > 1 and not self.attributes:
            raise Refusal("Choose the attributes to cluster patients by.")
        if not self.scored(questions):
            raise Refusal(
                "No variable is a symptom scale. Give symptoms a minimum, a maximum and the "
                "direction that is worse, and no unit but points."
            )

    def scored(self, questions: list[Question]) -> list[Question]:
        groups = set(map(name_key, self.groups))
        return [
            question
            for question in questions
            if question.is_scale and question.key != self.cycle_variable
            if not groups or any(name_key(part.group) in groups for part in question.parts)
        ]

    def is_early(self, days: Floats, cycle: Floats) -> np.ndarray:
        """By the cycle where one is known, and otherwise by the days since the diary began."""
        return np.where(np.isnan(cycle), days < self.early_days, cycle <= self.early_cycles)

    def weight(self, days: Floats, cycle: Floats) -> Floats:
        return np.where(self.is_early(days, cycle), self.early_weight, self.later_weight)

    def kept(self, days: Floats) -> Floats:
        """How much an answer of that age still counts."""
        return np.asarray(0.5 ** (days / self.half_life_days))


def attributes_in(variables: Mapping[str, VariableInfo]) -> list[str]:
    return [v.name for v in variables.values() if v.is_attribute and v.type is not Type.TEXT]


def counters_in(variables: Mapping[str, VariableInfo]) -> list[str]:
    """Not attributes: they have no dates, so a replay would know the last cycle from the start."""
    return [v.name for v in variables.values() if v.is_in_diary and v.type is Type.NUMBER]


def groups_in(questions: list[Question]) -> list[str]:
    return sorted({part.group for q in questions if q.is_scale for part in q.parts} - {""})


def _known(names: Iterable[str], known: Collection[str], what: str) -> None:
    for name in names:
        if name not in known:
            raise Refusal(f"“{name}” is no {what}.{nearest(name, known)}")
