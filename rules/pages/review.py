"""The review page. Each answer redraws it whole, except while typing, when only figures change."""

from collections.abc import Mapping
from typing import cast

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from django_htmx.http import reswap

from core.errors import Refusal
from core.forms import SignedInRequest, cleaned
from core.trail import audit_list
from rules.editing import change_rule, differences, version_numbered
from rules.insight.advice import advise
from rules.language.structure import looks_ahead
from rules.models import RuleSet, State, Status, Version
from rules.pages.editor import Editor
from rules.pages.presenters import NEW, Review, rule_set_for
from rules.tasks import Steering
from rules.verdicts import LONGEST_COMMENT


class Step(forms.Form):
    """Which rule, as seen in which version, and what to do with it."""

    key = forms.IntegerField(min_value=0)
    version = forms.IntegerField(min_value=1)
    do = forms.CharField()
    at = forms.CharField(required=False)
    load = forms.CharField(required=False)
    text = forms.CharField(required=False)
    reason = forms.CharField(required=False, max_length=LONGEST_COMMENT)
    as_text = forms.BooleanField(required=False)


def review(request: SignedInRequest, pk: int) -> HttpResponse:
    """`?add=RULE` opens the editor on a new rule, which is not saved yet."""
    rule_set = rule_set_for(request, pk)
    if not request.GET.get("add") or rule_set.state != State.DRAFT:
        return _page(request, Review(rule_set))
    step = {"key": NEW, "version": rule_set.latest().number, "do": "open"}
    editor = Editor(rule_set, cleaned(Step(step | {"load": request.GET["add"]})))
    editor.follow({})
    editor.draw_charts()
    return _page(
        request, Review(rule_set, editor.entry, editor.bench, editor.latest), editor=editor
    )


@require_POST
def decide(request: SignedInRequest, pk: int) -> HttpResponse:
    """Accept, remove or reopen a rule, or undo the save that made `version`."""
    rule_set, step = rule_set_for(request, pk), cleaned(Step(request.POST))
    key, version, rule = step["key"], step["version"], None
    try:
        if step["do"] == "undo":
            old = version_numbered(rule_set, version - 1).entries.get(key)
            rule, status = (old.rule, old.status) if old else (None, Status.REMOVED)
        elif step["do"] in Status.values:
            status = Status(step["do"])
        else:
            raise Refusal("Accept, remove or restore the rule.")
        saved = change_rule(
            by=request.user, rule_set=rule_set, key=key, version=version, rule=rule, status=status
        )
    except Refusal as refusal:
        return _page(request, Review(rule_set), problem=f"Not saved. {refusal}", focus=key)
    return _saved(request, rule_set, saved, key, undone=step["do"] == "undo" and not step["at"])


@require_POST
def edit(request: SignedInRequest, pk: int) -> HttpResponse:
    rule_set, step = rule_set_for(request, pk), cleaned(Step(request.POST))
    editor, do = Editor(rule_set, step), step["do"]
    editor.follow(cast(Mapping[str, str], request.POST.dict()))
    if do == "save" and editor.rule:
        try:
            saved = editor.save(request, editor.rule)
            return _saved(request, rule_set, saved, step["key"] or max(saved.entries))
        except Refusal as refusal:
            editor.refused(refusal)
    editor.draw_charts()
    review = Review(rule_set, editor.entry, editor.bench, editor.latest)
    if do in ("open", "save"):
        return _page(request, review, editor=editor)
    audit_list(request.user, "the cases", rule_set.study)
    context = review.context(editor=editor, redraw=editor.redraw)
    return reswap(render(request, "rules/review/preview.html", context), "none")


@require_POST
def suggest(request: SignedInRequest, pk: int) -> HttpResponse:
    rule_set = rule_set_for(request, pk)
    editor = Editor(rule_set, cleaned(Step(request.POST)) | {"do": "suggest"})
    editor.follow(cast(Mapping[str, str], request.POST.dict()))
    context: dict[str, object] = {"rule_set": rule_set, "words": editor.bench.words}
    if editor.rule:
        others = [entry.rule for entry in editor.latest.active_entries if entry.key != editor.key]
        problem = Steering.of(rule_set).problem(rule_set.study, others)
        advice = advise(editor.rule, problem, editor.bench.scorer, editor.bench.speaker)
        context |= {
            "suggestions": advice,
            "searched": not editor.rule.safety_net and not looks_ahead(editor.rule.clauses),
        }
    return render(request, "rules/review/suggestions.html", context)


def _saved(
    request: SignedInRequest, rule_set: RuleSet, saved: Version, key: int, *, undone: bool = False
) -> HttpResponse:
    previous = rule_set.versions.filter(number=saved.number - 1).first()
    is_own = saved.by == request.user and [
        change.key for change in differences(previous, saved)
    ] == [key]
    return _page(
        request, Review(rule_set), saved=saved if is_own else None, undone=undone, focus=key
    )


def _page(request: SignedInRequest, review: Review, **more: object) -> HttpResponse:
    audit_list(request.user, "the cases", review.rule_set.study)
    template = "workbench" if "HX-Request" in request.headers else "page"
    return render(request, f"rules/review/{template}.html", review.context(**more))
