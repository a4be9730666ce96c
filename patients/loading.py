"""A cohort's stored records as frames."""

from dataclasses import fields, replace
from typing import Any

import pandas as pd
from django.db.models import QuerySet

from patients.bulk import select
from patients.data import TIME, CohortData, Type, VariableInfo, name_key
from patients.models import Cohort, ContextValue, Details, Event, Patient, Reading

DATED = {"patient_id": "int64", "time": TIME, "timed": "bool", "step": "int64"}
READING = {**DATED, "variable_id": "int64", "number": "float64", "text": "str"}
SAME_EVENT = ["patient_id", "time", "type"]


def load_cohort(cohort: Cohort, patients: QuerySet[Patient] | None = None) -> CohortData:
    """For a copy that no import or erasure has met halfway, take a `Snapshot`."""
    diaries = load_diaries(cohort, patients)
    return replace(diaries, context=load_context(cohort).drop(columns="source_id"))


def load_diaries(cohort: Cohort, patients: QuerySet[Patient] | None = None) -> CohortData:
    """Without the context, which is as large for one patient as for all."""
    patients = cohort.patients.all() if patients is None else patients
    variables = load_variables(cohort)
    codes = dict(patients.values_list("pk", "code"))
    names = {info.id or 0: name for name, info in variables.items()}
    readings = select(Reading.objects.filter(patient__in=patients), **READING)
    events = load_events(patients).drop(columns="source_id")
    # Records may have come since, of patients or variables that were not there yet.
    readings = _named(_named(readings, "patient", codes), "variable", names)
    events = _named(events, "patient", codes).astype({"patient": "str"})
    return CohortData(
        cohort.clock, variables, _details(patients, codes, variables), readings, events
    )


def load_context(cohort: Cohort, names: list[str] | None = None) -> pd.DataFrame:
    """The latest value of each time, with the `source_id` of its import."""
    stored = ContextValue.objects.filter(variable__cohort=cohort).order_by("pk")
    stored = stored.filter(variable__name__in=names) if names else stored
    frame = select(
        stored, time=TIME, timed="bool", variable__name="str", number="float64", source_id="int64"
    )
    frame = frame.rename(columns={"variable__name": "variable"})
    return frame.drop_duplicates(["variable", "time"], keep="last", ignore_index=True)


def load_variables(cohort: Cohort) -> dict[str, VariableInfo]:
    """Without model instances, since every live entry needs them all."""
    stored = cohort.variables.values(*(field.name for field in fields(VariableInfo)))
    return {each["name"]: VariableInfo(**each | {"type": Type(each["type"])}) for each in stored}


def load_aliases(cohort: Cohort) -> dict[str, str]:
    """From the `name_key` of each spelling that was merged away to its variable's name."""
    spellings = cohort.variables.exclude(aliases=[]).values_list("name", "aliases")
    return {name_key(alias): name for name, aliases in spellings for alias in aliases}


def load_patients(patients: QuerySet[Patient], variables: dict[str, VariableInfo]) -> pd.DataFrame:
    return _details(patients, dict(patients.values_list("pk", "code")), variables)


def _details(
    patients: QuerySet[Patient], codes: dict[int, str], variables: dict[str, VariableInfo]
) -> pd.DataFrame:
    latest: dict[int, dict[str, Any]] = {pk: {} for pk in codes}
    details = Details.objects.filter(patient__in=patients).order_by("pk")
    for patient, end, values in details.values_list("patient", "followup_end", "attributes"):
        latest.setdefault(patient, {}).update(values, **({"followup_end": end} if end else {}))
    index = pd.Index(codes.values(), dtype="str")

    def column(key: str, dtype: str) -> pd.Series:
        return pd.Series([latest[pk].get(key) for pk in codes], index, dtype)

    attributes = {
        name: column(str(info.id), "float64" if info.type is Type.NUMBER else "str")
        for name, info in variables.items()
        if info.is_attribute
    }
    return pd.DataFrame({"followup_end": column("followup_end", TIME), **attributes})


def load_events(patients: QuerySet[Patient]) -> pd.DataFrame:
    stored = Event.objects.filter(patient__in=patients).order_by("pk")
    events = select(stored, **DATED, type="str", end=TIME, source_id="int64")
    return events.drop_duplicates(SAME_EVENT, keep="last").sort_values("time", ignore_index=True)


def event_types(cohort: Cohort) -> list[str]:
    types = Event.objects.filter(patient__cohort=cohort).values_list("type", flat=True)
    return sorted(types.distinct())


def _named(frame: pd.DataFrame, column: str, names: dict[int, str]) -> pd.DataFrame:
    """With names for the column's ids, and without the lines of other ids."""
    at, ids = pd.factorize(frame.pop(f"{column}_id"))
    frame[column] = pd.Categorical(pd.array([names.get(pk) for pk in ids.tolist()], "str"))[at]
    return frame.dropna(subset=column, ignore_index=True) if frame[column].hasnans else frame
