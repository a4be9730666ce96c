"""Describing a variable, and merging two spellings of one."""

from typing import Any

from django.db import transaction

from core.errors import Refusal
from core.formats import counted
from core.models import audit, validate
from core.rights import Actor, Right, require
from patients import bulk
from patients.files.units import same_unit
from patients.loading import READING, load_patients, load_variables
from patients.models import Details, Import, Reading, Variable, variables_changing
from patients.undoing import pointing_at, refuse_if_needed, relations_from_above

DESCRIPTION = ("label", "group", "unit", "min", "max", "worse")
SAME_VALUE = ["patient_id", "time", "number", "text"]


@transaction.atomic
def describe_variable(*, by: Actor, variable: Variable, **description: Any) -> Variable:
    """A new unit names what the stored values are in. It does not convert them."""
    require(by, Right.IMPORT, variable.cohort_id)
    variable.cohort.lock()
    variable = _current(variable)
    changed = [
        f for f in DESCRIPTION if description.get(f, getattr(variable, f)) != getattr(variable, f)
    ]
    for field in changed:
        setattr(variable, field, description[field])
    validate(variable)
    variable.save()
    if {"unit", "min", "max"}.intersection(changed):
        variable.apply_range()
    audit(by, "changed", variable, variable.cohort_id, fields=changed)
    return variable


@transaction.atomic
def merge_variables(*, by: Actor, variable: Variable, into: Variable) -> Variable:
    """`into` takes the values and keeps its description. Later files may use either spelling."""
    require(by, Right.IMPORT, into.cohort_id)
    cohort = into.cohort
    cohort.lock()
    variable, into = _current(variable), _current(into)
    if variable == into or variable.cohort_id != cohort.pk:
        raise Refusal("Choose another variable of the same cohort.")
    if variable.period or into.period:
        raise Refusal("Context cannot be merged. Undo its import, and send it under one name.")
    if (variable.type, variable.is_attribute) != (into.type, into.is_attribute):
        raise Refusal(
            f"{variable} and {into} hold different kinds of values, so they cannot be merged."
        )
    if variable.unit and not same_unit(variable.unit, into.unit):
        raise Refusal(
            f"{variable} is in {variable.unit} and {into} is not, so they cannot be merged."
        )
    # A rule on either would fire on values that its reviewers never saw it meet.
    variables_changing.send(Variable, cohort=cohort, changed=[], removed=[variable.name, into.name])
    if variable.is_attribute:
        _merge_attributes(variable, into)
    else:
        _merge_readings(variable, into)
    for relation in relations_from_above(Variable):
        pointing_at([variable], relation).update(**{relation.field.name: into})
    into.aliases = [*into.aliases, variable.name, *variable.aliases]
    into.save()
    audit(by, "merged away", variable, cohort.pk, into=into.pk)
    variable.delete()
    return into


def _current(variable: Variable) -> Variable:
    if current := Variable.objects.filter(pk=variable.pk).first():
        return current
    raise Refusal(f"{variable} has just been merged or removed.")


def _merge_attributes(variable: Variable, into: Variable) -> None:
    cohort, old, new = into.cohort, str(variable.pk), str(into.pk)
    both = load_patients(cohort.patients.all(), load_variables(cohort))[
        [variable.name, into.name]
    ].dropna()
    if differing := int((both[variable.name] != both[into.name]).sum()):
        raise Refusal(f"{variable} and {into} differ for {counted(differing, 'patient')}.")
    details = [
        each for each in Details.objects.filter(patient__cohort=cohort) if old in each.attributes
    ]
    for each in details:
        each.attributes.setdefault(new, each.attributes.pop(old))
    Details.objects.bulk_update(details, ["attributes"], bulk.IDS_AT_ONCE)


def _merge_readings(variable: Variable, into: Variable) -> None:
    """As if all had come under one name: equal lines of one import are two, and of two are one."""
    readings = Reading.objects.filter(
        variable__in=[variable, into], patient__in=variable.readings.values("patient")
    )
    frame = bulk.select(readings, **READING, id="int64", repeat="int64", source_id="int64")
    frame = frame[frame.duplicated(SAME_VALUE, keep=False)].sort_values(["source_id", "id"])
    moving = frame["variable_id"] == variable.pk
    taken = (frame["repeat"] + 1).mask(moving, 0)
    in_import = [frame[name] for name in (*SAME_VALUE, "source_id")]
    shift = taken.groupby(in_import, dropna=False).transform("max") * moving
    frame["repeat"] += shift
    for repeat, ids in frame[shift > 0].groupby("repeat")["id"]:
        for some in bulk.batches(ids):
            Reading.objects.filter(pk__in=some).update(repeat=repeat)
    same = [*SAME_VALUE, "repeat"]
    frame["holder"] = frame.groupby(same, dropna=False)["source_id"].transform("first")
    doubles = frame[frame.duplicated(same)]
    for later, holder in doubles[["source_id", "holder"]].drop_duplicates().to_numpy().tolist():
        if later != holder:
            Import._base_manager.get(pk=later).overlaps.add(holder)
    for some in bulk.batches(doubles["id"]):
        refuse_if_needed(Reading.objects.filter(pk__in=some))
        Reading.objects.filter(pk__in=some).delete()
    into.apply_range(to=variable)
    # Hidden ones too. An import that is writing them will see the merge, and start again.
    Reading._base_manager.filter(variable=variable).update(variable=into)
