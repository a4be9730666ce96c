"""The default learner's candidates: history features at round thresholds, each with a rarity."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, log, log10

import numpy as np

from patients.clock import Duration
from patients.data import Floats, Integers, Type, name_key
from patients.features import Feature, Kind, derive, group_members
from patients.table import Table, Values
from rules.learning.bits import Bits, unpack
from rules.learning.candidates import Candidates, TrainingRows
from rules.learning.problem import Problem

FEWEST_EVENTS = 3
FEWEST_PATIENTS = 3
# A short, a long and a very long window, in steps.
WINDOWS = {"30min": (12, 48, 144), "1h": (6, 24, 72), "1d": (3, 7, 14), "7d": (2, 4, 8)}
# Thresholds lie closer together in the tails, where alerts are.
_TAIL = np.array([0, 0.003, 0.007, 0.015, 0.03, 0.06, 0.1, 0.15, 0.22, 0.3, 0.4])
QUANTILES = np.concatenate([_TAIL, [0.5], 1 - _TAIL[:0:-1]])


@dataclass(frozen=True, eq=False)
class Pool:
    """`family`, which ascends, and `rarity` run over the clauses.

    A family is one feature in one direction, or one variable's words or categories. Rarity is
    minus the log of a clause's prior chance. `patient` runs over the bits, and `event` (the next
    one) over those of positive rows, which come first.
    """

    candidates: Candidates
    family: Integers
    rarity: Floats
    positive: Bits
    rows: Bits
    patient: Integers
    event: Integers

    @property
    def outcomes(self) -> Bits:
        """The positive rows as a risk of one binary digit, cut after the last of them."""
        return self.positive[None, : len(self.event) // 64 + 1]

    def support(self, rows: Bits) -> tuple[int, int]:
        """The events, and the patients, of the positive rows among these."""
        hits = np.flatnonzero(unpack(rows, len(self.event)))
        return len(set(self.event[hits].tolist())), len(set(self.patient[hits].tolist()))


def make_pool(problem: Problem) -> Pool:
    """Prior chance is shared evenly among groups, their variables, families and clauses.

    So one drug among ninety needs far more evidence than the only measure of well-being.
    """
    table, rows = problem.table, TrainingRows(problem)
    families = [family for family in _families(problem, rows) if family[2].clauses]
    variables = Counter(_group(table, name) for name in rows.variables if _is_known(name, problem))
    groups = len({group for group, *_ in families})
    siblings = Counter((group, name) for group, name, _ in families)
    sizes = np.array([len(part.clauses) for *_, part in families], dtype=np.int64)
    rarity = [
        log(groups * max(variables[group], 1) * siblings[group, name] * len(part.clauses))
        for group, name, part in families
    ]
    return Pool(
        rows.join([part for *_, part in families]),
        np.repeat(np.arange(len(families)), sizes),
        np.repeat(rarity, sizes),
        rows.positive,
        rows.positive | rows.negative,
        table.patient[rows.index],
        table.event_key.searchsorted(table.key[rows.index[: rows.positives]]),
    )


def round_thresholds(ascending: Floats) -> Floats:
    """The roundest number near each of the quantiles. No value is below the first."""
    marks = sorted(set(ascending[(QUANTILES * (len(ascending) - 1)).round().astype(int)].tolist()))
    middles = [(low + high) / 2 for low, high in pairwise(marks)]
    if not middles:
        return np.array([float(f"{marks[0]:.4g}")])
    lows, highs = [2 * marks[0] - middles[0], *middles], [marks[0], *middles[1:], marks[-1]]
    return np.array([_roundest(*each) for each in zip(marks, lows, highs, strict=True)])


def _roundest(near: float, low: float, high: float) -> float:
    if high <= low:
        return near
    digits = -ceil(log10(high - low))
    for places in range(digits, digits + 3):
        for rounded in (round(near, places), round(round(2 * near, places) / 2, places + 1)):
            if low <= rounded <= high:
                return rounded
    return near


def _families(problem: Problem, rows: TrainingRows) -> Iterator[tuple[str, str, Candidates]]:
    """Each with its group and variable. Of equally good clauses, the search takes the first."""
    table, seen = problem.table, set()
    for name, info in rows.variables.items():
        if info.type is not Type.NUMBER:
            part = rows.words(name) if info.type is Type.TEXT else rows.categories(name)
            yield _group(table, name), name, part
    for feature, members, values in table.remember(_derived, None):
        bit, value = rows.among(values)
        hits = np.sort(value[bit < rows.positives])
        if len(hits) < FEWEST_EVENTS or not problem.banned_variables.isdisjoint(members):
            continue
        group = _group(table, feature.name) if members == [feature.name] else f"all {feature.name}"
        levels = round_thresholds(value)
        for operator in _operators(table, members):
            if operator == ">=":
                sizes = len(value) - value.searchsorted(levels)
                useful = (levels <= hits[-FEWEST_EVENTS]) & (np.diff(sizes, append=0) < 0)
            else:
                sizes = value.searchsorted(levels, side="right")
                useful = (levels >= hits[FEWEST_EVENTS - 1]) & (np.diff(sizes, prepend=0) > 0)
            if feature.kind is Kind.CHANGE:
                useful &= levels > 0 if operator == ">=" else levels < 0
            useful &= (sizes < len(rows)) | (len(value) > len(rows))
            # Where there is no history, every window repeats the day's value.
            twin = feature.name, operator, levels[useful].tobytes(), sizes[useful].tobytes()
            if useful.any() and twin not in seen:
                seen.add(twin)
                yield (
                    group,
                    feature.name,
                    rows.beyond(feature, operator, levels[useful], bit, value),
                )


def _is_known(variable: str, problem: Problem) -> bool:
    return bool(problem.open_rows[problem.table.values(variable).row].any())


def _operators(table: Table, members: list[str]) -> list[str]:
    worse = {table.variables[name].worse for name in members}
    return [">="] if worse == {"high"} else ["<="] if worse == {"low"} else [">=", "<="]


def _group(table: Table, variable: str) -> str:
    info = table.variables[variable]
    return name_key(info.group) or f"{info.is_attribute} {info.type is Type.TEXT}"


def _derived(table: Table, _: None) -> list[tuple[Feature, list[str], Values]]:
    """Each feature, its variables, and its values in ascending order."""
    found = []
    for feature, members in features(table):
        values = (
            table.values(feature.name) if feature.kind is Kind.VALUE else derive(table, feature)
        )
        value = values.value.astype(float)
        order = np.argsort(value)
        found.append((feature, members, Values(values.row[order].astype(np.int32), value[order])))
    return found


def features(table: Table) -> Iterator[tuple[Feature, list[str]]]:
    """The numbers on offer, plainest first, each with the variables that it reads."""
    step = table.clock.length.minutes
    short, long, longest = (Duration(step * steps) for steps in WINDOWS[table.clock.step])
    numbers = [info for _, info in sorted(table.variables.items()) if info.type is Type.NUMBER]
    diary = [info for info in numbers if not info.is_attribute]
    for info in numbers:
        yield Feature(info.name), [info.name]
    for group in {name_key(info.group): info.group for info in diary if info.group}.values():
        if len(members := group_members(table, group)) > 1:
            yield Feature(group, Kind.COUNT), members
            yield Feature(group, Kind.TOTAL), members
    for kind, window in (
        (Kind.CHANGE, None),
        (Kind.MAX, short),
        (Kind.MIN, short),
        (Kind.LAST, longest),
        (Kind.MEAN, long),
    ):
        for info in diary:
            yield Feature(info.name, kind, window), [info.name]
    yield Feature(kind=Kind.DAYS_SINCE_EVENT), []
    for window in (long, longest, Duration(2 * longest.minutes)):
        yield Feature(kind=Kind.EVENTS, window=window), []
