"""What a search for the shortest assessment found, and what may be concluded from it."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from evaluation.assessment.classifiers import Model
from evaluation.assessment.paired import Paired

CHANCE = 0.5
MEASURES = ("auc", "sensitivity", "specificity")


class Conclusion(StrEnum):
    NO_SIGNAL = "no_signal"
    ALL_KEPT = "all_kept"
    BETTER = "better"
    AS_GOOD = "as_good"
    WORSE = "worse"
    UNCLEAR = "unclear"


@dataclass(frozen=True)
class Chosen:
    """`times` counts the outer folds whose own search chose the group."""

    name: str
    variables: list[str]
    always: bool
    times: int


@dataclass(frozen=True)
class Assessment:
    """`selected` is chosen on all development patients. The figures are cross-validated.

    They are those of choosing anew in each fold, and `folds_agreeing` chose exactly `selected`.
    Only if most did is the choice `settled`, so that the figures speak for those very groups.
    """

    selected: list[str]
    auroc: float
    auroc_all_groups: float
    conclusion: Conclusion
    auc: Paired
    sensitivity: Paired
    specificity: Paired
    groups: list[Chosen]
    unused: list[str]
    model: Model
    margin: float
    stepwise: bool
    subsets: int
    folds: int
    folds_agreeing: int
    settled: bool
    patients: int
    positive_patients: int
    rows: int
    positive_rows: int

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Assessment":
        measures: dict[str, Any] = {name: Paired.from_dict(fields[name]) for name in MEASURES}
        return replace(
            cls(**fields | measures),
            conclusion=Conclusion(fields["conclusion"]),
            groups=[Chosen(**each) for each in fields["groups"]],
            model=Model(fields["model"]),
        )


def conclude(auc: Paired, margin: float, *, is_shorter: bool) -> Conclusion:
    """“As good” needs a loss of `margin` ruled out. Finding no difference is not enough."""
    predicts, gain = auc.shorter.interval.low > CHANCE, auc.difference.interval
    if not predicts and auc.all_groups.interval.low <= CHANCE:
        return Conclusion.NO_SIGNAL
    if not is_shorter:
        return Conclusion.ALL_KEPT
    if predicts and gain.low > 0:
        return Conclusion.BETTER
    if predicts and gain.low > -margin:
        return Conclusion.AS_GOOD
    return Conclusion.WORSE if gain.high < 0 else Conclusion.UNCLEAR
