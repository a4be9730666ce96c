import io
import zipfile

import pytest
from django.core.management import CommandError, call_command

from alerts import records, working
from core.rights import OPERATOR
from patients.importing import import_files
from patients.models import Patient
from tests.alerts.conftest import clock, unwatched, ward  # noqa: F401


def test_an_export_has_all_of_one_patient_and_imports_again(ward, member, api):  # noqa: F811
    patient, kim = Patient.objects.get(code="P00"), member("scientist")
    ward.report("P00", temperature=39, pain="a lot")
    working.add_note(by=ward.nurse, alert=ward.alert, note="Rang the daughter")
    note = patient.readings.get(variable__name="note")
    records.correct_reading(by=ward.nurse, reading=note, reason="Wrong diary")

    call = f"/api/v1/patients/{patient.pk}/export/"
    assert api(ward.nurse).get(call).status_code == 403
    packed = api(kim).get(call).getvalue()
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    assert not any("P01" in text for text in files.values())
    now, frozen = files["record.html"].split("Readings that only studies still hold")
    for held in (
        "38.5",
        "breast",
        "Rang the daughter",
        "Wrong diary",
        "a lot",
        "Drink",
        "Held out",
    ):
        assert held in now
    assert (frozen.count("<tr>"), "Tired but no fever today" in frozen) == (2, True)

    counts = import_files(by=kim, name="moved", files=[("patient.zip", packed)]).counts
    assert (counts.patients, counts.readings, counts.events) == (1, 91, 1)
    assert not import_files(by=OPERATOR, name="ward", files=[("a.zip", packed)]).counts.changed


def test_the_command_writes_a_folder_and_overwrites_nothing(cohort, tmp_path):
    call_command("export_patient", "ward", "P01", tmp_path)
    assert (tmp_path / "diary.csv").read_text().count("P01") == 90
    with pytest.raises(CommandError, match="holds something already"):
        call_command("export_patient", "ward", "P02", tmp_path)
    with pytest.raises(CommandError, match="no patient “P77”"):
        call_command("export_patient", "ward", "P77", tmp_path / "new")
