"""Taking an import back. Frozen studies keep their copies, and patients keep their sides."""

from collections.abc import Iterator
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Exists, ForeignObjectRel, Model, OuterRef, QuerySet
from django.utils import timezone

from core.errors import Conflict, Refusal
from core.models import audit
from core.rights import Actor, Right, require
from patients.models import Details, Event, Import, Patient, Reading, Variable, variables_changing

Records = TypeVar("Records", bound=QuerySet[Any])
RECORDS: tuple[type[Details | Event | Reading], ...] = (Details, Event, Reading)


@transaction.atomic
def undo_import(*, by: Actor, source: Import) -> None:
    require(by, Right.IMPORT, source.cohort_id)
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
    touched = list(Details.objects.filter(source=source).values_list("patient", flat=True))
    for model in RECORDS:
        refuse_if_needed(model.objects.filter(source=source))
        model.objects.filter(source=source).delete()
    source.context_values.all().delete()
    source.undone_at = timezone.now()
    source.save()
    _remove_patients(source, set(touched))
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
    for relation in relations_from_above(records.model):
        found = pointing_at(records, relation)
        if not getattr(found.model, "outlives_data", False) and found.exists():
            what = found.model._meta.verbose_name_plural
            raise Refusal(f"Nothing was changed: {what} rest on this data, and would lose it.")


def _remove_patients(source: Import, touched: set[int]) -> None:
    """Those with nothing left. One whom a higher app remembers stays, without data."""
    empty = Patient.objects.filter(cohort=source.cohort, source__undone_at__isnull=False)
    for model in RECORDS:
        empty = empty.exclude(Exists(model.objects.filter(patient=OuterRef("pk"))))
    emptied = touched.intersection(empty.values_list("pk", flat=True))
    refuse_if_needed(Patient.objects.filter(pk__in=emptied))
    _unneeded(empty).delete()


def _restore_variables(source: Import) -> None:
    """What it changed, unless that was changed again; and what undone imports alone brought."""
    cohort, restored = source.cohort, []
    for variable in cohort.variables.filter(
        pk__in=[pk for pk, edits in source.variables.items() if edits]
    ):
        for field, (before, after) in source.variables[str(variable.pk)].items():
            if getattr(variable, field) == after:
                setattr(variable, field, before)
        restored.append(variable)
    undone = cohort.imports.exclude(undone_at=None).values_list("variables", flat=True)
    brought = {pk for variables in undone for pk, edits in variables.items() if edits is None}
    for attributes in Details.objects.filter(patient__cohort=cohort).values_list(
        "attributes", flat=True
    ):
        brought -= attributes.keys()
    unused = Variable.objects.filter(pk__in=brought).exclude(
        Exists(Reading.objects.filter(variable=OuterRef("pk")))
    )
    unused = _unneeded(unused.filter(context_values=None))
    removed = set(unused.values_list("name", flat=True))
    changed = [variable.info for variable in restored if variable.name not in removed]
    variables_changing.send(Variable, cohort=cohort, changed=changed, removed=removed)
    for variable in restored:
        variable.save()
        variable.apply_range()
    unused.delete()


def _unneeded(records: Records) -> Records:
    unneeded = records
    for relation in relations_from_above(records.model):
        needed = pointing_at(records, relation).values(relation.field.name)
        unneeded = unneeded.exclude(pk__in=needed)
    return unneeded
