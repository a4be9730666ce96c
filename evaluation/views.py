from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from core.downloads import download
from core.forms import SignedInRequest, posted, showing_refusal
from core.jobs import cancel_job
from core.models import Job
from core.rights import Right, require
from evaluation.actions import create_study, refresh_study
from evaluation.exporting import export_study
from evaluation.forms import FilterForm, StudyForm
from evaluation.models import Study
from patients.views import cohort_for


def study_for(request: SignedInRequest, pk: int) -> Study:
    return get_object_or_404(Study.objects.visible_to(request.user).select_related("cohort"), pk=pk)


def new_study(request: SignedInRequest, name: str) -> HttpResponse:
    require(request.user, Right.STUDY)
    cohort = cohort_for(request, name)
    form, patients = StudyForm(cohort, **posted(request)), FilterForm(cohort, **posted(request))
    if form.is_valid() and patients.is_valid():
        with showing_refusal(request):
            where, settings = patients.where(), form.cleaned_data
            return redirect(create_study(by=request.user, cohort=cohort, where=where, **settings))
    context = {"cohort": cohort, "form": form, "patients": patients}
    return render(request, "evaluation/new_study.html", context)


@require_POST
def refresh(request: SignedInRequest, pk: int) -> HttpResponse:
    study = study_for(request, pk)
    with showing_refusal(request):
        study = refresh_study(by=request.user, study=study)
    return redirect(study)


@require_POST
def export(request: SignedInRequest, pk: int) -> FileResponse:
    ending, held_out = request.POST.get("format", ""), "held_out" in request.POST
    study = study_for(request, pk)
    data = export_study(by=request.user, study=study, format=ending, held_out=held_out)
    return download(f"study-{pk}.{ending}", data)


def unfinished(
    request: SignedInRequest, job: Job, study: Study | None, doing: str, **more: str
) -> HttpResponse | None:
    """What a job's page answers until it can show the result. A POST cancels the job.

    A job of no study names the page that it came from: `origin` and `origin_url`.
    """
    if request.method == "POST":
        with showing_refusal(request):
            cancel_job(by=request.user, job=job)
        return redirect(request.path)
    if not job.result:
        context = {"cohort": job.cohort, "study": study, "job": job, "doing": doing, **more}
        return render(request, "evaluation/job.html", context)
    # A reload that redirects keeps the Back button useful.
    return HttpResponseClientRefresh() if "HX-Request" in request.headers else None
