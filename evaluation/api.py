from dataclasses import asdict
from typing import Any

from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers, status
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.access import CohortViewSet
from core.api.schema import describing
from core.downloads import download
from core.rights import Right, require
from evaluation.actions import SETTINGS, create_study, refresh_study
from evaluation.exporting import WRITERS, export_study
from evaluation.frozen import open_study
from evaluation.labels import LeftOut
from evaluation.models import Study
from patients.models import Cohort


class StudySerializer(serializers.ModelSerializer[Study]):
    cohort = serializers.CharField(source="cohort.name")
    simulated = serializers.BooleanField(source="cohort.simulated", read_only=True)
    event_types = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Empty means all."
    )
    by = serializers.CharField(source="author", read_only=True)

    class Meta:
        model = Study
        fields = [
            "id",
            "cohort",
            "simulated",
            *SETTINGS,
            "by",
            "at",
            "erased_patients",
            "erased_at",
        ]


class StudyDetailSerializer(StudySerializer):
    development_patients = serializers.SerializerMethodField()
    held_out_patients = serializers.SerializerMethodField()
    left_out = serializers.SerializerMethodField()

    class Meta(StudySerializer.Meta):
        fields = [
            *StudySerializer.Meta.fields,
            "development_patients",
            "held_out_patients",
            "left_out",
        ]

    def get_development_patients(self, study: Study) -> int:
        return int(open_study(study).development.patients.sum())

    def get_held_out_patients(self, study: Study) -> int:
        return int(open_study(study).held_out.patients.sum())

    @extend_schema_field(describing(LeftOut))
    def get_left_out(self, study: Study) -> Any:
        return asdict(open_study(study).labels.left_out)


class ExportSerializer(serializers.Serializer[Any]):
    format = serializers.ChoiceField(list(WRITERS))
    held_out = serializers.BooleanField(
        default=False, help_text="Add the held-out patients, who from then on count as seen."
    )


class Studies(mixins.ListModelMixin, CohortViewSet):
    """Questions put to frozen copies of a cohort's data."""

    model = Study
    related = ("cohort", "by")
    filters = {"cohort": "cohort__name"}
    serializer_class = StudySerializer

    @extend_schema(responses=StudyDetailSerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        return Response(StudyDetailSerializer(self.get_object()).data)

    @extend_schema(responses={201: StudyDetailSerializer})
    def create(self, request: Request) -> Response:
        """Freeze the cohort's data, and hold out patients."""
        require(self.user, Right.STUDY)
        settings = self.read(StudySerializer)
        cohort = get_object_or_404(Cohort.objects.visible_to(self.user), **settings.pop("cohort"))
        study = create_study(by=self.user, cohort=cohort, **settings)
        return Response(StudyDetailSerializer(study).data, status.HTTP_201_CREATED)

    @extend_schema(request=None, responses={201: StudyDetailSerializer})
    @action(detail=True, methods=["post"])
    def refresh(self, request: Request, pk: str) -> Response:
        """Make a new study with the same settings, on today's data."""
        study = refresh_study(by=self.user, study=self.get_object())
        return Response(StudyDetailSerializer(study).data, status.HTTP_201_CREATED)

    @extend_schema(request=ExportSerializer, responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=True, methods=["post"])
    def export(self, request: Request, pk: str) -> FileResponse:
        """The labelled rows of the development patients."""
        study, body = self.get_object(), self.read(ExportSerializer)
        data = export_study(by=self.user, study=study, **body)
        return download(f"study-{pk}.{body['format']}", data)
