"""Exporting and erasing a patient, and who saw them."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Max
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from alerts.privacy.erasing import erase_patient, plan_erasure
from alerts.privacy.exporting import export_patient
from alerts.privacy.trail import Erasing, Sighting, erasures, trail_of
from core.downloads import download
from core.forms import SignedInRequest, showing_refusal
from core.trail import SAME_LOOK, audit_view
from patients.exporting import zipped
from patients.models import Patient
from patients.views import cohort_for

LINES_PER_PAGE = 50


@require_POST
def export(request: SignedInRequest, pk: int) -> FileResponse:
    files = export_patient(by=request.user, patient=_patient_for(request, pk))
    return download(f"patient-{pk}.zip", zipped(files))


def erase(request: SignedInRequest, pk: int) -> HttpResponse:
    patient = _patient_for(request, pk)
    if request.method == "POST":
        with showing_refusal(request):
            done = erase_patient(
                by=request.user, patient=patient, confirm=request.POST.get("confirm", "")
            )
            if done.warning:
                messages.error(request, done.warning)
            return redirect("patient-trail", pk)
    erasure = plan_erasure(by=request.user, patient=patient)
    audit_view(request.user, patient)
    context = {"cohort": patient.cohort, "patient": patient, "erasure": erasure}
    return render(request, "alerts/privacy/erase.html", context)


def trail(request: SignedInRequest, pk: int) -> HttpResponse:
    found = trail_of(by=request.user, number=pk)
    page = Paginator(found.records, LINES_PER_PAGE).get_page(request.GET.get("page"))
    people = found.records.values("by__username").annotate(times=Count("pk"), last=Max("at"))
    context = {
        "cohort": found.cohort,
        "patient": found.patient,
        "number": pk,
        "people": people.order_by("-last"),
        "page": page,
        "sightings": map(Sighting.of, page),
        "minutes": SAME_LOOK.seconds // 60,
    }
    return render(request, "alerts/privacy/trail.html", context)


def erased(request: SignedInRequest, name: str) -> HttpResponse:
    cohort = cohort_for(request, name)
    records = Paginator(erasures(by=request.user, cohort=cohort), LINES_PER_PAGE)
    page = records.get_page(request.GET.get("page"))
    context = {"cohort": cohort, "page": page, "erasings": map(Erasing.of, page)}
    return render(request, "alerts/privacy/erased.html", context)


def _patient_for(request: SignedInRequest, pk: int) -> Patient:
    return get_object_or_404(Patient.objects.visible_to(request.user), pk=pk)
