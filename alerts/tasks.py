"""Fitting and replaying a cohort's questions, as a job."""

from dataclasses import asdict

from celery import shared_task

from alerts.questionnaires import fit_questionnaire
from core import jobs
from core.models import Job
from core.rights import Actor, Right, require
from patients.loading import load_variables
from patients.models import Cohort
from patients.questionnaires.set_up import SetUp


def start_fitting(*, by: Actor, cohort: Cohort, set_up: SetUp, use: bool = False) -> Job:
    """Unless `use` is set, what patients are asked does not change."""
    require(by, Right.STUDY, cohort.pk)
    set_up.check(load_variables(cohort))
    arguments = {"set_up": asdict(set_up), "use": use}
    return jobs.send(
        jobs.create_job(by=by, cohort_id=cohort.pk, task=fit_questions.name, **arguments)
    )


@shared_task
def fit_questions(job_id: int) -> None:
    jobs.run(job_id, fit_questionnaire)
