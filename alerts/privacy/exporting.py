"""All that is held on one patient: files that import again, and a page to read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd
from django.db import transaction
from django.db.models import Model, QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from alerts.privacy.holdings import jobs_about, records_of
from core.models import audit
from core.rights import Actor, Right, require
from evaluation.erasing import sides_in_studies
from evaluation.frozen import PATIENTS_FRAMES, frozen_frame
from evaluation.models import Study
from patients.data import CohortData, format_number
from patients.exporting import folder_of
from patients.files.packing import File
from patients.loading import load_diaries
from patients.models import Details, Patient, Reading
from patients.timeline import Timeline
from patients.views import vocabulary_of

# Of a patient's own rows, these say nothing.
PLUMBING = {"patient", "cohort", "step", "timed"}
SAME = {"readings": ["time", "number", "text"], "events": ["time", "type"]}


@dataclass(frozen=True)
class Listing:
    title: str
    headings: list[str]
    rows: list[list[object]]


def export_patient(*, by: Actor, patient: Patient) -> list[File]:
    cohort = patient.cohort
    require(by, Right.IMPORT, cohort.pk)
    with transaction.atomic():
        cohort.lock()
        data = load_diaries(cohort, cohort.patients.filter(pk=patient.pk))
        audit(by, "exported", patient, cohort.pk)
    own = [rows for rows in records_of(patient) if rows.model is not Reading]
    listings = [
        *(_listing(rows, data) for rows in [*own, jobs_about(patient)]),
        *_in_studies(patient, data),
    ]
    context = {
        "patient": patient,
        "now": timezone.now(),
        "timeline": Timeline(data, vocabulary_of(cohort)),
        "listings": [_readable(each, cohort.time_zone) for each in listings if each.rows],
    }
    record = render_to_string("alerts/privacy/record.html", context)
    return [("record.html", record.encode()), *folder_of(cohort, data)]


def _listing(rows: QuerySet[Any], data: CohortData) -> Listing:
    meta = rows.model._meta
    fields = [field for field in meta.concrete_fields if field.name not in PLUMBING]
    titles = {str(info.id): info.title for info in data.variables.values()}

    def cell(row: Model, name: str) -> object:
        value = getattr(row, name)
        if isinstance(row, Details) and name == "attributes":
            return {titles.get(key, key): each for key, each in value.items()}
        return value

    related = rows.select_related(*(field.name for field in fields if field.is_relation))
    return Listing(
        str(meta.verbose_name_plural),
        [str(field.verbose_name) for field in fields],
        [[cell(row, field.name) for field in fields] for row in related.order_by("pk")],
    )


def _in_studies(patient: Patient, data: CohortData) -> Iterator[Listing]:
    """A frozen copy keeps what has been corrected, or undone with its import, since."""
    sides = sides_in_studies(patient)

    def attributes(study: Study) -> dict[str, object]:
        return dict(frozen_frame(study, "patients").loc[patient.code].dropna())

    yield Listing(
        "studies",
        ["study", "frozen at", "held out", "attributes"],
        [[study, study.at, held_out, attributes(study)] for study, held_out in sides.items()],
    )
    for name in PATIENTS_FRAMES if sides else ():
        own = [("patient", "==", patient.code)]
        frozen = pd.concat(frozen_frame(study, name, filters=own) for study in sides)
        same = [*SAME[name], *["variable"] * (name == "readings")]
        now = getattr(data, name)[same].drop_duplicates()
        both = frozen.drop(columns=list(PLUMBING), errors="ignore").merge(
            now, "left", same, indicator=True
        )
        gone = both[both.pop("_merge") == "left_only"].drop_duplicates()
        rows = gone.to_numpy(object).tolist()
        yield Listing(f"{name} that only studies still hold", list(gone.columns), rows)


def _readable(listing: Listing, zone: str) -> Listing:
    def text(value: object) -> str:
        if isinstance(value, dict):
            return "; ".join(f"{name}: {text(each)}" for name, each in value.items())
        if isinstance(value, list):
            return "\n".join(map(text, value))
        if pd.isna(value):
            return ""
        if isinstance(value, datetime):
            return value.astimezone(ZoneInfo(zone)).strftime("%Y-%m-%d %H:%M:%S")
        if isinstance(value, float):
            return format_number(value)
        return ("no", "yes")[value] if isinstance(value, bool) else str(value)

    return replace(listing, rows=[[text(value) for value in row] for row in listing.rows])
