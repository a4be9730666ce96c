"""The threads that keep deadlines and notifications moving, in every server and every worker."""

from collections.abc import Callable

from alerts.deadlines import sweep_deadlines
from alerts.health import Loop, beat
from alerts.notifications import deliver_due
from core.jobs import HEARTBEAT_SECONDS, repeat

ROUND_SECONDS = 1


def start_watching() -> None:
    for loop, action in (Loop.DEADLINES, sweep_deadlines), (Loop.NOTIFICATIONS, deliver_due):
        beat(loop)
        repeat(ROUND_SECONDS, action)


def show_worker_pulse(is_alive: Callable[[], bool] = lambda: True) -> None:
    beat(Loop.WORKER)
    repeat(HEARTBEAT_SECONDS, lambda: beat(Loop.WORKER) if is_alive() else None)
