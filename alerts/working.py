"""What a nurse does with an alert."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from alerts.episodes import end, lock_patients, waiting_tests
from alerts.models import NURSE_OUTCOMES, Alert, AskedTest, Outcome, span
from alerts.records import store_event
from core.errors import Conflict, Refusal
from core.formats import moment
from core.models import User, audit
from core.rights import Right, require
from rules.language.structure import Level

LONGEST_SNOOZE = timedelta(hours=24)
VISITS = (Outcome.SEEN, Outcome.ADMITTED)


@transaction.atomic
def claim_alert(*, by: User, alert: Alert, take_over: bool = False) -> None:
    _take_up(by, alert, even_if_claimed=take_over)
    if alert.claimed_by != by:
        what = f"Taken over from {alert.claimed_by}" if alert.claimed_by else "Claimed"
        alert.claimed_by, alert.responded_at = by, alert.responded_at or timezone.now()
        _record(by, alert, "claimed", what)


@transaction.atomic
def hand_back_alert(*, by: User, alert: Alert) -> None:
    _take_up(by, alert)
    if alert.claimed_by:
        alert.claimed_by = None
        _record(by, alert, "handed back", "Handed back")


@transaction.atomic
def snooze_alert(*, by: User, alert: Alert, duration: str, revision: int | None = None) -> None:
    """It wakes by its deadline at the latest. A duration of 0min wakes it now."""
    _take_up(by, alert, revision)
    now, length = timezone.now(), span(duration)
    if length > LONGEST_SNOOZE:
        raise Refusal("An alert can be snoozed for at most 24 hours.")
    if length and alert.level is Level.EMERGENCY:
        raise Refusal("An emergency cannot be snoozed.")
    limits = [time for time in (alert.due_at, alert.escalate_at) if time and time > now]
    until = min([now + length, *limits])
    alert.snoozed_until = until if length else None
    what = f"Snoozed until {moment(until, alert.cohort.time_zone)}" if length else "Woken"
    _record(by, alert, "snoozed", what)


@transaction.atomic
def add_note(*, by: User, alert: Alert, note: str) -> None:
    """Also on an alert that is closed, or is someone else's."""
    _lock(by, alert)
    if not note.strip():
        raise Refusal("The note is empty.")
    _record(by, alert, "added a note to", "Note", note)


@transaction.atomic
def close_alert(
    *,
    by: User,
    alert: Alert,
    outcome: str,
    note: str = "",
    event_type: str = "",
    event_time: str = "",
    drop_test: bool = False,
    revision: int | None = None,
) -> None:
    """`revision` is the one that the user saw. `event_type` records the visit as an event."""
    _take_up(by, alert, revision)
    now = timezone.now()
    if outcome not in dict(NURSE_OUTCOMES):
        raise Refusal(f"Choose an outcome from {', '.join(dict(NURSE_OUTCOMES))}.")
    if event_type and outcome not in VISITS:
        raise Refusal("Only a patient who was seen or admitted has a visit to record.")
    if (tests := waiting_tests(alert)) and not drop_test:
        raise Refusal("A test is still waiting. Enter its result, or say that it is not needed.")
    AskedTest.objects.filter(pk__in=[test.pk for test in tests]).update(
        state=AskedTest.State.DROPPED
    )
    alert.responded_at = alert.responded_at or now
    end(alert, outcome, now)
    what = f"Closed: {Outcome(outcome).label.lower()}" + ", without the test" * bool(tests)
    if event_type:
        event = store_event(by, alert.patient, event_type, event_time or now.isoformat())
        what += f", recorded as {event.type}"
    _record(by, alert, "closed", what, note)


def _lock(by: User, alert: Alert) -> None:
    require(by, Right.WORK_ALERTS, alert.cohort_id)
    if alert.silent:
        raise Conflict("This alert is from a silent release, and nobody works it.")
    lock_patients([alert.patient_id])
    alert.refresh_from_db()


def _take_up(
    by: User, alert: Alert, revision: int | None = None, *, even_if_claimed: bool = False
) -> None:
    _lock(by, alert)
    if not alert.is_open:
        raise Conflict("This alert is closed already.")
    if alert.claimed_by not in (None, by) and not even_if_claimed:
        raise Conflict(f"{alert.claimed_by} has claimed this alert. Take it over first.")
    if revision not in (None, alert.revision):
        raise Conflict("Meanwhile, something new came in for this patient. Read it, then go on.")


def _record(by: User, alert: Alert, action: str, what: str, note: str = "") -> None:
    alert.save()
    alert.activities.create(by=by, at=timezone.now(), what=what, note=note.strip())
    audit(by, action, alert, alert.cohort_id)
