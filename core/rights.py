"""Who may do what. Every right holds only within the user's own cohorts."""

from enum import StrEnum
from typing import TYPE_CHECKING, Final, TypeAlias

from django.core.exceptions import PermissionDenied
from django.db import models

if TYPE_CHECKING:
    from core.models import User

# Whoever runs a command can read the database anyway, and so has every right.
OPERATOR: Final = None
Actor: TypeAlias = "User | None"


class Role(models.TextChoices):
    REVIEWER = "reviewer"
    SCIENTIST = "scientist"
    NURSE = "nurse"
    DEVICE = "device"
    ADMIN = "admin"


class Right(StrEnum):
    READ_PATIENTS = "read patients"
    STUDY = "work on studies and draft rules"
    SIGN_OFF = "judge, submit, approve or release rules"
    IMPORT = "import, change or export data"
    MANAGE = "manage users and cohorts"
    POST_ENTRIES = "post diary entries"
    KEEP_RECORDS = "correct readings or record events"
    WORK_ALERTS = "work alerts"


RIGHTS: dict[str, set[Right]] = {
    Role.REVIEWER: {Right.READ_PATIENTS, Right.STUDY, Right.SIGN_OFF, Right.WORK_ALERTS},
    Role.SCIENTIST: {Right.READ_PATIENTS, Right.STUDY, Right.IMPORT},
    Role.NURSE: {Right.READ_PATIENTS, Right.POST_ENTRIES, Right.KEEP_RECORDS, Right.WORK_ALERTS},
    Role.DEVICE: {Right.POST_ENTRIES},
    Role.ADMIN: {Right.READ_PATIENTS, Right.STUDY, Right.IMPORT, Right.MANAGE},
}


def require(by: Actor, right: Right, cohort_id: int | None = None) -> None:
    if by is OPERATOR:
        return
    if not by.is_active or right not in RIGHTS[by.role]:
        raise PermissionDenied(f"The role {by.role} may not {right}.")
    if cohort_id is not None and not by.cohorts.filter(pk=cohort_id).exists():
        raise PermissionDenied("You do not belong to this cohort.")
