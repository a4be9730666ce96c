"""A FHIR Bundle as live entries."""

import json
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from core.errors import Refusal
from patients.data import Type, VariableInfo
from patients.files.fhir.reader import Reader
from patients.files.fhir.resources import read_resources
from patients.files.options import Options, Stored
from patients.files.problems import Report
from patients.files.units import SCALES, convert, standard
from patients.files.variables import Catalogue
from patients.loading import load_aliases, load_variables
from patients.models import Cohort


@dataclass(frozen=True)
class Entries:
    """`skipped` counts by reason."""

    lines: list[dict[str, str | float]]
    skipped: dict[str, int]


def entries_in(bundle: object, cohort: Cohort) -> Entries:
    """Its readings of the cohort's variables. It stores nothing and checks no right.

    A faulty time, value or unit stays among the lines as it was sent, so that a nurse is asked.
    """
    if not isinstance(bundle, dict) or "resourceType" not in bundle:
        raise Refusal("Expected a FHIR Bundle.")
    codes = list(cohort.patients.values_list("code", flat=True))
    stored = Stored(load_variables(cohort), codes, aliases=load_aliases(cohort))
    options, report = Options(), Report()
    catalogue = Catalogue(stored, options)
    resources = list(read_resources("Bundle", json.dumps(bundle), report))
    lines: list[dict[str, str | float]] = []
    for table in Reader(resources, options, stored, catalogue, report).tables():
        columns = table.sheet.columns
        if "type" in columns:
            reason = "Encounter: an unplanned visit is an event, and no entry"
            report.skipped[reason] = len(columns["type"].cells)
        if "value" not in columns:
            continue
        for patient, time, name, value, unit in zip(
            *(c.cells for c in columns.values()), strict=True
        ):
            if info := catalogue.find(name):
                line = {"patient": patient, "time": time, "variable": info.name}
                lines.append(line | _in_own_unit(value, unit, info))
            else:
                report.skipped[f"{name}: not a variable of this cohort"] += 1
    return Entries(lines, dict(+report.skipped))


def _in_own_unit(value: str, unit: str, info: VariableInfo) -> dict[str, str | float]:
    if info.type is Type.NUMBER:
        with suppress(ValueError):
            number = np.array([float(value)])
            is_plain = not standard(unit) or (not info.unit and standard(unit) not in SCALES)
            converted = number if is_plain else convert(number, unit, info.unit, info.name)
            if converted is not None:
                return {"value": float(converted[0])}
    return {"value": value, "unit": standard(unit)}
