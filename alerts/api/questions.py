"""A patient's next questions, and the set-ups that choose them."""

from dataclasses import asdict

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from alerts.questionnaires import Replay, use_questionnaire
from alerts.questions import NextQuestions, read_next_questions
from alerts.tasks import start_fitting
from core.api.access import CohortViewSet
from core.api.jobs import JobSerializer, accepted
from core.api.schema import describing
from patients.files.variables import LONGEST_NAME
from patients.models import NAME_PATTERN, Cohort, Questionnaire
from patients.questionnaires.profiles import Fit
from patients.questionnaires.set_up import SetUp


def stored(dataclass: type, *, allow_null: bool = False) -> serializers.JSONField:
    """A field that holds what `asdict` made of this dataclass."""
    field = type("Stored", (serializers.JSONField,), {})
    described: type[serializers.JSONField] = extend_schema_field(describing(dataclass))(field)
    return described(allow_null=allow_null)


class WhoseQuestions(serializers.Serializer[None]):
    patient = serializers.CharField(max_length=LONGEST_NAME, help_text="The clinic's id.")


class QuestionnaireSerializer(serializers.ModelSerializer[Questionnaire]):
    cohort = serializers.CharField(source="cohort.name")
    by = serializers.CharField(source="author")
    set_up = stored(SetUp)
    fit = stored(Fit)
    replay = stored(Replay, allow_null=True)

    class Meta:
        model = Questionnaire
        fields = ["id", "cohort", "in_use", "set_up", "fit", "replay", "by", "at"]


class CohortQuestions(CohortViewSet):
    model = Cohort
    lookup_field = "name"
    lookup_value_regex = NAME_PATTERN

    @extend_schema(parameters=[WhoseQuestions], responses=describing(NextQuestions))
    @action(detail=True, url_path="next-questions")
    def next_questions(self, request: Request, name: str) -> Response:
        """What to ask a patient now. A device may call it."""
        cohort = get_object_or_404(self.user.cohorts.all(), name=name)
        code = self.read(WhoseQuestions)["patient"]
        return Response(asdict(read_next_questions(by=self.user, cohort=cohort, code=code)))

    @extend_schema(request=describing(SetUp), responses={202: JobSerializer})
    @action(detail=True, methods=["post"])
    def questionnaires(self, request: Request, name: str) -> Response:
        """Fit a set-up and replay it. The job's `result.questionnaire` is its id."""
        cohort, set_up = self.get_object(), self.read(describing(SetUp))
        return accepted(start_fitting(by=self.user, cohort=cohort, set_up=set_up))


class Questionnaires(mixins.ListModelMixin, mixins.RetrieveModelMixin, CohortViewSet):
    """Fitted set-ups for choosing questions, each with its clusters and its replay."""

    model = Questionnaire
    related = ("cohort", "by")
    filters = {"cohort": "cohort__name"}
    serializer_class = QuestionnaireSerializer

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def use(self, request: Request, pk: str) -> Response:
        """Choose patients' questions with this one, in place of any other."""
        return self._set(in_use=True)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def stop(self, request: Request, pk: str) -> Response:
        """Stop using it. The released rules and each patient's own answers then decide."""
        return self._set(in_use=False)

    def _set(self, *, in_use: bool) -> Response:
        questionnaire = self.get_object()
        use_questionnaire(by=self.user, questionnaire=questionnaire, in_use=in_use)
        return Response(QuestionnaireSerializer(questionnaire).data)
