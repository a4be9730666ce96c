"""Numbers that a row derives from its patient's diary, with no look-ahead."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from patients.clock import Duration
from patients.data import Floats, Integers, Mask, Type, name_key
from patients.table import SPAN, History, Table, Values

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "=": operator.eq,
    "!=": operator.ne,
}
# Derived values are rounded, so that 38.3 - 37.3 is 1 and not 0.9999999999999964.
DECIMALS = 9


class Kind(StrEnum):
    VALUE = "value"
    CHANGE = "change"
    MIN = "min"
    MAX = "max"
    MEAN = "mean"
    SD = "sd"
    SKEW = "skew"
    SLOPE = "slope"
    LAST = "last"
    AGO = "ago"
    STREAK = "streak"
    TOTAL = "total"
    COUNT = "count"
    DAYS_SINCE_EVENT = "days_since_event"
    EVENTS = "events"


STATISTICS = (Kind.MIN, Kind.MAX, Kind.MEAN, Kind.SD, Kind.SKEW, Kind.SLOPE)
WINDOWED = (*STATISTICS, Kind.LAST, Kind.AGO, Kind.EVENTS)
# These are on the scale of the variable itself.
ON_OWN_SCALE = (Kind.VALUE, Kind.MIN, Kind.MAX, Kind.MEAN, Kind.LAST, Kind.AGO)
OVER_GROUP = (Kind.TOTAL, Kind.COUNT)
OVER_EVENTS = (Kind.DAYS_SINCE_EVENT, Kind.EVENTS)


@dataclass(frozen=True)
class Threshold:
    operator: str
    value: float

    def holds(self, values: Floats) -> Mask:
        return np.asarray(OPERATORS[self.operator](values, self.value))


@dataclass(frozen=True)
class Feature:
    """`name` is a variable, or a group for `total` and `count`. Event features have none.

    `condition` is what a `streak` or a `count` counts; without one, a count takes values above 0.
    """

    name: str = ""
    kind: Kind = Kind.VALUE
    window: Duration | None = None
    condition: Threshold | None = None


def feature_values(table: Table, feature: Feature) -> Values:
    if feature.kind is Kind.VALUE:
        return table.values(feature.name)
    return table.remember(derive, feature)


def derive(table: Table, feature: Feature) -> Values:
    """A history feature, computed afresh."""
    values = _DERIVATIONS[feature.kind](table, feature)
    if values.value.dtype == object:  # Categories, carried forward.
        return values
    reported = ~np.isnan(values.value)
    return Values(values.row[reported], values.value[reported].round(DECIMALS))


def group_members(table: Table, group: str) -> list[str]:
    return sorted(
        info.name
        for info in table.variables.values()
        if info.type is Type.NUMBER and not info.is_attribute
        if name_key(info.group) == name_key(group)
    )


def _change(table: Table, feature: Feature) -> Values:
    history, now = table.history(feature.name), table.values(feature.name)
    totals = pd.Series(history.value).groupby(history.key // SPAN).cumsum().to_numpy()
    start = history.key.searchsorted(table.patient[now.row] * SPAN)
    end = history.key.searchsorted(table.key[now.row] - 2, side="right")
    known = end > start
    usual = totals[end[known] - 1] / (end - start)[known]
    return Values(now.row[known], now.value[known] - usual)


def _statistic(table: Table, feature: Feature) -> Values:
    from patients.windows import summarise  # Importing numba takes a third of a second.

    history = table.history(feature.name)
    start, end = _window(table, feature)
    statistic = STATISTICS.index(feature.kind)
    return _every_row(summarise(statistic, history.value, history.key, start, end))


def _last(table: Table, feature: Feature) -> Values:
    history = table.history(feature.name)
    start, end = _window(table, feature)
    rows = np.flatnonzero(end > start)
    latest = history.key[end[rows] - 1]
    return _slices(history, rows, history.key.searchsorted(latest), end[rows])


def _ago(table: Table, feature: Feature) -> Values:
    history, then = table.history(feature.name), table.key - _steps(table, feature)
    start, end = history.key.searchsorted(then), history.key.searchsorted(then, side="right")
    return _slices(history, np.arange(len(table)), start, end)


def _streak(table: Table, feature: Feature) -> Values:
    assert feature.condition
    history, now = table.history(feature.name), table.values(feature.name)
    held = np.unique(history.key[feature.condition.holds(history.value)])
    position = np.arange(len(held))
    run_start = np.maximum.accumulate(np.where(np.diff(held, prepend=-2) > 1, position, 0))
    holding = now.row[feature.condition.holds(now.value)]
    lengths = np.full(len(table), np.nan)
    lengths[now.row] = 0
    lengths[holding] = (position - run_start + 1)[held.searchsorted(table.key[holding])]
    return _every_row(lengths)


def _over_group(table: Table, feature: Feature) -> Values:
    result = np.full(len(table), np.nan)
    for name in group_members(table, feature.name):
        values = table.values(name)
        starts = np.flatnonzero(np.diff(values.row, prepend=-1))
        rows, highest = values.row[starts], np.maximum.reduceat(values.value, starts)
        if feature.kind is Kind.COUNT:
            highest = (feature.condition or Threshold(">", 0)).holds(highest)
        result[rows] = np.nan_to_num(result[rows]) + highest
    return _every_row(result)


def _days_since_event(table: Table, feature: Feature) -> Values:
    earlier = table.event_key.searchsorted(table.key)
    rows = np.flatnonzero(earlier > table.event_key.searchsorted(table.patient * SPAN))
    steps = table.key[rows] - table.event_key[earlier[rows] - 1]
    return Values(rows, steps * table.clock.length.days)


def _events(table: Table, feature: Feature) -> Values:
    start = table.event_key.searchsorted(table.key - _steps(table, feature) + 1)
    return _every_row((table.event_key.searchsorted(table.key) - start).astype(float))


def _steps(table: Table, feature: Feature) -> int:
    assert feature.window
    return table.clock.steps_in(feature.window)


def _window(table: Table, feature: Feature) -> tuple[Integers, Integers]:
    """For each row, the slice of a variable's history that lies in the feature's window."""
    history = table.history(feature.name)

    def begun(first_key: Integers) -> Integers:
        # Most variables have far fewer readings than there are rows, so the readings are looked up.
        return np.bincount(table.key.searchsorted(first_key), minlength=len(table) + 1).cumsum()[
            :-1
        ]

    return begun(history.key + _steps(table, feature)), begun(history.key + history.late)


def _slices(history: History, rows: Integers, start: Integers, end: Integers) -> Values:
    counts = end - start
    positions = np.repeat(end - counts.cumsum(), counts) + np.arange(counts.sum())
    return Values(np.repeat(rows, counts), history.value[positions])


def _every_row(values: Floats) -> Values:
    return Values(np.arange(len(values)), values)


_DERIVATIONS: dict[Kind, Callable[[Table, Feature], Values]] = {
    Kind.CHANGE: _change,
    **dict.fromkeys(STATISTICS, _statistic),
    Kind.LAST: _last,
    Kind.AGO: _ago,
    Kind.STREAK: _streak,
    **dict.fromkeys(OVER_GROUP, _over_group),
    Kind.DAYS_SINCE_EVENT: _days_since_event,
    Kind.EVENTS: _events,
}
