"""`test_erasing.py` runs these on PostgreSQL, where transactions can meet."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.utils import timezone

from alerts.intake import post_entries
from alerts.models import Alert
from alerts.privacy.erasing import erase_patient
from core.rights import OPERATOR
from evaluation.actions import create_study
from patients.models import Patient
from tests.alerts.ward import Clock, Ward
from tests.privacy.test_erasing import (  # noqa: F401
    members,
    test_after_everything_was_done_nothing_of_the_patient_is_anywhere,
)
from tests.privacy.test_trail import test_the_database_refuses_to_change_the_trail  # noqa: F401
from tests.servers import wait_for

pytestmark = pytest.mark.django_db(transaction=True)


def meeting(first, second):
    """Both results. The first commits once the second waits for one of its locks."""

    def elsewhere():
        try:
            return second()
        finally:
            connection.close()

    def is_waiting():
        with connection.cursor() as cursor:
            return cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone()

    with ThreadPoolExecutor() as pool, transaction.atomic():
        result = first()
        other = pool.submit(elsewhere)
        wait_for(is_waiting, 30)
    return result, other.result()


def erasing(code):
    patient = Patient.objects.get(code=code)
    return lambda: erase_patient(by=OPERATOR, patient=patient, confirm=code)


def test_a_batch_that_meets_an_erasure_still_alerts_for_the_others(study, member):
    ward = Ward(study, Clock(), member)
    ward.clock.now = timezone.now()
    ward.release()
    lines = ward.lines("P01", pain=1) + ward.lines("P02", temperature=39)
    meeting(erasing("P01"), lambda: post_entries(by=ward.device, cohort=ward.cohort, lines=lines))
    assert Alert.objects.get().patient.code == "P02"
    assert Patient.objects.get(code="P01").readings.count() == 1


def test_a_study_that_is_being_frozen_is_waited_for(cohort):
    study, _ = meeting(lambda: create_study(by=OPERATOR, cohort=cohort), erasing("P01"))
    assert len(members(study)) == 39
    call_command("compact")
