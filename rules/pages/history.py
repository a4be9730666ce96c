"""A rule set's versions, and what each changed."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render

from core.forms import SignedInRequest, cleaned, showing_refusal
from rules.editing import Change, differences, restore_version, version_numbered
from rules.language.sentences import Speaker
from rules.models import Version
from rules.pages.presenters import Review, rule_set_for

VERSIONS_PER_PAGE = 25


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
        saves=shown_saves(list(page), review),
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


def shown_saves(versions: list[Version], review: Review) -> list[tuple[Version, list[ShownChange]]]:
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
