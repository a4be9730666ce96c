"""A session ends when its user has done nothing for `IDLE_SECONDS`."""

from time import time

from django.conf import settings
from django.http import HttpRequest

KEY = "active_at"
# On SQLite each write takes the one lock, so activity is noted this many times in a period.
NOTES_PER_PERIOD = 30


def seconds_left(request: HttpRequest) -> float:
    return max(0.0, float(request.session.get(KEY, 0)) + settings.IDLE_SECONDS - time())


def note_activity(request: HttpRequest) -> None:
    if time() - request.session.get(KEY, 0) > settings.IDLE_SECONDS / NOTES_PER_PERIOD:
        request.session[KEY] = time()


def is_poll(request: HttpRequest) -> bool:
    """What a page fetches by itself. Keys and clicks reach us as a POST from session.js."""
    return request.method == "GET" and "HX-Request" in request.headers
