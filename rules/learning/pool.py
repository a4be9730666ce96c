"""The default learner's candidates: history features at round thresholds, each with a rarity."""

import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from math import ceil, log, log10
from typing import NamedTuple

import numpy as np

from patients.data import Floats, Integers, Mask, Type, name_key
from patients.features import OVER_GROUP, Feature, Kind, derive
from patients.offered import offered_features
from patients.table import Table, Values
from rules.learning.bits import Bits, unpack
from rules.learning.candidates import Candidates, TrainingRows
from rules.learning.problem import Problem

FEWEST_EVENTS = 3
FEWEST_PATIENTS = 3
# The day's own reading is easier to act on than a window, and wins unless it is clearly worse.
WINDOW_RARITY = 2
# The largest share of a feature's values that a threshold may let through.
BROADEST = 0.8
# Thresholds lie closer together in the tails, where alerts are.
_TAIL = np.array([0, 0.003, 0.007, 0.015, 0.03, 0.06, 0.1, 0.15, 0.22, 0.3, 0.4])
QUANTILES = np.concatenate([_TAIL, [0.5], 1 - _TAIL[:0:-1]])
# Each step of a scale from 0 to 10 is a threshold.
FEW_VALUES = 11

# Folds start together, and would each derive a table's features.
_DERIVING = threading.Lock()


@dataclass(frozen=True, eq=False)
class Pool:
    """`family`, which ascends, `variable` and `rarity` run over the clauses.

    A family is one feature in one direction, or one variable's words or categories. Rarity is
    minus the log of a clause's prior chance. `index` (the table's row) and `patient` run over the
    bits, and `event` (the next one) over those of positive rows, which come first.
    """

    candidates: Candidates
    family: Integers
    variable: Integers
    rarity: Floats
    positive: Bits
    rows: Bits
    index: Integers
    patient: Integers
    event: Integers

    @cached_property
    def is_positive(self) -> Mask:
        return unpack(self.positive, len(self.index))

    @property
    def outcomes(self) -> Bits:
        """The positive rows as a risk of one binary digit, cut after the last of them."""
        return self.positive[None, : len(self.event) // 64 + 1]

    def support(self, rows: Bits) -> tuple[int, int]:
        """The events, and the patients, of the positive rows among these."""
        hits = np.flatnonzero(unpack(rows, len(self.event)))
        return len(set(self.event[hits].tolist())), len(set(self.patient[hits].tolist()))

    def supports(self, rows: Bits) -> bool:
        events, patients = self.support(rows)
        return events >= FEWEST_EVENTS and patients >= FEWEST_PATIENTS


class _Family(NamedTuple):
    group: str
    variable: str
    candidates: Candidates
    is_window: bool = False


def make_pool(problem: Problem) -> Pool:
    """Prior chance is shared evenly among groups, their variables, families and clauses.

    So one drug among ninety needs far more evidence than the only measure of well-being.
    """
    table, rows = problem.table, TrainingRows(problem)
    families = [family for family in _families(problem, rows) if family.candidates.clauses]
    groups = len({family.group for family in families})
    variables = Counter(
        _group(table, name)
        for name in rows.variables
        if problem.open_rows[table.values(name).row].any()
    )
    siblings = Counter((family.group, family.variable) for family in families)
    numbers = {variable: number for number, variable in enumerate(siblings)}
    rarity = [
        log(groups * max(variables[group], 1) * siblings[group, name] * len(part.clauses))
        + WINDOW_RARITY * is_window
        for group, name, part, is_window in families
    ]
    sizes = np.array([len(family.candidates.clauses) for family in families], dtype=np.int64)
    return Pool(
        rows.join([family.candidates for family in families]),
        np.repeat(np.arange(len(families)), sizes),
        np.repeat([numbers[family.group, family.variable] for family in families], sizes),
        np.repeat(rarity, sizes),
        rows.positive,
        rows.positive | rows.negative,
        rows.index,
        table.patient[rows.index],
        problem.labels.event_end.searchsorted(rows.index[: rows.positives], side="right"),
    )


def round_thresholds(ascending: Floats) -> Floats:
    """The roundest number near each quantile, or each of few values, from the lowest on."""
    steps = np.flatnonzero(ascending[1:] != ascending[:-1]) + 1
    if not len(steps):
        return np.array([float(f"{ascending[0]:.4g}")])
    at = steps if len(steps) < FEW_VALUES else (QUANTILES * len(ascending)).astype(int)
    marks = sorted({*ascending[[0, *at]].tolist()})
    marks += [float(ascending[steps[0]])] * (len(marks) == 1)
    middles = [(low + high) / 2 for low, high in pairwise(marks)]
    lows = [2 * marks[0] - middles[0], *middles]
    highs = [marks[0], *middles[1:], min(2 * marks[-1] - middles[-1], float(ascending[-1]))]
    return np.unique([_roundest(*each) for each in zip(marks, lows, highs, strict=True)])


@lru_cache(maxsize=2**14)
def _roundest(near: float, low: float, high: float) -> float:
    if high <= low:
        return near
    digits = -ceil(log10(high - low))
    for places in range(digits, digits + 3):
        for rounded in (round(near, places), round(round(2 * near, places) / 2, places + 1)):
            if low <= rounded <= high:
                return rounded
    return near


def _families(problem: Problem, rows: TrainingRows) -> Iterator[_Family]:
    table, seen = problem.table, set()
    for name, info in rows.variables.items():
        if info.type is not Type.NUMBER:
            part = rows.words(name) if info.type is Type.TEXT else rows.categories(name)
            yield _Family(_group(table, name), name, part)
    with _DERIVING:
        derived = table.remember(_derived, None)
    for feature, members, values in derived:
        if not problem.history and feature.kind not in (Kind.VALUE, *OVER_GROUP):
            continue
        bit, value = rows.among(values)
        hits = value[bit < rows.positives]
        if len(hits) < FEWEST_EVENTS or not problem.banned_variables.isdisjoint(members):
            continue
        group = _group(table, feature.name) if members == [feature.name] else f"all {feature.name}"
        is_window = bool(members and feature.window)
        worse, levels = _worse(table, feature, members), round_thresholds(value)
        for operator in {"high": [">="], "low": ["<="]}.get(worse, [">=", "<="]):
            if operator == ">=":
                sizes = len(value) - value.searchsorted(levels)
                useful = (levels <= hits[-FEWEST_EVENTS]) & (np.diff(sizes, append=0) < 0)
            else:
                sizes = value.searchsorted(levels, side="right")
                useful = (levels >= hits[FEWEST_EVENTS - 1]) & (np.diff(sizes, prepend=0) > 0)
            if feature.kind is Kind.CHANGE:
                useful &= levels > 0 if operator == ">=" else levels < 0
            # A clause that most values meet only says that there was a reading. That can tell
            # something, and one plain way of saying it stays.
            plain = feature.kind in (Kind.VALUE, Kind.LAST, Kind.MAX, Kind.DAYS_SINCE_EVENT)
            plain &= operator == ">=" or worse == "low"
            any_reading = (sizes == len(value)) & (plain and len(value) < len(rows))
            useful &= (sizes <= BROADEST * len(value)) | any_reading
            # Where there is no history, every window repeats the day's value.
            twin = feature.name, operator, levels[useful].tobytes(), sizes[useful].tobytes()
            if useful.any() and twin not in seen:
                seen.add(twin)
                part = rows.beyond(feature, operator, levels[useful], bit, value)
                yield _Family(group, feature.name, part, is_window)


def _worse(table: Table, feature: Feature, members: list[str]) -> str:
    if not members:
        return "low" if feature.kind is Kind.DAYS_SINCE_EVENT else "high"
    ends = {table.variables[name].worse for name in members}
    return ends.pop() if len(ends) == 1 else ""


def _group(table: Table, variable: str) -> str:
    info = table.variables[variable]
    return name_key(info.group) or f"{info.is_attribute} {info.type is Type.TEXT}"


def _derived(table: Table, _: None) -> list[tuple[Feature, list[str], Values]]:
    """Each feature, its variables, and its values in ascending order."""
    found = []
    for feature, members in offered_features(table):
        values = (
            table.values(feature.name) if feature.kind is Kind.VALUE else derive(table, feature)
        )
        value = values.value.astype(float)
        order = np.argsort(value)
        found.append((feature, members, Values(values.row[order].astype(np.int32), value[order])))
    return found
