"""Reading dates and times as people write them, and asking where two readings are possible."""

import re
from collections.abc import Iterable
from datetime import date

import numpy as np
import pandas as pd

from patients.clock import Clock
from patients.data import Mask, fold
from patients.files.headings import words
from patients.files.numbers import MISSING
from patients.files.problems import Column

ORDERS = ("dmy", "mdy", "ymd")
MONTHS = [
    "january januar",
    "february februar",
    "march märz mrz",
    "april",
    "may mai",
    "june juni",
    "july juli",
    "august",
    "september sept",
    "october oktober",
    "november",
    "december dezember",
]
MONTH_NUMBERS = {
    spelling: number
    for number, names in enumerate(MONTHS, start=1)
    for name in names.split()
    for spelling in (name, name[:3])
}
ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?"
WRITTEN = re.compile(
    r"(?:(?P<a>\d{1,4}|[^\W\d]+)[-./ ]+(?P<b>\d\d?|[^\W\d]+)[-./, ]+(?P<c>\d{1,4})"
    r"|(?P<compact>\d{8}))"
    r"(?:(?:t|,? )(?P<hour>\d\d?)(?::(?P<rest>\d\d(?::\d\d(?:\.\d+)?)?)|(?= ?[ap]))"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<offset>z|utc|[-+]\d\d(?::?\d\d)?)?)?"
)
# A weekday, the ending of "1st", and the run-together 01mar2024 of SAS and Stata.
DECORATION = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(?<=\d)(?:st|nd|rd|th)\b|^(\d\d?)([a-z]{3})(?=\d)"
)


def looks_dated(cell: str) -> bool:
    return any(_is_real(_to_iso(cell, order, chosen=True)) for order in ORDERS)


def clock_time(cell: str) -> str:
    """A time of day on the 24-hour clock, or "" if it is none."""
    return _to_iso(f"2000-01-01 {cell}", None, chosen=False)[11:]


def bare_clock_time(cell: str) -> str:
    """The same for 0830, 8.30 and 8h30, which are one only in a column of such times."""
    match = re.fullmatch(r"([01]?\d|2[0-3])[.,h]?([0-5]\d) ?(uhr|h|hrs|[ap]\.?m\.?)?", fold(cell))
    half = match and match[3] and match[3][0] in "ap" and match[3]
    return clock_time(f"{match[1]}:{match[2]}{half or ''}") if match else ""


def proven_orders(columns: Iterable[Column]) -> set[str]:
    """The orders of day and month that dates such as 13/03/2024 prove, or a heading states."""
    proven = set()
    for column in columns:
        if stated := re.search(r"(dd_mm|tt_mm|mm_dd)_(yy|jj)", words(column.name)):
            proven.add("mdy" if stated[1] == "mm_dd" else "dmy")
        distinct = column.cells.drop_duplicates()
        for cell in distinct[~distinct.str.fullmatch(ISO)]:
            if match := re.match(r"(\d\d?)[-./ ]+(\d\d?)[-./ ]+\d{4}", cell):
                first, second = int(match[1]), int(match[2])
                if min(first, second) <= 12 < max(first, second) <= 31:
                    proven.add("dmy" if first > 12 else "mdy")
    return proven


def read_times(
    column: Column, clock: Clock, order: str | None, *, chosen: bool, is_end: bool = False
) -> pd.DataFrame:
    """`time` as a UTC instant, and `timed`. `chosen` says that the user set the order.

    An end may be empty, and with no clock time it is the last second of its day.
    """
    codes, distinct = pd.factorize(column.cells)
    iso = pd.Series(distinct, dtype="str")
    unusual = ~iso.str.fullmatch(ISO)
    iso[unusual] = pd.array([_to_iso(cell, order, chosen) for cell in iso[unusual]], dtype="str")
    zoned = iso.str.contains(r":\d\d.*[-+Z]").to_numpy(bool)
    parsed = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    parsed = parsed.where(parsed.dt.year.between(1901, 2250))
    wall = pd.DatetimeIndex(parsed).tz_localize(None)

    timed = (iso.str.len() > 10).to_numpy(bool)
    if not clock.is_intraday and not (zoned | (wall.notna() & (wall != wall.normalize()))).any():
        timed = np.zeros_like(timed)  # Spreadsheets and databases write a date as its midnight.
    if is_end:
        wall = wall + np.where(timed, 0, 86_399).astype("timedelta64[s]")
    time = parsed.where(zoned, pd.Series(clock.localise(wall).tz_convert("UTC")))

    absent = np.array([is_end and fold(cell) in MISSING for cell in distinct], dtype=bool)
    doubtful, unread = (iso == "?").to_numpy(bool), time.isna().to_numpy()
    column.block(
        doubtful[codes],
        lambda cell: (
            f"“{cell}” is ambiguous: the order of day, month and year is open. "
            "Choose the date order (--date-order dmy, mdy or ymd)."
        ),
    )
    column.refuse(
        (unread & ~doubtful & ~absent)[codes],
        lambda cell: (
            f"{f'“{cell}” is not a date' if cell else 'The date is missing'}. "
            "Write it like 2024-03-01 or 2024-03-01 14:30."
        ),
    )
    column.refuse(
        _turned_round(wall, unusual.to_numpy(bool))[codes],
        lambda cell: (
            f"A spreadsheet seems to have swapped day and month in “{cell}”, and left the dates "
            "after the 12th as text. Check it, and write all dates the same way."
        ),
    )
    if clock.is_intraday and not is_end:
        column.refuse(
            (~timed & ~unread)[codes],
            lambda cell: f"“{cell}” has no clock time, which a step of {clock.step} needs.",
        )
    return pd.DataFrame({"time": time.array[codes], "timed": timed[codes]}, column.cells.index)


def _turned_round(times: pd.DatetimeIndex, is_text: Mask) -> Mask:
    """Set to another country, a spreadsheet takes 11/03 for 3 November, and 13/03 for no date."""
    known = times.notna()
    real, text = times[known & ~is_text], times[known & is_text]
    if real.empty or text.empty or (real.day > 12).any() or (text.day <= 12).any():
        return np.zeros_like(is_text)
    swapped = text.append(pd.to_datetime(real.strftime("%Y-%d-%m"), format="%Y-%m-%d"))
    is_closer = swapped.max() - swapped.min() < (times.max() - times.min()) / 2
    return np.asarray(known & ~is_text & (times.day != times.month) & is_closer)


def _is_real(iso: str) -> bool:
    try:
        return date.fromisoformat(iso[:10]).year > 1900
    except ValueError:
        return False


def _to_iso(cell: str, order: str | None, chosen: bool) -> str:
    """An ISO time, "?" if it is ambiguous, or "" if it is no time."""
    match = WRITTEN.fullmatch(DECORATION.sub(_undecorated, fold(cell)))
    if not match:
        return ""
    digits = match["compact"]
    parts = (
        (digits[:4], digits[4:6], digits[6:]) if digits else (match["a"], match["b"], match["c"])
    )
    day = _date(parts, order, chosen)
    if len(day) < 10 or not match["hour"]:
        return day
    hour = int(match["hour"])
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"] == "p")
    offset = (match["offset"] or "").replace("utc", "z").upper()
    return f"{day}T{hour:02}:{match['rest'] or '00'}{offset}"


def _undecorated(match: re.Match[str]) -> str:
    return f"{match[1]} {match[2]} " if match[1] else ""


def _date(parts: tuple[str, str, str], order: str | None, chosen: bool) -> str:
    first, second, third = parts
    if first in MONTH_NUMBERS:
        order = "mdy"
    elif len(first) == 4:
        order = "ymd"
    elif second in MONTH_NUMBERS and (len(third) == 4 or order != "ymd"):
        order = "dmy"
    elif not (first + second).isdecimal():
        return ""
    elif len(third) == 4 and first == second:
        order = "dmy"
    elif order is None or (len(third) < 4 and not chosen):
        return "?"
    year, month, day = (parts[order.index(field)] for field in "ymd")
    month = str(MONTH_NUMBERS.get(month, month))
    if not (year + month + day).isdecimal() or len(year) not in (2, 4):
        return ""
    # Two-digit years turn at 1969, as in POSIX.
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    return f"{century + int(year):04}-{int(month):02}-{int(day):02}"
