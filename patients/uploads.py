"""Files that wait while their uploader checks what was understood."""

from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Length
from django.utils import timezone

from core import jobs
from core.errors import Conflict
from core.models import Job, User, audit, validate
from core.repeating import repeat
from core.rights import Right, require
from patients.files.options import Options
from patients.files.packing import File, check_sizes
from patients.files.settings import Settings
from patients.models import Cohort, Upload, UploadedFile
from patients.tasks import read_upload
from patients.undoing import sweep_imports

LIFETIME = timedelta(hours=24)
# Smaller uploads are read at once, and so never wait behind a learning job.
LARGE = 1_000_000


def uploads_of(user: User) -> QuerySet[Upload]:
    require(user, Right.IMPORT)
    closed = Cohort.objects.exclude(members=user).values("name")
    own = Upload.objects.filter(by=user, at__gt=timezone.now() - LIFETIME)
    return own.exclude(name__in=closed).select_related("job")


def start_upload(
    *, by: User, name: str, files: list[File], settings: Settings, options: Options
) -> Upload:
    check_sizes(files)
    with transaction.atomic():
        cohort_id = _cohort_id(by, name)
        if not cohort_id:
            validate(
                Cohort(name=name, step=settings.step or "1d", time_zone=settings.time_zone or "UTC")
            )
        upload = Upload.objects.create(
            by=by, name=name, settings=asdict(settings), options=asdict(options)
        )
        for file, data in files:
            UploadedFile.objects.create(upload=upload, name=file, data=data)
        audit(by, "added", upload, cohort_id)
    return revise_upload(by=by, upload=upload, options=options)


def revise_upload(*, by: User, upload: Upload, options: Options) -> Upload:
    """Read the files again, with these choices."""
    return _start_job(by, upload, replace(options, leave_out=False))


def confirm_upload(
    *, by: User, upload: Upload, leave_out: bool = False, save_mapping: str = ""
) -> Upload:
    """Import the files as the preview shows them."""
    if not upload.preview:
        raise Conflict("The files have not been read yet, so there is nothing to confirm.")
    options = replace(Options(**upload.options), leave_out=leave_out)
    return _start_job(by, upload, options, store=True, save_mapping=save_mapping)


@transaction.atomic
def discard_upload(*, by: User, upload: Upload) -> None:
    """It also stops a job that is under way, which then stores nothing."""
    _require_own(by, upload)
    Job.objects.filter(pk=upload.job_id or 0, status__in=Job.OPEN).update(
        status=Job.Status.CANCELLED
    )
    audit(by, "deleted", upload, _cohort_id(by, upload.name))
    upload.delete()


def delete_expired() -> None:
    expired = Upload.objects.filter(at__lte=timezone.now() - LIFETIME)
    if expired.exists():
        expired.delete()


def start_expiring() -> None:
    repeat(60, delete_expired)
    repeat(60, sweep_imports)


def _start_job(by: User, upload: Upload, options: Options, **arguments: Any) -> Upload:
    _require_own(by, upload)
    is_large = (
        sum(upload.files.annotate(size=Length("data")).values_list("size", flat=True)) > LARGE
    )
    with transaction.atomic():
        job = jobs.create_job(
            by=by,
            cohort_id=_cohort_id(by, upload.name),
            task=read_upload.name,
            upload=upload.pk,
            **arguments,
        )
        unchanged = Upload.objects.filter(pk=upload.pk, job=upload.job_id, outcome__isnull=True)
        stale = {} if arguments else {"preview": None}
        if upload.is_busy or not unchanged.update(
            job=job, options=asdict(options), refusal="", **stale
        ):
            raise Conflict("These files are being read, or have been imported already.")
        if is_large:
            jobs.send(job)
    if not is_large:
        read_upload(job.pk)
    upload.refresh_from_db()
    return upload


def _cohort_id(by: User, name: str) -> int | None:
    cohort_id = Cohort.objects.filter(name=name).values_list("pk", flat=True).first()
    require(by, Right.IMPORT, cohort_id)
    return cohort_id


def _require_own(by: User, upload: Upload) -> None:
    if upload.by_id != by.pk:
        raise PermissionDenied("Only who uploaded these files may use them.")
