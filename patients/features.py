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
from patients.scores import (
    FULLY_CONSCIOUS,
    MAJOR,
    MEWS,
    MEWS_BY_GLASGOW,
    NEWS2,
    PARTS,
    SYMPTOMS,
    Answers,
    Bands,
    Scale,
    in_table_unit,
)
from patients.table import SPAN, History, Table, Values, ranges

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
    MEWS = "mews"
    NEWS2 = "news2"
    NEWS2_SINGLE = "news2_single"
    COPD_MAJOR = "copd_major"
    COPD_ALL = "copd_all"
    COPD_3 = "copd_3"
    COPD_4 = "copd_4"
    COPD_5 = "copd_5"


STATISTICS = (Kind.MIN, Kind.MAX, Kind.MEAN, Kind.SD, Kind.SKEW, Kind.SLOPE)
# These read the next day too, so they can be scored but can never alert.
LOOKING_AHEAD = (Kind.COPD_3, Kind.COPD_4, Kind.COPD_5)
SCALES: dict[Kind, Scale] = {
    Kind.MEWS: MEWS,
    Kind.NEWS2: NEWS2,
    Kind.NEWS2_SINGLE: NEWS2,
    Kind.COPD_MAJOR: MAJOR,
    **dict.fromkeys((Kind.COPD_ALL, *LOOKING_AHEAD), SYMPTOMS),
}
# The fewest symptoms, and major ones among them, that make a bad day.
BAD_DAY = {Kind.COPD_3: (2, 1), Kind.COPD_4: (3, 1), Kind.COPD_5: (4, 0)}
WINDOWED = (*STATISTICS, Kind.LAST, Kind.AGO, Kind.EVENTS, *SCALES)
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
class Part:
    """The variable that stands for one part of a score, and when a number there is abnormal."""

    role: str
    variable: str
    condition: Threshold | None = None


@dataclass(frozen=True, eq=False)
class Scored:
    """A part on each row: its points, and where the reading is in the history, or -1 for none."""

    points: Integers
    position: Integers


@dataclass(frozen=True)
class Feature:
    """`name` is a variable, or a group for `total` and `count`. Event features have none.

    `condition` is what a `streak` or a `count` counts; without one, a count takes values above 0.
    A score has `parts` and no name, and carries readings forward within its window.
    """

    name: str = ""
    kind: Kind = Kind.VALUE
    window: Duration | None = None
    condition: Threshold | None = None
    parts: tuple[Part, ...] = ()


def feature_values(table: Table, feature: Feature) -> Values:
    if feature.kind is Kind.VALUE:
        return table.values(feature.name)
    return table.remember(derive, feature)


def derive(table: Table, feature: Feature) -> Values:
    """A history feature, computed afresh."""
    info = table.variables.get(feature.name)
    if info and info.is_context and feature.kind not in OVER_GROUP:
        # The weather's history does not depend on the days on which a patient wrote.
        return table.joined(feature.name, derive(table.calendar(feature.name), feature))
    values = _DERIVATIONS[feature.kind](table, feature)
    if values.value.dtype == object:  # Categories, carried forward.
        return values
    reported = ~np.isnan(values.value)
    return Values(values.row[reported], values.value[reported].round(DECIMALS))


def earlier_mean(table: Table, variable: str, window: Duration, back: int) -> Values:
    """The mean over the window that ended `back` windows before each row."""
    from patients.windows import MEAN, summarise

    history, steps = table.history(variable), table.clock.steps_in(window)
    start, end = (history.key.searchsorted(table.key - n * steps + 1) for n in (back + 1, back))
    return _every_row(summarise(MEAN, history.value, history.key, start, end))


def group_members(table: Table, group: str) -> list[str]:
    return sorted(
        info.name
        for info in table.variables.values()
        if info.type is Type.NUMBER and info.is_in_diary
        if name_key(info.group) == name_key(group)
    )


def lacking(score: Feature) -> tuple[str, ...]:
    """The parts that have no variable, in words."""
    roles = {part.role for part in score.parts}
    return tuple(PARTS[role].lower() for role in SCALES[score.kind] if role not in roles)


def highest_score(score: Feature) -> int:
    """The most that its parts can come to."""
    rules = [(part, _points_for(score, part)) for part in score.parts]
    most = [
        rule.abnormal if part.condition and not isinstance(rule, Bands) else rule.most
        for part, rule in rules
    ]
    if score.kind in LOOKING_AHEAD:
        symptoms, major = BAD_DAY[score.kind]
        return int(len(most) >= symptoms and sum(p.role in MAJOR for p in score.parts) >= major)
    return max(most) if score.kind is Kind.NEWS2_SINGLE else sum(most)


def score_part(table: Table, score: Feature, part: Part, keys: Integers) -> Scored:
    """The worst reading of the latest step that has any, within the score's window."""
    history, rule = table.history(part.variable), _points_for(score, part)
    if not len(history.key):
        return Scored(np.zeros(len(keys), np.int64), np.full(len(keys), -1))
    if isinstance(rule, Bands):
        unit = table.variables[part.variable].unit
        points = rule.of(in_table_unit(part.role, history.value, unit))
    elif part.condition:
        points = rule.abnormal * part.condition.holds(history.value).astype(np.int64)
    else:
        codes, answers = pd.factorize(history.value)
        points = np.array([rule.of(answer) for answer in answers])[codes]
    # Each step outranks the one before, so a running maximum starts afresh in it.
    rank = np.diff(history.key, prepend=-1).astype(bool).cumsum() * (rule.most + 1) + points
    is_worst = rank == np.maximum.accumulate(rank)
    worst = np.maximum.accumulate(np.where(is_worst, np.arange(len(rank)), 0))
    latest = (history.key + history.late).searchsorted(keys, side="right") - 1
    known = (latest >= 0) & (history.key[latest] > keys - _steps(table, score))
    return Scored(np.where(known, points[worst[latest]], 0), np.where(known, worst[latest], -1))


def _points_for(score: Feature, part: Part) -> Bands | Answers:
    """Only the Glasgow scale is alert at 15 and not below, and it tells how far from alert."""
    glasgow = (Threshold("<", FULLY_CONSCIOUS), Threshold("<=", FULLY_CONSCIOUS - 1))
    if (score.kind, part.role) == (Kind.MEWS, "consciousness") and part.condition in glasgow:
        return MEWS_BY_GLASGOW
    return SCALES[score.kind][part.role]


def _score(table: Table, feature: Feature) -> Values:
    parts = [score_part(table, feature, part, table.key) for part in feature.parts]
    points = np.array([part.points for part in parts])
    if feature.kind in LOOKING_AHEAD:
        result = _exacerbation(table, feature, points.sum(axis=0))
    else:
        result = points.max(axis=0) if feature.kind is Kind.NEWS2_SINGLE else points.sum(axis=0)
    is_reported = np.any([part.position >= 0 for part in parts], axis=0)
    return _every_row(np.where(is_reported, result, np.nan))


def _exacerbation(table: Table, feature: Feature, symptoms_today: Integers) -> Mask:
    def is_bad(days_on: int) -> Mask:
        present = np.array(
            [score_part(table, feature, part, table.key + days_on).points for part in feature.parts]
        )
        major = present[[part.role in MAJOR for part in feature.parts]]
        fewest, fewest_major = BAD_DAY[feature.kind]
        return np.asarray((present.sum(axis=0) >= fewest) & (major.sum(axis=0) >= fewest_major))

    if feature.kind is Kind.COPD_5:
        return (symptoms_today >= 5) | (is_bad(0) & is_bad(1))
    return is_bad(0) & is_bad(1) & ~is_bad(-1) & ~is_bad(-2)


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
    rows, start, end = _window(table, feature)
    statistic = STATISTICS.index(feature.kind)
    return Values(rows, summarise(statistic, history.value, history.key, start, end))


def _last(table: Table, feature: Feature) -> Values:
    history = table.history(feature.name)
    rows, _, end = _window(table, feature)
    return _slices(history, rows, history.key.searchsorted(history.key)[end - 1], end)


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


def _window(table: Table, feature: Feature) -> tuple[Integers, Integers, Integers]:
    """The rows whose window has a reading, and for each the slice of the history that lies in it.

    Most variables have far fewer readings than there are rows, so the other rows cost nothing.
    """
    history = table.history(feature.name)
    first = table.key.searchsorted(history.key + history.late)
    beyond = table.key.searchsorted(history.key + _steps(table, feature))
    # For each reading, the rows before its first that see no reading at all.
    skipped = np.maximum(first - np.append(0, beyond)[:-1], 0).cumsum()
    count = (beyond - skipped).max(initial=0)
    start, end = (
        np.bincount(rows - skipped, minlength=count + 1).cumsum()[:-1] for rows in (beyond, first)
    )
    return np.arange(count) + skipped[end - 1], start, end


def _slices(history: History, rows: Integers, start: Integers, end: Integers) -> Values:
    return Values(np.repeat(rows, end - start), history.value[ranges(start, end)])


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
    **dict.fromkeys(SCALES, _score),
}
