"""Durations, and the steps into which a cohort's time is cut."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from core.errors import Refusal

DAY = 24 * 60
MINUTES = {"d": DAY, "h": 60, "min": 1}
UNIT_NAMES = {"d": "day", "h": "hour", "min": "minute"}
STEPS = ("30min", "1h", "1d", "7d")
LONGEST = 36_500 * DAY
# A Monday, so that weekly steps run from Monday to Sunday.
ORIGIN = pd.Timestamp("1900-01-01").as_unit("us")


@dataclass(frozen=True, order=True)
class Duration:
    minutes: int

    @classmethod
    def parse(cls, text: str) -> "Duration":
        match = re.fullmatch(r"([0-9]{1,8}) ?(d|h|min)", text.strip().lower())
        if not match or (minutes := int(match[1]) * MINUTES[match[2]]) > LONGEST:
            raise Refusal(f"“{text}” is not a duration. Write it like 3d, 12h or 30min.")
        return cls(minutes)

    @property
    def days(self) -> float:
        return self.minutes / DAY

    @property
    def in_words(self) -> str:
        count, unit = self._in_largest_unit()
        return f"{count} {UNIT_NAMES[unit]}{'' if count == 1 else 's'}"

    def __str__(self) -> str:
        return "{}{}".format(*self._in_largest_unit())

    def _in_largest_unit(self) -> tuple[int, str]:
        unit = next(unit for unit, size in MINUTES.items() if self.minutes % size == 0)
        return self.minutes // MINUTES[unit], unit


@dataclass(frozen=True)
class Clock:
    """Numbers the steps: days by the local calendar, shorter steps by elapsed time."""

    step: str = "1d"
    time_zone: str = "UTC"

    def __post_init__(self) -> None:
        if self.step not in STEPS:
            raise Refusal(f"“{self.step}” is not a step. Choose from {', '.join(STEPS)}.")
        try:
            ZoneInfo(self.time_zone)
        except (KeyError, ValueError, OSError):
            raise Refusal(
                f"“{self.time_zone}” is not a time zone. Write it like Europe/Zurich or UTC."
            ) from None

    @property
    def length(self) -> Duration:
        return Duration.parse(self.step)

    @property
    def is_intraday(self) -> bool:
        return self.length.minutes < DAY

    def steps_in(self, duration: Duration) -> int:
        steps, rest = divmod(duration.minutes, self.length.minutes)
        if rest:
            raise Refusal(f"{duration} is not a whole number of this cohort's {self.step} steps.")
        return steps

    def steps_of(self, instants: Iterable[datetime]) -> NDArray[np.int64]:
        times = pd.DatetimeIndex(pd.to_datetime(instants, utc=True))
        if not self.is_intraday:
            times = times.tz_convert(self.time_zone)
        elapsed = times.tz_localize(None) - self._origin()
        return np.asarray(elapsed // timedelta(minutes=self.length.minutes), dtype=np.int64)

    def starts_of(self, steps: ArrayLike) -> pd.DatetimeIndex:
        """When each step begins, in local time."""
        minutes = np.asarray(steps, dtype=np.int64) * self.length.minutes
        times = pd.DatetimeIndex(self._origin() + minutes.astype("timedelta64[m]"))
        if self.is_intraday:
            return times.tz_localize("UTC").tz_convert(self.time_zone)
        return self.localise(times)

    def localise(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """Read wall-clock times. One that daylight saving repeats is the earlier of the two."""
        earlier = np.ones(len(times), dtype=bool)
        return times.tz_localize(self.time_zone, ambiguous=earlier, nonexistent="shift_forward")

    def _origin(self) -> pd.Timestamp:
        if not self.is_intraday:
            return ORIGIN
        # Keeps hourly steps on the local hour in zones such as India's.
        offset = ZoneInfo(self.time_zone).utcoffset(datetime(2020, 1, 1)) or timedelta()
        return ORIGIN - offset % timedelta(minutes=self.length.minutes)
