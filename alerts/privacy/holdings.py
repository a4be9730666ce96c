"""Where the product holds a patient's data."""

from collections.abc import Iterator
from typing import Any

from django.db.models import CASCADE, ForeignObjectRel, QuerySet

from core.models import Job
from patients.models import Patient


def records_of(patient: Patient) -> list[QuerySet[Any]]:
    """All that hangs on the patient. It follows the keys, so that it finds a new table too."""
    return list(_hanging_on(Patient.objects.filter(pk=patient.pk)))


def jobs_about(patient: Patient) -> QuerySet[Job]:
    """A job about one patient has their id as its argument `patient`."""
    jobs = Job.objects.filter(cohort=patient.cohort_id, arguments__has_key="patient")
    # Not in SQL, where SQLite would take the id 7 for a number.
    asked = jobs.values_list("pk", "arguments")
    return jobs.filter(pk__in=[pk for pk, given in asked if given["patient"] == patient.code])


def _hanging_on(parents: QuerySet[Any]) -> Iterator[QuerySet[Any]]:
    for key in parents.model._meta.get_fields(include_hidden=True):
        if isinstance(key, ForeignObjectRel) and key.on_delete is CASCADE:
            model: Any = key.related_model
            children = model._base_manager.filter(**{f"{key.field.name}__in": parents})
            yield children
            yield from _hanging_on(children)
