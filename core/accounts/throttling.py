"""Failed sign-ins are counted by name, never by address, which a whole ward may share.

Browsers in which a user has signed in before have a count of their own. So guesses from
elsewhere cannot lock a nurse out of the ward's computer.
"""

from collections.abc import Mapping
from datetime import timedelta

from axes.models import AccessAttempt
from django.conf import settings
from django.db import transaction
from django.db.models import Sum
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from django.utils.crypto import salted_hmac

from core.accounts.managing import require_manager
from core.models import User, audit
from core.rights import Actor

COOKIE = "known_users"
MOST_KNOWN = 40
KNOWN_FOR = timedelta(days=365)
# No username holds a space, and the prefixes keep a typed one from naming the other count.
KNOWN, UNKNOWN = "known ", "unknown "


def counter_of(request: HttpRequest, credentials: Mapping[str, str] | None) -> str:
    """The name under which django-axes counts this attempt."""
    name = (credentials or {}).get("username") or ""
    return (KNOWN if _mark(name) in _marks(request) else UNKNOWN) + name


def remember_browser(request: HttpRequest, response: HttpResponseBase, user: User) -> None:
    marks = list(dict.fromkeys([_mark(user.username), *_marks(request)]))
    response.set_cookie(
        COOKIE,
        ".".join(marks[:MOST_KNOWN]),
        max_age=KNOWN_FOR,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def locked_names() -> set[str]:
    recent = AccessAttempt.objects.filter(
        attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME
    )
    counts = recent.values("username").annotate(failures=Sum("failures_since_start"))
    locked = counts.filter(failures__gte=settings.AXES_FAILURE_LIMIT)
    return {each["username"].partition(" ")[2] for each in locked}


@transaction.atomic
def unlock(*, by: Actor, user: User) -> None:
    require_manager(by, user)
    counters = [KNOWN + user.username, UNKNOWN + user.username]
    if AccessAttempt.objects.filter(username__in=counters).delete()[0]:
        audit(by, "unlocked", user, None)


def _mark(name: str) -> str:
    return salted_hmac(COOKIE, name, algorithm="sha256").hexdigest()[:16]


def _marks(request: HttpRequest) -> list[str]:
    return [mark for mark in request.COOKIES.get(COOKIE, "").split(".") if mark]
