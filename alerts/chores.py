"""What waits for an admin, as a template tag: notifications, and then accounts and jobs."""

from django import template
from django.urls import reverse

from core.accounts.chores import Chore, chores_of
from core.models import User
from rules.models import State

register = template.Library()


@register.simple_tag
def chores(admin: User) -> list[Chore]:
    """A worklist signs out when it is left alone, so live rules need someone to notify."""
    unheard = admin.cohorts.filter(rule_sets__state=State.LIVE, targets=None)
    return [
        Chore(
            f"Nobody is notified of the alerts of {cohort}.",
            "Add an address",
            reverse("alert-settings", args=[cohort.name]),
        )
        for cohort in unheard
    ] + chores_of(admin)
