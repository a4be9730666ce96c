"""Whether the background loops are alive. A system that has stalled must not look calm."""

from datetime import timedelta
from enum import StrEnum

from django.conf import settings
from django.utils import timezone

from alerts.models import Notification, Pulse
from alerts.silence import nameless_lines
from core.accounts import tokens
from core.formats import counted
from core.jobs import QUEUES
from core.models import User

STALLED_AFTER = timedelta(seconds=60)
UNDELIVERED_AFTER = timedelta(minutes=2)


class Loop(StrEnum):
    DEADLINES = "deadlines"
    NOTIFICATIONS = "notifications"
    BEAT = "beat"
    QUEUE = "queue"
    LEARNING = "learning"
    IMPORTS = "imports"
    ANALYSES = "analyses"


STALLED = {
    Loop.DEADLINES: "The deadline sweep has stalled, so overdue alerts and tests do not escalate.",
    Loop.NOTIFICATIONS: "Notifications are not being sent, so keep the worklist in view.",
    Loop.BEAT: "The beat service is not running, so interrupted jobs do not start again.",
    Loop.QUEUE: "The job queue (Redis) cannot be reached, so jobs wait. Alerts do not.",
}


def beat(loop: Loop) -> None:
    """The row is for the pages, and the file for the health check of this process's container."""
    now = timezone.now()
    # Only now and then, since on SQLite an entry would have to wait for the write.
    if not Pulse.objects.filter(name=loop, at__range=(now - STALLED_AFTER / 6, now)).exists():
        Pulse.objects.bulk_create(
            [Pulse(name=loop, at=now)],
            update_conflicts=True,
            unique_fields=["name"],
            update_fields=["at"],
        )
    (settings.DATA_DIR / f"{loop}.pulse").touch()


def troubles(user: User) -> list[str]:
    now = timezone.now()
    alive = set(Pulse.objects.filter(at__gt=now - STALLED_AFTER).values_list("name", flat=True))
    if Loop.BEAT not in alive:  # Then nobody looks at the queue, and it may well be there.
        alive.add(Loop.QUEUE)
    found = [message for loop, message in STALLED.items() if loop not in alive]
    idle = [queue for queue in QUEUES if queue not in alive]
    if idle and Loop.QUEUE in alive:
        kinds = " or ".join(idle) if len(idle) < len(QUEUES) else "any jobs"
        found.append(f"No worker is running for {kinds}, so these wait. Alerts do not.")
    stuck = Notification.objects.filter(
        send_at__isnull=False, at__lt=now - UNDELIVERED_AFTER, target__cohort__members=user
    )
    if count := stuck.count():
        found.append(f"{counted(count, 'notification')} could not be delivered so far.")
    if count := nameless_lines(user.cohorts.all()).count():
        found.append(
            f"{counted(count, 'line')} came with no patient id, unseen by any rule. "
            "Look under Alerts, Not reporting."
        )
    return found + list(map(tokens.warning_of, tokens.running_out(user, tokens.EVERYONE_WARNED)))
