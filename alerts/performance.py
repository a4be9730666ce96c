"""What a release has done, beside its forecast. It counts what fired then, and rescores nothing."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from statistics import median
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from django.db.models import F, Q
from django.db.models.functions import TruncDate
from django.utils import timezone

from alerts.models import Finding
from alerts.releases import rules_in_words
from core.errors import Refusal
from evaluation.figures import Figures
from evaluation.frozen import open_study
from evaluation.labels import label
from patients.clock import Duration
from patients.loading import load_cohort
from patients.models import Cohort, Event, Reading
from patients.table import SPAN, Table
from rules.held_out import look_at
from rules.insight.scoring import figures_of
from rules.models import RELEASED, RuleSet, State
from rules.signoff import transitions_of

Period = tuple[datetime, datetime]


@dataclass(frozen=True)
class Tally:
    """`alerts` are episodes. `firings` are rows, as the forecast counts them.

    The time to respond runs from opening to the first claim or close by a user.
    """

    alerts: int
    firings: int
    firings_per_100_days: float | None
    outcomes: dict[str, int]
    still_open: int
    responded: int
    median_minutes_to_respond: float | None
    events: int
    events_caught: int
    events_caught_ahead: int
    events_missed: int
    forecast: Figures


@dataclass(frozen=True)
class RuleTally:
    key: int
    sentence: str
    tally: Tally


@dataclass(frozen=True)
class EventSince:
    patient: str
    time: datetime
    notice_days: float | None


@dataclass(frozen=True)
class Performance:
    """Over all the time for which the rule set was released in this mode."""

    rule_set: int
    mode: str
    since: datetime
    until: datetime
    diary_days: int
    overall: Tally
    rules: list[RuleTally]
    events: list[EventSince]


def modes_of(rule_set: RuleSet) -> list[str]:
    """The modes in which it has been released, the latest first."""
    releases = transitions_of(rule_set).filter(state__in=RELEASED)
    return list(dict.fromkeys(releases.values_list("state", flat=True)))


def performance_of(rule_set: RuleSet, mode: str = "") -> Performance:
    modes = modes_of(rule_set)
    if not modes or (mode := mode or modes[0]) not in modes:
        raise Refusal(f"{rule_set} has not been released{f' {mode}' if mode else ''}.")
    version, periods = rule_set.latest(), _periods(rule_set, mode)
    findings = Finding.objects.filter(
        version=version, kind=Finding.Kind.RULE, alert__silent=mode == State.SILENT
    )
    fired = list(findings.select_related("alert__patient"))
    since = _Since(rule_set, periods)
    development, look = open_study(rule_set.study).development, look_at(version)
    # One rule's figures on held-out patients would be a look that nobody recorded.
    forecast = (
        look.figures
        if look and look.figures.patients
        else figures_of(development, version.active, intervals=True)
    )
    rules = [
        RuleTally(
            each.key,
            each.sentence,
            since.tally(
                [finding for finding in fired if finding.key == each.key],
                figures_of(development, [version.entries[each.key].rule]),
            ),
        )
        for each in rules_in_words(version)
    ]
    overall, events = since.tally(fired, forecast), since.events(fired)
    start, end = periods[0][0], periods[-1][1]
    return Performance(rule_set.pk, mode, start, end, since.diary_days, overall, rules, events)


class _Since:
    """The diary days and the events that fell into a release's periods."""

    def __init__(self, rule_set: RuleSet, periods: list[Period]) -> None:
        cohort, study = rule_set.cohort, rule_set.study
        self.clock = clock = cohort.clock
        self.steps = [tuple(clock.steps_of(period).tolist()) for period in periods]
        in_steps = Q(*(Q(step__range=steps) for steps in self.steps), _connector=Q.OR)
        self.diary_days = _diary_days(cohort, in_steps)

        with_event = Event.objects.filter(in_steps, patient__cohort=cohort).values("patient")
        data = load_cohort(cohort, cohort.patients.filter(pk__in=with_event))
        events, inside = data.events, np.zeros(len(data.events), dtype=bool)
        for period, steps in zip(periods, self.steps, strict=True):
            by_date = events["step"].between(*steps)
            inside |= events["time"].between(*period).where(events["timed"], by_date).to_numpy(bool)
        if study.event_types:
            inside &= events["type"].isin(study.event_types).to_numpy(bool)
        self.table = table = Table(data, study.event_types)
        self.labels = label(table, Duration.parse(study.horizon), Duration.parse(study.min_notice))
        # When each event was over: at its time, or else with its step.
        events = events[inside]
        ends = clock.starts_of(events["step"] + 1).tz_convert("UTC")
        over = events["time"].where(events["timed"], pd.Series(ends, events.index))
        self.over = over.groupby(table.keys_of(events)).min()
        self.counted = np.isin(table.event_key, self.over.index)

    def tally(self, findings: list[Finding], forecast: Figures) -> Tally:
        alerts = {finding.alert for finding in findings if not finding.quiet}
        rows = {(finding.alert.patient_id, finding.step or 0) for finding in findings}
        firings = sum(any(a <= step <= b for a, b in self.steps) for _, step in rows)
        waits = [
            (alert.responded_at - alert.opened_at).total_seconds() / 60
            for alert in alerts
            if alert.responded_at
        ]
        worked, notice = [alert for alert in alerts if not alert.silent], self._notice(findings)
        return Tally(
            alerts=len(alerts),
            firings=firings,
            firings_per_100_days=100 * firings / self.diary_days if self.diary_days else None,
            outcomes=dict(Counter(a.outcome for a in worked if a.outcome).most_common()),
            still_open=sum(alert.is_open for alert in worked),
            responded=len(waits),
            median_minutes_to_respond=median(waits) if waits else None,
            events=len(notice),
            events_caught=sum(steps >= 0 for steps in notice),
            events_caught_ahead=sum(steps > 0 for steps in notice),
            events_missed=sum(steps < 0 for steps in notice),
            forecast=forecast,
        )

    def events(self, findings: list[Finding]) -> list[EventSince]:
        keys, days = self.table.event_key[self.counted], self.clock.length.days
        return [
            EventSince(code, time, steps * days if steps >= 0 else None)
            for code, time, steps in zip(
                self.table.patients.index[keys // SPAN],
                self.clock.starts_of(keys % SPAN).to_pydatetime(),
                self._notice(findings),
                strict=True,
            )
        ]

    def _notice(self, findings: list[Finding]) -> list[int]:
        """For each event, the steps from its first warning, or -1.

        A warning counts from when it was raised: a late entry gives less notice, or none.
        """
        table, labels = self.table, self.labels
        raised: dict[int, datetime] = {}
        for finding in findings:
            if (code := finding.alert.patient.code) in table.patients.index:
                key = table.patients.index.get_loc(code) * SPAN + (finding.step or 0)
                raised.setdefault(key, finding.at)
        notice = []
        for event in np.flatnonzero(self.counted):
            key = table.event_key[event]
            rows = slice(labels.event_start[event], labels.event_end[event])
            warned = [
                raised[row] for row in table.key[rows][labels.positive[rows]] if row in raised
            ]
            if warned and min(warned) < self.over[key]:
                notice.append(int(key % SPAN - self.clock.steps_of([min(warned)])[0]))
            else:
                notice.append(-1)
        return notice


def _periods(rule_set: RuleSet, mode: str) -> list[Period]:
    moves = list(transitions_of(rule_set).order_by("pk"))
    ends = [*(move.at for move in moves[1:]), timezone.now()]
    return [(move.at, end) for move, end in zip(moves, ends, strict=True) if move.state == mode]


def _diary_days(cohort: Cohort, in_steps: Q) -> int:
    readings = Reading.objects.filter(in_steps, patient__cohort=cohort, set_aside=False)
    zone = ZoneInfo(cohort.time_zone)
    day = TruncDate("time", tzinfo=zone) if cohort.clock.is_intraday else F("step")
    return readings.values("patient", day=day).distinct().count()
