"""A cohort's live side: entries, releases, silence, settings and notifications."""

from dataclasses import asdict
from typing import Any

from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.parsers import JSONParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import DictField, IntegerField

from alerts import configuring, releases, silence
from alerts.api import serializers
from alerts.exporting import export_alerts
from alerts.intake import post_entries
from alerts.models import Policy, Target
from alerts.performance import Performance, performance_of
from alerts.receipts import Receipt
from core.api.access import CohortViewSet
from core.api.schema import describing
from core.downloads import download
from core.errors import Refusal
from core.rights import Right, require
from core.trail import audit_list
from patients.bundles import entries_in
from patients.models import NAME_PATTERN, Cohort
from patients.serializers import PatientSerializer
from rules.api import answers
from rules.models import RuleSet


class LinesParser(JSONParser):
    """Lets NaN through, so that it spoils its own line and not the fever beside it."""

    strict = False


class BundleParser(LinesParser):
    media_type = "application/fhir+json"


class BundleReceipt(describing(Receipt)):  # type: ignore[misc]
    skipped = DictField(child=IntegerField(), help_text="What is no entry, counted by reason.")

    class Meta:
        dataclass = Receipt
        ref_name = "BundleReceipt"


class LiveCohorts(CohortViewSet):
    model = Cohort
    lookup_field = "name"
    lookup_value_regex = NAME_PATTERN

    @extend_schema(request=serializers.EntryLine(many=True), responses=describing(Receipt))
    @action(detail=True, methods=["post"], parser_classes=[LinesParser])
    def entries(self, request: Request, name: str) -> Response:
        """Store diary lines, and judge them at once. Send them again until you get an answer."""
        cohort = self._posting_to(name)
        body: Any = request.data
        lines = [body] if isinstance(body, dict) and "variable" in body else body
        if not isinstance(lines, list):
            raise Refusal('Send a JSON list of {"patient", "time", "variable", "value"}.')
        return Response(asdict(post_entries(by=self.user, cohort=cohort, lines=lines)))

    @extend_schema(request=OpenApiTypes.OBJECT, responses=BundleReceipt)
    @action(detail=True, methods=["post"], parser_classes=[LinesParser, BundleParser])
    def bundles(self, request: Request, name: str) -> Response:
        """The readings of a FHIR R4 Bundle, as entries."""
        cohort = self._posting_to(name)
        entries = entries_in(request.data, cohort)
        receipt = post_entries(by=self.user, cohort=cohort, lines=entries.lines)
        return Response(asdict(receipt) | {"skipped": entries.skipped})

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.BINARY})
    @action(detail=True, url_path="export-alerts")
    def export_alerts(self, request: Request, name: str) -> FileResponse:
        """All the cohort's alerts, live and silent, as CSV."""
        return download(f"{name}-alerts.csv", export_alerts(by=self.user, cohort=self.get_object()))

    @extend_schema(responses=describing(releases.Release)(many=True))
    @action(detail=True)
    def releases(self, request: Request, name: str) -> Response:
        """The rules that watch the cohort, in words. A nurse sees only the live ones."""
        found = releases.releases_for(self.user, self.get_object())
        return self.paged(found, describing(releases.Release))

    @extend_schema(request=serializers.RollBack, responses=answers.Whole)
    @action(detail=True, methods=["post"], url_path="roll-back")
    def roll_back(self, request: Request, name: str) -> Response:
        """Make the previous live release live again, and retire the present one."""
        cohort, body = self.get_object(), self.read(serializers.RollBack)
        return Response(answers.whole(releases.roll_back(by=self.user, cohort=cohort, **body)))

    @extend_schema(responses=serializers.NotReporting(many=True))
    @action(detail=True, url_path="not-reporting")
    def not_reporting(self, request: Request, name: str) -> Response:
        """Patients who have stopped reporting, the latest first."""
        patients = silence.not_reporting(self.listing("the silent patients"))
        return self.paged(patients, serializers.NotReporting)

    @extend_schema(responses=PatientSerializer(many=True))
    @action(detail=True, url_path="unlisted-patients")
    def unlisted(self, request: Request, name: str) -> Response:
        """Ids that live entries brought in the last week, and that no import has described."""
        return self.paged(silence.unlisted(self.listing("the unlisted ids")), PatientSerializer)

    @extend_schema(responses=serializers.UnreadLineSerializer(many=True))
    @action(detail=True, url_path="nameless-lines")
    def nameless(self, request: Request, name: str) -> Response:
        """Live lines of the last week that named no patient."""
        lines = silence.nameless_lines([self.listing("the nameless lines")])
        return self.paged(lines, serializers.UnreadLineSerializer)

    @extend_schema(responses=serializers.AlertSettings)
    @action(detail=True, url_path="alert-settings")
    def policy(self, request: Request, name: str) -> Response:
        """The quiet time, the late limit and the silence limit."""
        return Response(serializers.AlertSettings(Policy.of(self.get_object())).data)

    @extend_schema(request=serializers.AlertSettings, responses=serializers.AlertSettings)
    @policy.mapping.patch
    def change_policy(self, request: Request, name: str) -> Response:
        """Change them, as an admin."""
        cohort, changes = self.get_object(), self.read(serializers.AlertSettings)
        policy = configuring.change_policy(by=self.user, cohort=cohort, **changes)
        return Response(serializers.AlertSettings(policy).data)

    @extend_schema(
        request=serializers.TargetSerializer, responses={201: serializers.NewTargetSerializer}
    )
    @action(detail=True, methods=["post"])
    def targets(self, request: Request, name: str) -> Response:
        """Notify an email address or a webhook. A webhook's `secret` is shown only now."""
        cohort, body = self.get_object(), self.read(serializers.TargetSerializer)
        target = configuring.add_target(by=self.user, cohort=cohort, **body)
        return Response(serializers.NewTargetSerializer(target).data, status.HTTP_201_CREATED)

    def _posting_to(self, name: str) -> Cohort:
        """Not `get_object`, which takes the right to read: a device may only post."""
        require(self.user, Right.POST_ENTRIES)
        return get_object_or_404(self.user.cohorts.all(), name=name)


class Targets(mixins.ListModelMixin, mixins.DestroyModelMixin, CohortViewSet):
    """Where notifications go. For admins."""

    model = Target
    related = ("cohort",)
    filters = {"cohort": "cohort__name"}
    serializer_class = serializers.TargetSerializer

    def perform_destroy(self, instance: Target) -> None:
        configuring.remove_target(by=self.user, target=instance)

    @extend_schema(responses=serializers.NotificationSerializer(many=True))
    @action(detail=True)
    def notifications(self, request: Request, pk: str) -> Response:
        """What was sent there or still waits, newest first."""
        return self.paged(self.get_object().notifications.all(), serializers.NotificationSerializer)

    @extend_schema(request=None, responses={202: serializers.NotificationSerializer})
    @action(detail=True, methods=["post"])
    def trial(self, request: Request, pk: str) -> Response:
        """Send a notification that belongs to no alert."""
        sent = configuring.send_trial(by=self.user, target=self.get_object())
        return Response(serializers.NotificationSerializer(sent).data, status.HTTP_202_ACCEPTED)


class ReleasedRuleSets(CohortViewSet):
    model = RuleSet

    @extend_schema(parameters=[serializers.AlertMode], responses=describing(Performance))
    @action(detail=True)
    def performance(self, request: Request, pk: str) -> Response:
        """Alerts, outcomes and events since release, beside the forecast."""
        rule_set = self.get_object()
        audit_list(self.user, "the events", rule_set.cohort)
        return Response(asdict(performance_of(rule_set, **self.read(serializers.AlertMode))))

    @extend_schema(request=None, responses={201: answers.Whole})
    @action(detail=True, methods=["post"], url_path="study-again")
    def study_again(self, request: Request, pk: str) -> Response:
        """Make a study of today's data, with these rules as its draft."""
        draft = releases.study_again(by=self.user, rule_set=self.get_object())
        return Response(answers.whole(draft), status.HTTP_201_CREATED)
