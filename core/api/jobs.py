from functools import cache
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.access import CohortViewSet
from core.api.schema import describing
from core.jobs import cancel_job
from core.models import Job
from core.trail import audit_list, audit_view


class JobSerializer(serializers.ModelSerializer[Job]):
    cohort = serializers.CharField(source="cohort.name")
    by = serializers.CharField(source="author")

    class Meta:
        model = Job
        fields = [
            "id",
            "cohort",
            "arguments",
            "status",
            "progress",
            "message",
            "result",
            "by",
            "at",
        ]


class ListedJobSerializer(JobSerializer):
    """Without the result, which can be large. The job's own address has it."""

    class Meta(JobSerializer.Meta):
        fields = [name for name in JobSerializer.Meta.fields if name != "result"]


@cache
def job_giving(dataclass: type) -> Any:
    """A job's serializer that tells the schema what its result is."""
    field = extend_schema_field(describing(dataclass))(type("Result", (serializers.JSONField,), {}))
    result = field(allow_null=True)
    return type(f"{dataclass.__name__}JobSerializer", (JobSerializer,), {"result": result})


def accepted(job: Job) -> Response:
    return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)


class Jobs(mixins.ListModelMixin, mixins.RetrieveModelMixin, CohortViewSet):
    """Background jobs. When learning is `done`, `result.rule_set` is the new rule set's id."""

    model = Job
    related = ("cohort", "by")
    filters = {"cohort": "cohort__name", "status": "status"}
    serializer_class = JobSerializer

    def get_queryset(self) -> QuerySet[Job]:
        jobs = super().get_queryset()
        return jobs.defer("result") if self.action == "list" else jobs

    def get_serializer_class(self) -> type[JobSerializer]:
        return ListedJobSerializer if self.action == "list" else JobSerializer

    def get_serializer(self, *args: Any, **kwargs: Any) -> Any:
        """A job with the argument `patient` shows that patient."""
        if kwargs.get("many") and args:
            cohorts = (job.cohort for job in args[0] if "patient" in job.arguments)
            audit_list(self.user, "the explanations", *cohorts)
        elif args and (code := args[0].arguments.get("patient")):
            for patient in args[0].cohort.patients.filter(code=code):
                audit_view(self.user, patient)
        return super().get_serializer(*args, **kwargs)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stop a job that is queued or running. It stores nothing."""
        job = self.get_object()
        cancel_job(by=self.user, job=job)
        return Response(self.get_serializer(job).data)
