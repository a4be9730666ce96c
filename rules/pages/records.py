"""A rule set's history, its report and its file."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np
from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header

from core.forms import SignedInRequest, cleaned, showing_refusal
from patients.summary import describe_patients
from rules.editing import Change, differences, restore_version, version_numbered
from rules.language.sentences import Speaker
from rules.models import RuleSet, Version
from rules.pages.presenters import Review, rule_set_for, study_facts
from rules.pages.signoff import look_context
from rules.report import report_on
from rules.signoff import transitions_of
from rules.verdicts import opinions_seen_by

VERSIONS_PER_PAGE = 25
MARGINS = (5, 10, 15, 20)


class Pair(forms.Form):
    old = forms.IntegerField(required=False)
    new = forms.IntegerField(required=False)


class Restore(forms.Form):
    number = forms.IntegerField()
    version = forms.IntegerField()


@dataclass(frozen=True)
class ShownChange:
    """`parts` are runs of words, each the same, `del` or `ins`."""

    change: Change
    parts: list[tuple[str, str]]


def history(request: SignedInRequest, pk: int) -> HttpResponse:
    rule_set = rule_set_for(request, pk)
    if request.method == "POST":
        with showing_refusal(request):
            restore_version(by=request.user, rule_set=rule_set, **cleaned(Restore(request.POST)))
        return redirect("history", pk)
    review, pair = Review(rule_set), cleaned(Pair(request.GET))
    page = Paginator(rule_set.versions.select_related("by"), VERSIONS_PER_PAGE).get_page(
        request.GET.get("page")
    )
    context = review.context(
        page=page,
        saves=_saves(list(page), review),
        numbers=range(1, review.version.number + 1),
        pair=pair,
    )
    if pair["old"] and pair["new"]:
        old, new = (version_numbered(rule_set, pair[side]) for side in ("old", "new"))
        context["comparison"] = [
            _show(change, review.bench.speaker) for change in differences(old, new)
        ]
        context["columns"] = [(str(each), review.bench.figures(each.active)) for each in (old, new)]
    return render(request, "rules/history.html", context)


def report(request: SignedInRequest, pk: int) -> HttpResponse:
    review = Review(rule_set_for(request, pk))
    rule_set, table = review.rule_set, review.bench.table
    margin = next((each for each in MARGINS if str(each) == request.GET.get("margin")), 10)
    content = report_on(rule_set, review.bench, margin / 100)
    context = review.context(
        report=content,
        results=[each for each in (content.held_out, content.development) if each],
        columns=[
            (name, figures)
            for name, figures in [
                ("Development", content.development.figures),
                ("Cross-validated", content.cross_validated),
                ("Held-out", content.held_out and content.held_out.figures),
            ]
            if figures
        ],
        **study_facts(review.bench),
        period=[
            review.bench.words.when(start)
            for start in table.clock.starts_of(np.sort(table.step)[[0, -1]] if len(table) else [])
        ],
        demographics=describe_patients(table.patients, review.bench.speaker.variables),
        saves=_saves(list(rule_set.versions.select_related("by")), review)[::-1],
        sheets=[each for each in opinions_seen_by(request.user, rule_set) if each.verdicts],
        transitions=transitions_of(rule_set).reverse(),
        margins=MARGINS,
        margin=margin,
        **look_context(review),
    )
    return render(request, "rules/report.html", context)


def download(request: SignedInRequest, pk: int, ending: str) -> HttpResponse:
    return rules_file(rule_set_for(request, pk), as_json=ending == "json")


def rules_file(rule_set: RuleSet, *, as_json: bool) -> HttpResponse:
    document = rule_set.latest().document()
    name = content_disposition_header(True, f"rules-{rule_set.pk}.{'json' if as_json else 'txt'}")
    return HttpResponse(
        document.as_json() if as_json else document.as_text(),
        content_type="application/json" if as_json else "text/plain; charset=utf-8",
        headers={"Content-Disposition": name},
    )


def _saves(versions: list[Version], review: Review) -> list[tuple[Version, list[ShownChange]]]:
    """Consecutive versions, newest first, each with what it changed."""
    oldest = review.rule_set.versions.filter(number=versions[-1].number - 1).first()
    return [
        (new, [_show(change, review.bench.speaker) for change in differences(old, new)])
        for new, old in pairwise([*versions, oldest])
        if new
    ]


def _show(change: Change, speaker: Speaker) -> ShownChange:
    sides = (change.old or change.new, change.new or change.old)
    old, new = (speaker.rule(entry.rule).split() for entry in sides if entry)
    parts = []
    for how, start, end, new_start, new_end in SequenceMatcher(
        None, old, new, autojunk=False
    ).get_opcodes():
        was, now = " ".join(old[start:end]), " ".join(new[new_start:new_end])
        parts += [("", now)] if how == "equal" else [("del", was), ("ins", now)]
    return ShownChange(change, [(tag, text) for tag, text in parts if text])
