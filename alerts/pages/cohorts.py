"""A cohort's released rules and how they do, its silent patients, and its alert settings."""

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Max, Q
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from alerts import configuring, silence
from alerts.exporting import export_alerts
from alerts.models import Policy, Target
from alerts.pages.forms import PolicyForm, RollBackForm, TargetForm
from alerts.performance import modes_of, performance_of
from alerts.releases import previous_release, releases_for, roll_back, study_again
from core.downloads import download
from core.forms import SignedInRequest, cleaned, showing_refusal
from core.rights import Right, require
from core.trail import audit_list
from evaluation.frozen import open_study
from patients.clock import Duration
from patients.views import PATIENTS_PER_PAGE, cohort_for
from rules.models import RELEASED, State
from rules.pages.presenters import rule_set_for
from rules.signoff import needs_reason


def not_reporting(request: SignedInRequest, name: str) -> HttpResponse:
    cohort = cohort_for(request, name)
    audit_list(request.user, "the silent patients", cohort)
    patients = Paginator(silence.not_reporting(cohort), PATIENTS_PER_PAGE)
    context = {
        "cohort": cohort,
        "limit": Duration.parse(Policy.of(cohort).silence_limit).in_words,
        "page": patients.get_page(request.GET.get("page")),
        "unlisted": Paginator(silence.unlisted(cohort), PATIENTS_PER_PAGE).page(1),
        "nameless": Paginator(silence.nameless_lines([cohort]), PATIENTS_PER_PAGE).page(1),
    }
    return render(request, "alerts/not_reporting.html", context)


def releases(request: SignedInRequest, name: str) -> HttpResponse:
    cohort = cohort_for(request, name)
    if request.method == "POST":
        with showing_refusal(request):
            live = roll_back(by=request.user, cohort=cohort, **cleaned(RollBackForm(request.POST)))
            messages.info(request, f"{live} is live again.")
        return redirect(request.path)
    released = releases_for(request.user, cohort)
    previous = previous_release(cohort) if request.user.may["SIGN_OFF"] else None
    retired = cohort.rule_sets.filter(
        state=State.RETIRED, versions__transitions__state__in=RELEASED
    )
    context = {
        "cohort": cohort,
        "releases": released,
        "live": next((each for each in released if each.mode == State.LIVE), None),
        "previous": previous,
        "doubts": previous and needs_reason(previous.latest(), State.LIVE),
        "retired": retired.distinct(),
    }
    return render(request, "alerts/releases.html", context)


def performance(request: SignedInRequest, pk: int) -> HttpResponse:
    rule_set = rule_set_for(request, pk)
    if request.method == "POST":
        with showing_refusal(request):
            return redirect(study_again(by=request.user, rule_set=rule_set))
    audit_list(request.user, "the events", rule_set.cohort)
    context = {
        "cohort": rule_set.cohort,
        "rule_set": rule_set,
        "words": open_study(rule_set.study).words,
        "modes": modes_of(rule_set),
        "result": performance_of(rule_set, request.GET.get("mode", "")),
    }
    return render(request, "alerts/performance.html", context)


def alert_settings(request: SignedInRequest, name: str) -> HttpResponse:
    require(request.user, Right.MANAGE)
    cohort, step = cohort_for(request, name), request.POST.get("step")
    policy = PolicyForm(request.POST if step == "policy" else None, instance=Policy.of(cohort))
    new, added = TargetForm(request.POST if step == "target" else None), None
    with showing_refusal(request):
        if policy.is_valid():
            configuring.change_policy(by=request.user, cohort=cohort, **policy.cleaned_data)
            messages.info(request, "The settings are saved.")
            return redirect(request.path)
        if new.is_valid():
            added = configuring.add_target(by=request.user, cohort=cohort, **new.cleaned_data)
            new = TargetForm()
    waiting = Q(notifications__send_at__isnull=False)
    targets = cohort.targets.annotate(
        waiting=Count("notifications", filter=waiting),
        error=Max("notifications__error", filter=waiting),
        delivered_at=Max("notifications__delivered_at"),
    ).order_by("pk")
    context = {"cohort": cohort, "policy": policy, "new": new, "added": added, "targets": targets}
    return render(request, "alerts/settings.html", context | {"site_url": settings.SITE_URL})


@require_POST
def target(request: SignedInRequest, pk: int) -> HttpResponse:
    target = get_object_or_404(Target.objects.visible_to(request.user), pk=pk)
    if "remove" in request.POST:
        configuring.remove_target(by=request.user, target=target)
        messages.info(request, f"{target.address} is no longer notified.")
    else:
        configuring.send_trial(by=request.user, target=target)
        messages.info(request, "A trial is on its way. Reload this page to see whether it arrived.")
    return redirect("alert-settings", target.cohort.name)


@require_POST
def export(request: SignedInRequest, name: str) -> FileResponse:
    alerts = export_alerts(by=request.user, cohort=cohort_for(request, name))
    return download(f"{name}-alerts.csv", alerts)
