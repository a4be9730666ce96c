"""Background jobs that survive a lost message, a doubled one and a killed worker."""

import logging
from collections.abc import Callable
from datetime import timedelta
from threading import Event, Thread
from typing import Any

from celery import current_app
from django.db import DatabaseError, connection, transaction
from django.db.models import F
from django.utils import timezone
from kombu.exceptions import OperationalError

from core.errors import Refusal
from core.models import Job, audit
from core.rights import Actor, Right, require
from core.threads import Progress

log = logging.getLogger(__name__)
HEARTBEAT_SECONDS = 5
LOST_AFTER = timedelta(seconds=45)
MOST_ATTEMPTS = 3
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
        try:
            current_app.send_task(job.task, [job.pk], ignore_result=True)
        except OperationalError:
            message = "The job queue cannot be reached. The job starts when it is back."
            Job.objects.filter(pk=job.pk, status=Job.Status.QUEUED).update(message=message)

    transaction.on_commit(publish)
    return job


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
            message="",
        ):
            return
        job = Job.objects.get(pk=job_id)
    ours = Job.objects.filter(pk=job_id, status=Job.Status.RUNNING, attempts=job.attempts)

    def progress(share: float, message: str) -> None:
        if not ours.update(progress=share, message=message):
            raise _Withdrawn

    stop_heartbeat = repeat(HEARTBEAT_SECONDS, lambda: ours.update(alive_at=timezone.now()))
    try:
        store = work(job, progress)
        with transaction.atomic():
            progress(1, "")
            ours.update(status=Job.Status.DONE, result=store())
    except _Withdrawn:
        pass
    except KeyboardInterrupt:
        ours.update(status=Job.Status.CANCELLED, message="")
        raise
    except Refusal as refusal:
        ours.update(status=Job.Status.FAILED, message=str(refusal))
    except Exception as error:
        log.exception("Job %s failed", job_id)
        message = f"An internal error ({type(error).__name__}) stopped it. See the server's log."
        ours.update(status=Job.Status.FAILED, message=message)
    finally:
        stop_heartbeat.set()


def resend_lost_jobs() -> None:
    now = timezone.now()
    silent = Job.objects.filter(status__in=Job.OPEN, alive_at__lt=now - LOST_AFTER)
    for job in silent.all():
        same = silent.filter(pk=job.pk)
        if job.attempts >= MOST_ATTEMPTS:
            message = f"The worker stopped {job.attempts} times on this job. It may lack memory."
            same.update(status=Job.Status.FAILED, message=message)
        elif same.update(status=Job.Status.QUEUED, alive_at=now):
            send(job)


def start_sweeping() -> None:
    repeat(HEARTBEAT_SECONDS, resend_lost_jobs)


def repeat(seconds: float, action: Callable[[], object]) -> Event:
    """Call `action` in a thread of its own, until the returned event is set."""
    stop = Event()

    def loop() -> None:
        while not stop.wait(seconds):
            try:
                action()
            except DatabaseError as error:
                log.warning("The database did not answer: %s", error)
            except Exception:
                log.exception("A background round failed")
            finally:
                connection.close()

    Thread(target=loop, daemon=True).start()
    return stop
