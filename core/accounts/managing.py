"""Which accounts an admin may change."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet

from core.models import User
from core.rights import OPERATOR, Actor, Right, require


def managed_by(manager: Any) -> QuerySet[User]:
    """Users with no cohort beyond the manager's: resetting another's password would open theirs."""
    memberships = User.cohorts.through.objects.exclude(cohort__members=manager)
    return User.objects.exclude(pk__in=memberships.values("user"))


def unknown_to(manager: Any) -> QuerySet[User]:
    """Users who have cohorts, none of which is the manager's."""
    return User.objects.exclude(cohorts=None).exclude(cohorts__in=manager.cohorts.all())


def require_manager(by: Actor, user: User) -> None:
    require(by, Right.MANAGE)
    if by is not OPERATOR and not managed_by(by).filter(pk=user.pk).exists():
        raise PermissionDenied(f"{user} belongs to a cohort that you do not.")
