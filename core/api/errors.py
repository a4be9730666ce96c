from typing import Any

from django.core.exceptions import RequestDataTooBig, TooManyFilesSent
from rest_framework import status
from rest_framework.response import Response
from rest_framework.views import exception_handler

from core.errors import Conflict, Refusal


def answer_error(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, RequestDataTooBig | TooManyFilesSent):
        error = Refusal("The request is too large.")
    if not isinstance(error, Refusal):
        return exception_handler(error, context)
    code = status.HTTP_409_CONFLICT if isinstance(error, Conflict) else status.HTTP_400_BAD_REQUEST
    return Response({"detail": str(error), **error.details()}, code)
