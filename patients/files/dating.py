"""The times of one import: dates in the order that its files prove, and counted days."""

import re
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from patients.clock import DAY, Clock, Duration
from patients.data import fold
from patients.files.headings import matching, words
from patients.files.numbers import MISSING, looks_numeric
from patients.files.options import Options, Role, in_words
from patients.files.problems import Column, Report
from patients.files.tables import DATES, Table
from patients.files.times import bare_clock_time, clock_time, proven_orders, read_times

DAY_ZERO = "2020-01-01"
COUNT = r"(?i)(?:day ?|tag ?|d)?-?\d{1,6}(?:[.,]\d+)?"
MINUTES = {
    "days?|tage?": DAY,
    "weeks?|wochen?": 7 * DAY,
    "hours?|stunden?": 60,
    "minutes?": 1,
    "months?|monate?": 365.25 / 12 * DAY,
}
# No study runs for 27 years. Spreadsheets and statistics programs number their dates so high.
LAST_STUDY_DAY = 10_000


class Calendar:
    def __init__(self, tables: list[Table], clock: Clock, options: Options, report: Report) -> None:
        self.clock, self.options, self.report = clock, options, report
        self._orders = {table.sheet.file: proven_orders(table.all(*DATES)) for table in tables}
        self._starts = pd.Series(dtype="datetime64[us]")
        # The columns that count from a day 0 that nobody named, and whether any has real dates.
        self.unanchored: list[Column] = []
        self._has_dates = False
        self._context_files = {table.sheet.file for table in tables if table.all(Role.CONTEXT)}

    def note_starts(self, column: Column, ids: pd.Series) -> None:
        column = column.only(~is_blank(column.cells))
        times = self._dates(column, is_end=False)["time"].dt.tz_convert(self.clock.time_zone)
        starts = times.dt.tz_localize(None).groupby(ids).first()
        self._starts = starts.combine_first(self._starts)

    def read(
        self, column: Column, ids: pd.Series, *, is_end: bool = False, is_span: bool = False
    ) -> pd.DataFrame:
        """`time` and `timed`. `is_span` marks a time to an outcome, which is often not in days."""
        distinct = column.cells.drop_duplicates()
        distinct = distinct[~is_blank(distinct)]
        if 2 * distinct.str.fullmatch(COUNT).sum() > len(distinct):
            return self._dates(self._counted(column, ids, is_span), is_end)
        self._has_dates |= len(distinct) > 0
        return self._dates(column, is_end)

    def of_lines(self, table: Table, column: Column | None, ids: pd.Series) -> pd.DataFrame:
        """The times of the lines that `ids` has. A table with no dates is all on day 0."""
        clock = table.one(Role.CLOCK) if table.one(Role.TIME) in (column, None) else None
        column = (column or table.sheet.constant("day", "0")).only(ids.index)
        if clock:
            times = _times_of_day(table, clock.only(ids.index))
            cells = _with_clock(column.cells, times.where(clock.sound[ids.index], "00:00"))
            column = column.holding(_with_zone(cells, clock.name))
        return self.read(column, ids)

    def check_anchor(self, cohort_is_dated: bool) -> None:
        """Days from a made-up date would lie years away from the real dates beside them."""
        for column in self.unanchored:
            if self._has_dates or cohort_is_dated:
                message = (
                    "These are study days, but the cohort's other times are dates. Give the date "
                    f"of day zero (--day-zero), or give a column {in_words(Role.START)}."
                )
                self.report.blocks.append(column.problem(message))
            else:
                message = f"Read as study days. With no calendar date given, day 0 is {DAY_ZERO}."
                self.report.warnings.append(column.problem(message))

    def _dates(self, column: Column, is_end: bool) -> pd.DataFrame:
        """A file's own dates settle their order; failing that, those of the files beside it."""
        proven = self._orders[column.file] or set().union(*self._orders.values())
        chosen = self.options.date_order
        order = chosen or (next(iter(proven)) if len(proven) == 1 else None)
        column = column.holding(_with_zone(column.cells, column.name))
        # Context may go by days where patients' readings need a clock time.
        clock = replace(self.clock, step="1d") if column.file in self._context_files else self.clock
        times = read_times(column, clock, order, chosen=bool(chosen), is_end=is_end)
        if not is_end:
            ahead = times["time"] > datetime.now(UTC) + pd.Timedelta(days=1)
            column.warn(ahead, lambda cell: f"“{cell}” lies in the future.", examples=1)
        return times

    def _counted(self, column: Column, ids: pd.Series, is_span: bool) -> Column:
        """The column with a date for each count."""
        is_count = column.cells.str.fullmatch(COUNT)
        numbers = column.cells.where(is_count).str.replace(r"^[A-Za-z ]+", "", regex=True)
        counts = numbers.str.replace(",", ".").astype(float)
        column.refuse(
            ~is_count & ~is_blank(column.cells),
            lambda cell: f"“{cell}” is no study day, as the rest of its column is.",
        )
        minutes = counts * self._minutes_in_one(column, counts.dropna(), is_span)
        zero = pd.Timestamp(self.options.day_zero or DAY_ZERO).as_unit("us")
        starts = pd.Series(zero, counts.index)
        if len(self._starts):
            starts = ids[counts.index].map(self._starts)
            column.refuse(is_count & starts.isna(), "The patient has no date for day 0.")
        elif not self.options.day_zero:
            self.unanchored.append(column)
            column.block(
                minutes.abs() > LAST_STUDY_DAY * DAY,
                lambda cell: (
                    f"“{cell}” is too large for a study day. If it is a spreadsheet's number for "
                    "a date, set day zero (--day-zero). Excel counts from 1899-12-30."
                ),
                examples=1,
            )
        seconds = (minutes * 60).round().where(minutes.abs() < 10**8)
        codes, walls = pd.factorize(starts + pd.to_timedelta(seconds, unit="s"))
        # Counted in UTC, hours from a made-up date lose none to summer time.
        zone = "Z" if self.clock.is_intraday and column in self.unanchored else ""
        dates = walls.strftime(f"%Y-%m-%dT%H:%M:%S{zone}")
        cells = pd.Series(np.array([*dates, None], dtype=object)[codes], counts.index, "str")
        return column.holding(cells.fillna(column.cells))

    def _minutes_in_one(self, column: Column, counts: pd.Series, is_span: bool) -> float:
        heading = words(column.name)
        for names, minutes in MINUTES.items():
            if re.search(rf"(^|_|study)({names})(_|$)", heading):
                return minutes
        if self.options.time_unit:
            return Duration.parse(self.options.time_unit).minutes
        # 1.3 may be a day and a month, 8.30 a clock time, and 2024 a year.
        like_days = (counts % 1 == 0).all() and not counts.between(1900, 2100).all()
        is_plain = re.fullmatch(r"time|zeit|(followup_)?ende?", heading) and not is_span
        says_days = re.search("date|datum", heading) or (is_plain and self.clock.step == "1d")
        if not (says_days and (like_days or self.options.day_zero)):
            message = (
                "These are numbers and no dates, and the heading does not say what they count. "
                "Set the time unit (--time-unit): 1d for days, 21d for cycles of three weeks."
            )
            self.report.blocks.append(column.problem(message))
        return DAY


def _with_zone(cells: pd.Series, heading: str) -> pd.Series:
    """Under a heading that says UTC, a time with no offset is not the cohort's local time."""
    if "utc" not in words(heading).split("_"):
        return cells
    return cells.str.replace(r"(?i)([T ]\d\d?:[\d:.]+( ?[ap]m)?)$", r"\1Z", regex=True)


def _times_of_day(table: Table, clock: Column) -> pd.Series:
    """On the 24-hour clock, also where AM and PM have a column of their own."""
    cells = clock.cells
    for key in matching((r"am_?pm",), table.sheet.columns):
        half = table.sheet[key].cells[cells.index]
        is_open = cells.str.fullmatch(r"[\d:.]+") & half.str.lower().isin(["am", "pm"])
        cells = cells.mask(is_open, cells + half)
    times = {cell: clock_time(cell) or bare_clock_time(cell) for cell in cells.unique()}
    # Beside 8.5 or 8.75, 8.30 may be a number of hours too.
    clock.block(
        cells.isin([cell for cell, time in times.items() if not time and looks_numeric(cell)]),
        lambda cell: (
            f"“{cell}” is not clearly a time of day. Write it like 08:30, or give the column "
            f"another role, such as {in_words(Role.IGNORE)}."
        ),
    )
    return cells.map({cell: time or cell for cell, time in times.items()}).astype("str")


def _with_clock(dates: pd.Series, times: pd.Series) -> pd.Series:
    """A study day takes its time of day as a share of the day."""
    days = dates.str.replace(r"[T ]00:00(:00)?$", "", regex=True)
    with_seconds = times.mask(times.str.count(":") == 1, times + ":00")
    of_day = with_seconds.where(with_seconds.str.fullmatch(r"[0-9:.]{1,20}"))
    shares = pd.to_timedelta(of_day, errors="coerce") / pd.Timedelta(days=1)
    counts = pd.to_numeric(days.where(days.str.fullmatch(r"-?[0-9]{1,6}"))) + shares
    joined = (days + " " + times).mask(counts.notna(), counts.map("{:.8f}".format).astype("str"))
    return joined.mask(is_blank(times), dates)


def is_blank(cells: pd.Series) -> pd.Series:
    return cells.isin([cell for cell in cells.unique() if fold(cell) in MISSING])
