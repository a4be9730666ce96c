"""Rules beside black-box models and standard scores."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.access import CohortViewSet
from core.api.jobs import JobSerializer, accepted, job_giving
from core.models import Job
from evaluation.comparison.catalogue import MODELS
from evaluation.models import Study
from rules.api.bodies import Body
from rules.comparing import tasks
from rules.comparing.options import MOST_REPEATS, Options
from rules.comparing.results import Comparison, ExplainedPatient

MODEL_NAMES = list(MODELS)
ComparisonJob = job_giving(Comparison)


class Compare(Body):
    models = serializers.ListField(
        child=serializers.ChoiceField(MODEL_NAMES),
        required=False,
        help_text="By default all. The first also tests the groups and fills the grid.",
    )
    repeats = serializers.IntegerField(min_value=1, max_value=MOST_REPEATS, default=1)
    several_outcomes = serializers.BooleanField(
        default=False, help_text="Train the network on shorter horizons and each event type too."
    )
    grid = serializers.BooleanField(default=False, help_text="Over the usual horizons and events.")
    horizons = serializers.ListField(child=serializers.CharField(), required=False)
    definitions = serializers.ListField(
        child=serializers.ListField(child=serializers.CharField()),
        required=False,
        help_text="For the grid: lists of event types.",
    )
    rule_set = serializers.IntegerField(
        min_value=1,
        max_value=2**63 - 1,
        required=False,
        help_text="Compare this rule set, on held-out patients. The look is recorded.",
    )


class ExplainRisk(Body):
    patient = serializers.CharField(help_text="The clinic's id of a development patient.")
    model = serializers.ChoiceField(MODEL_NAMES, required=False, help_text="By default the best.")


class StudyComparisons(CohortViewSet):
    model = Study
    related = ("cohort",)

    @extend_schema(responses=ComparisonJob(many=True))
    @action(detail=True)
    def comparisons(self, request: Request, pk: str) -> Response:
        found = tasks.comparisons(self.user).filter(arguments__study=self.get_object().pk)
        return self.paged(found.select_related("cohort", "by"), JobSerializer)

    @extend_schema(request=Compare, responses={202: ComparisonJob})
    @comparisons.mapping.post
    def compare(self, request: Request, pk: str) -> Response:
        """Start a comparison. It is a job, and has the job's id."""
        study, body = self.get_object(), self.read(Compare)
        rule_set = body.pop("rule_set", None)
        return accepted(
            tasks.start_comparison(
                by=self.user, study=study, options=Options(**body), rule_set=rule_set
            )
        )


class Comparisons(mixins.RetrieveModelMixin, CohortViewSet):
    model = Job
    related = ("cohort", "by")
    serializer_class = ComparisonJob

    def get_queryset(self) -> QuerySet[Any]:
        return super().get_queryset().filter(task=tasks.compare_models.name)

    @extend_schema(request=ExplainRisk, responses={202: job_giving(ExplainedPatient)})
    @action(detail=True, methods=["post"])
    def explain(self, request: Request, pk: str) -> Response:
        """Start a job that says why each of one patient's rows got its risk."""
        comparison, body = self.get_object(), self.read(ExplainRisk)
        return accepted(tasks.start_explaining(by=self.user, comparison=comparison, **body))
