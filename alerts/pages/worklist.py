"""The worklist, one alert, and what every page says of alerts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Case, Count, Q, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from alerts import silence, working
from alerts.episodes import waiting_tests
from alerts.health import troubles
from alerts.models import Alert
from alerts.pages.forms import ClaimForm, CloseForm, NoteForm, SnoozeForm
from alerts.worklist import alerts_for, recent_diary, trend
from core.forms import SignedInRequest, cleaned, showing_refusal
from core.models import User
from core.rights import Right, require
from core.trail import audit_list
from patients.models import Cohort
from patients.timeline import Timeline
from patients.views import vocabulary_of
from rules.language.structure import Level
from rules.models import State
from rules.pages import studies

ALERTS_PER_PAGE = 100
STEPS: dict[str, tuple[Callable[..., None], type[forms.Form]]] = {
    "claim": (working.claim_alert, ClaimForm),
    "hand-back": (working.hand_back_alert, forms.Form),
    "snooze": (working.snooze_alert, SnoozeForm),
    "note": (working.add_note, NoteForm),
}


@dataclass(frozen=True)
class Gaps:
    """Why a cohort's empty worklist may not mean that all is well."""

    cohort: Cohort
    is_watched: bool
    not_reporting: int
    doubtful: int


def on_every_page(request: HttpRequest) -> dict[str, object]:
    """Functions, so that a fragment which shows neither asks the database nothing."""
    user = getattr(request, "user", None)
    if not isinstance(user, User) or not user.may["READ_PATIENTS"]:
        return {}
    return {
        "troubles": cache(partial(troubles, user)),
        "waiting_alerts": cache(partial(_counts, user)),
    }


def home(request: SignedInRequest) -> HttpResponse:
    """Each role lands on its own work."""
    may = request.user.may
    return (
        redirect("worklist") if may["WORK_ALERTS"] and not may["STUDY"] else studies.home(request)
    )


def pulse(request: SignedInRequest) -> HttpResponse:
    require(request.user, Right.READ_PATIENTS)
    return render(request, "alerts/pulse.html", {"polled": True})


def worklist(request: SignedInRequest) -> HttpResponse:
    """Of all the user's cohorts together, so that no alert waits on a page that nobody has open."""
    show = request.GET.get("show")
    alerts = alerts_for(request.user, silent=show == "silent")
    if show == "closed":
        alerts = alerts.filter(state=Alert.State.CLOSED).order_by("-closed_at")
    elif show == "silent":
        alerts = alerts.order_by("-pk")
    else:
        is_snoozed = Case(When(snoozed_until__gt=timezone.now(), then=1), default=0)
        alerts = alerts.filter(state=Alert.State.OPEN).order_by(
            is_snoozed, *Alert._meta.ordering or ()
        )
        show = None
    cohorts = list(Cohort.objects.visible_to(request.user))
    page = Paginator(alerts, ALERTS_PER_PAGE).get_page(request.GET.get("page"))
    audit_list(request.user, "the alerts", *(each.cohort for each in page))
    context = {
        "show": show,
        "page": page,
        "cohort": cohorts[0] if len(cohorts) == 1 else None,
        "gaps": [] if show else list(map(_gaps, cohorts)),
        "now": timezone.now(),
    }
    return render(request, "alerts/worklist.html", context)


def alert(request: SignedInRequest, pk: int) -> HttpResponse:
    alert = get_object_or_404(alerts_for(request.user, silent=None), pk=pk)
    if "seen" in request.GET:
        changed = request.GET["seen"] != _stamp(alert)
        return render(
            request, "alerts/changed.html", {"alert": alert}, status=200 if changed else 204
        )
    words = vocabulary_of(alert.cohort)
    step = "snooze" if "duration" in request.POST else request.POST.get("step")
    # All buttons send one form, so what was typed comes back with the page.
    typed = request.POST.dict()
    closing = CloseForm(
        list(words.event_types), data=request.POST if step == "close" else None, initial=typed
    )
    with showing_refusal(request):
        if closing.is_valid():
            wanted = closing.cleaned_data
            if wanted["outcome"] not in working.VISITS:
                wanted["event_type"] = ""
            working.close_alert(by=request.user, alert=alert, **wanted)
            messages.info(request, f"The alert for patient {alert.patient} is closed.")
            return redirect("worklist")
        if step in STEPS:
            write, form = STEPS[step]
            note = cleaned(NoteForm(request.POST))["note"]
            write(by=request.user, alert=alert, **cleaned(form(request.POST)))
            if note and step in ("snooze", "hand-back"):
                working.add_note(by=request.user, alert=alert, note=note)
            if step != "claim" or not (note or typed.get("outcome")):
                return redirect("worklist" if step == "snooze" and alert.is_snoozed else alert)
    if step:
        alert = alerts_for(request.user, silent=None).get(pk=pk)
    diary = recent_diary(by=request.user, alert=alert)
    whole, shown = Timeline(diary, words), trend(alert, diary)
    context = {
        "cohort": alert.cohort,
        "alert": alert,
        "stamp": _stamp(alert),
        "words": words,
        "closing": closing,
        "tests": waiting_tests(alert),
        "is_unlisted": silence.unlisted(alert.cohort).filter(pk=alert.patient_id).exists(),
        "is_mine": alert.claimed_by in (None, request.user),
        "can_snooze": alert.level is not Level.EMERGENCY,
        "activities": alert.activities.select_related("by"),
        "trend": Timeline(shown, words) if len(shown.readings) else len(diary.readings) and whole,
        "diary": {"entries": whole.entries()[::-1]},
    }
    return render(request, "alerts/alert.html", context)


def _stamp(alert: Alert) -> str:
    return f"{alert.revision}-{alert.state}-{alert.claimed_by_id}"


def _counts(user: User) -> dict[str, int]:
    now = timezone.now()
    return (
        alerts_for(user)
        .filter(state=Alert.State.OPEN)
        .aggregate(
            open=Count("pk"),
            snoozed=Count("pk", filter=Q(snoozed_until__gt=now)),
            overdue=Count("pk", filter=Q(due_at__lte=now)),
            emergencies=Count("pk", filter=Q(urgency=Level.EMERGENCY.urgency)),
        )
    )


def _gaps(cohort: Cohort) -> Gaps:
    if not cohort.rule_sets.filter(state=State.LIVE).exists():
        return Gaps(cohort, False, 0, 0)
    doubtful = silence.unlisted(cohort).count() + silence.nameless_lines(cohort).count()
    return Gaps(cohort, True, silence.not_reporting(cohort).count(), doubtful)
