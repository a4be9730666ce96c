"""Pages for bringing files in, taking an import back, and taking the cohort out."""

from dataclasses import asdict

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from core.downloads import download
from core.errors import Refusal
from core.forms import SignedInRequest, posted, showing_refusal
from core.rights import Right, require
from patients import uploads
from patients.exporting import export_cohort, zipped
from patients.files.options import ROLE_LABELS, Options
from patients.files.settings import Settings
from patients.forms import TYPE_LABELS, ChoicesForm, ImportForm, NewCohortForm
from patients.mappings import forget_mapping
from patients.models import Cohort, Upload
from patients.undoing import undo_import
from patients.views import cohort_for

IMPORTS_PER_PAGE = 20


def choose_files(request: SignedInRequest, name: str | None = None) -> HttpResponse:
    require(request.user, Right.IMPORT)
    cohort = cohort_for(request, name) if name else None
    form = (ImportForm if cohort else NewCohortForm)(**posted(request))
    if form.is_valid():
        fields = {"name": name, **form.cleaned_data}
        name, files = fields.pop("name"), fields.pop("files")
        with showing_refusal(request):
            if not cohort and Cohort.objects.filter(name=name).exists():
                raise Refusal("A cohort has this name already. To add to it, import from its page.")
            settings = Settings(**{key: value for key, value in fields.items() if value})
            return redirect(
                uploads.start_upload(
                    by=request.user,
                    name=str(name),
                    files=files,
                    settings=settings,
                    options=Options(),
                )
            )
    waiting = uploads.uploads_of(request.user).filter(outcome__isnull=True).defer("preview")
    context: dict[str, object] = {
        "cohort": cohort,
        "form": form,
        "waiting": waiting.filter(name=name) if cohort else waiting,
    }
    if cohort:
        imports = Paginator(cohort.imports.select_related("by"), IMPORTS_PER_PAGE)
        context["page"] = imports.get_page(request.GET.get("page"))
    return render(request, "patients/import.html", context)


def upload(request: SignedInRequest, pk: int) -> HttpResponse:
    upload = get_object_or_404(uploads.uploads_of(request.user), pk=pk)
    cohort = Cohort.objects.filter(name=upload.name).first()
    if "HX-Request" in request.headers and not upload.is_busy:
        return HttpResponseClientRefresh()
    if "discard" in request.POST:
        uploads.discard_upload(by=request.user, upload=upload)
        return redirect("import", cohort.name) if cohort else redirect("new-cohort")
    form = ChoicesForm(upload, **posted(request))
    if form.is_valid():
        with showing_refusal(request):
            _act(request, upload, form)
            return redirect(upload)
    context = {"cohort": cohort, "upload": upload, "preview": upload.preview, "form": form}
    return render(
        request, "patients/upload.html", context | {"roles": ROLE_LABELS, "types": TYPE_LABELS}
    )


def _act(request: SignedInRequest, upload: Upload, form: ChoicesForm) -> None:
    """Only what the preview showed is imported: a changed choice gets a new preview first."""
    options, fields = form.options(), form.cleaned_data
    is_current = fields["shown"] in (None, upload.job_id) and asdict(options) == upload.options
    if "confirm" in request.POST and is_current:
        uploads.confirm_upload(
            by=request.user,
            upload=upload,
            leave_out=fields["leave_out"],
            save_mapping=fields["save_mapping"],
        )
        return
    if "confirm" in request.POST:
        messages.info(
            request, "Your choices changed, so nothing is imported yet. Check the result."
        )
    uploads.revise_upload(by=request.user, upload=upload, options=options)


@require_POST
def undo(request: SignedInRequest, name: str, pk: int) -> HttpResponse:
    source = get_object_or_404(cohort_for(request, name).imports.all(), pk=pk)
    with showing_refusal(request):
        undo_import(by=request.user, source=source)
        messages.info(request, f"{source} is undone. Existing studies keep their copy of the data.")
    return redirect("import", name)


@require_POST
def forget(request: SignedInRequest, name: str, pk: int) -> HttpResponse:
    saved = get_object_or_404(cohort_for(request, name).mappings.all(), pk=pk)
    forget_mapping(by=request.user, saved=saved)
    return redirect("import", name)


@require_POST
def export(request: SignedInRequest, name: str) -> FileResponse:
    files = export_cohort(by=request.user, cohort=cohort_for(request, name))
    return download(f"{name}.zip", zipped(files))
