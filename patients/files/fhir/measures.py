"""The readings in an Observation, a QuestionnaireResponse and a MedicationStatement."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from patients.data import Type
from patients.files.fhir.resources import Json, Skip, codes_of, text_of
from patients.files.numbers import as_cell
from patients.files.variables import LONGEST_NAME, Catalogue

# LOINC codes; the names that a cohort may have for the variable, ours first; its unit if new.
VITALS = [
    ("8310-5", "temperature temp body_temperature", "°C"),
    ("8480-6", "systolic sbp systolic_bp bp_systolic systolic_blood_pressure", "mmHg"),
    ("8462-4", "diastolic dbp diastolic_bp bp_diastolic diastolic_blood_pressure", "mmHg"),
    ("2708-6 59408-5", "spo2 oxygen_saturation o2sat", "%"),
    ("8867-4", "heart_rate pulse hr", "/min"),
    ("9279-1", "respiratory_rate resp resp_rate", "/min"),
    ("29463-7", "weight body_weight", "kg"),
    ("15074-8 14743-9 41653-7", "glucose blood_glucose", "mmol/L"),
]
LOINC = {code: (names.split(), unit) for codes, names, unit in VITALS for code in codes.split()}
NUMBERS = ("valueInteger", "valueDecimal")
ORDINAL = ("ordinalValue", "itemWeight")


@dataclass(frozen=True)
class Measure:
    """`holder` has the value[x]. `about` describes the variable if it is new."""

    variable: str
    holder: Json
    about: dict[str, Any] = field(default_factory=dict)


def observed(observation: Json, catalogue: Catalogue) -> Iterator[Measure]:
    components = observation.get("component", [])
    for part in (
        components if components and not _value_keys(observation) else [observation, *components]
    ):
        codes = codes_of(part["code"])
        names, unit = next((LOINC[code] for code in codes if code in LOINC), ([], ""))
        about = {"type": Type.NUMBER, "unit": unit, "group": "vital"} if names else {}
        yield Measure(
            _known([*codes, *names, text_of(part["code"])], catalogue)
            or next(iter(names), text_of(part["code"])),
            part,
            about,
        )


def answered(response: Json, catalogue: Catalogue) -> Iterator[Measure]:
    """A linkId is unique only within its questionnaire, so a new variable is named after both."""
    form = str(response.get("questionnaire", "")).partition("|")[0].rpartition("/")[2]
    items = list(response.get("item", []))
    for item in items:
        link, text = str(item["linkId"]), str(item.get("text", ""))
        name = f"{form} {link}" if form else text or link
        about = {"label": text[:LONGEST_NAME], "group": form[:LONGEST_NAME]}
        items += item.get("item", [])
        for answer in item.get("answer", []):
            items += answer.get("item", [])
            yield Measure(_known([name, link, text], catalogue) or name, answer, about)


def taken(statement: Json, drug: Json, catalogue: Catalogue) -> Iterator[Measure]:
    """1 for taken, unless the cohort keeps the drug's dose."""
    name = _known([*codes_of(drug), text_of(drug)], catalogue) or text_of(drug)
    holder: Json = {"valueInteger": 1}
    if (info := catalogue.find(name)) and info.unit:
        doses = (
            dose for each in statement.get("dosage", []) for dose in each.get("doseAndRate", [])
        )
        quantity = next((dose["doseQuantity"] for dose in doses if "doseQuantity" in dose), None)
        holder = {"valueQuantity": quantity} if quantity else {}
    yield Measure(name, holder, {"group": "drug", "type": Type.NUMBER})


def value_of(holder: Json, *, as_number: bool) -> tuple[str, str]:
    """The cell and its unit. A comparator stays, so that “<5” is reported and never taken for 5."""
    if not (keys := _value_keys(holder)):
        raise Skip("no value")
    key, value = keys[0], holder[keys[0]]
    if key == "valueQuantity":
        if value.get("value") is None:
            raise Skip("no value")
        return value.get("comparator", "") + _number(value["value"]), value.get(
            "code"
        ) or value.get("unit", "")
    if key in NUMBERS:
        return _number(value), ""
    if key == "valueBoolean":
        return {True: "yes", False: "no"}[value], ""
    if key == "valueString":
        return value, ""
    if key not in ("valueCoding", "valueCodeableConcept"):
        raise Skip("a kind of value that is not read")
    concept = {"coding": [value]} if key == "valueCoding" else value
    for part in (holder, *concept.get("coding", [])):
        for extension in part.get("extension", []):
            if extension["url"].endswith(ORDINAL):
                return value_of(extension, as_number=True)
    # Only a short code can be a grade: SNOMED's are numbers too.
    grades = [code for code in codes_of(concept) if code.isdecimal() and len(code) <= 3]
    return grades[0] if as_number and grades else text_of(concept), ""


def is_quantity(holder: Json) -> bool:
    return bool(holder.keys() & {"valueQuantity", *NUMBERS})


def _number(value: object) -> str:
    return as_cell(value) if isinstance(value, int | float) else str(value)


def _value_keys(holder: Json) -> list[str]:
    return [key for key in holder if key.startswith("value")]


def _known(names: list[str], catalogue: Catalogue) -> str | None:
    return next((info.name for name in names if (info := catalogue.find(name))), None)
