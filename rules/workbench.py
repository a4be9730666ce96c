"""A study with its words, ready to say what rules do on its development patients."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
from django.core.exceptions import PermissionDenied

from core.errors import Refusal
from core.models import User
from core.rights import Actor
from core.trail import audit_view
from evaluation.figures import Figures
from evaluation.frozen import labelled_variables, open_study
from evaluation.models import Study
from patients.data import Integers, Mask
from rules.insight.cases import ClauseValue, clause_values
from rules.insight.scoring import figures_of, firing
from rules.language.sentences import Speaker
from rules.language.structure import Rule


@dataclass(frozen=True)
class Firing:
    """One rule on one row. `outcome` is warning, false alarm, left out or missed."""

    step: int
    when: str
    outcome: str
    key: int
    values: list[ClauseValue]


class Workbench:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.opened = open_study(study)
        self.table, self.scorer, self.words = (
            self.opened.table,
            self.opened.development,
            self.opened.words,
        )

    @cached_property
    def speaker(self) -> Speaker:
        return Speaker(labelled_variables(self.study), self.words)

    def figures(self, rules: list[Rule]) -> Figures:
        return figures_of(self.scorer, rules, intervals=True)

    def look_at(self, *, by: Actor, patient: str) -> int:
        """A development patient's place in the table. The audit trail records the look."""
        if patient not in self.table.patients.index:
            raise Refusal(f"Patient “{patient}” is not in this study.")
        position = self.table.patients.index.get_loc(patient)
        if not self.scorer.patients[position]:
            raise PermissionDenied(
                "This patient is held out, so no alert or risk is shown on their diary."
            )
        for stored in self.study.cohort.patients.filter(code=patient):
            audit_view(by, stored)
        return int(position)

    def firings(self, *, by: User, patient: str, rules: dict[int, Rule]) -> list[Firing]:
        """What each clause saw, on one development patient's alerts and missed rows."""
        own = self.table.patient == self.look_at(by=by, patient=patient)
        missed = own & self.opened.labels.positive & ~firing(self.table, rules.values())
        found = [
            each
            for key, rule in rules.items()
            for each in self._firings(
                key, rule, np.flatnonzero(own & firing(self.table, [rule]) | missed), missed
            )
        ]
        return sorted(found, key=lambda each: each.step)

    def _firings(self, key: int, rule: Rule, rows: Integers, missed: Mask) -> Iterator[Firing]:
        labels, steps = self.opened.labels, self.table.step[rows]
        outcomes = np.select(
            [missed[rows], labels.positive[rows], labels.kept[rows]],
            ["missed", "warning", "false alarm"],
            "left out",
        )
        starts = map(self.words.when, self.table.clock.starts_of(steps))
        values = clause_values(self.table, rule, rows, self.speaker)
        return map(Firing, steps.tolist(), starts, outcomes.tolist(), repeat(key), values)
