"""One patient's diary as a strip for each variable, and its entries in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from core.models import User
from core.trail import audit_view
from patients.data import CohortData, Type, VariableInfo, format_number, with_unit
from patients.loading import load_cohort
from patients.models import Patient
from patients.vocabulary import Vocabulary

# A strip is drawn in a box of 1000 by 100, which the page stretches.
WIDTH = 1000
TICKS = 6


@dataclass(frozen=True)
class Strip:
    group: str
    title: str
    span: str = ""
    dots: str = ""
    line: str = ""
    bars: str = ""


@dataclass(frozen=True)
class Mark:
    x: float
    label: str
    width: float = 0
    step: int = 0


@dataclass(frozen=True)
class Item:
    title: str
    value: str
    is_note: bool = False
    is_event: bool = False
    set_aside: bool = False


@dataclass(frozen=True)
class Entry:
    step: int
    when: str
    items: list[Item]


def read_patient(*, by: User, patient: Patient) -> CohortData:
    """Leaves a record of who looked."""
    chosen = Patient.objects.visible_to(by).filter(pk=patient.pk)
    audit_view(by, patient)
    return load_cohort(patient.cohort, chosen)


def shown(info: VariableInfo, value: float | str) -> str:
    return value if isinstance(value, str) else with_unit(value, info.unit)


class Timeline:
    def __init__(self, data: CohortData, words: Vocabulary) -> None:
        self.data, self.words = data, words
        steps = [*data.readings["step"].unique(), *data.events["step"]] or [0]
        self.first, self.steps = min(steps), max(steps) - min(steps) + 1

    def attributes(self) -> list[tuple[str, str]]:
        values = self.data.patients.iloc[0].dropna().to_dict()
        end = values.pop("followup_end", None)
        variables = self.data.variables
        known = [(variables[name].title, shown(variables[name], v)) for name, v in values.items()]
        return [*known, ("Followed until", self.words.when(end))] if end else known

    def ticks(self) -> list[Mark]:
        steps = np.unique(np.linspace(self.first, self.first + self.steps - 1, TICKS).astype(int))
        starts = self.data.clock.starts_of(steps)
        return [
            Mark(self.x(step) / 10, self.words.when(start))
            for step, start in zip(steps, starts, strict=True)
        ]

    def events(self) -> list[Mark]:
        marks = []
        for event in self.data.events.itertuples():
            last = event.step if pd.isna(event.end) else self.data.clock.steps_of([event.end])[0]
            label = f"{self.words.when(event.time, event.timed)}: {self._event(event)}"
            start = self.x(event.step - 0.5)
            marks.append(Mark(start, label, max(self.x(last + 0.5) - start, 3), event.step))
        return marks

    def strips(self) -> list[Strip]:
        """By group, with the groups and the variables most often reported first."""
        by_variable = self.data.readings.sort_values("time").groupby("variable", observed=True)
        ranked = sorted(by_variable, key=lambda pair: (-len(pair[1]), pair[0]))
        strips = [self._strip(self.data.variables[name], readings) for name, readings in ranked]
        groups = list(dict.fromkeys(strip.group for strip in strips))
        return sorted(strips, key=lambda strip: groups.index(strip.group))

    def entries(self) -> list[Entry]:
        items = sorted(self._items(), key=lambda item: (item[0], item[3].is_note))
        return [
            Entry(step, self.words.when(time, timed), [item for *_, item in same_time])
            for (time, timed, step), same_time in groupby(items, key=lambda item: item[:3])
        ]

    def _items(self) -> Iterator[tuple[pd.Timestamp, bool, int, Item]]:
        for event in self.data.events.itertuples():
            yield event.time, event.timed, event.step, Item(self._event(event), "", is_event=True)
        for reading in self.data.readings.itertuples():
            info = self.data.variables[reading.variable]
            item = Item(
                info.title,
                shown(info, reading.number if info.type is Type.NUMBER else reading.text),
                is_note=info.type is Type.TEXT,
                set_aside=bool(info.is_implausible(reading.number)),
            )
            yield reading.time, reading.timed, reading.step, item

    def _event(self, event: pd.Series) -> str:
        until = "" if pd.isna(event.end) else f", until {self.words.when(event.end)}"
        return f"{event.type}{until}"

    def _strip(self, info: VariableInfo, readings: pd.DataFrame) -> Strip:
        """Scores and doses stand as bars on their whole scale, so that mild looks mild."""
        readings = readings[~info.is_implausible(readings["number"])]
        values, steps = readings["number"].to_numpy(), readings["step"].to_numpy()
        x, group = [self.x(step) for step in steps], info.group or "other"
        if info.type is not Type.NUMBER or not len(values):
            return Strip(group, info.title, dots="".join(f"M{at} 50h0" for at in x))
        low, high = values.min(), values.max()
        span = f"{format_number(low)} to " * bool(low < high) + shown(info, high)
        if info.min == 0 and info.worse in ("high", "") and group != "vital":
            top = (info.max if info.max is not None and info.max <= 100 else high) or 1
            heights = np.maximum(95 * values / top, 6)
            bars = "".join(f"M{at} 100v-{up:.0f}" for at, up in zip(x, heights, strict=True))
            return Strip(group, info.title, "" if low == top == 1 else span, bars=bars)
        y = 85 - 70 * (values - low) / (high - low) if high > low else np.full(len(x), 50)
        points = [f"{at} {down:.0f}" for at, down in zip(x, y, strict=True)]
        # The line breaks at a gap: what was not reported is not drawn.
        pen = np.where(np.diff(steps, prepend=self.first - 9) <= 2, "L", "M")
        line, dots = "".join(map(str.__add__, pen, points)), "".join(f"M{p}h0" for p in points)
        return Strip(group, info.title, span, dots, line)

    def x(self, step: float) -> float:
        return round(float((step - self.first + 0.5) / self.steps * WIDTH), 1)
