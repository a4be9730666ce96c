"""What a rule is made of."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from core.errors import Refusal
from patients.clock import Duration
from patients.features import LOOKING_AHEAD, Feature, Threshold
from patients.words import words_of

DEEPEST_GROUP = 5


@dataclass(frozen=True)
class Comparison:
    feature: Feature
    threshold: Threshold

    def __post_init__(self) -> None:
        if self.feature.parts and self.threshold.operator not in (">=", ">"):
            raise Refusal(
                "A score lacks the points of each part that was not reported, so it can show that "
                "a patient is ill but not that they are well. Compare it with >= or >."
            )


@dataclass(frozen=True)
class Category:
    variable: str
    value: str
    negated: bool = False


@dataclass(frozen=True)
class Words:
    variable: str
    phrase: str
    negated: bool = False

    def __post_init__(self) -> None:
        if not words_of(self.phrase):
            raise Refusal(f"“{self.phrase}” has no word to look for.")


@dataclass(frozen=True)
class Group:
    """Holds when at least `needed` of its clauses do."""

    needed: int
    clauses: tuple["Clause", ...]

    def __post_init__(self) -> None:
        if not 1 <= self.needed <= len(self.clauses):
            raise Refusal(
                f"A group of {len(self.clauses)} cannot ask for at least {self.needed}. "
                f"Choose from 1 to {len(self.clauses)}."
            )
        if self.depth > DEEPEST_GROUP:
            raise Refusal(f"Groups can be nested at most {DEEPEST_GROUP} deep.")

    @property
    def depth(self) -> int:
        return 1 + max((c.depth for c in self.clauses if isinstance(c, Group)), default=0)


# Where a clause stands: its position, then its position in each group on the way.
Path = tuple[int, ...]
Leaf = Comparison | Category | Words
Clause = Leaf | Group


class Level(StrEnum):
    """By rising urgency."""

    MONITOR = "monitor"
    SELF_CARE = "self_care"
    TEST = "test"
    CALL = "call"
    VISIT = "visit"
    EMERGENCY = "emergency"

    @property
    def urgency(self) -> int:
        return list(Level).index(self)


@dataclass(frozen=True)
class Measurement:
    """What a `test` asks for, and the level that follows when it is abnormal."""

    variable: str
    abnormal: Threshold
    then: Level

    def __post_init__(self) -> None:
        if self.then is Level.TEST:
            raise Refusal("A test cannot be followed by another test.")


@dataclass(frozen=True)
class Consequence:
    level: Level = Level.CALL
    measurement: Measurement | None = None
    deadline: Duration | None = None
    instruction: str = ""

    def __post_init__(self) -> None:
        if (self.level is Level.TEST) != (self.measurement is not None):
            raise Refusal("A test needs a measurement, as in: then test crp >= 50 then visit.")


@dataclass(frozen=True)
class Rule:
    """Holds when all its clauses do. With no clause it never holds.

    A safety net is kept whatever it costs.
    """

    clauses: tuple[Clause, ...] = ()
    consequence: Consequence = field(default_factory=Consequence)
    safety_net: bool = False

    def __post_init__(self) -> None:
        if self.safety_net and looks_ahead(self.clauses):
            raise Refusal("A rule that needs tomorrow's diary cannot be a safety net.")


def leaves(clauses: Iterable[Clause]) -> Iterator[Leaf]:
    for clause in clauses:
        if isinstance(clause, Group):
            yield from leaves(clause.clauses)
        else:
            yield clause


def feature_of(clause: Leaf) -> Feature:
    """A category or a word is looked for in the variable as it was reported."""
    return clause.feature if isinstance(clause, Comparison) else Feature(clause.variable)


def features_of(rules: Iterable[Rule]) -> list[Feature]:
    return [feature_of(clause) for rule in rules for clause in leaves(rule.clauses)]


def looks_ahead(clauses: Iterable[Clause]) -> bool:
    """Whether any needs tomorrow's diary. Its figures are then an upper bound."""
    return any(
        isinstance(leaf, Comparison) and leaf.feature.kind in LOOKING_AHEAD
        for leaf in leaves(clauses)
    )
