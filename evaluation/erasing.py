"""Taking a patient out of studies."""

import io
from uuid import uuid4

import pandas as pd
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from core.models import audit
from core.rights import Actor
from evaluation.frozen import PATIENTS_FRAMES, frozen_frame, packed
from evaluation.models import FrozenCopy, Study
from patients.data import fold, name_key
from patients.loading import load_patients, load_variables
from patients.models import Patient

TAKEN_OUT = "took an erased patient out of"
GONE = "[erased]"


def sides_in_studies(patient: Patient) -> dict[Study, bool]:
    """Each study that has the patient, and whether it holds them out."""
    studies = patient.cohort.studies.annotate(
        everyone=F("copy__patients"), hidden=F("copy__held_out")
    )
    return {
        study: patient.code in study.hidden
        for study in studies.order_by("pk")
        if patient.code in pd.read_parquet(io.BytesIO(study.everyone), columns=[]).index
    }


def take_out(by: Actor, patient: Patient, study: Study) -> None:
    """Others wait only while the new copy is stored. If they stored one first, it starts again."""
    code = patient.code
    while True:
        study.refresh_from_db(fields=["edition"])
        patients, held_out = frozen_frame(study, "patients"), _held_out(study)
        if code not in patients.index:
            return
        frames = {name: packed(_without(code, study, name)) for name in PATIENTS_FRAMES}
        with transaction.atomic():
            if Study.objects.filter(pk=study.pk, edition=study.edition).update(
                edition=uuid4(), erased_patients=F("erased_patients") + 1, erased_at=timezone.now()
            ):
                FrozenCopy.objects.filter(study=study).update(
                    patients=packed(patients.drop(code)),
                    held_out=[other for other in held_out if other != code],
                    **frames,
                )
                side = {"patient": patient.pk, "held_out": code in held_out}
                audit(by, TAKEN_OUT, study, study.cohort_id, **side)
                return


def clear_filters(patient: Patient, studies: list[Study]) -> None:
    """Drop the values that nobody else has. Call it once the patient is out of the studies."""
    filtered = [s for s in studies if any(isinstance(v, list) for v in s.where.values())]
    if not filtered:
        return
    cohort = patient.cohort
    others = load_patients(cohort.patients.exclude(pk=patient.pk), load_variables(cohort))
    for study in filtered:
        where, frames = dict(study.where), [others, frozen_frame(study, "patients")]
        for name, wanted in study.where.items():
            if isinstance(wanted, list):
                held = {value for frame in frames for value in _values(frame, name)}
                where[name] = [value for value in wanted if fold(value) in held] or [GONE]
        if where != study.where:
            Study.objects.filter(pk=study.pk).update(where=where)


def _values(patients: pd.DataFrame, attribute: str) -> set[str]:
    columns = [name for name in patients if name_key(name) == name_key(attribute)]
    return {fold(str(value)) for name in columns for value in patients[name].dropna().unique()}


def _without(code: str, study: Study, name: str) -> pd.DataFrame:
    frame = frozen_frame(study, name)
    return frame[frame["patient"] != code].reset_index(drop=True)


def _held_out(study: Study) -> list[str]:
    return list(FrozenCopy.objects.values_list("held_out", flat=True).get(study=study))
