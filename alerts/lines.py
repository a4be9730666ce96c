"""Reading the lines of a live submission, each on its own, and guessing nothing."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pandas as pd

from core.errors import Refusal
from patients.clock import Clock
from patients.data import Type, VariableInfo, fold, format_number, name_key, with_unit
from patients.files.numbers import YES_NO, typed_number
from patients.files.units import same_unit
from patients.files.variables import LONGEST_NAME

LONGEST_TEXT = 10_000
LONGEST_QUOTE = 1000
# A phone in the wrong time zone is hours ahead. More than a day is a wrong date.
FURTHEST_AHEAD = timedelta(days=1)
LENGTH_OF_A_DATE = len("2024-03-01")


@dataclass(frozen=True)
class Time:
    instant: datetime
    timed: bool
    step: int


@dataclass(frozen=True)
class Line:
    """What could be read of a line. With no `problem`, that is all of it."""

    index: int
    patient: str
    time: Time | None
    variable: VariableInfo | None
    value: float | str | None
    problem: str
    sent: str
    name: str = ""
    is_yes_no: bool = False


def read_lines(
    sent: Sequence[object],
    variables: Mapping[str, VariableInfo],
    aliases: Mapping[str, str],
    clock: Clock,
    now: datetime,
) -> list[Line]:
    """Leaves out a line whose value is null or blank, which is a question not answered."""
    records = [each if isinstance(each, Mapping) else {"line": each} for each in sent]
    times = read_times({_text(record.get("time")) for record in records}, clock, now)
    diary = {name_key(name): info for name, info in variables.items() if info.is_in_diary}
    diary |= {
        key: diary[name_key(name)] for key, name in aliases.items() if name_key(name) in diary
    }
    lines = []
    for index, record in enumerate(records):
        given = record.get("value", ...)
        if given is None or (isinstance(given, str) and not given.strip()):
            continue
        problems, value = [], None
        patient, name = _text(record.get("patient")), _text(record.get("variable"))
        if not 0 < len(patient) <= LONGEST_NAME:
            patient = ""
            problems.append(f"Give the patient's id, in at most {LONGEST_NAME} characters.")
        if isinstance(time := times[_text(record.get("time"))], str):
            problems.append(time)
        if not (variable := diary.get(name_key(name))):
            problems.append(f"The diary has no variable “{name[:80]}”.")
        elif (unit := _text(record.get("unit"))) and not same_unit(unit, variable.unit):
            problems.append(
                f"{variable.title} is kept in {variable.unit or 'no unit'}, not in “{unit[:80]}”."
            )
            with suppress(Refusal):  # The unit may be the right one, so the value can still alert.
                value = None if variable.unit else read_value(given, variable)
        else:
            try:
                value = read_value(given, variable)
            except Refusal as refusal:
                problems.append(str(refusal))
        when = time if isinstance(time, Time) else None
        yes_no, problem = is_yes_no(given), " ".join(problems)
        quote = _quote(record) if problems or yes_no else ""
        lines.append(Line(index, patient, when, variable, value, problem, quote, name, yes_no))
    return lines


def read_value(given: object, variable: VariableInfo) -> float | str:
    if variable.type is not Type.NUMBER:
        if isinstance(given, bool) and variable.type is Type.CATEGORY:
            return "yes" if given else "no"
        if not 0 < len(text := _text(given)) <= LONGEST_TEXT:
            raise Refusal(f"{variable.title} takes text of at most {LONGEST_TEXT:,} characters.")
        return text
    try:
        number = _number(given)
    except Refusal as refusal:
        raise Refusal(f"{variable.title}: {refusal}") from None
    if variable.is_implausible(number):
        raise Refusal(out_of_range(number, variable))
    return number


def is_yes_no(given: object) -> bool:
    return isinstance(given, bool) or (isinstance(given, str) and fold(given) in YES_NO)


def out_of_range(number: float, variable: VariableInfo) -> str:
    low, high = variable.plausible
    limit = (
        f"below {with_unit(low, variable.unit)}"
        if number < low
        else f"above {with_unit(high, variable.unit)}"
    )
    return f"{variable.title} of {format_number(number)} is implausible: it is {limit}."


def read_times(texts: set[str], clock: Clock, now: datetime) -> dict[str, Time | str]:
    """For each ISO 8601 text its time, or what is wrong with it."""
    found: dict[str, Time | str] = {}
    instants = {}
    for text in texts:
        try:
            instants[text] = _instant(text, clock, now)
        except Refusal as refusal:
            found[text] = str(refusal)
    steps = clock.steps_of(list(instants.values())).tolist()
    for (text, instant), step in zip(instants.items(), steps, strict=True):
        found[text] = Time(instant, len(text) > LENGTH_OF_A_DATE, step)
    return found


def read_time(text: str, clock: Clock, now: datetime) -> Time:
    if isinstance(time := read_times({text}, clock, now)[text], str):
        raise Refusal(time)
    return time


def _instant(text: str, clock: Clock, now: datetime) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        time = datetime.min
    if not 1900 < time.year < 2200 or "W" in text:
        what = f"“{text[:80]}” is not a time" if text else "The time is missing"
        raise Refusal(f"{what}. Write it like 2024-03-01T14:30:00+01:00.")
    if clock.is_intraday and len(text) <= LENGTH_OF_A_DATE:
        raise Refusal(f"“{text}” has no clock time, which a step of {clock.step} needs.")
    if not time.tzinfo:
        time = clock.localise(pd.DatetimeIndex([time]))[0].to_pydatetime()
    if time > now + FURTHEST_AHEAD:
        raise Refusal(f"“{text[:80]}” lies in the future.")
    return time.astimezone(UTC)


def _number(given: object) -> float:
    if isinstance(given, str):
        text = _text(given)
        return YES_NO[fold(text)] if fold(text) in YES_NO else typed_number(text)
    if isinstance(given, int | float) and abs(given) < 1e100 and math.isfinite(given):
        return float(given)
    raise Refusal("The value is not a number.")


def _text(given: object) -> str:
    """Text that either database can hold. Nothing, if it is neither text nor a number."""
    if isinstance(given, datetime):
        return given.isoformat()
    if isinstance(given, bool) or not isinstance(given, str | int | float) or given != given:
        return ""
    text = format_number(given) if isinstance(given, float) else str(given)
    return text.encode(errors="replace").decode().replace("\0", "").strip()


def _quote(record: Mapping[str, object]) -> str:
    """In a fixed order, so that a retry reads the same."""
    parts = sorted((f"{key}: {value}"[:200] for key, value in record.items()), reverse=True)
    return _text(", ".join(parts))[:LONGEST_QUOTE]
