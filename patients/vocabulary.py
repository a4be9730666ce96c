"""The words in which pages speak of a cohort's rows and events."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from patients.clock import Clock

ROWS = {"30min": "half-hour", "1h": "hour", "1d": "day", "7d": "week"}
VISIT = re.compile("visit|consult|admission|hospital", re.IGNORECASE)


@dataclass(frozen=True)
class Vocabulary:
    clock: Clock
    event_types: Collection[str]

    @property
    def row(self) -> str:
        return ROWS[self.clock.step]

    @property
    def diary_row(self) -> str:
        return f"diary {self.row}"

    @property
    def diary_day(self) -> str:
        """The unit of alert load."""
        return "diary day" if self.clock.is_intraday else self.diary_row

    @property
    def event(self) -> str:
        visits = self.event_types and all(map(VISIT.search, self.event_types))
        return "visit" if visits else "event"

    @property
    def an_event(self) -> str:
        return "a visit" if self.event == "visit" else "an event"

    def when(self, time: datetime, timed: bool | None = None) -> str:
        """By default a clock time is given only where steps are shorter than a day."""
        local = time.astimezone(ZoneInfo(self.clock.time_zone))
        with_clock = self.clock.is_intraday if timed is None else timed
        return f"{local.day} {local:%b %Y}" + (f", {local:%H:%M}" if with_clock else "")
