"""Rows, one for each patient and step, and each variable's readings arranged by row."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from patients.clock import DAY, Duration
from patients.data import CohortData, Integers, Mask, Type, VariableInfo

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")
# A key is patient * SPAN + step. Sorted keys put a patient's steps in order, and no window
# is long enough to reach another patient.
SPAN = 1 << 32
# What a table spends on each kind of result that it remembers, unless that is too few of them.
REMEMBERED_BYTES, FEWEST_REMEMBERED, MOST_REMEMBERED = 80_000_000, 32, 2048


@dataclass(frozen=True, eq=False)
class Values:
    """What was reported: any number of values for a row, in the order of the rows."""

    row: Integers
    value: NDArray[Any]


@dataclass(frozen=True, eq=False)
class History:
    """One diary variable's readings, by patient and time.

    A reading that is `late` came after an event in its own step. Its row does not see it, but
    later rows do, as a live alert would.
    """

    key: Integers
    late: Mask
    value: NDArray[Any]


class Table:
    """`event_types` chooses the events that labels and features see; none means all."""

    def __init__(self, data: CohortData, event_types: Collection[str] = ()) -> None:
        self.data = data
        self.clock = data.clock
        self.variables = data.variables
        self.patients: pd.DataFrame = data.patients.sort_index()

        events = data.events
        if event_types:
            events = events[events["type"].isin(list(event_types))]
        event_keys = self.keys_of(events)
        self.event_key: Integers = np.unique(event_keys)
        timed = events["timed"].to_numpy(bool)
        first_times = pd.Series(_microseconds(events)[timed]).groupby(event_keys[timed]).min()

        self._histories = self._arrange(data.readings, first_times)
        seen = [history.key[~history.late] for history in self._histories.values()]
        self.key: Integers = np.sort(pd.unique(np.concatenate([np.empty(0, np.int64), *seen])))
        self.patient: Integers = self.key // SPAN
        self.step: Integers = self.key % SPAN
        self.late_readings = sum(int(h.late.sum()) for h in self._histories.values())
        self._remembered: dict[object, Callable[[Any], Any]] = {}

    def __len__(self) -> int:
        return len(self.key)

    def keys_of(self, frame: pd.DataFrame) -> Integers:
        codes, names = pd.factorize(frame["patient"])
        patient = self.patients.index.get_indexer(names).astype(np.int64)[codes]
        return np.asarray(patient * SPAN + frame["step"].to_numpy(np.int64))

    def remember(
        self,
        compute: Callable[["Table", K], T],
        key: K,
        bytes_a_row: int = 16,
        most: int = MOST_REMEMBERED,
    ) -> T:
        """`compute(table, key)`, kept for the next caller. One kind never pushes out another."""
        if compute not in self._remembered:
            fit = REMEMBERED_BYTES // (bytes_a_row * len(self) + 1)
            keep = lru_cache(min(max(fit, FEWEST_REMEMBERED), most))
            self._remembered.setdefault(compute, keep(partial(compute, self)))
        return cast(T, self._remembered[compute](key))

    def history(self, variable: str) -> History:
        """That of a context variable has what each row sees."""
        if self.variables[variable].is_context:
            values = self.values(variable)
            return History(self.key[values.row], np.zeros(len(values.row), bool), values.value)
        return self._histories[variable]

    def calendar(self, variable: str) -> "Table":
        """A context variable as the diary of one patient, who has a row in each of our steps."""
        return self.remember(Table._calendar, variable)

    def joined(self, variable: str, values: Values) -> Values:
        """Values on a variable's calendar, for each of our rows in the same step."""
        steps = self.calendar(variable).step[values.row]
        start, end = steps.searchsorted(self.step), steps.searchsorted(self.step, side="right")
        return Values(
            np.repeat(np.arange(len(self)), end - start), values.value[ranges(start, end)]
        )

    def values(self, variable: str) -> Values:
        """Each row's own readings of a diary variable, or its patient's attribute."""
        # Together they are no larger than the readings.
        return self.remember(Table._values, variable, bytes_a_row=0)

    def attribute(self, variable: str) -> pd.Series:
        """An attribute by patient, missing where it is unknown or implausible."""
        info, column = self.variables[variable], self.patients[variable]
        return column.mask(info.is_implausible(column)) if info.type is Type.NUMBER else column

    def where(self, rows: Integers) -> Mask:
        mask = np.zeros(len(self), dtype=bool)
        mask[rows] = True
        return mask

    @cached_property
    def day(self) -> Integers:
        """A key that the rows of one patient's calendar day share."""
        if not self.clock.is_intraday:
            return self.key
        dates = self.clock.starts_of(self.step).tz_localize(None).to_numpy("datetime64[D]")
        return np.asarray(self.patient * SPAN + dates.astype(np.int64))

    def _calendar(self, variable: str) -> "Table":
        """A value holds until the next is known, for its period or a day at most."""
        info, clock, context = self.variables[variable], self.clock, self.data.context
        context = context[
            (context["variable"] == variable) & ~info.is_implausible(context["number"])
        ]
        known = pd.DatetimeIndex(context["time"])
        if clock.is_intraday:  # A day's value is known once the day is over.
            dates = known.tz_convert(clock.time_zone).tz_localize(None).normalize()
            over = clock.localise(dates + pd.Timedelta(days=1)).tz_convert("UTC")
            known = known.where(context["timed"].to_numpy(), over)
        order = known.argsort()
        start = clock.steps_of(known[order])
        holds = max(max(Duration.parse(info.period).minutes, DAY) // clock.length.minutes, 1)
        end = np.clip(np.append(start[1:], SPAN)[: len(start)], start + 1, start + holds)
        held = np.repeat(context["number"].to_numpy()[order], end - start)
        # The nameless variable gives a row to each step in which a patient has one.
        steps = {variable: (ranges(start, end), held), "": (np.unique(self.step), 0.0)}
        readings = pd.concat(
            pd.DataFrame({"step": step, "variable": name, "number": number})
            for name, (step, number) in steps.items()
        ).assign(patient="", time=pd.Timestamp(0, tz="UTC"), timed=False)
        variables = {name: VariableInfo(name) for name in steps}
        patients, events = pd.DataFrame(index=[""]), self.data.events[:0]
        return Table(CohortData(clock, variables, patients, readings, events))

    def _values(self, variable: str) -> Values:
        if self.variables[variable].is_context:
            return self.joined(variable, self.calendar(variable).values(variable))
        if self.variables[variable].is_attribute:
            column = self.attribute(variable)
            rows = np.flatnonzero(column.notna().to_numpy()[self.patient])
            return Values(rows, column.to_numpy()[self.patient[rows]])
        history = self.history(variable)
        return Values(
            self.key.searchsorted(history.key[~history.late]), history.value[~history.late]
        )

    def _arrange(self, readings: pd.DataFrame, first_event_times: pd.Series) -> dict[str, History]:
        key, time = self.keys_of(readings), _microseconds(readings)
        never = np.iinfo(np.int64).max
        late = readings["timed"].to_numpy(bool, copy=True)
        late[late] = time[late] > first_event_times.reindex(key[late], fill_value=never).to_numpy()
        numbers = readings["number"].to_numpy(float)
        positions = readings.groupby("variable", observed=True).indices
        histories = {}
        for name, info in self.variables.items():
            if not info.is_in_diary:
                continue
            at = positions.get(name, np.empty(0, np.int64))
            if info.type is Type.NUMBER:
                at = at[~info.is_implausible(numbers[at])]
                value = rank = numbers[at]
            else:
                value = readings["text"].iloc[at].to_numpy(object)
                rank = pd.factorize(value, sort=True)[0]
            # Sorting by value too makes sums independent of the order of a file's lines.
            keys, order = key[at], np.arange(len(at))
            if (keys[1:] <= keys[:-1]).any():
                order = np.lexsort((rank, time[at], late[at], keys))
            histories[name] = History(keys[order], late[at][order], value[order])
        return histories


def ranges(start: Integers, end: Integers) -> Integers:
    """The numbers from each start up to its end, one run after another."""
    counts = end - start
    return np.asarray(np.repeat(end - counts.cumsum(), counts) + np.arange(counts.sum()))


def _microseconds(frame: pd.DataFrame) -> Integers:
    return np.asarray(pd.DatetimeIndex(frame["time"]).as_unit("us").asi8)
