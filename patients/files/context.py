"""A table with a line for each date and no patient: weather, say, or influenza rates."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from patients.clock import DAY, Duration
from patients.data import CONTEXT, Type, VariableInfo, fold
from patients.files import headings
from patients.files.dating import Calendar, is_blank
from patients.files.numbers import decimal_mark, looks_numeric
from patients.files.options import Role, in_words
from patients.files.problems import SAMPLE, Column, stop
from patients.files.sheets import Sheet
from patients.files.tables import Table
from patients.files.times import looks_dated
from patients.files.units import split_heading, standard
from patients.files.values import numbers_in_unit, units_in_cells
from patients.files.variables import LONGEST_NAME, RESERVED, Catalogue
from patients.words import ANSWERS

GROUP = "context"
FILE = re.compile("[ck]ontext")
# Under such a heading, a date is the day on which a value is known, and not its period's first.
KNOWN = (r"(date_)?(known|published|available)(_on|_at)?|(week|month|period)_end(ing)?(_date)?",)
WEEK = re.compile(r"(\d{4})-?W(\d\d?)", re.IGNORECASE)


def context_table(sheet: Sheet, given: Mapping[str, Role]) -> Table | None:
    """The sheet with its roles, if its name or a chosen role says that it is context."""
    has_patient = Role.PATIENT in given.values() or headings.matching(
        headings.PATIENT[:2], sheet.columns
    )
    if Role.CONTEXT not in given.values() and (has_patient or not FILE.search(fold(sheet.title))):
        return None
    roles = dict(given)
    free = [key for key in sheet.columns if key not in roles]
    if Role.TIME not in roles.values():
        dated = [key for key in free if _share(sheet[key], looks_dated, WEEK.fullmatch) > 0.5]
        named = headings.matching((*KNOWN, *headings.TIME), free)
        roles |= dict.fromkeys(
            sorted(named, key=lambda k: k not in dated)[:1] or dated[:1], Role.TIME
        )
    for key in (key for key in free if key not in roles):
        if headings.matching(headings.CLOCK[:1], [key]):
            roles[key] = Role.CLOCK
        elif headings.matching(headings.PATIENT[:2], [key]):
            roles[key] = Role.PATIENT
        elif headings.matching((*headings.TIME, "id|year|jahr"), [key]):
            roles[key] = Role.IGNORE
        else:
            numbers, _ = units_in_cells(sheet[key], is_number=False)
            share = _share(numbers, looks_numeric, lambda cell: fold(cell) in ANSWERS)
            roles[key] = Role.CONTEXT if share >= 0.5 else Role.IGNORE
    if Role.CONTEXT not in roles.values():
        stop(sheet.file, None, "Context needs a column of numbers beside its dates.")
    return Table(sheet, {key: roles[key] for key in sheet.columns})


def read_context(tables: list[Table], calendar: Calendar, catalogue: Catalogue) -> pd.DataFrame:
    """As `CohortData.context`. Of what two files both hold, the later file's value stays."""
    frames = [frame for table in tables for frame in _columns(table, calendar, catalogue)]
    context = pd.concat(frames or [pd.DataFrame(columns=list(CONTEXT))])[list(CONTEXT)]
    return context.astype(CONTEXT).drop_duplicates(
        ["variable", "time"], keep="last", ignore_index=True
    )


def _columns(table: Table, calendar: Calendar, catalogue: Catalogue) -> Iterator[pd.DataFrame]:
    columns, report = table.all(Role.CONTEXT), table.sheet.first.report
    for other in table.all(*{*Role} - {Role.CONTEXT, Role.TIME, Role.CLOCK, Role.IGNORE}):
        message = "A table of context holds only dates and numbers for all patients."
        report.blocks.append(other.problem(message))
    if len(dates := table.all(Role.TIME)) != 1:
        report.blocks.append(
            columns[0].problem(f"Context needs one column with {in_words(Role.TIME)}.")
        )
        return
    when, chosen = dates[0], calendar.options.decimal
    lines = when.cells[
        pd.concat([c.cells != "" for c in columns], axis="columns").any(axis="columns")
    ]
    when = when.holding(lines.map(_sunday).astype("str"))
    is_week = lines != when.cells
    # `of_lines` joins the time of day only to the table's own column.
    sheet = replace(
        table.sheet,
        columns={k: when if c is dates[0] else c for k, c in table.sheet.columns.items()},
    )
    times = calendar.of_lines(replace(table, sheet=sheet), when, pd.Series("", lines.index))
    times = times[when.sound].dropna(subset="time").astype({"timed": bool})
    is_last_day = is_week | bool(headings.matching(KNOWN, [when.name]))
    says_week = is_week.any() or bool(re.search("week|woche", fold(when.name)))
    mark = decimal_mark(columns, table.sheet.separator, chosen)
    for column in columns:
        name, unit = (
            (column.name, "") if catalogue.is_named(column.name) else split_heading(column.name)
        )
        column = column.only(column.cells.index.isin(times.index) & (column.cells != ""))
        units = pd.Series(unit, column.cells.index) if unit else None
        if units is None:
            column, units = units_in_cells(column, is_number=True)
        unit = "" if units is None else standard(max(units, default=""))
        if not (info := _variable(name, unit, column, catalogue)):
            continue
        own = _as_dates(times.loc[column.cells.index], info, calendar)
        local = own["time"].dt.tz_convert(calendar.clock.time_zone).dt.tz_localize(None)
        info = replace(info, period=info.period or _period(local, own["timed"], says_week))
        numbers = numbers_in_unit(info, column, units, mark, certain=bool(chosen)).dropna()
        if numbers.empty:
            continue
        catalogue.settle(info)
        rest = max(Duration.parse(info.period).minutes // DAY - 1, 0)
        is_first_day = ~own["timed"] & ~is_last_day[own.index] & bool(rest)
        last_days = calendar.clock.localise(pd.DatetimeIndex(local + pd.Timedelta(days=rest)))
        own["time"] = own["time"].mask(is_first_day, last_days.tz_convert("UTC"))
        if is_first_day.any():
            message = (
                f"Each value is taken to describe {rest + 1} days from its date, so rows see it "
                "from the last of them. If it is known on its date, head the dates “known_on”."
            )
            report.warnings.append(column.problem(message))
        frame = own.loc[numbers.index].assign(variable=info.name, number=numbers)
        differs = frame.groupby("time")["number"].transform("nunique") > 1
        column.refuse(
            frame.index[differs],
            lambda cell: f"“{cell}” differs from another value of the same date.",
        )
        yield frame[~differs]


def _variable(name: str, unit: str, column: Column, catalogue: Catalogue) -> VariableInfo | None:
    key = catalogue.key_of(name)
    info = catalogue.variables.get(key) or VariableInfo(" ".join(name.split()))
    if key in RESERVED or (catalogue.find(name) and not info.is_context):
        message = f"“{name}” is a variable of the patients. Give this column another heading."
    elif info.type is not Type.NUMBER or not 0 < len(name) <= LONGEST_NAME:
        message = f"Context is a number, with a name of at most {LONGEST_NAME} characters."
    else:
        return info if info.id else replace(info, group=info.group or GROUP, unit=info.unit or unit)
    column.report.blocks.append(column.problem(message))
    return None


def _as_dates(times: pd.DataFrame, info: VariableInfo, calendar: Calendar) -> pd.DataFrame:
    """Programs write a day as its first instant, when that day's value is not yet known."""
    if not info.period or Duration.parse(info.period).minutes >= DAY:
        for zone in (calendar.clock.time_zone, "UTC"):
            local = pd.DatetimeIndex(times["time"]).tz_convert(zone).tz_localize(None)
            if (local == local.normalize()).all():
                return times.assign(
                    time=calendar.clock.localise(local).tz_convert("UTC"), timed=False
                )
    return times.copy()


def _period(local: pd.Series, timed: pd.Series, says_week: bool) -> str:
    gaps = np.diff(np.unique(local.to_numpy("datetime64[D]"))).astype(int)
    # A weekly report may come a day early or late, or miss a week.
    shortest = gaps.min() if len(gaps) else 7 * says_week
    if 5 <= shortest <= 8 or (says_week and shortest > 8):
        return "7d"
    if 26 <= shortest <= 31:
        return "31d"
    return "1h" if timed.any() else "1d"


def _sunday(cell: str) -> str:
    """The last day of an ISO week such as 2024-W09. Any other cell stays as it is."""
    with suppress(ValueError):
        if week := WEEK.fullmatch(cell):
            return date.fromisocalendar(int(week[1]), int(week[2]), 7).isoformat()
    return cell


def _share(column: Column, *tests: Callable[[str], object]) -> float:
    """Of its first cells that hold something, those that pass one of the tests."""
    cells = column.cells[~is_blank(column.cells)].head(SAMPLE)
    return float(np.mean([any(test(cell) for test in tests) for cell in cells] or [True]))
