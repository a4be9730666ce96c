"""Typing in a patient's readings and events, and correcting them."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from alerts import records
from alerts.episodes import lock_patients
from alerts.intake import post_entries
from alerts.models import Alert, Finding
from alerts.pages.forms import CorrectionForm, EntryForm, EventForm
from alerts.questions import next_questions
from alerts.releases import live_rules, released_versions
from alerts.wording import level_name
from alerts.worklist import variables_of
from core.errors import Conflict
from core.formats import counted
from core.forms import SignedInRequest, cleaned, showing_refusal
from core.rights import Right, require
from patients.loading import load_variables
from patients.models import Patient
from patients.timeline import shown
from patients.views import vocabulary_of
from rules.language.parser import parse_rule

READINGS_PER_PAGE = 20
SAVED_AGAIN_WITHIN = timedelta(minutes=5)
CLOCK_TIME = "%Y-%m-%dT%H:%M:%S"
QUIET = (
    "A rule fired, but no alert opened, because this patient's last alert was closed lately. "
    "Nobody else is told, so act on it yourself."
)
HISTORY = (
    "Not judged: “Taken at” is so long ago that this was saved as history, and no rule looked at "
    "it. If the date is wrong, withdraw what you saved and enter it again."
)


def enter(request: SignedInRequest, pk: int) -> HttpResponse:
    require(request.user, Right.KEEP_RECORDS)
    patient = get_object_or_404(Patient.objects.visible_to(request.user), pk=pk)
    cohort, step = patient.cohort, request.POST.get("step")
    variables, words = load_variables(cohort), vocabulary_of(cohort)
    open_alerts = patient.alerts.filter(state=Alert.State.OPEN, silent=False)
    raised = Finding.objects.filter(alert__in=open_alerts).exclude(rule="")
    rules = [*live_rules(released_versions(cohort)), *(parse_rule(each.rule) for each in raised)]
    now = timezone.now().astimezone(ZoneInfo(cohort.time_zone))
    entry = EntryForm(
        variables,
        next_questions(cohort, patient.code).questions,
        variables_of(rules, variables),
        data=request.POST if step == "enter" else None,
        initial={"time": now.strftime(CLOCK_TIME), "opened": now.isoformat()},
    )
    event = EventForm(list(words.event_types), data=request.POST if step == "event" else None)
    with showing_refusal(request):
        if entry.is_valid() and _post(request, patient, entry):
            return redirect(open_alerts.first() or request.path)
        if event.is_valid():
            records.record_event(by=request.user, patient=patient, **event.cleaned_data)
            messages.info(request, f"The {words.event} is recorded.")
            return redirect(request.path)
        if step in ("correct", "withdraw"):
            _correct(request, patient, withdraw=step == "withdraw")
            return redirect(request.path)
    readings = records.read_readings(by=request.user, patient=patient)
    page = Paginator(readings, READINGS_PER_PAGE).get_page(request.GET.get("page"))
    corrections = patient.corrections.select_related("by", "variable")
    context = {
        "cohort": cohort,
        "patient": patient,
        "words": words,
        "alert": open_alerts.first(),
        "entry": entry,
        "event": event,
        "page": page,
        "readings": [
            (
                each,
                words.when(each.time, each.timed),
                shown(each.variable.info, records.value_of(each)),
            )
            for each in page
        ],
        "corrections": [(each, records.in_words(each)) for each in corrections],
    }
    return render(request, "alerts/enter.html", context)


def _taken_at(request: SignedInRequest, patient: Patient, form: EntryForm) -> str:
    """An untouched time is now. A form sent twice keeps its first time, and is stored once."""
    time: str = form.cleaned_data["time"]
    opened, now = form.cleaned_data["opened"], timezone.now()
    first = opened and opened.astimezone(ZoneInfo(patient.cohort.time_zone)).strftime(CLOCK_TIME)
    if first not in (time, f"{time}:00"):  # A browser leaves out zero seconds.
        return time
    lock_patients([patient.pk])
    since = max(opened, now - SAVED_AGAIN_WITHIN)
    saved = patient.readings.filter(source__by=request.user, time__range=(since, now)).last()
    return (saved.time if saved else now).isoformat()


@transaction.atomic
def _post(request: SignedInRequest, patient: Patient, form: EntryForm) -> bool:
    """False if a value was refused. The others are stored, and saving again repeats none."""
    same = {"patient": patient.code, "time": _taken_at(request, patient, form)}
    lines = [same | {"variable": name, "value": value} for name, value in form.values()]
    receipt = post_entries(by=request.user, cohort=patient.cohort, lines=lines, typed=True)
    result = "" if receipt.problems or receipt.history else "No rule fired."
    if receipt.consequence and not receipt.problems:
        result = f"Consequence: {level_name(receipt.consequence).lower()}. {receipt.instruction}"
    elif not receipt.watched:
        result = "No rules are live, so nothing was judged."
    messages.info(request, f"Saved {counted(receipt.accepted, 'reading')}. {result}")
    if receipt.history:
        messages.error(request, HISTORY)
    if any(each.quiet for each in receipt.patients):
        messages.error(request, QUIET)
    for warning in receipt.warnings:
        messages.error(request, f"{warning.message} It is saved: correct it if it is mistyped.")
    for problem in dict.fromkeys(each.message for each in receipt.problems):
        form.add_error(None, f"Not saved: {problem}")
    return not receipt.problems


def _correct(request: SignedInRequest, patient: Patient, *, withdraw: bool) -> None:
    wanted = cleaned(CorrectionForm(request.POST))
    if not (reading := patient.readings.filter(pk=wanted["reading"]).first()):
        raise Conflict(records.CHANGED_ALREADY)
    value = None if withdraw else wanted["value"]
    done = records.correct_reading(
        by=request.user, reading=reading, reason=wanted["reason"], value=value
    )
    messages.info(request, f"{records.in_words(done)}.")
    if Finding.objects.filter(alert__patient=patient, at=done.at, quiet=True).exists():
        messages.error(request, QUIET)
