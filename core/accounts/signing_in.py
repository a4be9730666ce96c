"""The one check of a password and a code. No session exists until both are right."""

from typing import Any

from axes.handlers.proxy import AxesProxyHandler
from django.conf import settings
from django.contrib.auth import user_logged_in, user_logged_out
from django.contrib.auth.backends import ModelBackend
from django.dispatch import receiver
from django.http import HttpRequest

from core.accounts import idling, two_factor
from core.models import User, audit


class Backend(ModelBackend):
    def authenticate(
        self,
        request: Any,
        username: str | None = None,
        password: str | None = None,
        **more: Any,
    ) -> User | None:
        user = super().authenticate(request, username, password)
        if user and (not user.two_factor_since or two_factor.accepts(user, more.get("code", ""))):
            return user
        # A name that nobody has is not recorded: it is often a password in the wrong field.
        if named := User.objects.filter(username=username or "").first():
            wrong = "code" if user else "password" if named.is_active else "inactive"
            audit(named, "failed to sign in as", named, None, cause=wrong, **_origin(request))
            failures = AxesProxyHandler.get_failures(request, {"username": username}) + 1
            if failures >= settings.AXES_FAILURE_LIMIT:
                audit(named, "was locked out as", named, None)
        return None


@receiver(user_logged_in)
def _signed_in(request: HttpRequest, user: User, **signal: Any) -> None:
    idling.note_activity(request)
    request.session.clear_expired()
    audit(user, "signed in as", user, None, **_origin(request))


@receiver(user_logged_out)
def _signed_out(request: HttpRequest, user: User | None, **signal: Any) -> None:
    if user:
        action = "signed out as" if idling.seconds_left(request) else "timed out as"
        audit(user, action, user, None)


def _origin(request: HttpRequest) -> dict[str, str]:
    """Behind the proxy, only the last address is the proxy's own word."""
    forwarded = settings.SECURE_PROXY_SSL_HEADER and request.headers.get("X-Forwarded-For")
    address = forwarded or request.META.get("REMOTE_ADDR", "")
    return {"address": address.rpartition(",")[2].strip()[:45]}
