"""The events and false alarms behind a figure, and what each clause saw there."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from evaluation.figures import Scorer
from patients.clock import Duration
from patients.data import Integers, Mask
from patients.features import LOOKING_AHEAD, SCALES, Feature, feature_values, score_part
from patients.scores import PARTS
from patients.table import SPAN, Table
from rules.evaluator import holds
from rules.insight.scoring import firing
from rules.language.sentences import Speaker
from rules.language.structure import Comparison, Leaf, Rule, feature_of, leaves


@dataclass(frozen=True)
class EventCase:
    """`notice_days` is `None` for a missed event. `rows` counts its positive rows."""

    patient: str
    step: int
    time: datetime
    notice_days: float | None
    rows: int


@dataclass(frozen=True)
class FalseAlarms:
    """One patient's, with the first of them."""

    patient: str
    step: int
    time: datetime
    count: int


@dataclass(frozen=True)
class Cases:
    caught: list[EventCase]
    missed: list[EventCase]
    false_alarms: list[FalseAlarms]


@dataclass(frozen=True)
class Effect:
    """What an edit changed."""

    gained: list[EventCase]
    lost: list[EventCase]
    new_false_alarms: list[FalseAlarms]
    spared_false_alarms: list[FalseAlarms]

    @property
    def more_false_alarms(self) -> int:
        return sum(case.count for case in self.new_false_alarms)

    @property
    def fewer_false_alarms(self) -> int:
        return sum(case.count for case in self.spared_false_alarms)


@dataclass(frozen=True)
class ClauseValue:
    clause: str
    value: str
    holds: bool


def cases_of(scorer: Scorer, rules: list[Rule]) -> Cases:
    fired = firing(scorer.table, rules)
    notice = scorer.notice(fired)
    caught, missed = (_events(scorer, notice, chosen) for chosen in (notice >= 0, notice < 0))
    return Cases(caught, missed, _false_alarms(scorer, fired))


def effect_of(scorer: Scorer, before: list[Rule], now: list[Rule]) -> Effect:
    old, new = firing(scorer.table, before), firing(scorer.table, now)
    was, is_now = scorer.notice(old), scorer.notice(new)
    return Effect(
        gained=_events(scorer, is_now, (was < 0) & (is_now >= 0)),
        lost=_events(scorer, is_now, (was >= 0) & (is_now < 0)),
        new_false_alarms=_false_alarms(scorer, new & ~old),
        spared_false_alarms=_false_alarms(scorer, old & ~new),
    )


def clause_values(
    table: Table, rule: Rule, rows: Integers, speaker: Speaker
) -> list[list[ClauseValue]]:
    """For each of the rows, what each clause saw there."""
    columns = [_column(table, clause, rows, speaker) for clause in leaves(rule.clauses)]
    return [list(cells) for cells in zip(*columns, strict=True)]


def _column(table: Table, clause: Leaf, rows: Integers, speaker: Speaker) -> list[ClauseValue]:
    sentence = speaker.clause(clause)
    values = feature_values(table, feature_of(clause))
    starts, ends = values.row.searchsorted(rows), values.row.searchsorted(rows, side="right")
    cells = []
    for start, end, held in zip(starts, ends, holds(clause, table)[rows].tolist(), strict=True):
        seen = [
            _shown(clause, value, speaker) if isinstance(clause, Comparison) else f"“{value}”"
            for value in values.value[start:end]
        ]
        cells.append(ClauseValue(sentence, ", ".join(seen) or "not reported", held))
    if isinstance(clause, Comparison) and clause.feature.parts:
        details = _parts_seen(table, clause.feature, rows, speaker)
        return [
            replace(cell, value=cell.value + more)
            for cell, more in zip(cells, details, strict=True)
        ]
    return cells


def _parts_seen(table: Table, score: Feature, rows: Integers, speaker: Speaker) -> Iterator[str]:
    """For each row, the readings behind a score with their points and ages, and what it lacks."""
    keys = table.key[rows]
    scored = [(part, score_part(table, score, part, keys)) for part in score.parts]
    for at, key in enumerate(keys.tolist()):
        seen = {}
        for part, each in scored:
            if (position := each.position[at]) >= 0:
                history = table.history(part.variable)
                value, steps = history.value[position], key - int(history.key[position])
                shown = (
                    f"“{value}”"
                    if isinstance(value, str)
                    else speaker.quantity(Feature(part.variable), value)
                )
                age = (
                    f" from {Duration(steps * table.clock.length.minutes).in_words} before"
                    * bool(steps)
                )
                seen[part.role] = (
                    f"{speaker.title(part.variable)} {shown}{age} gives {each.points[at]}"
                )
        text = ". ".join(seen.values())
        if absent := [PARTS[role].lower() for role in SCALES[score.kind] if role not in seen]:
            text += f". Not reported: {', '.join(absent)}"
        is_bound = bool(absent) and score.kind not in LOOKING_AHEAD
        yield f"{' or more' * is_bound} ({text})" * bool(seen)


def _shown(clause: Comparison, value: float, speaker: Speaker) -> str:
    """Rounded, unless rounding would put it on the other side of the threshold."""
    for decimals in range(2, 10):
        holding = clause.threshold.holds(np.array([value, round(value, decimals)]))
        if holding[0] == holding[1]:
            break
    return speaker.quantity(clause.feature, round(value, decimals))


def _events(scorer: Scorer, notice: Integers, chosen: Mask) -> list[EventCase]:
    table, labels, events = scorer.table, scorer.labels, scorer.events[chosen]
    if not len(events):
        return []
    steps = table.event_key[events] % SPAN
    return [
        EventCase(
            table.patients.index[labels.event_patient[event]],
            step,
            time,
            ahead * table.clock.length.days if ahead >= 0 else None,
            int(labels.positive[labels.event_start[event] : labels.event_end[event]].sum()),
        )
        for event, step, time, ahead in zip(
            events,
            steps.tolist(),
            table.clock.starts_of(steps),
            notice[chosen].tolist(),
            strict=True,
        )
    ]


def _false_alarms(scorer: Scorer, fired: Mask) -> list[FalseAlarms]:
    table, rows = scorer.table, np.flatnonzero(fired & scorer.rows & ~scorer.labels.positive)
    if not len(rows):
        return []
    patients, first, counts = np.unique(table.patient[rows], return_index=True, return_counts=True)
    steps = table.step[rows[first]]
    times = table.clock.starts_of(steps).to_pydatetime()
    cases = map(
        FalseAlarms, table.patients.index[patients].tolist(), steps.tolist(), times, counts.tolist()
    )
    return sorted(cases, key=lambda case: -case.count)
