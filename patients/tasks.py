"""Reading and importing an upload, as a job."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from celery import shared_task
from django.core.exceptions import PermissionDenied

from core import jobs
from core.errors import Refusal
from core.models import Job
from core.threads import Progress
from patients.files.options import Options
from patients.files.settings import Settings
from patients.importing import Outcome, Plan
from patients.models import Upload
from patients.preview import choices_of, preview_of

# Others in the cohort can see a job, and a refusal may quote the file.
REFUSED = "The files were refused. Their uploader can see why."


@shared_task
def read_upload(job_id: int) -> None:
    reasons: list[str] = []

    def work(job: Job, progress: Progress) -> jobs.Store:
        with _keeping_private(reasons):
            return _read(job, progress)

    jobs.run(job_id, work)
    for reason in reasons:
        Upload.objects.filter(job=job_id).update(refusal=reason)


def _read(job: Job, progress: Progress) -> jobs.Store:
    uploads = Upload.objects.filter(job=job)
    if not (upload := uploads.first()):
        raise Refusal("The upload has expired.")
    if upload.outcome:  # A worker imported the files, and died before it could end the job.
        imported = {"upload": upload.pk, "import": upload.outcome["import_id"]}
        return lambda: imported
    files = [
        (name, bytes(data))
        for name, data in upload.files.order_by("pk").values_list("name", "data")
    ]
    plan = Plan(
        upload.by,
        upload.name,
        files,
        Settings(**upload.settings),
        Options(**upload.options),
        progress,
    )
    if not job.arguments.get("store"):
        shown = {"preview": asdict(preview_of(plan)), "options": asdict(choices_of(plan))}
        return lambda: {"upload": upload.pk} if uploads.update(**shown) else {}
    plan.check()

    def close(outcome: Outcome) -> None:
        progress(1, "Storing.")  # A job that was cancelled stops here at the latest.
        uploads.update(outcome=outcome.as_dict(), preview=None)
        upload.files.all().delete()

    outcome = plan.store(job.arguments["save_mapping"], then=close)
    return lambda: {"upload": upload.pk, "import": outcome.import_id}


@contextmanager
def _keeping_private(reasons: list[str]) -> Iterator[None]:
    try:
        yield
    except (Refusal, PermissionDenied) as refusal:
        reasons.append(str(refusal))
        raise Refusal(REFUSED) from None
