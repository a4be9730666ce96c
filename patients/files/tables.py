"""What every format becomes: a sheet with a role for each column."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from patients.files.options import Role
from patients.files.problems import Column
from patients.files.sheets import Sheet

DATES = (
    Role.TIME,
    Role.OUTCOME_TIME,
    Role.EVENT_DATE,
    Role.EVENT_END,
    Role.START,
    Role.FOLLOWUP_END,
)
PATIENTS = (Role.PATIENT, Role.PATIENT_ONCE)


@dataclass(frozen=True, eq=False)
class Table:
    """`described` has fields of `VariableInfo` by name, which hold for variables that are new.

    The roles of a table that `is_fixed` come from its format, and are not the user's to change.
    """

    sheet: Sheet
    roles: dict[str, Role]
    described: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    is_fixed: bool = False

    def all(self, *roles: Role) -> list[Column]:
        return [self.sheet.columns[key] for key, role in self.roles.items() if role in roles]

    def one(self, *roles: Role) -> Column | None:
        return next(iter(self.all(*roles)), None)

    @property
    def lists_patients(self) -> bool:
        """Whether it is a list of patients, and no diary or list of events."""
        return not self.is_fixed and not self.all(
            Role.READING, Role.VALUE, Role.TIME, Role.EVENT_DATE
        )
