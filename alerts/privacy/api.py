"""Exporting and erasing a patient, and who saw them."""

from dataclasses import asdict
from typing import Any

from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from alerts.privacy.erasing import Erased, Erasure, erase_patient, plan_erasure
from alerts.privacy.exporting import export_patient
from alerts.privacy.trail import Erasing, Sighting, erasures, trail_of
from core.api.access import CohortViewSet
from core.api.schema import describing
from core.downloads import download
from core.rights import Right, require
from core.trail import audit_view
from patients.exporting import zipped
from patients.models import NAME_PATTERN, Cohort, Patient


class TypedId(serializers.Serializer[Any]):
    confirm = serializers.CharField(help_text="The clinic's id of this patient.")


class PatientPrivacy(CohortViewSet):
    model = Patient
    related = ("cohort",)

    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    @action(detail=True)
    def export(self, request: Request, pk: str) -> FileResponse:
        """All that is held on the patient: the folder format and a page to read, zipped."""
        files = export_patient(by=self.user, patient=self.get_object())
        return download(f"patient-{pk}.zip", zipped(files))

    @extend_schema(responses=describing(Erasure))
    @action(detail=True)
    def erasure(self, request: Request, pk: str) -> Response:
        """What erasing the patient would do. For admins."""
        patient = self.get_object()
        erasure = plan_erasure(by=self.user, patient=patient)
        audit_view(self.user, patient)
        return Response(asdict(erasure))

    @extend_schema(request=TypedId, responses=describing(Erased))
    @erasure.mapping.post
    def erase(self, request: Request, pk: str) -> Response:
        """Erase the patient, also from studies. It cannot be undone. For admins."""
        require(self.user, Right.MANAGE)
        patient, body = self.get_object(), self.read(TypedId)
        return Response(asdict(erase_patient(by=self.user, patient=patient, **body)))

    @extend_schema(responses=describing(Sighting)(many=True))
    @action(detail=True)
    def trail(self, request: Request, pk: str) -> Response:
        """Who viewed or exported the patient, newest first, also after erasure. For admins."""
        records: Any = self.paginate_queryset(trail_of(by=self.user, number=int(pk)).records)
        return self.get_paginated_response([asdict(Sighting.of(each)) for each in records])


class CohortPrivacy(CohortViewSet):
    model = Cohort
    lookup_field = "name"
    lookup_value_regex = NAME_PATTERN

    @extend_schema(responses=describing(Erasing)(many=True))
    @action(detail=True)
    def erasures(self, request: Request, name: str) -> Response:
        """Who erased a patient, and when. For admins."""
        records: Any = self.paginate_queryset(erasures(by=self.user, cohort=self.get_object()))
        return self.get_paginated_response([asdict(Erasing.of(each)) for each in records])
