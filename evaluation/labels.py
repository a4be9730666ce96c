"""Which rows should have raised an alert, and which cannot be judged."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from core.errors import Refusal
from patients.clock import Clock, Duration
from patients.data import Integers, Mask
from patients.table import SPAN, Table


@dataclass(frozen=True)
class LeftOut:
    """Counts of rows, each under the first reason that applies, and of late readings."""

    in_stay: int
    too_close: int
    unknown_outcome: int
    readings_after_event: int


@dataclass(frozen=True, eq=False)
class Labels:
    """`positive` and `kept` run over the table's rows; a positive row is always kept.

    The other arrays run over `table.event_key`. The positive rows of an event are the kept ones
    among `event_start:event_end`.
    """

    positive: Mask
    kept: Mask
    event_patient: Integers
    event_start: Integers
    event_end: Integers
    left_out: LeftOut


def label(
    table: Table,
    horizon: Duration,
    min_notice: Duration | None = None,
    frozen_at: datetime | None = None,
) -> Labels:
    ahead, notice = horizon_and_notice(table.clock, horizon, min_notice or Duration(0))
    with_sentinel = np.append(table.event_key, np.iinfo(np.int64).max)
    until_event = with_sentinel[table.event_key.searchsorted(table.key)] - table.key
    positive = until_event <= ahead
    in_stay = _in_stay(table)
    too_close = (until_event < notice) & ~in_stay
    known_until = _known_until(table, frozen_at or datetime.now(UTC))
    unknown = ~positive & ~in_stay & (table.step + ahead > known_until[table.patient])
    kept = ~(in_stay | too_close | unknown)
    return Labels(
        positive=positive & kept,
        kept=kept,
        event_patient=table.event_key // SPAN,
        event_start=table.key.searchsorted(table.event_key - ahead),
        event_end=table.key.searchsorted(table.event_key, side="right"),
        left_out=LeftOut(
            int(in_stay.sum()), int(too_close.sum()), int(unknown.sum()), table.late_readings
        ),
    )


def horizon_and_notice(clock: Clock, horizon: Duration, min_notice: Duration) -> tuple[int, int]:
    """Both in steps."""
    if min_notice > horizon:
        raise Refusal(f"A minimum notice of {min_notice} is longer than the horizon of {horizon}.")
    return clock.steps_in(horizon), clock.steps_in(min_notice)


def _in_stay(table: Table) -> Mask:
    """Stays of every type count: whatever the study asks, the patient was not at home."""
    stays = table.data.events.dropna(subset="end")
    start = table.keys_of(stays)
    end = table.keys_of(stays.assign(step=table.clock.steps_of(stays["end"])))
    begun, ended = np.sort(start).searchsorted(table.key), np.sort(end).searchsorted(table.key)
    return np.asarray(begun > ended)


def _known_until(table: Table, frozen_at: datetime) -> Integers:
    """For each patient, the last step whose events are on record."""
    # The step in which the data was frozen is not over, so it may still bring an event.
    last = np.full(len(table.patients), table.clock.steps_of([frozen_at])[0] - 1)
    ends = table.patients["followup_end"]
    given = ends.notna().to_numpy()
    last[given] = np.minimum(last[given], table.clock.steps_of(ends[given]))
    return last
