"""What a reader knows beside the files: the user's choices, and what the cohort holds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from core.errors import Refusal
from patients.clock import Duration
from patients.data import Type, VariableInfo, name_key
from patients.files.numbers import MARKS
from patients.files.times import ORDERS

NO_MAPPING = "none"


class Role(StrEnum):
    PATIENT = "patient"
    PATIENT_ONCE = "patient_once"
    TIME = "time"
    CLOCK = "clock"
    READING = "reading"
    ATTRIBUTE = "attribute"
    CONTEXT = "context"
    VARIABLE = "variable"
    VALUE = "value"
    UNIT = "unit"
    OUTCOME = "outcome"
    OUTCOME_TIME = "outcome_time"
    EVENT_DATE = "event_date"
    EVENT_TYPE = "event_type"
    EVENT_END = "event_end"
    START = "start"
    FOLLOWUP_END = "followup_end"
    IGNORE = "ignore"


ROLE_LABELS = {
    Role.PATIENT: "Patient",
    Role.PATIENT_ONCE: "Patient, named on their first line only",
    Role.TIME: "Date or study day of the line",
    Role.CLOCK: "Time of day of the line",
    Role.READING: "Diary variable",
    Role.ATTRIBUTE: "Fixed fact about the patient",
    Role.CONTEXT: "Context, for all patients",
    Role.VARIABLE: "Name of the line's variable",
    Role.VALUE: "Value of the line's variable",
    Role.UNIT: "Unit of the line's value",
    Role.OUTCOME: "Outcome: did an event happen?",
    Role.OUTCOME_TIME: "Date of the outcome, or of the last contact",
    Role.EVENT_DATE: "Date of an event",
    Role.EVENT_TYPE: "Type of the event",
    Role.EVENT_END: "End of the event",
    Role.START: "Date of the patient's day 0",
    Role.FOLLOWUP_END: "End of follow-up",
    Role.IGNORE: "Not imported",
}


def in_words(role: Role) -> str:
    return f"the role “{ROLE_LABELS[role]}” (--column NAME={role})"


@dataclass(frozen=True)
class Options:
    """What settles a file that could be read in two ways. Saved, it is a mapping.

    `tables` gives roles by file and heading, and `columns` by heading in any file. `same_as` leads
    from a spelling in the files to the variable that it means.
    """

    date_order: str | None = None
    decimal: str | None = None
    time_unit: str | None = None
    day_zero: str | None = None
    outcome_values: Sequence[str] = ()
    encounters: Sequence[str] = ()
    tables: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)
    same_as: Mapping[str, str] = field(default_factory=dict)
    leave_out: bool = False
    mapping: str | None = None

    def __post_init__(self) -> None:
        roles = [role for table in (self.columns, *self.tables.values()) for role in table.values()]
        for what, chosen, choices in (
            ("role", roles, list(Role)),
            ("type", self.types.values(), list(Type)),
            ("date order", filter(None, [self.date_order]), ORDERS),
            ("decimal mark", filter(None, [self.decimal]), MARKS),
        ):
            for wrong in (each for each in chosen if each not in choices):
                raise Refusal(f"“{wrong}” is not a {what}. Choose from {', '.join(choices)}.")
        if self.time_unit and not Duration.parse(self.time_unit).minutes:
            raise Refusal("The time unit must be longer than nothing, such as 1d.")
        try:
            datetime.strptime(self.day_zero or "2020-01-01", "%Y-%m-%d")
        except ValueError:
            raise Refusal(f"“{self.day_zero}” is not a date. Write it like 2024-03-01.") from None

    def over(self, saved: "Options") -> "Options":
        """These choices, and the saved ones where none is made."""
        made = {name: choice for name, choice in asdict(self).items() if choice}
        made |= {
            "types": {**saved.types, **self.types},
            "same_as": {**saved.same_as, **self.same_as},
        }
        return replace(saved, **made)

    def type_of(self, name: str) -> Type | None:
        kinds = (kind for other, kind in self.types.items() if name_key(other) == name_key(name))
        return next(map(Type, kinds), None)


@dataclass(frozen=True)
class Stored:
    """What the cohort holds already.

    `aliases` leads from the `name_key` of a merged spelling to its variable's name. `yes_no` names
    the categories that hold nothing else. `is_dated` says that its times are real dates.
    """

    variables: Mapping[str, VariableInfo] = field(default_factory=dict)
    patients: Collection[str] = ()
    event_types: Collection[str] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    yes_no: Collection[str] = ()
    is_dated: bool = False
    mappings: Mapping[str, Options] = field(default_factory=dict)
