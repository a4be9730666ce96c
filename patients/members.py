"""Making cohorts, and giving users their role and their cohorts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from core.accounts.tokens import issue_token, revoke_token
from core.accounts.two_factor import turn_off
from core.errors import Refusal, nearest
from core.models import User, audit, validate
from core.rights import Actor, Right, Role, require
from patients.models import Cohort, Patient


@dataclass(frozen=True)
class Access:
    """Secrets that were just made. They cannot be read again."""

    password: str | None
    token: str | None


def cohort_named(name: str) -> Cohort:
    """For commands."""
    if cohort := Cohort.objects.filter(name=name).first():
        return cohort
    hint = nearest(name, Cohort.objects.values_list("name", flat=True))
    raise Refusal(f"There is no cohort “{name}”.{hint or ' Import one with `ews import_cohort`.'}")


def patient_named(cohort: str, code: str) -> Patient:
    """For commands."""
    if patient := cohort_named(cohort).patients.filter(code=code).first():
        return patient
    raise Refusal(f"{cohort} has no patient “{code}”.")


@transaction.atomic
def create_cohort(*, by: User, **settings: Any) -> Cohort:
    require(by, Right.IMPORT)
    cohort = Cohort(**settings)
    validate(cohort)
    cohort.save()
    cohort.members.add(by)
    audit(by, "added", cohort, cohort.pk)
    return cohort


@transaction.atomic
def enrol_user(
    *,
    by: Actor,
    name: str,
    role: str,
    cohorts: Sequence[Cohort] = (),
    token: bool = False,
    token_days: int | None = None,
    renew: bool = False,
) -> Access:
    """Make the user or change their role, and add cohorts. `renew` ends their old secrets."""
    require(by, Right.MANAGE)
    user = User.objects.filter(username=name).first() or User(username=name)
    user.role, password = role, None
    if role == Role.DEVICE:
        user.set_unusable_password()
    elif renew or not user.pk or not user.has_usable_password():
        password = user.invent_password()
    validate(user)
    user.save()
    audit(by, "gave a role to", user, None, role=role)
    for cohort in cohorts:
        require(by, Right.MANAGE, cohort.pk)
        cohort.members.add(user)
        audit(by, "added the member", user, cohort.pk)
    if renew:
        for old in user.tokens.all():
            revoke_token(by=by, token=old)
        turn_off(by=by, user=user)
    return Access(password, issue_token(by=by, user=user, days=token_days) if token else None)
