"""A FHIR Bundle as live entries."""

import json
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import pandas as pd

from core.errors import Refusal
from patients.files.options import Options, Stored
from patients.files.problems import Problem
from patients.files.submission import Submission
from patients.loading import load_aliases, load_variables
from patients.models import Cohort


@dataclass(frozen=True)
class Entries:
    """`skipped` counts by reason. A problem's `line` is the number of the Bundle's entry."""

    lines: list[dict[str, str | float]]
    skipped: dict[str, int]
    problems: list[Problem]


def entries_in(bundle: object, cohort: Cohort) -> Entries:
    """Its readings in the cohort's variables and units. It stores nothing and checks no right.

    A value outside its variable's range is among the lines, so that someone is asked about it.
    """
    if not isinstance(bundle, dict) or "resourceType" not in bundle:
        raise Refusal("Expected a FHIR Bundle.")
    variables = load_variables(cohort)
    codes = list(cohort.patients.values_list("code", flat=True))
    stored = Stored(variables, codes, aliases=load_aliases(cohort))
    read = Submission([("Bundle", json.dumps(bundle).encode())], cohort.clock, Options(), stored)
    skipped, lines = read.report.skipped, []
    for row in read.data.readings.itertuples():
        if row.variable not in variables:
            skipped[f"{row.variable}: not a variable of this cohort"] += 1
            continue
        local = row.time.astimezone(ZoneInfo(cohort.time_zone))
        time = (local if row.timed else local.date()).isoformat()
        value = row.text if pd.isna(row.number) else row.number
        lines.append(
            {"patient": row.patient, "time": time, "variable": row.variable, "value": value}
        )
    if events := len(read.data.events):
        skipped["Encounter: an unplanned visit is an event, and no entry"] = events
    return Entries(lines, dict(skipped), read.warnings)
