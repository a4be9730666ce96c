from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers

from core.errors import Refusal


class SignInRequired(LoginRequiredMiddleware):
    """Also keeps patients' pages out of the cache of a shared ward computer."""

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
