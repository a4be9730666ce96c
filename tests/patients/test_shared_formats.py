"""Exports as others wrote them, with the counts that their README gives."""

import pytest

from patients.files.folder import files_at
from tests.cohorts import SHARED, needs_shared
from tests.patients.reading import errors, read

pytestmark = needs_shared


def files(path):
    return dict(files_at([SHARED.parent / "formats" / path]))


def test_mimic():
    sent = files("fhir/mimic-demo")
    found = read(sent)
    assert (len(found.data.patients), found.contents.found["MedicationStatement"]) == (100, 2411)
    drugs = [name for name, info in found.data.variables.items() if info.group == "drug"]
    assert found.data.readings["variable"].isin(drugs).sum() == 2411
    part = read(
        {name: data for name, data in sent.items() if "Vital" in name or "EncounterED" in name}
    )
    assert part.contents.found == {"Encounter": 222, "Observation": 6300}
    assert len(part.data.events) == 221  # One begins at the minute at which another ends.
    assert 36 < part.data.readings.query("variable == 'temperature'")["number"].median() < 37


@pytest.mark.parametrize(
    ("path", "options", "patients", "readings"),
    [
        ("fhir/synthea", {}, 2, 95),
        ("fhir/hl7-examples", {}, 3, 21),  # Two of its 23 values stand in two files.
        ("redcap/repeating-instruments", {}, 2, 8),
        ("pro-ctcae", {"time_unit": "21d"}, 140, 4200),
    ],
)
def test_it_imports(path, options, patients, readings):
    data = read(files(path), **options).data
    assert (len(data.patients), len(data.readings)) == (patients, readings)


@pytest.mark.parametrize(
    ("path", "lack"),
    [
        ("redcap/longitudinal", "No column has the date"),
        ("redcap/vignette-repeating", "No column has the date"),
        ("pro-ctcae", "--time-unit"),
        ("arff", "--time-unit"),
    ],
)
def test_what_it_lacks_is_named(path, lack):
    assert all(lack in problem.message for problem in errors(files(path)))


def test_bone_marrow():
    data = read(files("arff"), time_unit="1d").data
    assert (len(data.patients), data.readings["patient"].nunique(), len(data.events)) == (
        187,
        187,
        85,
    )


def test_covid_labs():
    found = read(files("as-published/covid-labs.xlsx"))
    assert (len(found.data.patients), *found.contents.found.values()) == (375, 6120)
    assert (len(found.data.events), found.data.readings["patient"].nunique()) == (174, 375 - 14)
    assert list(found.data.patients.columns) == ["followup_end", "age", "gender"]


def test_asthma_daily():
    data = read(files("as-published/asthma-daily.csv")).data
    assert (len(data.patients), len(data.readings.groupby(["patient", "step"]))) == (22, 1583)
