"""What every learner is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from evaluation.labels import Labels
from patients.data import Mask
from patients.table import Table
from rules.language.structure import Rule

# Takes the share done and what is happening. It raises when the job has been cancelled.
Progress = Callable[[float, str], None]


@dataclass(frozen=True, eq=False)
class Problem:
    """`patients` masks `table.patients`. Nothing of the others may shape the rules.

    An expert steers with the last four. New rules cover what the `kept` ones miss, and use nothing
    that is banned; `banned_words` are folded. `budget` is the most alerts per 100 diary days that
    the kept and the new rules may raise together.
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

    @cached_property
    def rows(self) -> Mask:
        return self.labels.kept & self.patients[self.table.patient]


Learner = Callable[[Problem], list[Rule]]
