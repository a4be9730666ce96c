"""What the long-running commands share, and the chores of `ews beat`."""

import signal
from contextlib import suppress
from threading import Event

from django.core.management import call_command

from alerts.health import Loop, beat
from alerts.loops import show_pulse
from core import jobs
from core.logs import log_everything
from core.repeating import repeat
from patients.uploads import start_expiring

HOUR = 3600


def become_service() -> None:
    """From here on all output is a log line, and a request to stop works as Ctrl-C does."""
    log_everything()
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def wait_until_stopped() -> None:
    with suppress(KeyboardInterrupt):
        Event().wait()


def start_chores() -> None:
    repeat(jobs.HEARTBEAT_SECONDS, _look_after_jobs, at_once=True)
    show_pulse(Loop.QUEUE, jobs.queue_answers)
    start_expiring()
    repeat(HOUR, lambda: call_command("clearsessions"))


def _look_after_jobs() -> None:
    jobs.resend_lost_jobs()
    beat(Loop.BEAT)
