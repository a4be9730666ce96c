"""Writing and deleting many readings in short transactions, while nobody sees them.

A `HiddenImport` hides an import's readings. Until the import is shown, it and its new patients and
variables belong to a provisional cohort.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import pandas as pd
from django.db import connection, transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from core.errors import Conflict
from core.rights import Actor
from core.threads import Progress
from patients import bulk
from patients.models import Cohort, HiddenImport, Import, Patient, Reading, Variable

READINGS_AT_ONCE = 50_000
# SQLite has no queue for its one writer. Those who wait try again ten times a second.
PAUSE_SECONDS = 0.11


@transaction.atomic
def begin(by: Actor, **fields: Any) -> Import:
    cohort = Cohort.objects.create(name=f"~{uuid4().hex}", provisional=True)
    source = Import.objects.create(by=by, cohort=cohort, **fields)
    HiddenImport.objects.create(source=source, alive_at=timezone.now())
    return source


def write(source: Import, readings: pd.DataFrame, progress: Progress) -> None:
    is_large = len(readings) > READINGS_AT_ONCE
    for start in range(0, len(readings), READINGS_AT_ONCE):
        progress(0.9 + 0.1 * start / len(readings), "Storing.")
        with transaction.atomic():
            _keep_alive(source)
            bulk.insert(Reading, readings.iloc[start : start + READINGS_AT_ONCE])
        if is_large:
            _let_others_write()
    if is_large and connection.vendor == "postgresql":
        # Until its own next round, it would plan each query for the tables as they were.
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {Reading._meta.db_table}, {Patient._meta.db_table}")


def show(source: Import, cohort: Cohort) -> None:
    """Call it in a transaction that holds the cohort's lock."""
    _keep_alive(source)
    provisional = source.cohort
    for model in (Patient, Variable):
        model.objects.filter(cohort=provisional).update(cohort=cohort)
    source.cohort, source.at = cohort, timezone.now()
    source.save()
    HiddenImport.objects.filter(source=source).delete()
    provisional.delete()


def delete_readings(hidden: HiddenImport) -> None:
    """By patient: for a mere limit, PostgreSQL would pass all that is gone already each time."""
    readings = Reading._base_manager.filter(source=hidden.pk)
    counts = readings.values("patient").annotate(count=Count("*")).order_by("patient")
    sizes = bulk.select(counts, patient="int64", count="int64")
    for _, part in sizes.groupby(sizes["count"].cumsum() // READINGS_AT_ONCE):
        first, last = part["patient"].iloc[[0, -1]].tolist()
        with _turn(hidden):
            readings.filter(patient__gte=first, patient__lte=last).delete()


def delete_patients(hidden: HiddenImport, patients: QuerySet[Patient]) -> None:
    for ids in bulk.batches(bulk.select(patients.order_by("pk"), id="int64")["id"]):
        with _turn(hidden):
            list(Patient.objects.filter(pk__in=ids).order_by("pk").select_for_update())
            # Asked again, since a live entry may have come before we had the locks.
            patients.filter(pk__in=ids).delete()


@contextmanager
def _turn(hidden: HiddenImport) -> Iterator[None]:
    """Several processes may clear away one import."""
    with transaction.atomic():
        HiddenImport.objects.select_for_update().filter(pk=hidden.pk).first()
        yield
    _let_others_write()


def _keep_alive(source: Import) -> None:
    ours = HiddenImport.objects.filter(source=source, alive_at__isnull=False)
    if not ours.update(alive_at=timezone.now()):
        raise Conflict("Nothing was imported: the import stood still for too long. Send it again.")


def _let_others_write() -> None:
    if connection.vendor == "sqlite":
        time.sleep(PAUSE_SECONDS)
