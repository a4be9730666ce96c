from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.access import CohortViewSet
from core.api.jobs import accepted, job_giving
from core.api.schema import describing
from evaluation.assessment.choices import DEFAULT_MARGIN, Choices
from evaluation.assessment.classifiers import Model
from evaluation.assessment.groups import Group
from evaluation.assessment.jobs import offered_groups, searches, start_search
from evaluation.assessment.results import Assessment
from evaluation.models import Study


class AssessmentChoicesSerializer(serializers.Serializer[Any]):
    model = serializers.ChoiceField([each.value for each in Model], required=False)
    groups = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="Groups or ungrouped variables to choose among. Empty means all groups.",
    )
    always = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Those in every assessment."
    )
    margin = serializers.FloatField(
        default=DEFAULT_MARGIN, help_text="The loss of AUC that matters."
    )
    stepwise = serializers.BooleanField(default=False, help_text="Also for a few groups.")


class StudyAssessments(CohortViewSet):
    model = Study
    related = ("cohort",)

    @extend_schema(responses=describing(Group)(many=True))
    @action(detail=True, pagination_class=None)
    def groups(self, request: Request, pk: str) -> Response:
        """What an assessment can consist of. An ungrouped variable is not `declared`."""
        return Response(list(map(asdict, offered_groups(self.get_object()))))

    @extend_schema(responses=job_giving(Assessment)(many=True))
    @action(detail=True)
    def assessments(self, request: Request, pk: str) -> Response:
        """The study's searches for the shortest assessment, newest first."""
        found = searches(self.user).filter(arguments__study=self.get_object().pk)
        return self.paged(found, job_giving(Assessment))

    @extend_schema(request=AssessmentChoicesSerializer, responses={202: job_giving(Assessment)})
    @assessments.mapping.post
    def search(self, request: Request, pk: str) -> Response:
        """Start a search for the fewest groups of variables that predict as well as all."""
        study, choices = self.get_object(), Choices(**self.read(AssessmentChoicesSerializer))
        return accepted(start_search(by=self.user, study=study, choices=choices))
