"""How well a yes/no vector over a table's rows foresees events."""

from copy import copy
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluation.labels import Labels
from patients.data import Floats, Integers, Mask
from patients.table import Table

RESAMPLES = 1000


class Whose(StrEnum):
    DEVELOPMENT = "development"
    CROSS_VALIDATED = "cross_validated"
    HELD_OUT = "held_out"
    ALL = "all"


@dataclass(frozen=True)
class Interval:
    """95%, from resampling patients."""

    low: float
    high: float

    @classmethod
    def of(cls, resampled: Floats) -> "Interval | None":
        """Resamples in which the figure is NaN do not count."""
        values = np.sort(resampled[~np.isnan(resampled)])
        tail = int(0.025 * len(values))
        return cls(float(values[tail]), float(values[-1 - tail])) if len(values) else None


@dataclass(frozen=True)
class Intervals:
    precision: Interval | None
    recall: Interval | None
    relative_cost: Interval | None
    share_of_events_caught: Interval | None
    alerts_per_100_days: Interval | None


@dataclass(frozen=True)
class Difference:
    """One set of alerts less another, with intervals from the same resamples of both."""

    events_caught: int
    cost: float
    events_caught_interval: Interval | None
    cost_interval: Interval | None

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Difference":
        ends: dict[str, Any] = {
            name: pair and Interval(**pair) for name, pair in fields.items() if "interval" in name
        }
        return replace(cls(**fields), **ends)


@dataclass(frozen=True)
class Figures:
    """Counts are rows unless their name says otherwise. An empty denominator gives `None`.

    `upper_bound` says that the alerts used tomorrow's diary, so that no clinic could match them.
    """

    whose: Whose
    patients: int
    rows: int
    rows_left_out: int
    diary_days: int
    tp: int
    fp: int
    fn: int
    tn: int
    alerts: int
    patients_alerted: int
    precision: float | None
    recall: float | None
    alerts_per_100_days: float | None
    miss_cost: float
    cost: float
    never_alert_cost: float
    always_alert_cost: float
    relative_cost: float | None
    events: int
    events_caught: int
    events_missed: int
    events_without_rows: int
    events_caught_ahead: int
    patients_with_events: int
    patients_caught: int
    median_notice_days: float | None
    break_even_miss_cost: float | None
    intervals: Intervals | None = None
    upper_bound: bool = False

    @property
    def loses(self) -> bool:
        """Costs more than never alerting, or than always alerting."""
        return self.cost > min(self.never_alert_cost, self.always_alert_cost)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Figures":
        ends: dict[str, Any] = {
            name: pair and Interval(**pair) for name, pair in (fields["intervals"] or {}).items()
        }
        intervals = Intervals(**ends) if ends else None
        return replace(cls(**fields), whose=Whose(fields["whose"]), intervals=intervals)


class Scorer:
    """Scores alerts on chosen patients. `patients` is a mask over `table.patients`."""

    def __init__(
        self,
        table: Table,
        labels: Labels,
        miss_cost: float,
        whose: Whose = Whose.ALL,
        patients: Mask | None = None,
    ) -> None:
        self.table, self.labels, self.miss_cost, self.whose = table, labels, miss_cost, whose
        self.patients = np.ones(len(table.patients), dtype=bool) if patients is None else patients
        self.rows: Mask = labels.kept & self.patients[table.patient]
        self.events: Integers = np.flatnonzero(self.patients[labels.event_patient])
        judged = np.flatnonzero(self.rows)
        first_of_day = judged[np.diff(table.day[judged], prepend=-1) != 0]
        self._days = self._by_patient(table.patient[first_of_day])
        self._positives = self._by_patient(table.patient[labels.positive])
        self._events = self._by_patient(labels.event_patient)
        self._without_rows = int((self.notice(labels.positive) < 0).sum())
        self._judged = len(judged)
        self._left_out = int(self.patients[table.patient].sum()) - len(judged)

    def notice(self, fired: Mask) -> Integers:
        """For each of `events`, the steps from its first alert to the event; -1 if it is missed."""
        hits = np.append(np.flatnonzero(fired & self.labels.positive), len(self.table))
        first = hits[hits.searchsorted(self.labels.event_start[self.events])]
        caught = first < self.labels.event_end[self.events]
        steps = np.full(len(self.events), -1)
        steps[caught] = self.table.event_key[self.events[caught]] - self.table.key[first[caught]]
        return steps

    def figures(self, fired: Mask, *, intervals: bool = False) -> Figures:
        notice = self.notice(fired)
        alerted, hits, caught = self._counts(fired, notice)
        alerts, tp, positives = int(alerted.sum()), int(hits.sum()), int(self._positives.sum())
        fp, fn, negatives = alerts - tp, positives - tp, self._judged - positives
        days = int(self._days.sum())
        cost, never = fp + self.miss_cost * fn, self.miss_cost * positives
        notice_days = notice[notice >= 0] * self.table.clock.length.days
        figures = Figures(
            whose=self.whose,
            patients=len(alerted),
            rows=self._judged,
            rows_left_out=self._left_out,
            diary_days=days,
            tp=tp,
            fp=fp,
            fn=fn,
            tn=negatives - fp,
            alerts=alerts,
            patients_alerted=int(np.count_nonzero(alerted)),
            precision=_share(tp, alerts),
            recall=_share(tp, positives),
            alerts_per_100_days=_share(100 * alerts, days),
            miss_cost=self.miss_cost,
            cost=cost,
            never_alert_cost=never,
            always_alert_cost=negatives,
            relative_cost=_share(cost, never),
            events=len(self.events),
            events_caught=len(notice_days),
            events_missed=int((notice < 0).sum()),
            events_without_rows=self._without_rows,
            events_caught_ahead=int((notice > 0).sum()),
            patients_with_events=int(np.count_nonzero(self._events)),
            patients_caught=int(np.count_nonzero(caught)),
            median_notice_days=float(np.median(notice_days)) if len(notice_days) else None,
            break_even_miss_cost=_share(fp, tp),
        )
        if intervals:
            return replace(figures, intervals=self._intervals(alerted, hits, caught))
        return figures

    def difference(self, fired: Mask, other: Mask) -> Difference:
        ours, theirs = (np.array(self._counts(each, self.notice(each))) for each in (fired, other))
        alerts, hits, caught = ours - theirs
        cost = alerts - hits - self.miss_cost * hits
        resampled_caught, resampled_cost = self._resampled(caught, cost)
        defined = np.full(RESAMPLES, float(self.patients.any()))
        return Difference(
            int(caught.sum()),
            float(cost.sum()),
            _interval(resampled_caught, defined),
            _interval(resampled_cost, defined),
        )

    def among(self, patients: Mask) -> "Scorer":
        return Scorer(self.table, self.labels, self.miss_cost, self.whose, self.patients & patients)

    def varied(self, *, miss_cost: float | None = None, whose: Whose | None = None) -> "Scorer":
        _ = self._resampled_denominators  # Worked out once, for all copies to share.
        other = copy(self)
        other.miss_cost, other.whose = miss_cost or self.miss_cost, whose or self.whose
        return other

    def _counts(self, fired: Mask, notice: Integers) -> tuple[Integers, Integers, Integers]:
        """Each patient's alerts, alerts on positive rows, and events caught."""
        alerts = np.flatnonzero(fired & self.rows)
        return (
            self._by_patient(self.table.patient[alerts]),
            self._by_patient(self.table.patient[alerts[self.labels.positive[alerts]]]),
            self._by_patient(self.labels.event_patient[self.events[notice >= 0]]),
        )

    def _intervals(self, alerted: Integers, hits: Integers, caught: Integers) -> Intervals:
        alerts, tp, found = self._resampled(alerted, hits, caught)
        positives, events, days = self._resampled_denominators
        cost = alerts - tp + self.miss_cost * (positives - tp)

        def share(parts: Floats, wholes: Floats, by_patient: Integers) -> Interval | None:
            interval = _interval(parts, wholes)
            return widened(interval, by_patient) if interval and alerted.any() else interval

        return Intervals(
            precision=share(tp, alerts, alerted),
            recall=share(tp, positives, self._positives),
            relative_cost=_interval(cost, self.miss_cost * positives),
            share_of_events_caught=share(found, events, self._events),
            alerts_per_100_days=_interval(100 * alerts, days),
        )

    def _resampled(self, *by_patient: NDArray[Any]) -> Floats:
        """The total of each count in each resample."""
        drawn, totals = resamples(int(self.patients.sum())), []
        for counts in by_patient:
            some = np.flatnonzero(counts)
            # Not a matrix product: its threads would wait for a core while a job is learning.
            totals.append(np.einsum("p,pr->r", counts[some].astype(np.float32), drawn[some]))
        return np.array(totals, float)

    @cached_property
    def _resampled_denominators(self) -> Floats:
        return self._resampled(self._positives, self._events, self._days)

    def _by_patient(self, patient: Integers) -> Integers:
        return np.bincount(patient, minlength=len(self.patients))[self.patients]


def ratio_interval(parts: Floats, wholes: Floats) -> Interval | None:
    """Of the ratio of two totals, given by patient."""
    drawn = resamples(len(wholes))
    return _interval(parts @ drawn, wholes @ drawn)


def share_interval(parts: Floats, wholes: Floats) -> Interval | None:
    interval = ratio_interval(parts, wholes)
    return interval and widened(interval, wholes.astype(np.int64))


@lru_cache(maxsize=16)
def resamples(count: int) -> NDArray[np.float32]:
    """How often each patient is drawn in each resample. Fixed, so that intervals do not jitter."""
    random = np.random.default_rng(0)
    draws = (random.integers(max(count, 1), size=count) for _ in range(RESAMPLES))
    return np.array([np.bincount(drawn, minlength=count) for drawn in draws], np.float32).T.copy()


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _interval(parts: Floats, wholes: Floats) -> Interval | None:
    defined = wholes > 0
    return Interval.of(parts[defined] / wholes[defined])


def widened(interval: Interval, by_patient: Integers) -> Interval:
    """Every resample of "3 of 3" is 100%. The exact binomial bound over patients is honest."""
    bound = float(0.025 ** (1 / np.count_nonzero(by_patient)))
    if interval.high == 0:
        return Interval(0, 1 - bound)
    return Interval(bound, 1) if interval.low == 1 else interval
