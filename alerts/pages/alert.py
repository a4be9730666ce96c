"""One alert: why it was raised, and the form in which it is worked."""

from collections.abc import Callable

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from alerts import silence, working
from alerts.episodes import waiting_tests
from alerts.models import Alert
from alerts.pages.forms import ClaimForm, CloseForm, NoteForm, SnoozeForm
from alerts.worklist import alerts_for, recent_diary, trend
from core.forms import SignedInRequest, cleaned, showing_refusal
from patients.timeline import Timeline
from patients.views import vocabulary_of
from rules.language.structure import Level

STEPS: dict[str, tuple[Callable[..., None], type[forms.Form]]] = {
    "claim": (working.claim_alert, ClaimForm),
    "hand-back": (working.hand_back_alert, forms.Form),
    "snooze": (working.snooze_alert, SnoozeForm),
    "note": (working.add_note, NoteForm),
}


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
