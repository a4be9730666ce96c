"""What happens here when a lower app imports files or releases rules."""

from collections import defaultdict
from itertools import islice
from typing import Any

from django.db.models import Exists, Min, OuterRef
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils import timezone

from alerts.episodes import Cause, lock_patients
from alerts.lines import out_of_range
from alerts.models import Correction, Policy
from alerts.watching import Watch
from patients.data import Type, name_key
from patients.models import (
    Cohort,
    Details,
    Event,
    Import,
    Reading,
    files_imported,
    listing_withdrawn,
)
from rules.models import RELEASED, Transition

PATIENTS_AT_ONCE = 1000


@receiver(files_imported)
def judge_import(source: Import, **kwargs: Any) -> None:
    """A file's recent rows alert as live entries do. Its history pages nobody."""
    cohort = source.cohort
    _keep_corrections(source)
    watch = Watch(Cause(source.by, cohort, Policy.of(cohort), timezone.now(), source))
    recent = Reading.objects.filter(patient=OuterRef("pk"), step__gte=watch.oldest)
    # As a subquery, PostgreSQL may run it for each reading: its statistics lack the new patients.
    reporting = list(cohort.patients.filter(Exists(recent)).values_list("pk", flat=True))
    brought = {"source": source, "patient__in": reporting}
    changed = dict(
        Reading.objects.filter(**brought).values_list("patient").annotate(Min("step")).order_by()
    )
    for model in (Event, Details):
        patients = model.objects.filter(**brought).values_list("patient", flat=True)
        changed |= dict.fromkeys(patients, watch.oldest)
    if source.context_values.exists():
        changed |= dict.fromkeys(reporting, watch.oldest)
    lock_patients(changed)
    remaining = iter(changed.items())
    while some := dict(islice(remaining, PATIENTS_AT_ONCE)):
        checks = defaultdict(list)
        implausible = Reading.objects.filter(
            source=source, patient__in=list(some), step__gte=watch.oldest, set_aside=True
        )
        for reading in implausible.select_related("variable"):
            reason = out_of_range(reading.number or 0, reading.variable.info)
            checks[reading.patient_id].append(watch.cause.check(reason, reported_at=reading.time))
        watch.judge(some, checks)


@receiver(post_save, sender=Transition)
def add_test_variables(instance: Transition, **kwargs: Any) -> None:
    """A test may ask for what nobody has measured yet, and its result needs a variable."""
    if instance.state not in RELEASED:
        return
    variables = instance.version.rule_set.cohort.variables
    for rule in instance.version.active:
        test = rule.consequence.measurement
        if test and name_key(test.variable) not in {name_key(v.name) for v in variables.all()}:
            variables.create(name=test.variable, type=Type.NUMBER)


@receiver(listing_withdrawn)
def withdrawn_readings(cohort: Cohort, **kwargs: Any) -> list[tuple[Any, ...]]:
    return [
        (each.patient_id, each.time, each.variable_id, *value, each.repeat)
        for each in Correction.objects.filter(patient__cohort=cohort)
        for value in [(None, each.old) if isinstance(each.old, str) else (each.old, None)]
    ]


def _keep_corrections(source: Import) -> None:
    """Also those that were made while the file was being read."""
    fields = "patient", "time", "variable", "number", "text", "repeat"
    for line in withdrawn_readings(source.cohort):
        Reading.objects.filter(source=source, **dict(zip(fields, line, strict=True))).delete()
