"""The patients behind the figures."""

from dataclasses import replace
from urllib.parse import urlencode

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from core.forms import SignedInRequest, cleaned
from core.trail import audit_list
from patients.timeline import Timeline
from rules.editing import checked, version_numbered
from rules.insight.cases import cases_of, effect_of
from rules.insight.mentions import mentions_of
from rules.language.parser import parse_rule
from rules.language.structure import Rule
from rules.models import Entry, Status
from rules.pages.presenters import Review, rule_set_for

NOTES_SHOWN = 100
CASES_SHOWN = 300


class Choice(forms.Form):
    """`text` stands in for rule `key`, unsaved. `only` narrows to one rule."""

    key = forms.IntegerField(required=False)
    text = forms.CharField(required=False)
    only = forms.IntegerField(required=False)
    before = forms.IntegerField(required=False)
    patient = forms.CharField(required=False)


class Chosen:
    def __init__(self, request: SignedInRequest, pk: int) -> None:
        rule_set, self.choice = rule_set_for(request, pk), cleaned(Choice(request.GET))
        text, only = self.choice["text"], self.choice["only"]
        rule = text and checked(parse_rule(text), rule_set.study)
        self.review = Review(
            rule_set, Entry(self.choice["key"] or 0, rule, Status.ACCEPTED) if rule else None
        )
        entry = self.review.entries.get(only)
        self.rules: dict[int, Rule] = {only: entry.rule} if entry else self.review.active
        carried = {
            name: value
            for name in ("key", "text", "only")
            if (value := self.choice[name]) not in (None, "")
        }
        self.context = self.review.context(
            only=entry,
            sentence=entry and self.review.bench.speaker.rule(entry.rule),
            query=urlencode(carried),
        )


def cases(request: SignedInRequest, pk: int) -> HttpResponse:
    chosen = Chosen(request, pk)
    bench, rules = chosen.review.bench, list(chosen.rules.values())
    audit_list(request.user, "the cases", bench.study)
    context = chosen.context | {"figures": bench.figures(rules), "most": CASES_SHOWN}
    if number := chosen.choice["before"]:
        before = version_numbered(chosen.review.rule_set, number)
        context |= {"before": before, "effect": effect_of(bench.scorer, before.active, rules)}
    else:
        mentions = [each for rule in rules for each in mentions_of(bench.scorer, rule, NOTES_SHOWN)]
        context |= {"cases": cases_of(bench.scorer, rules), "mentions": mentions}
    return render(request, "rules/cases.html", context)


def patient(request: SignedInRequest, pk: int) -> HttpResponse:
    chosen = Chosen(request, pk)
    bench, code = chosen.review.bench, chosen.choice["patient"]
    firings = bench.firings(by=request.user, patient=code, rules=chosen.rules)
    data = replace(bench.table.data.only([code]), variables=bench.speaker.variables)
    timeline = Timeline(data, bench.words)
    fired = [each for each in firings if each.outcome != "missed"]
    context = {
        "code": code,
        "timeline": timeline,
        "firings": fired,
        "near_misses": [each for each in firings if each.outcome == "missed"],
        "alerts": sorted({timeline.x(each.step) for each in fired}),
    }
    return render(request, "rules/patient.html", chosen.context | context)
