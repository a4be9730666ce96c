from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from core import jobs
from core.errors import Refusal
from core.models import Job
from core.rights import Right, require
from evaluation.assessment.jobs import select_groups
from ews_project.celery import app
from patients.tasks import read_upload
from rules.tasks import learn_rules


@pytest.fixture
def job(reviewer, cohort):
    return jobs.create_job(by=reviewer, cohort_id=cohort.pk, task="some.task")


@pytest.fixture
def stored():
    return []


def working(stored, meanwhile=lambda: None):
    def work(job, progress):
        progress(0.5, "Half way")
        meanwhile()
        return lambda: stored.append(job.attempts) or {"answer": 42}

    return work


def fall_silent():
    Job.objects.update(alive_at=timezone.now() - timedelta(hours=1))


def test_a_job_delivered_twice_runs_once(job, stored):
    jobs.run(job.pk, working(stored))
    jobs.run(job.pk, working(stored))
    job.refresh_from_db()
    assert (job.status, job.result, stored) == ("done", {"answer": 42}, [1])


def test_progress_shows_while_the_job_runs(job, stored):
    jobs.run(
        job.pk,
        working([], lambda: stored.append(Job.objects.values_list("progress", "message").get())),
    )
    assert stored == [(0.5, "Half way")]


def test_a_job_cancelled_at_the_last_moment_stores_nothing(job, reviewer, stored):
    jobs.run(job.pk, working(stored, lambda: jobs.cancel_job(by=reviewer, job=job)))
    assert (job.status, stored) == ("cancelled", [])
    with pytest.raises(Refusal, match="ended already"):
        jobs.cancel_job(by=reviewer, job=job)


def test_a_crash_fails_the_job_without_showing_its_data(job):
    jobs.run(job.pk, lambda job, progress: {}["a patient's name"])
    job.refresh_from_db()
    assert (job.status, "KeyError" in job.message, "name" in job.message) == ("failed", True, False)


def test_a_worker_taken_for_dead_cannot_store_beside_its_successor(job, stored):
    def take_over():
        fall_silent()
        jobs.resend_lost_jobs()
        jobs.run(job.pk, working(stored))

    jobs.run(job.pk, working(stored, take_over))
    assert stored == [2]


def test_a_job_that_keeps_killing_its_worker_stops(job):
    Job.objects.update(status="running", attempts=3)
    jobs.resend_lost_jobs()
    assert Job.objects.get().status == "running"
    fall_silent()
    jobs.resend_lost_jobs()
    assert "given up after 3 tries" in Job.objects.get(status="failed").message


@pytest.mark.django_db(transaction=True)
def test_a_job_is_tried_again_when_the_database_fails_but_not_for_ever(job):
    def work(job, progress):
        raise OperationalError("disk full")

    statuses = []
    for _ in range(3):
        jobs.run(job.pk, work)
        job.refresh_from_db()
        statuses.append(job.status)
    assert statuses == ["queued", "queued", "failed"]
    assert job.message.startswith("The database failed")


@pytest.mark.parametrize(
    ("task", "queue"),
    [(read_upload, "imports"), (learn_rules, "learning"), (select_groups, "analyses")],
)
def test_each_kind_of_job_has_its_own_queue(task, queue):
    assert app.amqp.router.route({}, task.name)["queue"].name == queue


def test_a_job_whose_user_lost_the_right_fails_with_that_reason(job, reviewer):
    reviewer.cohorts.clear()
    jobs.run(job.pk, working([], lambda: require(reviewer, Right.STUDY, job.cohort_id)))
    job.refresh_from_db()
    assert (job.status, job.message) == ("failed", "You do not belong to this cohort.")
