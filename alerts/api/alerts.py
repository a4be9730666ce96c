"""Reading and working alerts."""

from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet, prefetch_related_objects
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from alerts import working
from alerts.api import serializers
from alerts.health import troubles
from alerts.models import Alert
from alerts.worklist import alerts_for, recent_diary, trend
from core.api.access import CohortViewSet
from core.rights import Right, require
from core.trail import audit_list, audit_view
from patients.api import readings_of
from rules.models import State


@extend_schema_view(list=extend_schema(parameters=[serializers.AlertMode]))
class Alerts(mixins.ListModelMixin, CohortViewSet):
    """Open alerts first, by urgency and deadline. `mode=silent` lists a silent release's."""

    model = Alert
    filters = {"cohort": "cohort__name", "patient": "patient__code", "state": "state"}
    serializer_class = serializers.AlertSerializer

    def get_queryset(self) -> QuerySet[Alert]:
        if getattr(self, "swagger_fake_view", False):
            return super().get_queryset()
        silent = (
            None if self.detail else self.read(serializers.AlertMode).get("mode") == State.SILENT
        )
        return alerts_for(self.user, silent=silent) & super().get_queryset()

    def paginate_queryset(self, queryset: Any) -> Any:
        page: Any = super().paginate_queryset(queryset)
        audit_list(self.user, "the alerts", *(alert.cohort for alert in page))
        return page

    @extend_schema(responses=serializers.WholeAlertSerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        """With what happened to it, and the recent readings of what its rules read."""
        alert = self.get_object()
        prefetch_related_objects([alert], "activities__by")
        alert.trend = readings_of(trend(alert, recent_diary(by=self.user, alert=alert)))
        return Response(serializers.WholeAlertSerializer(alert).data)

    @extend_schema(request=serializers.Claim)
    @action(detail=True, methods=["post"])
    def claim(self, request: Request, pk: str) -> Response:
        """Make it yours. If someone else was first, the answer is 409."""
        return self._work(working.claim_alert, serializers.Claim)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="hand-back")
    def hand_back(self, request: Request, pk: str) -> Response:
        """Give up your claim."""
        return self._work(working.hand_back_alert)

    @extend_schema(request=serializers.Snooze)
    @action(detail=True, methods=["post"])
    def snooze(self, request: Request, pk: str) -> Response:
        """Set it aside. Its deadline, or something more urgent, wakes it."""
        return self._work(working.snooze_alert, serializers.Snooze)

    @extend_schema(request=serializers.Note)
    @action(detail=True, methods=["post"])
    def note(self, request: Request, pk: str) -> Response:
        """Add a note."""
        return self._work(working.add_note, serializers.Note)

    @extend_schema(request=serializers.Close)
    @action(detail=True, methods=["post"])
    def close(self, request: Request, pk: str) -> Response:
        """End the episode with an outcome."""
        return self._work(working.close_alert, serializers.Close)

    @extend_schema(responses=serializers.Health)
    @action(detail=False)
    def health(self, request: Request) -> Response:
        """What has stalled. With nothing, deadlines, notifications and jobs are all running."""
        require(self.user, Right.READ_PATIENTS)
        return Response({"troubles": troubles(self.user)})

    def _work(self, write: Callable[..., None], body: Any = None) -> Response:
        write(by=self.user, alert=self.get_object(), **(self.read(body) if body else {}))
        alert = self.get_object()
        audit_view(self.user, alert.patient)
        return Response(self.get_serializer(alert).data)
