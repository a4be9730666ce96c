"""What an import understood, for its uploader to confirm or correct."""

from dataclasses import dataclass, replace

import pandas as pd

from patients.data import with_unit
from patients.files.options import NO_MAPPING, Options
from patients.files.problems import Column, Problem
from patients.files.tables import Table
from patients.importing import Plan
from patients.storing import Counts
from patients.vocabulary import Vocabulary

EXAMPLES = 4
SAMPLE_LINES = 6
MOST_PROBLEMS = 300


@dataclass(frozen=True)
class ColumnView:
    """`role` is empty where the user must choose one."""

    name: str
    role: str
    examples: list[str]


@dataclass(frozen=True)
class TableView:
    file: str
    lines: int
    columns: list[ColumnView]


@dataclass(frozen=True)
class NewVariable:
    """If it `looks_like` another, `type` is empty until the user has said which it is."""

    name: str
    type: str
    unit: str
    looks_like: str | None


@dataclass(frozen=True)
class SampleLine:
    patient: str
    time: str
    what: str


@dataclass(frozen=True)
class Preview:
    """Counts are without what is faulty. `can_leave_out` says that nothing else is in the way."""

    counts: Counts
    sentences: list[str]
    found: dict[str, int]
    skipped: dict[str, int]
    errors: list[Problem]
    warnings: list[Problem]
    faulty_lines: int
    can_leave_out: bool
    mapping: str | None
    tables: list[TableView]
    is_fhir: bool
    new_variables: list[NewVariable]
    readings: list[SampleLine]
    events: list[SampleLine]
    context: list[SampleLine]


def preview_of(plan: Plan) -> Preview:
    submission, outcome = plan.submission, plan.outcome
    data, tables = submission.data, submission.contents.tables
    when, alike = Vocabulary(data.clock, ()).when, submission.lookalikes
    readings = []
    for row in _spread(data.readings).itertuples():
        value = (
            row.text[:80]
            if pd.isna(row.number)
            else with_unit(row.number, data.variables[row.variable].unit)
        )
        readings.append(
            SampleLine(row.patient, when(row.time, row.timed), f"{row.variable}: {value}")
        )
    return Preview(
        counts=outcome.counts,
        sentences=outcome.sentences,
        found=outcome.found,
        skipped=outcome.skipped,
        errors=_first(submission.errors),
        warnings=_first(outcome.warnings),
        faulty_lines=submission.report.faulty_lines(),
        can_leave_out=bool(submission.report.faults and not submission.report.blocks),
        mapping=outcome.mapping,
        tables=[
            _view(table, submission.contents.undecided) for table in tables if not table.is_fixed
        ],
        is_fhir=any(table.is_fixed for table in tables),
        new_variables=[
            NewVariable(name, "" if name in alike else info.type, info.unit, alike.get(name))
            for name, info in data.variables.items()
            if not info.id
        ],
        readings=readings,
        events=[
            SampleLine(row.patient, when(row.time, row.timed), row.type)
            for row in _spread(data.events).itertuples()
        ],
        context=[
            SampleLine(
                "All",
                when(row.time, row.timed),
                f"{row.variable}: {with_unit(row.number, data.variables[row.variable].unit)}",
            )
            for row in _spread(data.context).itertuples()
        ],
    )


def choices_of(plan: Plan) -> Options:
    """With a saved mapping's choices written out, so that the user can take each one back."""
    contents = plan.submission.contents
    return replace(contents.options, tables=contents.given, columns={}, mapping=NO_MAPPING)


def _view(table: Table, undecided: list[Column]) -> TableView:
    columns = []
    for key, column in table.sheet.columns.items():
        examples = column.cells[column.cells != ""].drop_duplicates().head(EXAMPLES)
        role = "" if column in undecided else table.roles[key]
        columns.append(ColumnView(column.name, role, [cell[:40] for cell in examples]))
    return TableView(table.sheet.file, len(table.sheet.first.cells), columns)


def _spread(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.iloc[:: max(1, len(frame) // SAMPLE_LINES)].head(SAMPLE_LINES)


def _first(problems: list[Problem]) -> list[Problem]:
    more = Problem("", None, None, f"And {len(problems) - MOST_PROBLEMS:,} more.")
    return problems[:MOST_PROBLEMS] + [more] * (len(problems) > MOST_PROBLEMS)
