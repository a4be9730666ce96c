"""FHIR R4 resources as tables of patients, readings and events."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from patients.data import Type
from patients.files.fhir import measures
from patients.files.fhir.encounters import Visit, instant, join, visit_of
from patients.files.fhir.resources import Json, Resource, Skip, codes_of, text_of
from patients.files.options import Options, Role, Stored
from patients.files.problems import Column, Problem, Report
from patients.files.sheets import LONGEST_CELL, Sheet, tidy
from patients.files.tables import Table
from patients.files.variables import Catalogue

VOID = {"entered-in-error", "cancelled", "planned", "intended", "not-taken", "refuted"}
EVENT_TYPE = "unplanned visit"
NEVER = datetime.max.replace(tzinfo=UTC)
SEXES = {"female": "f", "male": "m", "other": "other"}
LAYOUTS = {
    "readings": {
        "time": Role.TIME,
        "variable": Role.VARIABLE,
        "value": Role.VALUE,
        "unit": Role.UNIT,
    },
    "events": {"time": Role.EVENT_DATE, "type": Role.EVENT_TYPE, "end": Role.EVENT_END},
    "patients": {"followup_end": Role.FOLLOWUP_END}
    | dict.fromkeys(["sex", "age", "diagnosis"], Role.ATTRIBUTE),
}
Row = tuple[Resource, list[str]]


class Reader:
    """It takes the resources of all files together, since they refer to each other."""

    def __init__(
        self,
        resources: list[Resource],
        options: Options,
        stored: Stored,
        catalogue: Catalogue,
        report: Report,
    ) -> None:
        self.options, self.catalogue, self.report = options, catalogue, report
        self._known = set(stored.patients)
        self._resources = self._latest(resources)
        self.found = dict(Counter(resource.type for resource in self._resources))
        self._by_address = {r.address: r for r in self._resources}
        self._by_address |= {r.url: self._by_address[r.address] for r in resources if r.url}
        self._rows: dict[str, list[Row]] = {layout: [] for layout in LAYOUTS}
        self._described: dict[str, dict[str, Any]] = {"age": {"unit": "years"}}
        self._visits: dict[str, list[Visit]] = defaultdict(list)
        self._conditions: dict[str, list[tuple[datetime | None, str, Resource]]] = defaultdict(list)
        self._first_reading: dict[str, datetime] = {}

    def tables(self) -> list[Table]:
        for resource in self._resources:
            with self._counting_skips(resource):
                self._read(resource)
        for patient, visits in self._visits.items():
            events, joined = join(visits)
            for event in events:
                with self._counting_skips(event.resource):
                    self._add("events", event.resource, patient, event.start, EVENT_TYPE, event.end)
            self.report.skipped += Counter(
                {
                    "Encounter: part of the unplanned visit before it": joined,
                    "Encounter: not of a class or priority that counts as unplanned": len(visits)
                    - len(events)
                    - joined,
                }
            )
        self._describe_patients()
        return [table for layout in LAYOUTS for table in self._tables(layout)]

    def _latest(self, resources: list[Resource]) -> list[Resource]:
        """A resource that is there twice counts once, in its latest version."""
        latest: dict[object, Resource] = {}
        for resource in sorted(resources, key=_updated):
            # Without a server, two senders may well number their resources alike.
            subject = None if resource.json.get("meta") else str(resource.json.get("subject"))
            key = (resource.address, subject) if resource.address else resource
            if key in latest:
                self.report.skipped[f"{resource.type}: sent twice"] += 1
            latest[key] = resource
        return list(latest.values())

    @contextmanager
    def _counting_skips(self, resource: Resource) -> Iterator[None]:
        try:
            yield
        except Skip as reason:
            self.report.skipped[f"{resource.type}: {reason}"] += 1
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
            if not self.report.skipped[reason_text := f"{resource.type}: not valid FHIR R4"]:
                self.report.warnings.append(
                    Problem(resource.file, resource.line, None, f"{reason_text}.")
                )
            self.report.skipped[reason_text] += 1

    def _read(self, resource: Resource) -> None:
        found = resource.json
        if resource.type in ("Patient", "Medication"):
            return
        for status in {found.get("status"), *codes_of(found.get("verificationStatus", {}))} & VOID:
            raise Skip(status)
        if found.get("modifierExtension"):
            raise Skip("a modifier extension that may change its meaning")
        patient = self._patient(found.get("subject", {}))
        if resource.type == "Encounter":
            parent = self._resolve(found.get("partOf", {}))
            self._visits[patient].append(visit_of(resource, parent, self.options.encounters))
        elif resource.type == "Condition":
            self._condition(resource, patient)
        else:
            time, each = self._measures(resource)
            for measure in each:
                with self._counting_skips(resource):
                    self._reading(resource, patient, time, measure)

    def _measures(self, resource: Resource) -> tuple[str, list[measures.Measure]]:
        found = resource.json
        time = (
            found.get("effectiveDateTime")
            or found.get("effectiveInstant")
            or found.get("effectivePeriod", {}).get("start", "")
        )
        if resource.type == "Observation":
            return time, list(measures.observed(found, self.catalogue))
        if resource.type == "QuestionnaireResponse":
            return found.get("authored", ""), list(measures.answered(found, self.catalogue))
        if not time and found.get("status") in ("stopped", "on-hold", "completed"):
            raise Skip("no longer taken, and no date on which it was")
        if not (drug := found.get("medicationCodeableConcept")):
            reference = found["medicationReference"]
            inside = (
                each
                for each in found.get("contained", [])
                if f"#{each.get('id')}" == reference.get("reference")
            )
            medication = other.json if (other := self._resolve(reference)) else next(inside, {})
            drug = medication.get("code") or {"text": reference.get("display", "")}
        return time or found.get("dateAsserted", ""), list(
            measures.taken(found, drug, self.catalogue)
        )

    def _reading(
        self, resource: Resource, patient: str, time: str, measure: measures.Measure
    ) -> None:
        name = " ".join(tidy(measure.variable).split())
        as_number = self.catalogue.settled_type(name) is Type.NUMBER
        value, unit = measures.value_of(measure.holder, as_number=as_number)
        self._add("readings", resource, patient, time, name, value, unit)
        kind = {"type": Type.NUMBER} if measures.is_quantity(measure.holder) else {}
        self._described.setdefault(name, kind | measure.about)
        if when := instant(time):
            self._first_reading[patient] = min(when, self._first_reading.get(patient, when))

    def _condition(self, resource: Resource, patient: str) -> None:
        """A diagnosis enters the diary when it became known, so that no earlier day sees it."""
        found, text = resource.json, text_of(resource.json["code"])
        time = found.get("recordedDate") or found.get("onsetDateTime") or ""
        if not time and "encounter" in found:
            encounter = self._resolve(found["encounter"])
            period = encounter.json.get("period", {}) if encounter else {}
            if not (time := period.get("end") or period.get("start")):
                raise Skip("made at an encounter whose date is not given")
        self._conditions[patient].append(
            ((_latest_day(time) or NEVER) if time else None, text, resource)
        )
        if time:
            self._add("readings", resource, patient, time, "condition", text, "")
            self._described["condition"] = {"type": Type.TEXT}

    def _describe_patients(self) -> None:
        """Age and earlier diagnoses are as of the first reading, so only new patients get them."""
        people = {patient: conditions[0][2] for patient, conditions in self._conditions.items()}
        for resource in (each for each in self._resources if each.type == "Patient"):
            with self._counting_skips(resource):
                people[self._code(resource)] = resource
        for patient, resource in people.items():
            with self._counting_skips(resource):
                first = None if patient in self._known else self._first_reading.get(patient)
                age = self._age(resource.json.get("birthDate"), first)
                diagnoses = {
                    text
                    for when, text, _ in self._conditions.get(patient, [])
                    if not when or (first and when.date() < first.date())
                }
                sex, died = (
                    SEXES.get(resource.json.get("gender", ""), ""),
                    resource.json.get("deceasedDateTime", ""),
                )
                self._add(
                    "patients", resource, patient, died, sex, age, "; ".join(sorted(diagnoses))
                )

    def _age(self, birth_date: str | None, at: datetime | None) -> str:
        if not birth_date or not at:
            return ""
        if born := _latest_day(birth_date):
            return str(at.year - born.year - ((at.month, at.day) < (born.month, born.day)))
        self.report.skipped["Patient: a birth date that is no date"] += 1
        return ""

    def _patient(self, reference: Json) -> str:
        if (resource := self._resolve(reference)) and resource.type == "Patient":
            return self._code(resource)
        if match := re.search(r"(?:^|/)Patient/([^/]+)", reference.get("reference", "")):
            return match[1]
        if "reference" not in reference and (value := reference.get("identifier", {}).get("value")):
            return str(value)
        raise Skip("no patient that can be named")

    def _code(self, patient: Resource) -> str:
        """The resource's id, unless the cohort knows the patient by one of their identifiers."""
        identifiers = [each.get("value") for each in patient.json.get("identifier", [])]
        known = [code for code in identifiers if code in self._known]
        if not (code := next(filter(None, [*known, patient.json.get("id"), *identifiers]), None)):
            raise Skip("no patient that can be named")
        return str(code)

    def _resolve(self, reference: Json) -> Resource | None:
        if not (address := reference.get("reference", "").partition("/_history")[0]):
            return None
        return self._by_address.get(address) or self._by_address.get(
            "/".join(address.split("/")[-2:])
        )

    def _add(self, layout: str, resource: Resource, *cells: str) -> None:
        if max(len(cell.encode()) for cell in cells) > LONGEST_CELL:
            raise Skip(f"a text of over {LONGEST_CELL:,} bytes")
        self._rows[layout].append((resource, [tidy(cell) for cell in cells]))

    def _tables(self, layout: str) -> Iterator[Table]:
        roles = {"patient": Role.PATIENT, **LAYOUTS[layout]}
        by_file: dict[str, list[Row]] = defaultdict(list)
        for row in self._rows[layout]:
            by_file[f"{row[0].file}: {layout}"].append(row)
        for file, rows in by_file.items():
            self.report.lenient.add(file)
            frame = pd.DataFrame([cells for _, cells in rows], columns=list(roles), dtype="str")
            lines = [resource.line for resource, _ in rows]
            columns = {key: Column(file, key, frame[key], self.report, lines) for key in roles}
            yield Table(Sheet(file, ",", columns), roles, self._described, is_fixed=True)


def _latest_day(time: str) -> datetime | None:
    """FHIR allows a year or a month alone. That is good enough for an age, or for an order."""
    return instant(time) or instant(f"{time}-28") or instant(f"{time}-12-28")


def _updated(resource: Resource) -> float:
    meta = resource.json.get("meta")
    time = instant(str(meta.get("lastUpdated"))) if isinstance(meta, dict) else None
    return time.timestamp() if time else 0
