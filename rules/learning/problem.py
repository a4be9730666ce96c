"""What every learner is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from evaluation.labels import Labels
from patients.data import Mask
from patients.table import Table
from rules.evaluator import any_fires
from rules.language.structure import Rule


@dataclass(frozen=True, eq=False)
class Problem:
    """`patients` masks `table.patients`. Nothing of the others may shape the rules.

    An expert steers the learning. New rules cover what the `kept` ones miss, and use nothing
    that is banned; `banned_words` are folded. `budget` is the most alerts per 100 diary days that
    the kept and the new rules may raise together. Without `history`, the rows are in no order.
    """

    table: Table
    labels: Labels
    patients: Mask
    miss_cost: float = 10
    seed: int = 0
    kept: tuple[Rule, ...] = ()
    banned_variables: frozenset[str] = frozenset()
    banned_words: frozenset[str] = frozenset()
    budget: float | None = None
    history: bool = True

    @cached_property
    def rows(self) -> Mask:
        return self.labels.kept & self.patients[self.table.patient]

    @cached_property
    def open_rows(self) -> Mask:
        """The rows that new rules are learned from: no kept rule fires on them."""
        return self.rows & ~any_fires(self.kept, self.table)

    def cost(self, fired: Mask) -> float:
        positive = self.labels.positive
        false_alarms, missed = fired & ~positive & self.rows, ~fired & positive & self.rows
        return float(false_alarms.sum() + self.miss_cost * missed.sum())


class Prepared(Protocol):
    """A learner that has done its work on a problem, as far as no miss cost enters into it."""

    def rules(self, miss_cost: float) -> list[Rule]: ...

    def resampled(self, miss_cost: float) -> list[list[Rule]]:
        """The rules that are learned from each resample of the patients."""


Learner = Callable[[Problem], list[Rule]]
