"""Correcting a patient's readings, and recording events."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from alerts import records
from alerts.api import serializers
from core.api.access import CohortViewSet
from core.trail import audit_view
from patients.models import Patient

READING = r"readings/(?P<reading>[0-9]{1,18})"
CHANGES_A_READING: dict[str, Any] = {
    "parameters": [OpenApiParameter("reading", int, "path")],
    "responses": {201: serializers.CorrectionSerializer},
}


class PatientRecords(CohortViewSet):
    model = Patient
    related = ("cohort",)

    @extend_schema(responses=serializers.StoredReading(many=True))
    @action(detail=True)
    def readings(self, request: Request, pk: str) -> Response:
        """Readings with their ids, newest first."""
        readings = records.read_readings(by=self.user, patient=self.get_object())
        return self.paged(readings, serializers.StoredReading)

    @extend_schema(request=serializers.NewValue, **CHANGES_A_READING)
    @action(detail=True, methods=["post"], url_path=f"{READING}/correct")
    def correct(self, request: Request, pk: str, reading: str) -> Response:
        """Give a reading another value. The rules judge it again."""
        return self._correct(reading, serializers.NewValue)

    @extend_schema(request=serializers.Withdrawal, **CHANGES_A_READING)
    @action(detail=True, methods=["post"], url_path=f"{READING}/withdraw")
    def withdraw(self, request: Request, pk: str, reading: str) -> Response:
        """Take a reading back. An alert that it raised stands."""
        return self._correct(reading, serializers.Withdrawal)

    @extend_schema(responses=serializers.CorrectionSerializer(many=True))
    @action(detail=True)
    def corrections(self, request: Request, pk: str) -> Response:
        """What was corrected or withdrawn, by whom and why."""
        patient = self.get_object()
        audit_view(self.user, patient)
        found = patient.corrections.select_related("by", "variable")
        return self.paged(found, serializers.CorrectionSerializer)

    @extend_schema(request=serializers.NewEvent, responses={201: serializers.StoredEvent})
    @action(detail=True, methods=["post"])
    def events(self, request: Request, pk: str) -> Response:
        """Record an event, such as an unplanned visit. Send it again to add its end."""
        patient, body = self.get_object(), self.read(serializers.NewEvent)
        event = records.record_event(by=self.user, patient=patient, **body)
        return Response(serializers.StoredEvent(event).data, status.HTTP_201_CREATED)

    def _correct(self, pk: str, body: type[serializers.Withdrawal]) -> Response:
        reading = get_object_or_404(self.get_object().readings.all(), pk=pk)
        correction = records.correct_reading(by=self.user, reading=reading, **self.read(body))
        audit_view(self.user, reading.patient)
        return Response(serializers.CorrectionSerializer(correction).data, status.HTTP_201_CREATED)
