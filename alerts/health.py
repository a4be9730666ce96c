"""Whether the background loops are alive. A system that has stalled must not look calm."""

from datetime import timedelta
from enum import StrEnum

from django.utils import timezone

from alerts.models import Notification, Pulse, UnreadLine
from alerts.silence import LISTED_FOR
from core.accounts import tokens
from core.formats import counted
from core.models import User

STALLED_AFTER = timedelta(seconds=60)
UNDELIVERED_AFTER = timedelta(minutes=2)


class Loop(StrEnum):
    DEADLINES = "deadlines"
    NOTIFICATIONS = "notifications"
    WORKER = "worker"


STALLED = {
    Loop.DEADLINES: "The deadline sweep has stalled, so overdue alerts and tests do not escalate.",
    Loop.NOTIFICATIONS: "Notifications are not being sent, so keep the worklist in view.",
    Loop.WORKER: "The worker is not running, so learning and other jobs wait. Alerts do not.",
}


def beat(loop: Loop) -> None:
    """Writes only now and then, since on SQLite an entry would have to wait for it."""
    now = timezone.now()
    if Pulse.objects.filter(name=loop, at__range=(now - STALLED_AFTER / 6, now)).exists():
        return
    Pulse.objects.bulk_create(
        [Pulse(name=loop, at=now)],
        update_conflicts=True,
        unique_fields=["name"],
        update_fields=["at"],
    )


def troubles(user: User) -> list[str]:
    now = timezone.now()
    alive = Pulse.objects.filter(at__gt=now - STALLED_AFTER).values_list("name", flat=True)
    found = [message for loop, message in STALLED.items() if loop not in alive]
    stuck = Notification.objects.filter(
        send_at__isnull=False, at__lt=now - UNDELIVERED_AFTER, target__cohort__members=user
    )
    if count := stuck.count():
        found.append(f"{counted(count, 'notification')} could not be delivered so far.")
    nameless = UnreadLine.objects.filter(
        patient=None, source__at__gt=now - LISTED_FOR, cohort__members=user
    )
    if count := nameless.count():
        found.append(
            f"{counted(count, 'line')} came with no patient id, unseen by any rule. "
            "Look under Alerts, Not reporting."
        )
    return found + list(map(tokens.warning_of, tokens.running_out(user, tokens.EVERYONE_WARNED)))
