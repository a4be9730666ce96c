"""Comparisons as background jobs. A comparison is its job."""

from dataclasses import asdict
from typing import Any

from celery import shared_task
from django.db import transaction
from django.db.models import QuerySet

from core import jobs
from core.errors import Refusal, nearest
from core.models import Job
from core.rights import Actor
from core.threads import Progress
from evaluation.comparison.limits import refuse_if_unfit
from evaluation.frozen import open_study
from evaluation.models import Study
from rules.comparing.options import Options
from rules.held_out import check_held_out
from rules.models import RuleSet, Version
from rules.workbench import Workbench


def comparisons(user: Actor) -> QuerySet[Job]:
    return Job.objects.visible_to(user).filter(task=compare_models.name)


def explanations(user: Actor) -> QuerySet[Job]:
    return Job.objects.visible_to(user).filter(task=explain_risk.name)


def start_comparison(
    *, by: Actor, study: Study, options: Options, rule_set: int | None = None
) -> Job:
    """With a rule set, its latest version is compared on held-out patients, and that is a look."""
    return jobs.send(_job(by, study, options, rule_set))


def compare_now(*, by: Actor, study: Study, options: Options) -> dict[str, Any]:
    """The same job, in this process."""
    job = _job(by, study, options, None)
    return {"comparison": job.pk, **jobs.run_here(job, _compare)}


@transaction.atomic
def start_explaining(*, by: Actor, comparison: Job, patient: str, model: str = "") -> Job:
    """Why a model, by default the best, gave each of a development patient's rows its risk."""
    asked = comparison.arguments
    if not comparison.result or asked["version"]:
        raise Refusal("Only a finished comparison on development patients can be explained.")
    model, models = model or comparison.result["best"], asked["options"]["models"]
    if model not in models:
        raise Refusal(f"This comparison has no model “{model}”.{nearest(model, models)}")
    study = Study.objects.get(pk=asked["study"])
    bench = Workbench(study)
    if not bench.scorer.rows[bench.table.patient == bench.look_at(by=by, patient=patient)].any():
        raise Refusal(f"Patient “{patient}” has no diary entry that this study can judge.")
    if not study.cohort.patients.select_for_update(no_key=True).filter(code=patient).first():
        raise Refusal("Meanwhile, this patient was erased.")
    job = jobs.create_job(
        by=by,
        cohort_id=study.cohort_id,
        task=explain_risk.name,
        study=study.pk,
        comparison=comparison.pk,
        options=asked["options"],
        model=model,
        patient=patient,
    )
    return jobs.send(job)


@shared_task
def compare_models(job_id: int) -> None:
    jobs.run(job_id, _compare)


@shared_task
def explain_risk(job_id: int) -> None:
    jobs.run(job_id, _explain)


@transaction.atomic
def _job(by: Actor, study: Study, options: Options, rule_set: int | None) -> Job:
    options, opened, version = options.settled(study), open_study(study), None
    if rule_set is None:
        refuse_if_unfit(opened.development)
    else:
        if not (reviewed := RuleSet.objects.filter(pk=rule_set, study=study).first()):
            raise Refusal(f"This study has no rule set {rule_set}.")
        if reviewed.latest().looks_ahead:
            raise Refusal("These rules need tomorrow's diary, so no model can be fairly compared.")
        if options.grid or options.repeats > 1:
            raise Refusal("A rule set meets the held-out patients once: no repeats, and no grid.")
        refuse_if_unfit(opened.held_out, opened.development.patients)
        version = check_held_out(by=by, rule_set=reviewed).version_id
    return jobs.create_job(
        by=by,
        cohort_id=study.cohort_id,
        task=compare_models.name,
        study=study.pk,
        options=asdict(options),
        version=version,
    )


def _compare(job: Job, progress: Progress) -> jobs.Store:
    from rules.comparing.work import compare  # scikit-learn takes a second to import.

    reviewed = Version.objects.filter(pk=job.arguments["version"]).first()
    result = asdict(compare(*_asked(job), reviewed, progress))
    return lambda: result


def _explain(job: Job, progress: Progress) -> jobs.Store:
    from rules.comparing.work import explain

    progress(0.1, "Fitting the model without this patient.")
    result = asdict(explain(*_asked(job), job.arguments["model"], job.arguments["patient"]))
    return lambda: result


def _asked(job: Job) -> tuple[Workbench, Options]:
    study = Study.objects.get(pk=job.arguments["study"])
    return Workbench(study), Options(**job.arguments["options"])
