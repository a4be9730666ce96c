from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import RequestDataTooBig, TooManyFilesSent
from django.http import Http404, HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework import status
from rest_framework.exceptions import NotFound
from rest_framework.response import Response
from rest_framework.views import exception_handler

from core.errors import Conflict, Refusal


def answer_error(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, RequestDataTooBig | TooManyFilesSent | RecursionError):
        error = Refusal("The request is too large, or nested too deeply.")
    if isinstance(error, Http404):
        error = NotFound("This does not exist, or is not in your cohorts.")
    if not isinstance(error, Refusal):
        return exception_handler(error, context)
    code = status.HTTP_409_CONFLICT if isinstance(error, Conflict) else status.HTTP_400_BAD_REQUEST
    return Response({"detail": str(error), **error.details()}, code)


@csrf_exempt
@login_not_required
def no_such_call(request: HttpRequest) -> JsonResponse:
    """Also for a missing slash: a redirect would turn a POST into a GET."""
    detail = "There is no such call. Addresses end in a slash, and /api/v1/docs/ lists them."
    return JsonResponse({"detail": detail}, status=status.HTTP_404_NOT_FOUND)
