"""What the models see: all that rule learners are offered, and more of each variable's history."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from patients.clock import Duration
from patients.data import Integers, Mask, Type
from patients.features import (
    OVER_EVENTS,
    OVER_GROUP,
    STATISTICS,
    Feature,
    Kind,
    derive,
    earlier_mean,
)
from patients.offered import FEWEST_PATIENTS, carried_for, offered_features, windows_of
from patients.table import Table, Values
from patients.words import TextIndex

Matrix = NDArray[np.float32]
EARLIER_WINDOWS = 3
MOST_WORDS = 100


class Part(StrEnum):
    HIGHEST = "highest"
    LOWEST = "lowest"
    REPORTED = "reported"
    CARRIED = "carried"
    EARLIER = "earlier"
    TEXT = "text"


@dataclass(frozen=True)
class Input:
    """One number for each row. `back` counts earlier windows; `text` is a word or a category."""

    feature: Feature
    part: Part = Part.HIGHEST
    back: int = 0
    text: str = ""


def source_of(feature: Feature) -> Feature:
    """The one feature that stands for all of a variable's, of a group's or of the events'."""
    if feature.kind in OVER_EVENTS:
        return Feature(kind=Kind.EVENTS)
    return Feature(feature.name, Kind.TOTAL if feature.kind in OVER_GROUP else Kind.VALUE)


class Inputs:
    """NaN is not reported. No outcome enters into them."""

    def __init__(self, table: Table) -> None:
        self.table = table
        distinct: dict[bytes, tuple[Input, Matrix]] = {}
        for each, column in self._numbers():
            if np.fmin.reduce(column) < np.fmax.reduce(column):
                distinct.setdefault(blake2b(column.tobytes()).digest(), (each, column))
        self._columns = dict(distinct.values())
        self._texts = {
            Input(Feature(name), Part.TEXT, text=text): rows
            for name, info in sorted(table.variables.items())
            if info.type is not Type.NUMBER
            for text, rows in self._rows_by_text(name)
        }

    def offered(self, patients: Mask) -> list[Input]:
        """The numbers, and the words and categories that are commonest among these patients."""
        counts = {
            each: int(patients[np.unique(self.table.patient[rows])].sum())
            for each, rows in self._texts.items()
        }
        common = [each for each, count in counts.items() if count >= FEWEST_PATIENTS]
        # Categories first: notes have so many words that they would crowd them out.
        common.sort(key=lambda each: (self.is_word(each), -counts[each]))
        words = sum(map(self.is_word, common))
        return [*self._columns, *common[: len(common) - words + MOST_WORDS]]

    def matrix(self, inputs: Sequence[Input], rows: Integers) -> Matrix:
        matrix = np.empty((len(inputs), len(rows)), np.float32)
        for line, each in zip(matrix, inputs, strict=True):
            is_text = each.part is Part.TEXT
            line[:] = (self.table.where(self._texts[each]) if is_text else self._columns[each])[
                rows
            ]
        return matrix.T

    def is_word(self, each: Input) -> bool:
        return each.part is Part.TEXT and self.table.variables[each.feature.name].type is Type.TEXT

    def group_of(self, each: Input) -> str:
        source = source_of(each.feature)
        return self.table.variables[source.name].group if source.kind is Kind.VALUE else source.name

    def _numbers(self) -> Iterator[tuple[Input, Matrix]]:
        table = self.table
        short, carried = windows_of(table.clock)[0], carried_for(table.clock)
        for feature, members in offered_features(table):
            if feature.kind is Kind.VALUE and not table.variables[feature.name].is_attribute:
                yield from self._history(feature.name, short, carried)
            elif not members or (feature.window != short and feature.kind is not Kind.LAST):
                yield from self._extremes(feature)

    def _history(
        self, name: str, short: Duration, carried: Duration
    ) -> Iterator[tuple[Input, Matrix]]:
        table, last = self.table, Feature(name, Kind.LAST, carried)
        extremes = list(self._extremes(last))
        yield from extremes
        fresh, known = table.where(table.values(name).row), ~np.isnan(extremes[0][1])
        yield Input(Feature(name), Part.REPORTED), fresh.astype(np.float32)
        yield Input(last, Part.CARRIED), (known & ~fresh).astype(np.float32)
        for kind in STATISTICS:
            feature = Feature(name, kind, short)
            column = self._column(derive(table, feature))
            yield Input(feature), column
            if kind is Kind.MEAN:
                yield Input(feature, Part.REPORTED), (~np.isnan(column)).astype(np.float32)
        if table.variables[name].is_context:
            return
        for back in range(1, EARLIER_WINDOWS + 1):
            yield (
                Input(Feature(name, Kind.MEAN, short), Part.EARLIER, back),
                self._column(earlier_mean(table, name, short, back)),
            )

    def _extremes(self, feature: Feature) -> Iterator[tuple[Input, Matrix]]:
        """A comparison holds if any reading does, so a model sees both ends of a row's."""
        is_plain = feature.kind is Kind.VALUE
        values = self.table.values(feature.name) if is_plain else derive(self.table, feature)
        yield Input(feature), self._column(values)
        if (np.diff(values.row) == 0).any():
            yield Input(feature, Part.LOWEST), self._column(values, np.fmin)

    def _column(self, values: Values, end: np.ufunc = np.fmax) -> Matrix:
        column = np.full(len(self.table), np.nan, np.float32)
        starts = np.flatnonzero(np.diff(values.row, prepend=-1))
        # Within float32, also once squared.
        number = values.value.astype(float).clip(-1e15, 1e15)
        column[values.row[starts]] = end.reduceat(number, starts)
        return column

    def _rows_by_text(self, name: str) -> Iterator[tuple[str, Integers]]:
        index, is_note = (
            TextIndex.of(self.table, name),
            self.table.variables[name].type is Type.TEXT,
        )
        order = np.argsort(index.code, kind="stable")
        rows = np.split(index.row[order], np.bincount(index.code).cumsum())
        numbers = index.texts_with
        if not is_note:
            numbers = {}
            for number, text in enumerate(index.folded):
                numbers.setdefault(text, []).append(number)
        for text in sorted(numbers):
            found = np.concatenate([rows[number] for number in numbers[text]])
            if len(np.unique(self.table.patient[found])) >= FEWEST_PATIENTS:
                yield text, found
