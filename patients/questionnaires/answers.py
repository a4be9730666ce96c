"""Diaries as answers to questions, each on a scale from 0 for none to 1 for the worst."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from patients.data import CohortData, Floats, Integers, Mask
from patients.questionnaires.catalogue import Question
from patients.questionnaires.set_up import SetUp, attributes_in, counters_in
from patients.table import Table

# The worst third: 3 and 4 of 4, 7 to 10 of 10, and a yes. A little less, for rounding.
SEVERE = 2 / 3 - 1e-9


@dataclass(frozen=True, eq=False)
class Answers:
    """`attributes` has a line for each patient, and `patient`, `day` and `cycle` one for each row.

    `row`, `question`, `level` and `severe` have one for each answer.
    """

    questions: list[Question]
    attributes: pd.DataFrame
    patient: Integers
    day: Floats
    cycle: Floats
    row: Integers
    question: Integers
    level: Floats
    severe: Mask

    @classmethod
    def of(cls, data: CohortData, questions: list[Question], set_up: SetUp) -> "Answers":
        # An answer given after a visit is an answer all the same.
        table = Table(replace(data, events=data.events[:0]))
        cells = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0, bool))]
        for number, question in enumerate(questions):
            if any(len(table.history(part.name).key) for part in question.parts):
                rows, level, severe = _composite(table, question)
                cells.append((rows, np.full(len(rows), number), level, severe))
        chosen = [name for name in attributes_in(data.variables) if name in set_up.attributes]
        return cls(
            questions,
            pd.DataFrame({name: table.attribute(name) for name in chosen}, table.patients.index),
            table.patient,
            np.asarray(table.step * data.clock.length.days, float),
            _latest_cycle(table, set_up.cycle_variable),
            *map(np.concatenate, zip(*cells, strict=True)),
        )

    @property
    def rows_by_patient(self) -> Integers:
        return np.bincount(self.patient, minlength=len(self.attributes))


def _composite(table: Table, question: Question) -> tuple[Integers, Floats, Mask]:
    """The mean of each attribute's worst reading in the row. One severe attribute is severe."""
    rows, parts, levels = [], [], []
    for number, part in enumerate(question.parts):
        values, (low, high) = table.values(part.name), part.plausible
        on_scale = ~part.is_implausible(values.value)
        share = (values.value[on_scale] - low) / (high - low)
        rows.append(values.row[on_scale])
        parts.append(np.full(len(share), number))
        levels.append(share if part.worse == "high" else 1 - share)
    answered, position = np.unique(np.concatenate(rows), return_inverse=True)
    grid = np.full((len(answered), len(question.parts)), np.nan)
    np.fmax.at(grid, (position, np.concatenate(parts)), np.concatenate(levels))
    # After a "never", the instrument skips how bad it was.
    grid[np.isnan(grid) & ((grid == 0).cumsum(axis=1) > 0)] = 0
    return answered, np.nanmean(grid, axis=1), np.nanmax(grid, axis=1) >= SEVERE


def _latest_cycle(table: Table, variable: str | None) -> Floats:
    cycle = np.full(len(table), np.nan)
    if variable is None or variable not in counters_in(table.variables):
        return cycle
    values = table.values(variable)
    np.fmax.at(cycle, values.row, values.value)
    return np.asarray(pd.Series(cycle).groupby(table.patient).ffill())
