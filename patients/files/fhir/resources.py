"""From Bundles and NDJSON to a flat list of FHIR resources."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from patients.files.problems import Report, stop

Json = dict[str, Any]
DEEPEST = 100
SPACE = re.compile(r"\s*")
READ = (
    "Patient",
    "Condition",
    "Observation",
    "QuestionnaireResponse",
    "MedicationStatement",
    "Encounter",
    "Medication",
)


class Skip(Exception):
    """Something is not imported. The message is counted, so it names nobody."""


@dataclass(frozen=True, eq=False)
class Resource:
    """`line` is its line in NDJSON, and its entry's number in a Bundle."""

    file: str
    line: int
    url: str
    json: Json

    @property
    def type(self) -> str:
        return str(self.json["resourceType"])

    @property
    def address(self) -> str:
        return f"{self.type}/{self.json['id']}" if self.json.get("id") else self.url


def read_resources(file: str, text: str, report: Report) -> Iterator[Resource]:
    decoder = json.JSONDecoder(parse_constant=str)
    at, line, text = 0, 1, text.rstrip()
    while at < len(text):
        start = SPACE.match(text, at).end()  # type: ignore[union-attr]
        line += text.count("\n", at, start)
        try:
            document, at = decoder.raw_decode(text, start)
            _check_depth(document)
        except RecursionError:
            stop(file, line, f"JSON can be nested at most {DEEPEST} deep.")
        except ValueError as error:
            stop(
                file, getattr(error, "lineno", line), "This is not valid JSON, or it is cut short."
            )
        for each in document if isinstance(document, list) else [document]:
            yield from _flat(Resource(file, line, "", each), report)
        line += text.count("\n", start, at)


def _check_depth(document: object) -> None:
    level = [document]
    for _ in range(DEEPEST):
        inner = (
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        )
        if not (
            level := [part for parts in inner for part in parts if isinstance(part, dict | list)]
        ):
            return
    raise RecursionError


def _flat(resource: Resource, report: Report) -> Iterator[Resource]:
    file, found = resource.file, resource.json
    if not isinstance(found, dict) or not re.fullmatch(
        "[A-Za-z]{1,60}", str(found.get("resourceType", ""))
    ):
        stop(file, resource.line, "This JSON is no FHIR resource: it has no resourceType.")
    if resource.type in READ:
        yield resource
    elif resource.type != "Bundle":
        report.skipped[f"{resource.type}: a type that is not read"] += 1
    else:
        entries = found.get("entry", [])
        if not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
            stop(file, resource.line, "The Bundle's entry is not a list of entries.")
        for number, entry in enumerate(entries, start=1):
            if "resource" in entry:
                url = str(entry.get("fullUrl", ""))
                yield from _flat(Resource(file, number, url, entry["resource"]), report)
            else:
                report.skipped["Bundle entries with no resource"] += 1


def codes_of(concept: Json) -> list[str]:
    return [str(coding["code"]) for coding in concept.get("coding", []) if "code" in coding]


def text_of(concept: Json) -> str:
    displays = (coding.get("display") for coding in concept.get("coding", []))
    names = (str(name) for name in [concept.get("text"), *displays, *codes_of(concept)] if name)
    # Some converters write "LOINC Code" for each code that they have no name for.
    return next((name for name in names if not re.fullmatch(r"(LOINC|SNOMED).* [Cc]ode", name)), "")
