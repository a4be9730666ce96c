"""What the jobs store. A comparison holds nothing of any one patient."""

from dataclasses import dataclass

from evaluation.comparison.standings import GroupEffect, Standing
from evaluation.figures import Whose


@dataclass(frozen=True)
class Matter:
    """A variable that matters to the best model, `mostly` through that input.

    `source` is how rules name it, and `rule` is the best one-clause rule on it, if there is one.
    """

    source: str
    label: str
    mostly: str
    share: float
    rule: str
    sentence: str


@dataclass(frozen=True)
class Cell:
    """One question of the grid. `refusal` says why it has no figures."""

    horizon: str
    event_types: list[str]
    events: int
    positive_share: float | None
    models: list[Standing]
    refusal: str


@dataclass(frozen=True)
class Comparison:
    """The first of `models` is the rules that set the alert load. `best` is a model's name.

    `positive_share` is the AUPRC of chance. `seen_patients` are held out, but were used elsewhere.
    """

    whose: Whose
    headline: str
    finding: str
    patients: int
    rows: int
    events: int
    positive_share: float
    seen_patients: int
    best: str
    models: list[Standing]
    variables: list[Matter]
    groups: list[GroupEffect]
    grid: list[Cell]


@dataclass(frozen=True)
class Cause:
    """The variable multiplies the row's odds by `factor`."""

    input: str
    value: str
    factor: float


@dataclass(frozen=True)
class ExplainedRow:
    time: str
    when: str
    risk: float
    positive: bool
    causes: list[Cause]


@dataclass(frozen=True)
class ExplainedPatient:
    """The risks are those of the comparison: from a fit that has not seen this patient."""

    patient: str
    model: str
    rows_in_all: int
    rows: list[ExplainedRow]
