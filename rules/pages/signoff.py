"""Verdicts, the check on held-out patients, and the way to release."""

from dataclasses import dataclass

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from core.errors import Refusal
from core.forms import SignedInRequest, cleaned, showing_refusal
from evaluation.figures import Difference, Figures
from rules import signoff
from rules.editing import copy_rule_set
from rules.held_out import Rival, check_held_out, look_at, looks_at_cohort
from rules.insight.scoring import figures_of
from rules.models import RuleSet, State, Verdict
from rules.pages.presenters import Review, rule_set_for
from rules.verdicts import LONGEST_COMMENT, give_verdict, may_judge, opinions_seen_by


class VerdictForm(forms.Form):
    key = forms.IntegerField()
    version = forms.IntegerField()
    choice = forms.ChoiceField(choices=Verdict.Choice.choices)
    comment = forms.CharField(required=False, max_length=2 * LONGEST_COMMENT)
    settles = forms.BooleanField(required=False)


class MoveForm(forms.Form):
    to = forms.TypedChoiceField(choices=State.choices, coerce=State)
    version = forms.IntegerField()
    reason = forms.CharField(required=False, max_length=2 * LONGEST_COMMENT)


class Seen(forms.Form):
    version = forms.IntegerField()


@dataclass(frozen=True)
class Offer:
    to: State
    label: str
    obstacles: list[str]


def verdicts(request: SignedInRequest, pk: int) -> HttpResponse:
    """A verdict redraws its own rule alone, so that comments typed on others stay."""
    rule_set, context = rule_set_for(request, pk), dict[str, object]()
    if request.method == "POST":
        given = cleaned(VerdictForm(request.POST))
        try:
            give_verdict(by=request.user, rule_set=rule_set, **given)
        except Refusal as refusal:
            context["problem"] = {"message": refusal, **given}
    review = Review(rule_set)
    bench, opinions = review.bench, opinions_seen_by(request.user, rule_set)
    context |= {
        "lines": [
            (o, bench.speaker.rule(o.entry.rule), figures_of(bench.scorer, [o.entry.rule]))
            for o in opinions
        ],
        "judged": sum(request.user.pk in each.judges for each in opinions),
        "disputed": [each.entry.key for each in opinions if each.disagree],
        "can_judge": may_judge(request.user, rule_set),
    }
    return render(request, "rules/verdicts.html", review.context(**context))


def sign_off(request: SignedInRequest, pk: int) -> HttpResponse:
    rule_set, reason = rule_set_for(request, pk), ""
    if request.method == "POST":
        wanted = cleaned(MoveForm(request.POST))
        reason = wanted["reason"]
        with showing_refusal(request):
            signoff.move(by=request.user, rule_set=rule_set, **wanted)
            return redirect("sign-off", pk)
    review = Review(rule_set)
    offers = [
        Offer(to, move.label, list(signoff.obstacles(request.user, review.version, to)))
        for to, move in signoff.MOVES.items()
        if rule_set.state in move.sources
    ]
    context = review.context(
        offers=offers,
        reason=reason,
        doubts=[
            doubt for offer in offers for doubt in signoff.needs_reason(review.version, offer.to)
        ],
        looks=looks_at_cohort(rule_set),
        transitions=signoff.transitions_of(rule_set),
        held_out_patients=int(review.bench.opened.held_out.patients.sum()),
        **look_context(review),
    )
    return render(request, "rules/sign_off.html", context)


def look_context(review: Review) -> dict[str, object]:
    if not (look := look_at(review.version)):
        return {}
    rivals = [
        Rival(
            each["name"],
            Figures.from_dict(each["figures"]),
            Difference.from_dict(each["difference"]),
            each["finding"],
        )
        for each in look.result["rivals"]
    ]
    columns = [
        ("These rules", look.figures),
        *((rival.name, rival.figures) for rival in rivals[::-1]),
    ]
    return {"look": look, "rivals": rivals, "held_out_columns": columns}


@require_POST
def check(request: SignedInRequest, pk: int) -> HttpResponse:
    with showing_refusal(request):
        check_held_out(
            by=request.user, rule_set=rule_set_for(request, pk), **cleaned(Seen(request.POST))
        )
    return redirect("sign-off", pk)


@require_POST
def copy(request: SignedInRequest, pk: int) -> HttpResponse:
    rule_set: RuleSet = rule_set_for(request, pk)
    with showing_refusal(request):
        rule_set = copy_rule_set(by=request.user, rule_set=rule_set)
    return redirect(rule_set)
