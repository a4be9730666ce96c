"""What waits for an admin."""

from dataclasses import dataclass
from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

from core.accounts import tokens
from core.accounts.managing import managed_by
from core.accounts.throttling import locked_names
from core.formats import counted
from core.models import Job, User


@dataclass(frozen=True)
class Chore:
    text: str
    remedy: str
    url: str


def chores_of(admin: User) -> list[Chore]:
    users = managed_by(admin).filter(is_active=True)
    found = [
        Chore(f"{user} is locked out.", "Unlock", f"{_console('core_user')}?id={user.pk}")
        for user in users.filter(username__in=locked_names())
    ]
    found += [
        Chore(tokens.warning_of(token), "Replace it, then revoke it", _console("core_token"))
        for token in tokens.running_out(admin, tokens.ADMINS_WARNED)
    ]
    if count := users.filter(cohorts=None).exclude(pk=admin.pk).count():
        text = f"{counted(count, 'user')} cannot see any cohort."
        found.append(Chore(text, "Add them to one", _console("patients_cohort")))
    failed = Job.objects.visible_to(admin).filter(
        status=Job.Status.FAILED, at__gt=timezone.now() - timedelta(days=1)
    )
    if count := failed.count():
        text = f"{counted(count, 'job')} failed in the last day."
        found.append(Chore(text, "See why", f"{_console('core_job')}?status__exact=failed"))
    return found


def _console(model: str) -> str:
    return reverse(f"admin:{model}_changelist")
