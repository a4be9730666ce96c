"""Editing, judging and signing off a rule set."""

from dataclasses import asdict

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, status
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.access import CohortViewSet
from core.api.jobs import JobSerializer, accepted
from core.api.schema import describing
from evaluation.models import Study
from rules import editing, signoff, tasks
from rules.api import answers, bodies
from rules.exporting import rules_file
from rules.held_out import check_held_out, looks_at_cohort
from rules.language.parser import parse_rule
from rules.models import Look, RuleSet, State, Status
from rules.report import Report, report_on
from rules.verdicts import give_verdict, opinions_seen_by
from rules.workbench import Workbench


class RuleSets(mixins.ListModelMixin, CohortViewSet):
    """Rule sets. A call that changes one answers with it as it is now."""

    model = RuleSet
    related = ("cohort", "study", "by")
    filters = {"cohort": "cohort__name", "state": "state"}
    serializer_class = answers.Listed

    @extend_schema(responses=answers.Whole)
    def retrieve(self, request: Request, pk: str) -> Response:
        return Response(answers.whole(self.get_object()))

    @extend_schema(request=bodies.AddRule, responses={201: answers.Whole})
    @action(detail=True, methods=["post"])
    def rules(self, request: Request, pk: str) -> Response:
        """Add an accepted rule."""
        rule_set, body = self.get_object(), self.read(bodies.AddRule)
        rules = [parse_rule(body["rule"])]
        editing.add_rules(by=self.user, rule_set=rule_set, rules=rules, reason=body["reason"])
        return Response(answers.whole(rule_set), status.HTTP_201_CREATED)

    @extend_schema(
        request=bodies.ChangeRule,
        responses=answers.Whole,
        parameters=[OpenApiParameter("key", int, "path")],
    )
    @action(detail=True, methods=["patch"], url_path="rules/(?P<key>[0-9]{1,9})")
    def change_rule(self, request: Request, pk: str, key: str) -> Response:
        """Accept, remove, restore or rewrite a rule."""
        rule_set, body = self.get_object(), self.read(bodies.ChangeRule)
        editing.change_rule(
            by=self.user,
            rule_set=rule_set,
            key=int(key),
            version=body["version"],
            rule=parse_rule(body["rule"]) if "rule" in body else None,
            status=Status(body["status"]) if "status" in body else None,
            reason=body["reason"],
        )
        return Response(answers.whole(rule_set))

    @extend_schema(responses=answers.Save(many=True))
    @action(detail=True)
    def versions(self, request: Request, pk: str) -> Response:
        """Every save, newest first, with who made it and when."""
        return self.paged(self.get_object().versions.select_related("by"), answers.Save)

    @extend_schema(parameters=[bodies.Pair], responses=answers.Change(many=True))
    @action(detail=True)
    def differences(self, request: Request, pk: str) -> Response:
        """The rules that differ between two versions."""
        rule_set, pair = self.get_object(), self.read(bodies.Pair)
        old, new = (editing.version_numbered(rule_set, pair[side]) for side in ("old", "new"))
        return self.paged(editing.differences(old, new), answers.Change)

    @extend_schema(request=bodies.Restore, responses=answers.Whole)
    @action(detail=True, methods=["post"])
    def restore(self, request: Request, pk: str) -> Response:
        """Go back to an earlier version, as a new one."""
        rule_set = self.get_object()
        editing.restore_version(by=self.user, rule_set=rule_set, **self.read(bodies.Restore))
        return Response(answers.whole(rule_set))

    @extend_schema(request=bodies.Copy, responses={201: answers.Whole})
    @action(detail=True, methods=["post"])
    def copy(self, request: Request, pk: str) -> Response:
        """Make a new draft of the rules."""
        rule_set = self.get_object()
        wanted = self.read(bodies.Copy).get("study", rule_set.study_id)
        study = get_object_or_404(Study.objects.filter(cohort=rule_set.cohort_id), pk=wanted)
        draft = editing.copy_rule_set(by=self.user, rule_set=rule_set, study=study)
        return Response(answers.whole(draft), status.HTTP_201_CREATED)

    @extend_schema(request=bodies.Learn, responses={202: JobSerializer})
    @action(detail=True, methods=["post"])
    def learn(self, request: Request, pk: str) -> Response:
        """Learn a new rule set that keeps the accepted rules, and covers what they miss."""
        rule_set, steering = self.get_object(), tasks.Steering(**self.read(bodies.Learn))
        return accepted(
            tasks.start_learning(
                by=self.user, study=rule_set.study, steering=steering, keep=rule_set
            )
        )

    @extend_schema(request=None, responses={202: JobSerializer})
    @action(detail=True, methods=["post"], url_path="find-rule")
    def find_rule(self, request: Request, pk: str) -> Response:
        """Propose one more rule in this draft, for the events still missed."""
        return accepted(tasks.start_finding_rule(by=self.user, rule_set=self.get_object()))

    @extend_schema(responses=answers.Opinions(many=True))
    @action(detail=True)
    def verdicts(self, request: Request, pk: str) -> Response:
        """Verdicts by rule. A reviewer sees the others' on a rule after giving their own."""
        return self.paged(opinions_seen_by(self.user, self.get_object()), answers.Opinions)

    @extend_schema(request=bodies.GiveVerdict, responses={201: answers.Opinion})
    @verdicts.mapping.post
    def give_verdict(self, request: Request, pk: str) -> Response:
        """Judge a rule, or settle a disagreement on it."""
        verdict = give_verdict(
            by=self.user, rule_set=self.get_object(), **self.read(bodies.GiveVerdict)
        )
        return Response(answers.Opinion(verdict).data, status.HTTP_201_CREATED)

    @extend_schema(request=bodies.Seen, responses=answers.Checked)
    @action(detail=True, methods=["post"], url_path="check")
    def check_held_out(self, request: Request, pk: str) -> Response:
        """Figures on held-out patients. Each look is recorded."""
        rule_set = self.get_object()
        result = dict(
            check_held_out(by=self.user, rule_set=rule_set, **self.read(bodies.Seen)).result
        )
        return Response(result.pop("figures") | result | {"looks": looks_at_cohort(rule_set)})

    @extend_schema(responses=answers.Looked(many=True))
    @action(detail=True)
    def looks(self, request: Request, pk: str) -> Response:
        """Earlier checks of this rule set, newest first."""
        looks = Look.objects.filter(version__rule_set=self.get_object()).select_related(
            "by", "version"
        )
        return self.paged(looks, answers.Looked)

    @extend_schema(request=bodies.Move, responses=answers.Whole)
    @action(detail=True, methods=["post"])
    def submit(self, request: Request, pk: str) -> Response:
        """Submit checked rules. If they lose to never alerting, this takes a `reason`."""
        return self._move(State.SUBMITTED)

    @extend_schema(request=bodies.Move, responses=answers.Whole)
    @action(detail=True, methods=["post"])
    def approve(self, request: Request, pk: str) -> Response:
        """Approve, as a reviewer who neither edited nor submitted the rules."""
        return self._move(State.APPROVED)

    @extend_schema(request=bodies.Move, responses=answers.Whole)
    @action(detail=True, methods=["post"], url_path="send-back")
    def send_back(self, request: Request, pk: str) -> Response:
        """Return submitted rules to draft."""
        return self._move(State.DRAFT)

    @extend_schema(request=bodies.Release, responses=answers.Whole)
    @action(detail=True, methods=["post"])
    def release(self, request: Request, pk: str) -> Response:
        """Release approved rules. The cohort's earlier release of that mode is retired."""
        return self._move(None)

    @extend_schema(request=bodies.Move, responses=answers.Whole)
    @action(detail=True, methods=["post"])
    def retire(self, request: Request, pk: str) -> Response:
        return self._move(State.RETIRED)

    @extend_schema(parameters=[bodies.Margin], responses=describing(Report))
    @action(detail=True)
    def report(self, request: Request, pk: str) -> Response:
        """The figures of the validation report. `margin` sizes a prospective study."""
        rule_set = self.get_object()
        return Response(
            asdict(report_on(rule_set, Workbench(rule_set.study), **self.read(bodies.Margin)))
        )

    @extend_schema(responses={(200, "text/plain"): OpenApiTypes.STR})
    @action(detail=True)
    def text(self, request: Request, pk: str) -> HttpResponse:
        """The rules as a text file."""
        return rules_file(self.get_object(), as_json=False)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def json(self, request: Request, pk: str) -> HttpResponse:
        """The rules as a JSON file."""
        return rules_file(self.get_object(), as_json=True)

    def _move(self, to: State | None) -> Response:
        rule_set, body = self.get_object(), self.read(bodies.Move if to else bodies.Release)
        signoff.move(by=self.user, rule_set=rule_set, to=to or State(body.pop("mode")), **body)
        return Response(answers.whole(rule_set))
