"""The search as a background job, whose `result` is the assessment."""

from dataclasses import asdict

from celery import shared_task
from django.db.models import QuerySet

from core import jobs
from core.models import Job
from core.rights import Actor, Right, require
from core.threads import Progress
from evaluation.assessment.choices import Choices
from evaluation.assessment.groups import Group, groups_in
from evaluation.assessment.results import Assessment
from evaluation.frozen import open_study
from evaluation.models import Study


def offered_groups(study: Study) -> list[Group]:
    opened = open_study(study)
    return groups_in(opened.table, opened.development.rows)


def searches(user: Actor) -> QuerySet[Job]:
    return (
        Job.objects.visible_to(user).filter(task=select_groups.name).select_related("cohort", "by")
    )


def start_search(*, by: Actor, study: Study, choices: Choices) -> Job:
    return jobs.send(_job(by, study, choices))


def search_now(*, by: Actor, study: Study, choices: Choices) -> tuple[Job, Assessment]:
    """The same job, in this process."""
    job = _job(by, study, choices)
    return job, Assessment.from_dict(jobs.run_here(job, _search))


@shared_task
def select_groups(job_id: int) -> None:
    jobs.run(job_id, _search)


def _job(by: Actor, study: Study, choices: Choices) -> Job:
    require(by, Right.STUDY, study.cohort_id)
    choices.plan(open_study(study).development)  # Refuse bad choices now, not in the worker.
    return jobs.create_job(
        by=by,
        cohort_id=study.cohort_id,
        task=select_groups.name,
        study=study.pk,
        choices=asdict(choices),
    )


def _search(job: Job, progress: Progress) -> jobs.Store:
    from evaluation.assessment.choosing import assess  # It loads scikit-learn.

    study = Study.objects.get(pk=job.arguments["study"])
    choices = Choices(**job.arguments["choices"])
    found = assess(open_study(study).development, choices, study.seed, progress)
    return lambda: asdict(found)
