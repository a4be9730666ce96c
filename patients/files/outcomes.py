"""The events of a table: listed with their dates, or marked in an outcome column."""

from collections.abc import Iterator

import pandas as pd

from patients.data import fold
from patients.files import headings
from patients.files.dating import Calendar, is_blank
from patients.files.numbers import YES_NO
from patients.files.options import Options, Role, in_words
from patients.files.problems import Column
from patients.files.tables import Table
from patients.files.variables import LONGEST_NAME, check_names

STATES = {
    **dict.fromkeys(["dead", "died", "death", "deceased", "event"], True),
    **dict.fromkeys(["alive", "survived", "censored"], False),
}
HAPPENED = {
    **STATES,
    **{word: bool(number) for word, number in YES_NO.items()},
    **{"1": True, "1.0": True, "0": False, "0.0": False},
}


def events_of(
    table: Table, ids: pd.Series, calendar: Calendar, options: Options
) -> Iterator[pd.DataFrame]:
    """Frames of `patient`, `time`, `timed`, `type` and `end`, without the faulty lines."""
    types, time = table.one(Role.EVENT_TYPE), table.one(Role.TIME)
    dates = table.all(Role.EVENT_DATE)
    is_diary = bool(table.all(Role.READING, Role.VALUE))
    if types and time and not dates:
        lines = ~is_blank(types.cells[ids.index]) if is_diary else slice(None)
        yield _events(table, ids[lines], time, types, calendar)
    for column in dates:
        # Beside other data, an empty cell says that there was no event.
        is_list = len(dates) == 1 and not is_diary and not table.all(Role.ATTRIBUTE)
        lines = slice(None) if is_list and types else ~is_blank(column.cells[ids.index])
        is_unnamed = headings.matching(headings.TIME[:1], [column.name])
        name = table.sheet.title if is_unnamed else column.name
        yield _events(table, ids[lines], column, types or _named(table, name), calendar)
    for column in table.all(Role.OUTCOME):
        yield from _outcomes(table, column.only(ids.index), ids, calendar, options)


def _outcomes(
    table: Table, column: Column, ids: pd.Series, calendar: Calendar, options: Options
) -> Iterator[pd.DataFrame]:
    time, when = table.one(Role.TIME), table.one(Role.OUTCOME_TIME)
    happened = _happened(column, options, is_daily=bool(time and ids.duplicated().any()))
    whose, types = ids[happened], _named(table, column.name)
    if when:
        times = calendar.read(when.only(whose.index), whose, is_span=True)
        events = times.assign(patient=whose, type=types.cells[whose.index])
        yield events.assign(end=pd.Series(dtype=times["time"].dtype))[when.sound[whose.index]]
    elif time and happened.groupby(ids).nunique().max() == 1 and whose.duplicated().any():
        message = (
            "The outcome is the same on all of a patient's lines, so they do not say when it "
            f"happened. Give the column with its date {in_words(Role.OUTCOME_TIME)}."
        )
        column.report.blocks.append(column.problem(message))
    else:
        yield _events(table, whose, time, types, calendar)


def _named(table: Table, name: str) -> Column:
    return table.sheet.constant(name, name[:LONGEST_NAME])


def _events(
    table: Table, ids: pd.Series, time: Column | None, types: Column, calendar: Calendar
) -> pd.DataFrame:
    types = types.only(ids.index)
    end = (table.one(Role.EVENT_END) or table.sheet[""]).only(ids.index)
    check_names(types, "type")
    events = calendar.of_lines(table, time, ids).assign(
        patient=ids, type=types.cells, end=calendar.read(end, ids, is_end=True)["time"]
    )
    end.refuse(events["end"] < events["time"], "The event ends before it begins.")
    return events[types.sound & end.sound & (time.sound[ids.index] if time else True)]


def _happened(column: Column, options: Options, *, is_daily: bool) -> pd.Series:
    cells, blank = column.cells.map(fold).astype("str"), is_blank(column.cells)
    # A diary may mark only the days with an event.
    says_no = cells.isin([word for word, is_event in HAPPENED.items() if not is_event]).any()
    if says_no or not is_daily:
        column.refuse(blank, "The outcome is missing, which is not the same as no event.")
    if options.outcome_values:
        happened = cells.isin([fold(value) for value in options.outcome_values])
    else:
        is_inverted = headings.matching((headings.NO_EVENT,), [column.name])
        column.block(
            ~cells.isin(list(STATES if is_inverted else HAPPENED)) & ~blank,
            lambda cell: (
                f"“{cell}” may or may not be an event. Name the outcome values that mean "
                "one (--outcome-value), or give the column another role."
            ),
            examples=1,
        )
        happened = cells.isin([word for word, is_event in HAPPENED.items() if is_event])
    values = " or ".join(f"“{cell[:80]}”" for cell in column.cells[happened].unique()[:5])
    message = f"{values} is read as an event." if values else "No line has an event."
    column.report.warnings.append(column.problem(message))
    return happened
