"""The threads that keep deadlines and notifications moving. They need nothing but the database."""

from collections.abc import Callable

from alerts.deadlines import sweep_deadlines
from alerts.health import Loop, beat
from alerts.notifications import deliver_due
from core.jobs import HEARTBEAT_SECONDS
from core.repeating import repeat

ROUND_SECONDS = 1


def start_escalating() -> None:
    beat(Loop.DEADLINES)
    repeat(ROUND_SECONDS, sweep_deadlines)


def start_notifying() -> None:
    beat(Loop.NOTIFICATIONS)
    repeat(ROUND_SECONDS, deliver_due)


def show_pulse(loop: Loop, is_alive: Callable[[], bool] = lambda: True) -> None:
    def look() -> None:
        if is_alive():
            beat(loop)

    repeat(HEARTBEAT_SECONDS, look, at_once=True)
