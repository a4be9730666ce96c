"""Trying rules on a study's development patients, and the ways to a new rule set."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.access import CohortViewSet
from core.api.jobs import JobSerializer, accepted
from core.api.schema import describing
from evaluation.figures import Figures
from evaluation.models import Study, check_miss_cost
from patients.clock import Duration
from rules import tasks
from rules.api import answers, bodies
from rules.baseline import Mapped, create_baseline, proposed_mapping
from rules.editing import checked, read_rules, write_rule_set
from rules.insight.advice import Advice, advise
from rules.insight.cases import Cases, Effect, cases_of, effect_of
from rules.insight.explanation import explain
from rules.insight.mentions import mentions_of
from rules.insight.scoring import fresh_figures, workload
from rules.insight.thresholds import Position, sweep
from rules.language.parser import parse_rule
from rules.language.printer import rule_text
from rules.standard_drafts import Offer, create_standard, offers
from rules.standards import Choice
from rules.workbench import Firing, Workbench

NOTES_GIVEN = 100


class StudyRules(CohortViewSet):
    model = Study
    related = ("cohort",)

    @extend_schema(request=bodies.Score, responses=describing(Figures))
    @action(detail=True, methods=["post"])
    def score(self, request: Request, pk: str) -> Response:
        """Figures on development patients. Stores nothing."""
        bench, body = Workbench(self.get_object()), self.read(bodies.Score)
        cost = check_miss_cost(body.get("miss_cost", bench.study.miss_cost))
        rules = read_rules(body["rules"], bench.study)
        return Response(fresh_figures(bench.scorer.varied(miss_cost=cost), rules).as_dict())

    @extend_schema(request=bodies.Rules, responses=answers.ExplainedSet)
    @action(detail=True, methods=["post"])
    def explain(self, request: Request, pk: str) -> Response:
        """Each rule in words, with its figures, overlaps, warnings and notes in context."""
        bench = Workbench(self.listing("the cases"))
        rules = read_rules(self.read(bodies.Rules)["rules"], bench.study)
        numbered = dict(enumerate(rules, start=1))
        explained = [
            {
                "key": key,
                "text": rule_text(rule),
                "sentence": bench.speaker.rule(rule),
                **asdict(
                    explain(
                        rule,
                        {k: r for k, r in numbered.items() if k != key},
                        bench.scorer,
                        bench.speaker,
                    )
                ),
                "mentions": list(map(asdict, mentions_of(bench.scorer, rule, NOTES_GIVEN))),
            }
            for key, rule in numbered.items()
        ]
        figures = bench.figures(rules).as_dict()
        return Response(
            {"figures": figures, "workload": workload(bench.scorer, rules), "rules": explained}
        )

    @extend_schema(request=bodies.Rules, responses=describing(Cases))
    @action(detail=True, methods=["post"])
    def cases(self, request: Request, pk: str) -> Response:
        """The events caught and missed, and each patient's false alarms."""
        bench = Workbench(self.listing("the cases"))
        return Response(
            asdict(
                cases_of(bench.scorer, read_rules(self.read(bodies.Rules)["rules"], bench.study))
            )
        )

    @extend_schema(request=bodies.Edit, responses=describing(Effect))
    @action(detail=True, methods=["post"])
    def effect(self, request: Request, pk: str) -> Response:
        """The events and false alarms that `rules` gain and lose against `before`."""
        bench, body = Workbench(self.listing("the cases")), self.read(bodies.Edit)
        before, now = (read_rules(body[name], bench.study) for name in ("before", "rules"))
        return Response(asdict(effect_of(bench.scorer, before, now)))

    @extend_schema(request=bodies.ForPatient, responses=describing(Firing)(many=True))
    @action(detail=True, methods=["post"], pagination_class=None)
    def firings(self, request: Request, pk: str) -> Response:
        """Where the rules fire for one development patient, and what each clause saw."""
        bench, body = Workbench(self.get_object()), self.read(bodies.ForPatient)
        rules = dict(enumerate(read_rules(body["rules"], bench.study), start=1))
        return Response(
            list(map(asdict, bench.firings(by=self.user, patient=body["patient"], rules=rules)))
        )

    @extend_schema(request=bodies.Sweep, responses=describing(Position)(many=True))
    @action(detail=True, methods=["post"], pagination_class=None)
    def thresholds(self, request: Request, pk: str) -> Response:
        """What a rule would catch at each position of one of its thresholds."""
        bench, body = Workbench(self.get_object()), self.read(bodies.Sweep)
        rule = checked(parse_rule(body["rule"]), bench.study)
        return Response(list(map(asdict, sweep(bench.scorer, rule, tuple(body["path"])))))

    @extend_schema(request=bodies.Suggest, responses=describing(Advice)(many=True))
    @action(detail=True, methods=["post"], pagination_class=None)
    def suggestions(self, request: Request, pk: str) -> Response:
        """The best few edits to a rule, with their effect on the whole set."""
        bench, body = Workbench(self.get_object()), self.read(bodies.Suggest)
        rule = checked(parse_rule(body["rule"]), bench.study)
        problem = tasks.Steering().problem(bench.study, read_rules(body["others"], bench.study))
        return Response(list(map(asdict, advise(rule, problem, bench.scorer, bench.speaker))))

    @extend_schema(responses=answers.Listed(many=True))
    @action(detail=True, url_path="rule-sets")
    def rule_sets(self, request: Request, pk: str) -> Response:
        return self.paged(
            self.get_object().rule_sets.select_related("cohort", "by"), answers.Listed
        )

    @extend_schema(request=bodies.Write, responses={201: answers.Whole})
    @rule_sets.mapping.post
    def write(self, request: Request, pk: str) -> Response:
        """Make a draft with these rules accepted."""
        rule_set = write_rule_set(by=self.user, study=self.get_object(), **self.read(bodies.Write))
        return Response(answers.whole(rule_set), status.HTTP_201_CREATED)

    @extend_schema(request=bodies.Learn, responses={202: JobSerializer})
    @action(detail=True, methods=["post"])
    def learn(self, request: Request, pk: str) -> Response:
        """Start learning a rule set."""
        study, steering = self.get_object(), tasks.Steering(**self.read(bodies.Learn))
        return accepted(tasks.start_learning(by=self.user, study=study, steering=steering))

    @extend_schema(request=bodies.Learn, responses={202: JobSerializer})
    @action(detail=True, methods=["post"], url_path="trade-off")
    def trade_off(self, request: Request, pk: str) -> Response:
        """Learn at several miss costs. The job's `result.points` have rules and figures."""
        study, steering = self.get_object(), tasks.Steering(**self.read(bodies.Learn))
        return accepted(tasks.start_trade_off(by=self.user, study=study, steering=steering))

    @extend_schema(responses=bodies.Baseline)
    @action(detail=True)
    def baseline(self, request: Request, pk: str) -> Response:
        """The proposed variable and threshold for each finding of the expert baseline."""
        mapping = proposed_mapping(Workbench(self.get_object()).opened)
        return Response({"mapping": {name: asdict(mapped) for name, mapped in mapping.items()}})

    @extend_schema(request=bodies.Baseline, responses={201: answers.Whole})
    @baseline.mapping.post
    def make_baseline(self, request: Request, pk: str) -> Response:
        """Make the expert baseline as a rule set."""
        study, given = self.get_object(), self.read(bodies.Baseline)["mapping"]
        mapping = {name: Mapped(**fields) for name, fields in given.items()}
        rule_set = create_baseline(by=self.user, study=study, mapping=mapping)
        return Response(answers.whole(rule_set), status.HTTP_201_CREATED)

    @extend_schema(request=bodies.Parts, responses=describing(Offer)(many=True))
    @action(detail=True, methods=["post"], url_path="score-standards", pagination_class=None)
    def score_standards(self, request: Request, pk: str) -> Response:
        """Each standard score as rules, with figures on development patients. Stores nothing."""
        study = self.get_object()
        return Response(list(map(asdict, offers(study, **_parts(self.read(bodies.Parts))))))

    @extend_schema(request=bodies.Standard, responses={201: answers.Whole})
    @action(detail=True, methods=["post"])
    def standards(self, request: Request, pk: str) -> Response:
        """Make a draft of a standard score."""
        study, body = self.get_object(), self.read(bodies.Standard)
        rule_set = create_standard(by=self.user, study=study, name=body["name"], **_parts(body))
        return Response(answers.whole(rule_set), status.HTTP_201_CREATED)


def _parts(body: dict[str, Any]) -> dict[str, Any]:
    return {
        "chosen": {role: Choice(**fields) for role, fields in body["parts"].items()},
        "limit": Duration.parse(body["limit"]) if "limit" in body else None,
    }
