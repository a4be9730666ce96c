"""Background jobs that survive a lost message, a doubled one and a killed worker."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from celery import current_app
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from kombu.exceptions import KombuError

from core.errors import Refusal
from core.models import Job, audit
from core.repeating import DATABASE_FAULTS, repeat
from core.rights import Actor, Right, require
from core.threads import Progress

log = logging.getLogger(__name__)
LOST_AFTER = timedelta(seconds=settings.JOB_LOST_SECONDS)
HEARTBEAT_SECONDS = min(5, settings.JOB_LOST_SECONDS / 9)
MOST_ATTEMPTS = 3
# Each has its own workers, so that short work never waits behind long. The settings route to them.
QUEUES = ("learning", "imports", "analyses")
NO_QUEUE = "The job queue cannot be reached. The job starts when it is back."
# Work computes at leisure, and returns the function that stores its result.
Store = Callable[[], dict[str, Any]]
Work = Callable[[Job, Progress], Store]


class _Withdrawn(Exception):
    """The job was cancelled, or given to another worker."""


@transaction.atomic
def create_job(*, by: Actor, cohort_id: int | None, task: str, **arguments: Any) -> Job:
    require(by, Right.STUDY, cohort_id)
    job = Job.objects.create(by=by, cohort_id=cohort_id, task=task, arguments=arguments)
    audit(by, "started", job, cohort_id, task=task)
    return job


def send(job: Job) -> Job:
    def publish() -> None:
        waiting = Job.objects.filter(pk=job.pk, status=Job.Status.QUEUED)
        try:
            current_app.send_task(job.task, [job.pk], ignore_result=True)
        except Exception as error:
            log.warning("%s could not be queued: %s", job, error, extra={"job": job.pk})
            waiting.update(message=NO_QUEUE)
        else:
            if job.message == NO_QUEUE:
                waiting.update(message="")

    transaction.on_commit(publish)
    return job


def queue_answers() -> bool:
    try:
        with current_app.connection_for_write() as queue:
            queue.ensure_connection(max_retries=0)
    except KombuError:
        return False
    return True


def run_here(job: Job, work: Work) -> dict[str, Any]:
    """The job's result, for a command, which has no worker."""
    run(job.pk, work)
    job.refresh_from_db()
    if not job.result:
        raise Refusal(job.message or f"The job is {job.status}.")
    return dict(job.result)


@transaction.atomic
def cancel_job(*, by: Actor, job: Job) -> None:
    require(by, Right.STUDY, job.cohort_id)
    still_open = Job.objects.filter(pk=job.pk, status__in=Job.OPEN)
    if not still_open.update(status=Job.Status.CANCELLED, message=""):
        raise Refusal("The job has ended already.")
    audit(by, "cancelled", job, job.cohort_id)
    job.refresh_from_db()


def run(job_id: int, work: Work) -> None:
    with transaction.atomic():
        if not Job.objects.filter(pk=job_id, status=Job.Status.QUEUED).update(
            status=Job.Status.RUNNING,
            attempts=F("attempts") + 1,
            alive_at=timezone.now(),
            progress=0,
            message="",
        ):
            log.info("Job %s needs no worker", job_id, extra={"job": job_id})
            return
        job = Job.objects.get(pk=job_id)
    ours = Job.objects.filter(pk=job_id, status=Job.Status.RUNNING, attempts=job.attempts)

    def progress(share: float, message: str) -> None:
        if not ours.update(progress=share, message=message):
            raise _Withdrawn

    log.info("Job %s started, attempt %s", job_id, job.attempts, extra={"job": job_id})
    stop_heartbeat = repeat(HEARTBEAT_SECONDS, lambda: ours.update(alive_at=timezone.now()))
    try:
        store = work(job, progress)
        with transaction.atomic():
            progress(1, "")
            ours.update(status=Job.Status.DONE, result=store())
        log.info("Job %s is done", job_id, extra={"job": job_id})
    except _Withdrawn:
        pass
    except KeyboardInterrupt:
        ours.update(status=Job.Status.CANCELLED, message="")
        raise
    except (Refusal, PermissionDenied) as refusal:
        ours.update(status=Job.Status.FAILED, message=str(refusal))
    except DATABASE_FAULTS:
        log.exception("Job %s lost the database", job_id, extra={"job": job_id})
        connection.close()
        # If it is still away, the job falls silent and is found later.
        with suppress(*DATABASE_FAULTS):
            _try_again(job, ours, "The database failed", "See the server's log.")
    except Exception as error:
        log.exception("Job %s failed", job_id, extra={"job": job_id})
        message = f"An internal error ({type(error).__name__}) stopped it. See the server's log."
        ours.update(status=Job.Status.FAILED, message=message)
    finally:
        stop_heartbeat.set()


def resend_lost_jobs() -> None:
    now = timezone.now()
    silent = Job.objects.filter(status__in=Job.OPEN, alive_at__lt=now - LOST_AFTER)
    for job in silent.order_by("pk"):
        same = silent.filter(pk=job.pk, status=job.status, attempts=job.attempts)
        if job.status == Job.Status.RUNNING:
            _try_again(job, same, "The worker stopped", "It may lack memory.")
        elif same.update(alive_at=now):
            send(job)


def _try_again(job: Job, same: QuerySet[Job], cause: str, advice: str) -> None:
    if job.attempts >= MOST_ATTEMPTS:
        message = f"{cause} on this job, which was given up after {job.attempts} tries. {advice}"
        if same.update(status=Job.Status.FAILED, message=message):
            log.error("Job %s was given up", job.pk, extra={"job": job.pk})
    elif same.update(
        status=Job.Status.QUEUED,
        alive_at=timezone.now(),
        progress=0,
        message=f"{cause} on this job, so it starts again.",
    ):
        log.warning("Job %s was interrupted", job.pk, extra={"job": job.pk})
        send(job)
