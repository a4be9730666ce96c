"""Every route of the URL configuration, and an address for each in a furnished cohort."""

import re
from collections.abc import Iterator
from urllib.parse import urlencode

from django.contrib import admin
from django.urls import URLPattern, URLResolver, get_resolver

from benchmarks.furnishing import development_patient, live_rules
from core.models import Job
from evaluation.models import Study
from patients.models import Upload

PARAMETER = re.compile(r"\(\?P<\w+>[^)]*\)|<[^>]*>")
# Django's own pages of the console, which do not depend on our data.
CONSOLE = re.compile(r"admin:(?!index$|.*_change(list)?$)|admin:.*password")


def routes(resolver: URLResolver | None = None, prefix: str = "/") -> dict[str, tuple[str, list]]:
    """By name: the path with a * for each parameter, and the methods of an API call."""
    found = {}
    for entry in (resolver or get_resolver()).url_patterns:
        path = prefix + PARAMETER.sub("*", str(entry.pattern).strip("^$"))
        if not isinstance(entry, URLPattern):
            found |= routes(entry, path)
        elif entry.name:
            name = f"admin:{entry.name}" if path.startswith("/admin/") else entry.name
            methods = [m.upper() for m in getattr(entry.callback, "actions", ()) if m != "head"]
            found |= {} if CONSOLE.match(name) else {name: (path, methods)}
    return found


def addresses(study: Study) -> Iterator[tuple[str, str]]:
    """Each route that may answer a GET, with its address. One that lacks a subject is left out."""
    cohort = study.cohort
    alert, jobs = cohort.alerts.earliest("pk"), Job.objects.filter(status=Job.Status.DONE)

    def job(task: str) -> Job | None:
        return jobs.filter(task__endswith=task).last()

    subjects = {
        "alerts": alert,
        "comparisons": job("compare_models"),
        "explanations": job("explain_risk"),
        "jobs": job("learn_rules"),
        "patients": alert.patient,
        "questionnaires": cohort.questionnaires.last(),
        "rule-sets": study.rule_sets.earliest("pk"),
        "studies": study,
        "targets": cohort.targets.earliest("pk"),
        "uploads": Upload.objects.last(),
        "variables": alert.patient.readings.earliest("pk").variable,
        "imports": cohort.imports.last(),
        # Any id will do where a GET is refused.
        "mappings": cohort,
        "tokens": cohort,
        # By the route's name, where its path does not say enough.
        "assessment-result": jobs.filter(task__contains="assessment").last(),
        "questions-job": job("fit_questions"),
        "performance": live_rules(cohort),
        "api-released-performance": live_rules(cohort),
    }
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}_change"
        subjects[name] = model._default_manager.order_by("pk").first()
    patient = {"patient": development_patient(study)}
    queries = {
        "firings": patient,
        "api-questions-next-questions": patient,
        "api-rule-set-differences": {"old": 1, "new": 2},
    }
    for name, (path, methods) in routes().items():
        if methods and "GET" not in methods:
            continue
        path = path.replace("cohorts/*", f"cohorts/{cohort.name}")
        for kind in re.findall(r"([\w-]+)/\*", path):
            if subject := subjects.get(name, subjects.get(kind)):
                path = path.replace(f"{kind}/*", f"{kind}/{subject.pk}")
        if "*" not in path:
            yield name, f"{path}?{urlencode(queries.get(name, {}))}".rstrip("?")
