import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import Refusal
from patients.bundles import entries_in
from tests.patients.reading import events, read, readings

SUBJECT = {"subject": {"reference": "Patient/P01"}}


def coded(code, **more):
    return {"coding": [{"code": code, **more}]}


def quantity(code, value, unit, **more):
    return {"code": coded(code), "valueQuantity": {"value": value, "code": unit, **more}}


def observation(*args, time="2024-03-01T08:00:00Z", status="final", **more):
    about = {"resourceType": "Observation", "status": status, "effectiveDateTime": time}
    return about | SUBJECT | quantity(*args, **more)


def encounter(kind, start, end, **more):
    period = {"start": f"2024-03-{start}:00:00Z", "end": f"2024-03-{end}:00:00Z"}
    return (
        {
            "resourceType": "Encounter",
            "status": "finished",
            "class": {"code": kind},
            "period": period,
        }
        | SUBJECT
        | more
    )


def bundle(*resources):
    return {"resourceType": "Bundle", "entry": [{"resource": each} for each in resources]}


def ndjson(*resources):
    return {"export.ndjson": "\n".join(map(json.dumps, resources))}


def values(*resources):
    return [line[2:] for line in readings(ndjson(*resources))]


PRESSURE = {
    "resourceType": "Observation",
    "code": coded("85354-9"),
    "effectiveDateTime": "2024-03-01",
    "component": [quantity("8480-6", 120, "mm[Hg]"), quantity("8462-4", 80, "mm[Hg]")],
    **SUBJECT,
}
ANSWERS = {
    "resourceType": "QuestionnaireResponse",
    "questionnaire": "Questionnaire/daily|2",
    "authored": "2024-03-01",
    "item": [
        {
            "linkId": "1",
            "answer": [
                {
                    "valueBoolean": True,
                    "item": [{"linkId": "pain", "answer": [{"valueInteger": 70}]}],
                }
            ],
        }
    ],
    **SUBJECT,
}
DRUG = {
    "resourceType": "MedicationStatement",
    "status": "active",
    "effectiveDateTime": "2024-03-01",
    "contained": [{"resourceType": "Medication", "id": "m", "code": {"text": "Ibuprofen"}}],
    "medicationReference": {"reference": "#m"},
    **SUBJECT,
}
PATIENT = {"resourceType": "Patient", "id": "P01", "gender": "female", "birthDate": "1960-06-01"}


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (("8310-5", 100.4, "[degF]"), ("temperature", 38)),
        (("29463-7", 154, "[lb_av]"), ("weight", 69.85)),
        (("29463-7", 70500, "g"), ("weight", 70.5)),
        (("41653-7", 90, "mg/dL"), ("glucose", 4.996)),
        (("59408-5", 95, "%"), ("spo2", 95)),
        (("8867-4", 70, "{beats}/min"), ("heart_rate", 70)),
    ],
)
def test_codes_name_the_variable_and_units_are_converted(sent, expected):
    assert values(observation(*sent)) == [expected]


def test_components_answers_and_drugs_are_readings():
    assert values(PRESSURE, ANSWERS, DRUG) == [
        ("systolic", 120),
        ("diastolic", 80),
        ("daily 1", "yes"),
        ("daily pain", 70),
        ("Ibuprofen", 1),
    ]


def test_a_month_a_comparator_and_a_wrong_unit_are_reported_and_not_guessed():
    found = read(
        ndjson(
            observation("8310-5", 38, "Cel", time="2017-02"),
            observation("8310-5", 35, "Cel", comparator="<"),
            observation("8310-5", 37, "kg"),
            observation("8310-5", 39, "Cel", status="entered-in-error"),
            {"resourceType": "Claim"},
            observation("8310-5", 36.5, "Cel"),
        )
    )
    assert found.data.readings["number"].tolist() == [36.5]
    assert [(w.line, w.column) for w in found.warnings] == [(1, "time"), (2, "value"), (3, "value")]
    assert found.report.skipped == {
        "FHIR values and events with a fault": 3,
        "Observation: entered-in-error": 1,
        "Claim: a type that is not read": 1,
    }


def test_an_emergency_visit_and_its_admission_are_one_event():
    sent = ndjson(
        encounter("IMP", "01T13", "05T10"),
        encounter("EMER", "01T08", "01T12"),
        encounter("IMP", "10T08", "11T08"),
        encounter("AMB", "15T08", "15T09", priority=coded("UR")),
        encounter("EMER", "20T08", "20T09", status="cancelled"),
    )
    assert [day for _, day, _ in events(sent)] == ["2024-03-01", "2024-03-15"]
    assert str(read(sent).data.events["end"][0]) == "2024-03-05 10:00:00+00:00"
    assert [day for _, day, _ in events(sent, encounters=["IMP"])] == ["2024-03-01", "2024-03-10"]


def test_a_later_diagnosis_is_no_fact_about_earlier_days():
    def condition(text, time):
        return {"resourceType": "Condition", "code": {"text": text}, "recordedDate": time} | SUBJECT

    sent = ndjson(
        PATIENT,
        PRESSURE,
        condition("Breast cancer", "2023-01-05"),
        condition("Sepsis", "2024-03-09"),
    )
    assert read(sent).data.patients.loc["P01", ["sex", "age", "diagnosis"]].tolist() == [
        "f",
        63,
        "Breast cancer",
    ]
    assert ("P01", "2024-03-09", "condition", "Sepsis") in readings(sent)


def test_a_reference_within_a_bundle_finds_its_patient():
    sent = bundle(PRESSURE | {"subject": {"reference": "urn:uuid:1"}}, PATIENT)
    sent["entry"][1]["fullUrl"] = "urn:uuid:1"
    assert {patient for patient, *_ in readings({"b.json": json.dumps(sent, indent=1)})} == {"P01"}


@given(st.data())
def test_a_malformed_resource_never_loses_the_fever_beside_it(data):
    kinds = [
        PRESSURE,
        ANSWERS,
        DRUG,
        PATIENT,
        encounter("EMER", "01T08", "01T09"),
        observation("8310-5", 1, "Cel"),
    ]
    resource = inner = json.loads(json.dumps(data.draw(st.sampled_from(kinds))))
    while True:
        keys = [
            key
            for key in (inner if isinstance(inner, dict) else range(len(inner)))
            if key != "resourceType"
        ]
        key = data.draw(st.sampled_from(keys))
        if not isinstance(inner[key], dict | list) or data.draw(st.booleans()):
            break
        inner = inner[key]
    inner[key] = data.draw(
        st.sampled_from([None, 5, 1e300, 10**400, "", "x\0\ud800", [], [1], {}, True])
    )
    assert ("temperature", 39.5) in values(resource, observation("8310-5", 39.5, "Cel"))


def test_a_bundle_becomes_entries_in_the_cohorts_variables_and_units(cohort):
    sent = bundle(
        observation("8310-5", 102.2, "[degF]"), observation("8310-5", 101.3, "Cel"), ANSWERS
    )
    entries = entries_in(sent, cohort)
    fever = {"patient": "P01", "time": "2024-03-01T08:00:00Z", "variable": "temperature"}
    assert entries.lines == [
        fever | {"value": 39},
        fever | {"value": 101.3},
        {"patient": "P01", "time": "2024-03-01", "variable": "pain", "value": 70},
    ]
    assert entries.skipped == {"daily 1: not a variable of this cohort": 1}
    assert entries_in(bundle(), cohort).lines == []
    with pytest.raises(Refusal, match="Bundle"):
        entries_in([], cohort)
