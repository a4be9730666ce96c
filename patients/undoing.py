"""Taking an import back. Frozen studies keep their copies, and patients keep their sides."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Exists, ForeignObjectRel, Model, OuterRef, Q, QuerySet
from django.utils import timezone

from core.errors import Conflict, Refusal
from core.models import audit
from core.rights import Actor, Right, require
from patients.models import (
    Cohort,
    Details,
    Event,
    HiddenImport,
    Import,
    Patient,
    Reading,
    Variable,
    variables_changing,
)
from patients.staging import delete_patients, delete_readings

Records = TypeVar("Records", bound=QuerySet[Any])
RECORDS: tuple[type[Details | Event | Reading], ...] = (Details, Event, Reading)
# Longer than a living import waits for the database.
ABANDONED_AFTER = timedelta(minutes=10)


def undo_import(*, by: Actor, source: Import) -> None:
    require(by, Right.IMPORT, source.cohort_id)
    _withdraw(by, source)
    clear_away(source.pk)


def clear_away(source_id: int) -> None:
    """Delete what is left of an import that is hidden. One that is shown stays."""
    ours = HiddenImport.objects.filter(source=source_id)
    ours.update(alive_at=None)
    if not (hidden := ours.select_related("source__cohort").first()):
        return
    cohort = hidden.source.cohort
    delete_readings(hidden)
    # A patient whom a higher app remembers stays, without data.
    emptied = _unneeded(_emptied(cohort, Reading._base_manager.all()))
    delete_patients(hidden, cohort.patients.all() if cohort.provisional else emptied)
    if cohort.provisional:
        Cohort._base_manager.filter(pk=cohort.pk).delete()
    else:
        _remove_variables(cohort)
        ours.delete()


def sweep_imports() -> None:
    """Clear up after processes that were killed while they imported or undid."""
    silent = HiddenImport.objects.filter(alive_at__lt=timezone.now() - ABANDONED_AFTER)
    if silent.exists():
        silent.update(alive_at=None)
    for hidden in HiddenImport.objects.filter(alive_at=None):
        clear_away(hidden.pk)


@transaction.atomic
def _withdraw(by: Actor, source: Import) -> None:
    """All that can be refused, and all that changes what the cohort's data says."""
    source.cohort.lock()
    source.refresh_from_db()
    if source.undone_at or source.live:
        raise Conflict(
            f"{source} is undone already."
            if source.undone_at
            else "Live entries are corrected one by one."
        )
    later = Import._base_manager.filter(overlaps=source, undone_at=None).order_by("-pk")
    if names := ", ".join(str(pk) for pk in later.values_list("pk", flat=True)[:20]):
        raise Conflict(
            f"Later imports sent some of the same records, which would go too. "
            f"Undo these first: {names}."
        )
    refuse_if_needed(Import._base_manager.filter(pk=source.pk))
    for model in RECORDS:
        refuse_if_needed(model.objects.filter(source=source))
    touched = Patient.objects.filter(details__source=source)
    remembered = {
        patient
        for relation, found in _resting_on(touched)
        for patient in found.values_list(relation.field.name, flat=True)
    }
    for model in (Details, Event):
        model.objects.filter(source=source).delete()
    source.context_values.all().delete()
    HiddenImport.objects.create(source=source)
    source.undone_at = timezone.now()
    source.save()
    refuse_if_needed(_emptied(source.cohort, Reading.objects.all()).filter(pk__in=remembered))
    _restore_variables(source)
    audit(by, "undid", source, source.cohort_id)


def relations_from_above(model: type[Model]) -> Iterator[ForeignObjectRel]:
    """The keys by which higher apps point at the model."""
    for field in model._meta.get_fields(include_hidden=True):
        if isinstance(field, ForeignObjectRel) and field.field.model._meta.app_label != "patients":
            yield field


def pointing_at(records: Any, relation: ForeignObjectRel) -> QuerySet[Any]:
    model: Any = relation.related_model
    return model._base_manager.filter(**{f"{relation.field.name}__in": records})  # type: ignore[no-any-return]


def refuse_if_needed(records: QuerySet[Any]) -> None:
    for _, found in _resting_on(records):
        if found.exists():
            what = found.model._meta.verbose_name_plural
            raise Refusal(f"Nothing was changed: {what} rest on this data, and would lose it.")


def _resting_on(records: QuerySet[Any]) -> Iterator[tuple[ForeignObjectRel, QuerySet[Any]]]:
    for relation in relations_from_above(records.model):
        if not getattr(relation.related_model, "outlives_data", False):
            yield relation, pointing_at(records, relation)


def _emptied(cohort: Cohort, readings: QuerySet[Reading]) -> QuerySet[Patient]:
    """Those whom undone imports brought, and who have nothing left."""
    empty = Patient.objects.filter(cohort=cohort, source__undone_at__isnull=False)
    for records in (Details.objects.all(), Event.objects.all(), readings):
        empty = empty.exclude(Exists(records.filter(patient=OuterRef("pk"))))
    return empty


def _restore_variables(source: Import) -> None:
    """What it changed, unless that was changed again."""
    cohort, restored = source.cohort, []
    for variable in cohort.variables.filter(
        pk__in=[pk for pk, edits in source.variables.items() if edits]
    ):
        for field, (before, after) in source.variables[str(variable.pk)].items():
            if getattr(variable, field) == after:
                setattr(variable, field, before)
        restored.append(variable)
    # Asked as two ranges, the index answers without a pass over this import's readings.
    sides = Q(source__lt=source.pk), Q(source__gt=source.pk)
    unused = _unused_variables(cohort, *map(Reading.objects.filter, sides))
    removed = set(unused.values_list("name", flat=True))
    changed = [variable.info for variable in restored if variable.name not in removed]
    variables_changing.send(Variable, cohort=cohort, changed=changed, removed=removed)
    for variable in restored:
        variable.save()
        variable.apply_range()


def _remove_variables(cohort: Cohort) -> None:
    # The first look passes all that was just deleted, so it comes before the lock.
    if not _unused_variables(cohort, Reading._base_manager.all()):
        return
    # Rules that were released since the undoing keep their variables.
    with suppress(Refusal), transaction.atomic():
        cohort.lock()
        unused = _unused_variables(cohort, Reading._base_manager.all())
        names = set(unused.values_list("name", flat=True))
        variables_changing.send(Variable, cohort=cohort, changed=[], removed=names)
        unused.delete()


def _unused_variables(cohort: Cohort, *readings: QuerySet[Reading]) -> QuerySet[Variable]:
    """Those that undone imports brought, with none of these readings and no other value."""
    undone = cohort.imports.exclude(undone_at=None).values_list("variables", flat=True)
    brought = {pk for variables in undone for pk, edits in variables.items() if edits is None}
    details = Details.objects.filter(patient__cohort=cohort)
    for attributes in details.values_list("attributes", flat=True):
        brought -= attributes.keys()
    unused = Variable.objects.filter(pk__in=brought, context_values=None)
    for some in readings:
        unused = unused.exclude(Exists(some.filter(variable=OuterRef("pk"))))
    return _unneeded(unused)


def _unneeded(records: Records) -> Records:
    unneeded = records
    for relation in relations_from_above(records.model):
        needed = pointing_at(records, relation).values(relation.field.name)
        unneeded = unneeded.exclude(pk__in=needed)
    return unneeded
