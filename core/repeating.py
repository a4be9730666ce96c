"""Rounds of background work that outlast a fault."""

import logging
from collections.abc import Callable
from threading import Event, Thread

from django.db import InterfaceError, OperationalError, connection

log = logging.getLogger(__name__)
DATABASE_FAULTS = (OperationalError, InterfaceError)


def repeat(seconds: float, action: Callable[[], object], at_once: bool = False) -> Event:
    """Call `action` in a thread of its own, until the returned event is set."""
    stop = Event()

    def loop() -> None:
        pause = 0 if at_once else seconds
        while not stop.wait(pause):
            pause = seconds
            try:
                connection.close_if_unusable_or_obsolete()
                action()
            except DATABASE_FAULTS as error:
                log.warning("The database did not answer: %s", error)
            except Exception:
                log.exception("A background round failed")
        connection.close()

    Thread(target=loop, daemon=True).start()
    return stop
