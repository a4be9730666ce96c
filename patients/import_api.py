"""The API for uploads that wait for confirmation, and for changing variables."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.access import CohortViewSet
from core.rights import Right, require
from patients import serializers, uploads
from patients.curating import describe_variable, merge_variables
from patients.files.options import Options
from patients.files.settings import Settings
from patients.forms import uploaded
from patients.models import Upload, Variable


class Uploads(mixins.ListModelMixin, mixins.RetrieveModelMixin, CohortViewSet):
    """The caller's files that wait for confirmation. Ask again while `job.status` is open."""

    serializer_class = serializers.WaitingUploadSerializer

    def get_queryset(self) -> QuerySet[Any]:
        if getattr(self, "swagger_fake_view", False):
            return Upload.objects.none()
        return uploads.uploads_of(self.user)

    @extend_schema(
        request={"multipart/form-data": serializers.NewUploadSerializer},
        responses={201: serializers.WaitingUploadSerializer},
    )
    def create(self, request: Request) -> Response:
        """Read files into a `preview`. Nothing is added to the cohort, which may be new."""
        require(self.user, Right.IMPORT)
        body = self.read(serializers.NewUploadSerializer)
        settings = Settings(*(body.pop(key, None) for key in ("step", "time_zone", "simulated")))
        name, files = body.pop("cohort"), uploaded(body.pop("files"))
        upload = uploads.start_upload(
            by=self.user, name=name, files=files, settings=settings, options=Options(**body)
        )
        return Response(self.get_serializer(upload).data, status.HTTP_201_CREATED)

    @extend_schema(request=serializers.OptionsSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change choices, and read the files again."""
        upload = self.get_object()
        options = Options(**upload.options | self.read(serializers.OptionsSerializer))
        upload = uploads.revise_upload(by=self.user, upload=upload, options=options)
        return Response(self.get_serializer(upload).data)

    @extend_schema(request=serializers.ConfirmationSerializer)
    @action(detail=True, methods=["post"])
    def confirm(self, request: Request, pk: str) -> Response:
        """Import the files as previewed. It ends with an `outcome` or a `refusal`."""
        upload, body = self.get_object(), self.read(serializers.ConfirmationSerializer)
        upload = uploads.confirm_upload(by=self.user, upload=upload, **body)
        return Response(self.get_serializer(upload).data)

    def destroy(self, request: Request, pk: str) -> Response:
        """Delete the files, and stop their job."""
        uploads.discard_upload(by=self.user, upload=self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)


class Variables(mixins.RetrieveModelMixin, CohortViewSet):
    """A change that would alter a released rule is refused."""

    model = Variable
    serializer_class = serializers.VariableSerializer

    def partial_update(self, request: Request, pk: str) -> Response:
        """Change the label, group, unit, range or direction. Values are not converted."""
        variable, body = self.get_object(), self.read(serializers.VariableSerializer)
        variable = describe_variable(by=self.user, variable=variable, **body)
        return Response(self.get_serializer(variable).data)

    @extend_schema(request=serializers.MergeSerializer)
    @action(detail=True, methods=["post"])
    def merge(self, request: Request, pk: str) -> Response:
        """Move its values into another variable, which then takes this spelling too."""
        variable = self.get_object()
        into = get_object_or_404(
            self.get_queryset(), pk=self.read(serializers.MergeSerializer)["into"]
        )
        return Response(
            self.get_serializer(merge_variables(by=self.user, variable=variable, into=into)).data
        )
