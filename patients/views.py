from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from core.forms import SignedInRequest
from core.trail import audit_list
from patients.loading import event_types, load_patients, load_variables
from patients.models import Cohort, Event, Patient, Reading
from patients.summary import summarise
from patients.timeline import Timeline, read_patient, shown
from patients.vocabulary import Vocabulary

PATIENTS_PER_PAGE = 50
ATTRIBUTE_COLUMNS = 5


def cohort_for(request: SignedInRequest, name: str) -> Cohort:
    return get_object_or_404(Cohort.objects.visible_to(request.user), name=name)


def vocabulary_of(cohort: Cohort) -> Vocabulary:
    return Vocabulary(cohort.clock, event_types(cohort))


def cohort(request: SignedInRequest, name: str) -> HttpResponse:
    cohort = cohort_for(request, name)
    words = vocabulary_of(cohort)
    context = {"cohort": cohort, "words": words, "summary": summarise(cohort)}
    return render(request, "patients/cohort.html", context)


def patients(request: SignedInRequest, name: str) -> HttpResponse:
    cohort = cohort_for(request, name)
    audit_list(request.user, "the patient list", cohort)
    search = request.GET.get("search", "").replace("\0", "").strip()
    found = cohort.patients.filter(code__icontains=search)
    if "with_events" in request.GET:
        found = found.filter(pk__in=Event.objects.values("patient"))
    page = Paginator(found, PATIENTS_PER_PAGE).get_page(request.GET.get("page"))
    listed = Patient.objects.filter(pk__in=[patient.pk for patient in page])
    variables = load_variables(cohort)
    columns = [info for info in variables.values() if info.is_attribute and info.type != "text"]
    del columns[ATTRIBUTE_COLUMNS:]
    attributes = load_patients(listed, variables).astype(object).fillna("")
    rows, events = (
        dict(
            records.filter(patient__in=listed)
            .values_list("patient")
            .annotate(Count("step", distinct=True))
        )
        for records in (Reading.objects.filter(set_aside=False), Event.objects.all())
    )
    lines = [
        {
            "patient": patient,
            "attributes": [shown(info, attributes.at[patient.code, info.name]) for info in columns],
            "rows": rows.get(patient.pk, 0),
            "events": events.get(patient.pk, 0),
        }
        for patient in page
    ]
    context = {"cohort": cohort, "words": vocabulary_of(cohort), "page": page, "search": search}
    return render(request, "patients/patients.html", context | {"columns": columns, "lines": lines})


def patient(request: SignedInRequest, pk: int) -> HttpResponse:
    patient = get_object_or_404(Patient.objects.visible_to(request.user), pk=pk)
    data, words = read_patient(by=request.user, patient=patient), vocabulary_of(patient.cohort)
    used = [
        not data.variables[r.variable].is_implausible(r.number) for r in data.readings.itertuples()
    ]
    context = {
        "cohort": patient.cohort,
        "patient": patient,
        "words": words,
        "timeline": Timeline(data, words),
        "rows": data.readings.loc[used, "step"].nunique(),
        "events": data.events["step"].nunique(),
    }
    return render(request, "patients/patient.html", context)
