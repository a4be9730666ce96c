"""How numbers and times are written for people, on pages and by commands."""

from datetime import datetime
from zoneinfo import ZoneInfo

from django import template

register = template.Library()
UNKNOWN = "–"


@register.filter
def number(value: float | None, decimals: int = 1) -> str:
    if value is None:
        return UNKNOWN
    if value < 0:
        return f"−{number(-value, decimals)}"
    if 0 < value < 10**-decimals:
        return f"{value:.1g}"
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


@register.filter
def signed(value: float, decimals: int = 1) -> str:
    return f"{'+' if value > 0 else '' if value else '±'}{number(value, decimals)}"


@register.filter
def percent(share: float | None) -> str:
    """Never rounds to none or to all, since “100% caught” must mean all."""
    if share is None:
        return UNKNOWN
    if 0 < share < 0.01 or 0.99 < share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


@register.filter
def risk(chance: float) -> str:
    """Most risks are small, and differ in the first decimal."""
    return (
        f"{chance:.1%}" if 0.001 <= chance < 0.1 else "<0.1%" if chance < 0.1 else percent(chance)
    )


@register.filter
def counted(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


@register.filter
def moment(time: datetime, time_zone: str) -> str:
    local = time.astimezone(ZoneInfo(time_zone))
    return f"{local.day} {local:%b %Y, %H:%M %Z}"
