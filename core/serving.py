"""The outside of every request: health probes, the request log, and the answer to a fault."""

import logging
import sys
import time
from collections.abc import Callable

from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers

from core.repeating import DATABASE_FAULTS

log = logging.getLogger(__name__)
Handler = Callable[[HttpRequest], HttpResponseBase]
RETRY_SECONDS = 10
NO_DATABASE = (
    "The database does not answer, so no entry is taken and no alert is raised or shown. "
    "What was confirmed before is safe. Your last step may not have been saved: "
    "try again in a moment, and tell your admin if this lasts."
)
BROKEN = "The last step was not completed. Try it again, and tell your admin if it keeps failing."


def answer_probes(get_response: Handler) -> Handler:
    """Before the checks of host and scheme, since a probe calls a bare address without TLS."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path == "/health/live/":
            answer = JsonResponse({"status": "ok"})
        elif request.path == "/health/ready/":
            answer = _readiness()
        else:
            return get_response(request)
        add_never_cache_headers(answer)
        return answer

    return middleware


def log_requests(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        start = time.perf_counter()
        answer = get_response(request)
        taken = round(1000 * (time.perf_counter() - start))
        facts = {"request": request, "status_code": answer.status_code, "milliseconds": taken}
        log.info("Answered", extra=facts)
        return answer

    return middleware


def server_error(request: HttpRequest) -> HttpResponse:
    """It asks the database nothing, not even who is signed in."""
    is_down = isinstance(sys.exception(), DATABASE_FAULTS)
    reason, status = (NO_DATABASE, 503) if is_down else (BROKEN, 500)
    headers = {"Retry-After": str(RETRY_SECONDS)} if is_down else {}
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": reason}, status=status, headers=headers)
    page = render_to_string("500.html", {"reason": reason, "is_down": is_down})
    return HttpResponse(page, status=status, headers=headers)


def _readiness() -> JsonResponse:
    """Redis is left out: entries and alerts go on without it."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DATABASE_FAULTS:
        return JsonResponse({"status": "The database does not answer."}, status=503)
    return JsonResponse({"status": "ok"})
