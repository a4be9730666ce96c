"""The OpenAPI description."""

from functools import cache
from typing import Any

from drf_spectacular.authentication import TokenScheme
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter
from rest_framework_dataclasses.serializers import DataclassSerializer

ERRORS = {
    "400": "Refused. `detail`, or a list under the field's name, says why.",
    "401": "No valid token.",
    "403": "The role does not allow it.",
    "404": "Not found, or not in the caller's cohorts.",
    "409": "Someone else changed it first, or its state does not allow it.",
    "415": "The body is not of a type that this call reads.",
    "503": "The database does not answer. Send the call again.",
}


@cache
def describing(dataclass: type) -> Any:
    """A serializer class that tells the schema what `asdict` makes of this dataclass."""
    meta = type("Meta", (), {"dataclass": dataclass})
    return type(f"{dataclass.__name__}Serializer", (DataclassSerializer,), {"Meta": meta})


class Bearer(TokenScheme):
    target_class = "core.api.tokens.BearerAuthentication"
    name = "bearer"
    priority = 1


class Schema(AutoSchema):
    def get_override_parameters(self) -> list[Any]:
        filters = getattr(self.view, "filters", {}) if self._is_list_view() else {}
        return [OpenApiParameter(name) for name in filters]

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            body = {"application/json": {"schema": {"type": "object"}}}
            for code, description in ERRORS.items():
                operation["responses"].setdefault(
                    code, {"description": description, "content": body}
                )
        return operation
