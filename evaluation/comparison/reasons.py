"""What a model's risk owes to each variable.

A variable's part in a row is how far the row's log odds fall when all of that variable's inputs
are put at their usual values. That is exact for the linear models, and works for any other.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from evaluation.comparison.inputs import Input, source_of
from evaluation.comparison.training import Fitted, draw_rows
from evaluation.labels import Labels
from patients.data import Floats, Integers, Mask
from patients.features import Feature

OTHERS_SAMPLED = 400
REASONS_GIVEN = 3


@dataclass(frozen=True)
class Importance:
    """`effect` is the mean part on positive rows less that on the others, in log odds."""

    source: Feature
    effect: float
    leading: Input


@dataclass(frozen=True)
class Reason:
    """The variable multiplies the odds by `factor`. `value` is its leading input's."""

    leading: Input
    value: float | None
    factor: float


class Parts:
    """For each variable, its part in each of the rows, and which of its inputs leads there."""

    def __init__(self, fitted: Fitted, rows: Integers) -> None:
        self.part: dict[Feature, Floats] = defaultdict(lambda: np.zeros(len(rows)))
        self._pushes: dict[Feature, dict[Input, Floats]] = defaultdict(dict)
        for member in fitted.members:
            standard = member.screen.read(fitted.inputs, rows)
            whole, columns = member.score(standard), defaultdict(list)
            for at, each in enumerate(member.screen.inputs[: member.width]):
                columns[source := source_of(each.feature)].append(at)
                self._pushes[source][each] = standard[:, at] * member.screen.gap[at]
            for source, own in columns.items():
                usual = standard.copy()
                usual[:, own] = 0
                change = whole - member.score(usual)
                self.part[source] += fitted.slope * change / len(fitted.members)

    def leading(self, source: Feature, row: int) -> Input:
        pushes, way = self._pushes[source], np.sign(self.part[source][row])
        return max(pushes, key=lambda each: way * pushes[each][row])


def importances(fits: list[tuple[Fitted, Mask]], labels: Labels, seed: int) -> list[Importance]:
    """From each fit's unseen rows, so a variable that only fitted noise comes out near zero."""
    totals: dict[Feature, Floats] = defaultdict(lambda: np.zeros(2))
    leaders: dict[Feature, Counter[Input]] = defaultdict(Counter)
    counts = np.zeros(2)
    for fitted, unseen in fits:
        rows = draw_rows(labels, unseen, seed, OTHERS_SAMPLED)
        parts, kind = Parts(fitted, rows), labels.positive[rows].astype(int)
        counts += np.bincount(kind, minlength=2)
        for source, part in parts.part.items():
            totals[source] += np.bincount(kind, part, minlength=2)
            for row in np.flatnonzero(kind & (part > 0)).tolist():
                leaders[source][parts.leading(source, row)] += part[row]
    found = [
        Importance(source, float(np.diff(totals[source] / counts)[0]), each.most_common(1)[0][0])
        for source, each in leaders.items()
    ]
    return sorted((each for each in found if each.effect > 0), key=lambda each: -each.effect)


def reasons(fitted: Fitted, rows: Integers) -> list[list[Reason]]:
    """For each row, the variables with the largest parts, in either direction."""
    parts = Parts(fitted, rows)

    def reason(source: Feature, at: int) -> Reason:
        leading = parts.leading(source, at)
        value = float(fitted.inputs.matrix([leading], rows[[at]])[0, 0])
        factor = float(np.exp(parts.part[source][at]))
        return Reason(leading, None if np.isnan(value) else value, factor)

    def largest(at: int) -> list[Feature]:
        return sorted(parts.part, key=lambda source: -abs(parts.part[source][at]))[:REASONS_GIVEN]

    return [[reason(source, at) for source in largest(at)] for at in range(len(rows))]
