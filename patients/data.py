"""A cohort's data as pandas frames: what files, the database and frozen studies all become."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from patients.clock import Clock

Mask = NDArray[np.bool_]
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

# Wide enough for the sickest patient, and for a change measured in the same unit.
UNIT_RANGES: dict[str, tuple[float, float]] = {
    **dict.fromkeys(["°c", "cel", "degc", "celsius"], (20, 46)),
    **dict.fromkeys(["°f", "[degf]", "degf", "fahrenheit"], (68, 115)),
    **dict.fromkeys(["mmhg", "mm[hg]"], (-50, 800)),
    **dict.fromkeys(["/min", "bpm"], (0, 350)),
    **dict.fromkeys(["lb", "[lb_av]"], (-220, 1100)),
    "kg": (-100, 500),
    "%": (-100, 300),
    "mg/dl": (0, 20_000),
    "mmol/l": (-60, 1000),
    "years": (0, 125),
}
TIME = "datetime64[us, UTC]"
CONTEXT = {"time": TIME, "timed": "bool", "variable": "str", "number": "float64"}
_NO_CONTEXT = pd.DataFrame(columns=list(CONTEXT)).astype(CONTEXT)


class Type(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    TEXT = "text"


def fold(text: str) -> str:
    """The form in which categories and words are compared."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Names that differ only in case, or in a space for an underscore, are one name.

    Three underscores or more stay: REDCap's tick boxes 1 and -1 are `x___1` and `x____1`.
    """
    return re.sub(r"[ _]+", lambda gap: gap[0] if "___" in gap[0] else "_", fold(name))


def format_number(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return np.format_float_positional(value + 0.0, trim="-")


def with_unit(value: float, unit: str) -> str:
    if value == 1 and unit in ("days", "points", "years"):
        unit = unit[:-1]
    return f"{format_number(value).replace('-', '−')} {unit}".strip()


def round_step(least: float) -> float:
    """The smallest of 1, 2 and 5 times a power of ten that is at least this wide."""
    power = 10 ** np.floor(np.log10(least))
    return float(next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least))


@dataclass(frozen=True)
class VariableInfo:
    """Only context has a `period`: how long a time each of its values describes."""

    name: str
    type: Type = Type.NUMBER
    is_attribute: bool = False
    label: str = ""
    group: str = ""
    unit: str = ""
    min: float | None = None
    max: float | None = None
    worse: str = ""
    id: int | None = None
    period: str = ""

    @property
    def is_context(self) -> bool:
        return bool(self.period)

    @property
    def is_in_diary(self) -> bool:
        return not self.is_attribute and not self.is_context

    @cached_property
    def title(self) -> str:
        spaced = self.name.replace("_", " ")
        return self.label or (
            spaced.capitalize() if spaced.isascii() and spaced.islower() else spaced
        )

    @property
    def plausible(self) -> tuple[float, float]:
        # The usual ranges are the body's, and frost is plausible.
        unit = "" if self.is_context else fold(self.unit).replace(" ", "")
        low, high = UNIT_RANGES.get(unit, (-np.inf, np.inf))
        return low if self.min is None else self.min, high if self.max is None else self.max

    def is_implausible(self, numbers: Any) -> Mask:
        low, high = self.plausible
        return np.asarray((numbers < low) | (numbers > high), dtype=bool)


@dataclass(frozen=True, eq=False)
class CohortData:
    """Times are UTC instants, and `timed` is false where the source gave only a date.

    - `patients`: indexed by the clinic's id, with `followup_end` and a column for each attribute.
    - `readings`: `patient`, `time`, `timed`, `step`, `variable`, `number`, `text`.
    - `events`: `patient`, `time`, `timed`, `step`, `type`, `end`.
    - `context`: `time`, `timed`, `variable`, `number`. A date is the last that the value describes.

    Values outside a variable's plausible range may be present; a `Table` sets them aside.
    """

    clock: Clock
    variables: Mapping[str, VariableInfo]
    patients: pd.DataFrame
    readings: pd.DataFrame
    events: pd.DataFrame
    context: pd.DataFrame = field(default_factory=lambda: _NO_CONTEXT)

    def only(self, patients: Iterable[str]) -> "CohortData":
        chosen = list(patients)
        return replace(
            self,
            patients=self.patients[self.patients.index.isin(chosen)],
            readings=self.readings[self.readings["patient"].isin(chosen)],
            events=self.events[self.events["patient"].isin(chosen)],
        )

    def categories(self, variable: str) -> list[str]:
        """One spelling of each value that the variable takes."""
        if self.variables[variable].is_attribute:
            values = self.patients[variable]
        else:
            values = self.readings.loc[self.readings["variable"] == variable, "text"]
        return distinct_categories(values)


def distinct_categories(values: pd.Series) -> list[str]:
    return sorted({fold(value): value for value in sorted(values.dropna().unique())}.values())
