from typing import Any

from django.conf import settings
from django.contrib.auth import logout
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed
from django.shortcuts import redirect, render
from django.utils.cache import add_never_cache_headers

from core.accounts import idling
from core.errors import Refusal

PAGE_METHODS = ("GET", "HEAD", "POST")
BEFORE_TWO_FACTOR = {"login", "logout", "session", "two-factor"}


class SignInRequired(LoginRequiredMiddleware):
    """Also keeps patients' pages out of the cache of a shared ward computer."""

    def process_request(self, request: HttpRequest) -> None:
        if request.user.is_authenticated and not idling.seconds_left(request):
            logout(request)

    def process_view(self, request: Any, view_func: Any, *arguments: Any) -> Any:
        """Pages, the console and the API all take a session's user from here."""
        is_page = getattr(view_func, "login_required", True)
        if request.user.is_authenticated:
            if not idling.is_poll(request):
                idling.note_activity(request)
            if (
                settings.REQUIRE_TWO_FACTOR
                and not request.user.two_factor_since
                and request.resolver_match.view_name not in BEFORE_TWO_FACTOR
            ):
                if is_page and not idling.is_poll(request):
                    return redirect("two-factor")
                request.user = AnonymousUser()
        if is_page and request.method not in PAGE_METHODS:
            return HttpResponseNotAllowed(PAGE_METHODS)
        return super().process_view(request, view_func, *arguments)

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        # htmx would follow a redirect and put the sign-in page where the unsaved edit is.
        if "HX-Request" in request.headers:
            return HttpResponse(status=401)
        return super().handle_no_permission(request, view_func)

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        add_never_cache_headers(response)
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """A refusal that no view expected, such as from an outdated link, still says why."""
        if isinstance(error, Refusal):
            return render(request, "400.html", {"exception": error}, status=400)
        return None
