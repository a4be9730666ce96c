"""Alerts in words, as template filters."""

from datetime import datetime
from zoneinfo import ZoneInfo

from django import template
from django.utils import timezone

from alerts.models import LEVEL_CHOICES, Alert, Finding, Outcome
from core.formats import UNKNOWN
from rules.language.structure import Level

register = template.Library()
TASKS = {
    Level.MONITOR: "Look at the diary of patient {}",
    Level.SELF_CARE: "Give patient {} self-care advice",
    Level.TEST: "Get a measurement from patient {}",
    Level.CALL: "Call patient {}",
    Level.VISIT: "Arrange a visit for patient {}",
    Level.EMERGENCY: "Treat patient {} as an emergency",
}


@register.filter
def task(alert: Alert) -> str:
    is_check = alert.ranked[0].kind == Finding.Kind.CHECK
    words = "Check an entry with patient {}" if is_check else TASKS[alert.level]
    return words.format(alert.patient)


@register.filter
def level_name(level: str) -> str:
    return dict(LEVEL_CHOICES)[level]


@register.filter
def outcome_name(outcome: str) -> str:
    return str(Outcome(outcome).label)


@register.filter
def clock_time(time: datetime, time_zone: str) -> str:
    """With the date, unless it is today."""
    local, today = (each.astimezone(ZoneInfo(time_zone)) for each in (time, timezone.now()))
    return f"{local:%H:%M}" + f" on {local.day} {local:%b}" * (local.date() != today.date())


@register.filter
def reading_time(time: datetime, time_zone: str) -> str:
    """A reading with only a date is stored at its midnight."""
    local = time.astimezone(ZoneInfo(time_zone))
    is_date = local.time() == datetime.min.time()
    return f"{local.day} {local:%b}" if is_date else clock_time(time, time_zone)


@register.filter
def minutes(count: float | None) -> str:
    if count is None:
        return UNKNOWN
    hours, rest = divmod(round(count), 60)
    if hours >= 48:
        return f"{hours // 24} days"
    return f"{hours} h" + f" {rest} min" * bool(rest) if hours else f"{rest} min"


@register.filter
def time_left(due: datetime) -> str:
    left = (due - timezone.now()).total_seconds() / 60
    return f"in {minutes(left)}" if left > 0 else f"{minutes(-left)} overdue"
