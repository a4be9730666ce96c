"""The worklist, and what every page says of alerts."""

from dataclasses import dataclass
from functools import cache, partial

from django.core.paginator import Paginator
from django.db.models import Case, Count, Q, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from alerts import silence
from alerts.health import troubles
from alerts.models import Alert
from alerts.worklist import alerts_for
from core.forms import SignedInRequest
from core.models import User
from core.rights import Right, require
from core.trail import audit_list
from patients.models import Cohort
from rules.language.structure import Level
from rules.models import State
from rules.pages import studies

ALERTS_PER_PAGE = 100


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
        "cohorts": cohorts,
        "gaps": [] if show else list(map(_gaps, cohorts)),
        "now": timezone.now(),
    }
    return render(request, "alerts/worklist.html", context)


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
    doubtful = silence.unlisted(cohort).count() + silence.nameless_lines([cohort]).count()
    return Gaps(cohort, True, silence.not_reporting(cohort).count(), doubtful)
