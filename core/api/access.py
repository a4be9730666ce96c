"""What a caller can see."""

from typing import Any, ClassVar, cast

from django.db.models import QuerySet
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.permissions import SAFE_METHODS
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer, Serializer
from rest_framework.viewsets import GenericViewSet

from core.errors import Refusal, nearest
from core.models import InCohort, User
from core.trail import audit_list


class WhateverIsAccepted(DefaultContentNegotiation):
    """A call has one kind of answer. DRF would refuse `Accept: text/csv` on a CSV export."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class CohortViewSet(GenericViewSet[Any]):
    """Reaches only what the caller's role may read, in the caller's cohorts."""

    model: ClassVar[type[InCohort]]
    related: ClassVar[tuple[str, ...]] = ()
    # Query parameters that narrow a list, and their lookups.
    filters: ClassVar[dict[str, str]] = {}
    content_negotiation_class = WhateverIsAccepted
    lookup_value_regex = "[0-9]{1,18}"

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def get_queryset(self) -> QuerySet[Any]:
        if getattr(self, "swagger_fake_view", False):
            return self.model.objects.none()
        found = self.model.objects.visible_to(self.user).select_related(*self.related)
        for parameter, lookup in self.filters.items():
            if (value := self.request.query_params.get(parameter)) is not None:
                found = found.none() if "\0" in value else found.filter(**{lookup: value})
        return found

    def listing(self, what: str) -> Any:
        """The cohort or study, for a call that names its patients. The audit trail records it."""
        source = self.get_object()
        audit_list(self.user, what, source)
        return source

    def read(self, serializer: type[BaseSerializer[Any]]) -> Any:
        """The request's body, or for a GET its query, validated."""
        request = self.request
        body = serializer(
            data=request.query_params if request.method in SAFE_METHODS else request.data,
            context=self.get_serializer_context(),
        )
        if (
            isinstance(body, Serializer)
            and request.method not in SAFE_METHODS
            and isinstance(request.data, dict)
        ):
            for name in sorted(request.data.keys() - {*body.fields, "csrfmiddlewaretoken"}):
                raise Refusal(f"This call takes no “{name}”.{nearest(name, body.fields.keys())}")
        body.is_valid(raise_exception=True)
        return body.validated_data

    def paged(self, items: Any, serializer: type[BaseSerializer[Any]]) -> Response:
        return self.get_paginated_response(
            serializer(self.paginate_queryset(items), many=True).data
        )
