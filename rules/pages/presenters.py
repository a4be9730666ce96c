"""What the review page shows of a rule set, with or without an unsaved edit."""

from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from core.forms import SignedInRequest
from evaluation.figures import Figures
from evaluation.frozen import held_out_but_seen
from patients.clock import Duration
from patients.features import Feature, Threshold
from rules.baseline import proposed_mapping
from rules.insight.cases import Effect, effect_of
from rules.insight.explanation import Explanation, explain
from rules.insight.mentions import Mentions, mentions_of
from rules.insight.scoring import conditions_of, figures_of, workload
from rules.language.printer import rule_text
from rules.language.sentences import LEVELS
from rules.language.structure import Comparison, Consequence, Rule
from rules.models import Entry, RuleSet, State, Status, Version
from rules.workbench import Workbench

NEW = 0  # The key of a rule that has not been saved yet.
NOTES_SHOWN = 5


@dataclass(frozen=True)
class Card:
    entry: Entry
    sentence: str
    consequence: str
    about: Explanation
    mentions: list[Mentions]
    recurrence: float | None
    is_edited: bool


@dataclass(frozen=True)
class CostBar:
    name: str
    cost: float
    width: float
    note: str = ""


def rule_set_for(request: SignedInRequest, pk: int) -> RuleSet:
    found = RuleSet.objects.visible_to(request.user).select_related("cohort", "study__cohort")
    return get_object_or_404(found, pk=pk)


def study_page(
    request: SignedInRequest, name: str, bench: Workbench, **context: object
) -> HttpResponse:
    context |= {"cohort": bench.study.cohort, "study": bench.study, "words": bench.words}
    return render(request, f"rules/{name}.html", context)


def study_facts(bench: Workbench) -> dict[str, object]:
    return {
        "study": bench.study,
        "opened": bench.opened,
        "development": figures_of(bench.scorer, []),
        "held_out": figures_of(bench.opened.held_out, []),
        "seen": held_out_but_seen(bench.study),
    }


class Review:
    def __init__(
        self,
        rule_set: RuleSet,
        edit: Entry | None = None,
        bench: Workbench | None = None,
        latest: Version | None = None,
    ) -> None:
        self.rule_set, self.edit = rule_set, edit
        self.bench = bench or Workbench(rule_set.study)
        self.version = latest or rule_set.latest()
        self.entries = self.version.entries | ({edit.key: edit} if edit else {})
        self.active = {key: entry.rule for key, entry in self.entries.items() if entry.is_active}
        self.rules = list(self.active.values())
        self.cases_url, self.firings_url = (
            reverse(name, args=[rule_set.pk]) for name in ("cases", "firings")
        )
        self.is_draft = rule_set.state == State.DRAFT

    def context(self, **more: object) -> dict[str, object]:
        rule_set = self.rule_set
        return {
            "cohort": rule_set.cohort,
            "rule_set": rule_set,
            "review": self,
            "words": self.bench.words,
            **more,
        }

    @cached_property
    def figures(self) -> Figures:
        return self.bench.figures(self.rules)

    @cached_property
    def learned(self) -> Version | None:
        return self.rule_set.as_learned()

    @cached_property
    def before(self) -> Version | None:
        """What an unsaved edit started from, or else the latest version that fired differently."""
        if self.edit:
            return self.version
        now, earlier = (
            conditions_of(self.rules),
            self.rule_set.versions.filter(number__lt=self.version.number),
        )
        return next((each for each in earlier[:50] if conditions_of(each.active) != now), None)

    @property
    def columns(self) -> list[tuple[str, Figures]]:
        earlier = {"As learned": self.learned, "Before": self.before}
        return [
            *((name, self.bench.figures(v.active)) for name, v in earlier.items() if v),
            ("Now", self.figures),
        ]

    @cached_property
    def effect(self) -> Effect | None:
        if not self.before or conditions_of(self.before.active) == conditions_of(self.rules):
            return None
        return effect_of(self.bench.scorer, self.before.active, self.rules)

    @property
    def costs(self) -> list[CostBar]:
        now = self.figures
        costs = [("These rules", now.cost, ""), ("Never alerting", now.never_alert_cost, "")]
        if baseline := self.rule_set.baseline():
            its = figures_of(self.bench.scorer, baseline.active)
            costs.append(
                ("Expert baseline", its.cost, f"catches {its.events_caught} of {its.events}")
            )
        widest = 1.15 * max(cost for _, cost, _ in costs) or 1
        costs.append(("Always alerting", now.always_alert_cost, ""))
        return [
            CostBar(name, cost, round(min(100 * cost / widest, 100), 1), note)
            for name, cost, note in costs
        ]

    @property
    def workload(self) -> list[tuple[str, str, int, float]]:
        days = self.figures.diary_days or 1
        counts = workload(self.bench.scorer, self.rules)
        return [
            (level, LEVELS[level], alerts, 100 * alerts / days) for level, alerts in counts.items()
        ]

    @property
    def undecided(self) -> int:
        return sum(entry.status is Status.PROPOSED for entry in self.version.entries.values())

    @cached_property
    def query(self) -> str:
        """Carries an unsaved edit into links to its cases."""
        return urlencode({"key": self.edit.key, "text": self.edit.text}) if self.edit else ""

    @property
    def fever_net(self) -> str:
        """A safety net to offer, as text, if the set has none and the cohort measures fever."""
        if any(rule.safety_net for rule in self.rules):
            return ""
        fever = proposed_mapping(self.bench.opened, ["fever"])["fever"]
        if not fever.variable or not isinstance(fever.threshold, float):
            return ""
        clause = Comparison(Feature(fever.variable), Threshold(">=", fever.threshold))
        return rule_text(Rule((clause,), Consequence(deadline=Duration(60)), safety_net=True))

    @property
    def cards(self) -> list[Card]:
        return [self.card(entry) for entry in self.entries.values()]

    @cached_property
    def edited_card(self) -> Card | None:
        return self.card(self.edit) if self.edit else None

    @property
    def rule_and_set(self) -> list[tuple[str, Figures]]:
        own = figures_of(self.bench.scorer, [self.edit.rule] if self.edit else [])
        return [("This rule", own), ("All rules", self.figures)]

    def card(self, entry: Entry) -> Card:
        speaker, scorer = self.bench.speaker, self.bench.scorer
        others = {key: rule for key, rule in self.active.items() if key != entry.key}
        own = self.learned if self.rule_set.origin == RuleSet.Origin.LEARNED else None
        original = own and own.entries.get(entry.key)
        is_edited = bool(original and original.rule.clauses != entry.rule.clauses)
        recurrence = self.rule_set.provenance.get("recurrence", {}).get(str(entry.key))
        return Card(
            entry,
            speaker.rule(entry.rule),
            speaker.consequence(entry.rule.consequence),
            explain(entry.rule, others, scorer, speaker),
            mentions_of(scorer, entry.rule, NOTES_SHOWN),
            None if is_edited else recurrence,
            is_edited,
        )
