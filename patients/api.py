from dataclasses import asdict
from typing import Any

import pandas as pd
from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, status
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.access import CohortViewSet
from core.api.schema import describing
from core.downloads import download
from core.rights import Right, require
from core.trail import audit_list
from patients import serializers
from patients.data import CohortData
from patients.exporting import export_cohort, zipped
from patients.forms import uploaded
from patients.importing import import_files
from patients.loading import load_events
from patients.mappings import forget_mapping
from patients.members import create_cohort
from patients.models import NAME_PATTERN, Cohort, Patient
from patients.quality import Quality, assess
from patients.summary import Summary, summarise
from patients.timeline import read_patient
from patients.undoing import undo_import

NUMBER = OpenApiParameter("number", int, OpenApiParameter.PATH)


class Cohorts(mixins.ListModelMixin, mixins.RetrieveModelMixin, CohortViewSet):
    """The cohorts that the caller belongs to."""

    model = Cohort
    serializer_class = serializers.CohortSerializer
    lookup_field = "name"
    lookup_value_regex = NAME_PATTERN

    def create(self, request: Request) -> Response:
        """Make an empty cohort, with the caller as its member."""
        require(self.user, Right.IMPORT)
        cohort = create_cohort(by=self.user, **self.read(serializers.CohortSerializer))
        return Response(self.get_serializer(cohort).data, status.HTTP_201_CREATED)

    @extend_schema(responses=describing(Summary))
    @action(detail=True)
    def summary(self, request: Request, name: str) -> Response:
        """The counts and charts of the cohort's page."""
        return Response(asdict(summarise(self.get_object())))

    @extend_schema(responses=serializers.VariableSerializer(many=True))
    @action(detail=True)
    def variables(self, request: Request, name: str) -> Response:
        """Diary variables and patient attributes."""
        return self.paged(self.get_object().variables.all(), serializers.VariableSerializer)

    @extend_schema(responses=serializers.EventSerializer(many=True))
    @action(detail=True)
    def events(self, request: Request, name: str) -> Response:
        """Events, oldest first."""
        patients = self.listing("the events").patients.all()
        events = load_events(patients)
        events["patient"] = events["patient_id"].map(dict(patients.values_list("pk", "code")))
        return self.paged(_records(events), serializers.EventSerializer)

    @extend_schema(responses=serializers.ImportSerializer(many=True))
    @action(detail=True, parser_classes=[MultiPartParser])
    def imports(self, request: Request, name: str) -> Response:
        """The imports that changed something, newest first."""
        imports = self.get_object().imports.select_related("by")
        return self.paged(imports, serializers.ImportSerializer)

    @extend_schema(request=serializers.UploadSerializer, responses=serializers.OutcomeSerializer)
    @imports.mapping.post
    def upload(self, request: Request, name: str) -> Response:
        """Import files, all or nothing. A new name makes a cohort. A refusal lists `problems`."""
        require(self.user, Right.IMPORT)
        if Cohort.objects.filter(name=name).exists():
            self.get_object()
        body = self.read(serializers.UploadSerializer)
        outcome = import_files(by=self.user, name=name, files=uploaded(body.pop("files")), **body)
        return Response(outcome.as_dict())

    @extend_schema(request=None, responses=serializers.ImportSerializer, parameters=[NUMBER])
    @action(detail=True, methods=["post"], url_path="imports/(?P<number>[0-9]{1,18})/undo")
    def undo(self, request: Request, name: str, number: str) -> Response:
        """Take back what an import added. Studies keep their frozen copies."""
        source = get_object_or_404(self.get_object().imports.all(), pk=number)
        undo_import(by=self.user, source=source)
        return Response(serializers.ImportSerializer(source).data)

    @extend_schema(responses=serializers.MappingSerializer(many=True))
    @action(detail=True)
    def mappings(self, request: Request, name: str) -> Response:
        """Saved choices for reading files, newest first."""
        require(self.user, Right.IMPORT)
        return self.paged(self.get_object().mappings.all(), serializers.MappingSerializer)

    @extend_schema(responses={204: None}, parameters=[NUMBER])
    @action(detail=True, methods=["delete"], url_path="mappings/(?P<number>[0-9]{1,18})")
    def forget(self, request: Request, name: str, number: str) -> Response:
        """Delete a saved mapping."""
        saved = get_object_or_404(self.get_object().mappings.all(), pk=number)
        forget_mapping(by=self.user, saved=saved)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(responses=describing(Quality))
    @action(detail=True)
    def quality(self, request: Request, name: str) -> Response:
        """Missing values, outliers, and events with no diary before them."""
        return Response(asdict(assess(self.listing("the data quality"))))

    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    @action(detail=True)
    def export(self, request: Request, name: str) -> FileResponse:
        """The whole cohort in the folder format, zipped."""
        files = export_cohort(by=self.user, cohort=self.get_object())
        return download(f"{name}.zip", zipped(files))


class Patients(mixins.ListModelMixin, CohortViewSet):
    """The patients of the caller's cohorts."""

    model = Patient
    related = ("cohort",)
    filters = {"cohort": "cohort__name", "patient": "code"}
    serializer_class = serializers.PatientSerializer

    def paginate_queryset(self, queryset: Any) -> Any:
        page: Any = super().paginate_queryset(queryset)
        audit_list(self.user, "the patient list", *(patient.cohort for patient in page))
        return page

    @extend_schema(responses=serializers.TimelineSerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        """A patient's attributes, readings and events."""
        patient = self.get_object()
        data = read_patient(by=self.user, patient=patient)
        attributes = _records(data.patients)[0]
        timeline = {
            **self.get_serializer(patient).data,
            "followup_end": attributes.pop("followup_end"),
            "attributes": attributes,
            "readings": readings_of(data),
            "events": _records(data.events),
        }
        return Response(serializers.TimelineSerializer(timeline).data)


def readings_of(data: CohortData) -> list[dict[str, Any]]:
    readings = _records(data.readings.sort_values("time", kind="stable"))
    for reading in readings:
        number, info = reading["number"], data.variables[reading["variable"]]
        reading["value"] = reading["text"] if number is None else number
        reading["set_aside"] = number is not None and bool(info.is_implausible(number))
    return readings


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))
