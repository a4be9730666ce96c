"""Whose each line is, and whether a table's roles make sense together."""

import hashlib
import re
from collections.abc import Collection, Mapping

import pandas as pd

from patients.data import fold
from patients.files.options import ROLE_LABELS, Role, in_words
from patients.files.problems import Column, Problem
from patients.files.proposal import fill_down
from patients.files.tables import PATIENTS, Table
from patients.files.times import looks_dated
from patients.files.variables import check_names, check_not_a_total

SEVERAL = (Role.READING, Role.VALUE, Role.ATTRIBUTE, Role.OUTCOME, Role.EVENT_DATE, Role.IGNORE)
# A role makes sense only beside one of these.
NEEDS = {
    Role.VARIABLE: (Role.VALUE,),
    Role.VALUE: (Role.VARIABLE,),
    Role.UNIT: (Role.VALUE,),
    Role.CLOCK: (Role.TIME, Role.EVENT_DATE),
    Role.OUTCOME_TIME: (Role.OUTCOME,),
    Role.EVENT_TYPE: (Role.TIME, Role.EVENT_DATE),
    Role.EVENT_END: (Role.EVENT_TYPE, Role.EVENT_DATE, Role.OUTCOME),
    Role.TIME: (Role.READING, Role.VALUE, Role.VARIABLE, Role.EVENT_TYPE, Role.OUTCOME),
}


def check_roles(table: Table) -> bool:
    problems = []
    for roles in (PATIENTS, *((role,) for role in Role if role not in (*SEVERAL, *PATIENTS))):
        if len(columns := table.all(*roles)) > 1:
            message = f"“{columns[0].name}” has the same role, which only one column can have."
            problems.append(columns[1].problem(message))
    for role, partners in NEEDS.items():
        if (column := table.one(role)) and not table.all(*partners):
            message = f"As “{ROLE_LABELS[role]}”, it needs a column with {in_words(partners[0])}."
            problems.append(column.problem(message))
    dated = [
        column
        for column in table.all(Role.READING, Role.ATTRIBUTE)
        if looks_dated(column.name) or re.fullmatch(r"(day|week|tag) \d+", fold(column.name))
    ]
    if len(dated) > 1 and not table.sheet.is_patients_file:
        message = (
            "The dates run across the table. Give each date a line, with a column for the date."
        )
        problems.append(dated[0].problem(message))
    table.sheet.first.report.blocks += problems
    return not problems


def patients_of(table: Table) -> Column | None:
    """The patient of each line, or `None` if the table cannot be used."""
    column = table.one(*PATIENTS)
    has_outcome, has_time = bool(table.all(Role.OUTCOME)), bool(table.all(Role.TIME))
    if not column and has_outcome and not has_time:
        return _numbered(table)
    if not column:
        _refuse_table(table, "names the patient", Role.PATIENT)
        return None
    if table.one(Role.PATIENT_ONCE):
        column = column.holding(fill_down(column.cells))
    check_names(column, "patient")
    check_not_a_total(column)
    is_whole_study = (
        has_outcome and table.all(Role.READING) and column.cells[column.sound].is_unique
    )
    if has_time or is_whole_study:
        return column
    if table.all(Role.READING, Role.VALUE):
        _refuse_table(table, "has the date of these readings", Role.TIME)
        return None
    if has_outcome and not table.all(Role.OUTCOME_TIME):
        _refuse_table(table, "has the date of the outcome", Role.OUTCOME_TIME)
        return None
    return column


def check_known(column: Column, known: Collection[str]) -> None:
    column.refuse(
        ~column.cells.isin(known) & column.sound,
        lambda code: f"Patient “{code}” is not in the cohort. List them in patients.csv.",
    )


def check_not_respelled(column: Column, known: Collection[str]) -> None:
    """A spreadsheet turns 001 into 1, and that must not make a second patient."""
    plain = {_plain(code): code for code in known}
    new = set(column.cells.unique()) - set(known)
    _refuse_lookalikes(column, {code: plain[_plain(code)] for code in new if _plain(code) in plain})


def check_one_spelling(columns: Mapping[Table, Column], stored: Collection[str]) -> None:
    """p1 beside P1 is a slip, unless the cohort or one list of patients has both."""
    accepted: set[str] = set(stored)
    first: dict[str, str] = {}
    for table, column in columns.items():
        # The commonest spelling is taken for the right one.
        counts = column.cells[column.sound].value_counts(sort=False)
        codes = counts.sort_values(ascending=False, kind="stable").index.tolist()
        earlier = dict(first)
        for code in codes:
            first.setdefault(_typed(code), code)
        others = earlier if table.lists_patients or table.is_fixed else first
        slips = {
            code: other
            for code in codes
            if code not in accepted and (other := others.get(_typed(code), code)) != code
        }
        _refuse_lookalikes(column, slips)
        accepted.update(code for code in codes if code not in slips)


def _refuse_lookalikes(column: Column, others: Mapping[str, str]) -> None:
    column.refuse(
        column.cells.isin(list(others)),
        lambda code: (
            f"Patient “{code}” is new, but looks like “{others.get(code)}”. Correct the id, "
            "or list them in patients.csv if they are someone else."
        ),
    )


def _typed(code: str) -> str:
    return fold(code).removesuffix(".0")


def _plain(code: str) -> str:
    return _typed(code).lstrip("0")


def _numbered(table: Table) -> Column:
    """The same table gives the same ids again, and another table never does."""
    cells = pd.concat([column.cells for column in table.sheet.columns.values()], axis="columns")
    mark = hashlib.sha256(cells.to_csv(index=False, header=False).encode()).hexdigest()[:6]
    column = table.sheet.constant("patient", "")
    width = len(str(len(cells)))
    codes = [f"{mark}-{number:0{width}}" for number in range(1, len(cells) + 1)]
    message = "No column names the patient, so each line is taken for a new one."
    column.report.warnings.append(Problem(column.file, None, None, message))
    return column.holding(pd.Series(codes, cells.index, "str"))


def _refuse_table(table: Table, lack: str, role: Role) -> None:
    first, message = table.sheet.first, f"No column {lack}. Add one, or give one {in_words(role)}."
    first.report.faults.append(Problem(first.file, None, None, message))
    first.report.faulty[first.file, ""].update(first.cells.index.tolist())
