"""Figures in words, for pages and commands. As template filters: `{{ figures|headline:words }}`."""

from datetime import datetime

from django import template

from core.formats import counted, number, percent
from evaluation.figures import Figures, Interval, Whose
from evaluation.labels import LeftOut
from patients.vocabulary import Vocabulary

register = template.Library()
WHOSE = {
    Whose.DEVELOPMENT: "Development patients (seen while making the rules, so optimistic)",
    Whose.CROSS_VALIDATED: "Cross-validated by patient",
    Whose.HELD_OUT: "Held-out patients",
    Whose.ALL: "All patients",
}


@register.filter
def headline(figures: Figures, words: Vocabulary) -> str:
    bound = "An upper bound, using tomorrow's diary. " * figures.upper_bound
    return bound + _achievement(figures, words)


def _achievement(figures: Figures, words: Vocabulary) -> str:
    events = counted(figures.events, words.event)
    if not figures.alerts:
        return f"Raises no alert, and so misses {events}." if figures.events else "Raises no alert."
    load = counted(figures.alerts_per_100_days or 0, "alert")
    timing = f", typically {notice(figures.median_notice_days, words)}," * bool(
        figures.events_caught
    )
    caught = f"Catches {figures.events_caught:,} of {events}"
    return f"{caught}{timing} with {load} per 100 {words.diary_day}s."


@register.filter
def notice(days: float | None, words: Vocabulary) -> str:
    if days is None:
        return "missed"
    if days == 0:
        return f"only in the same {words.row}" if words.row != "day" else "only on the day itself"
    in_hours = words.clock.is_intraday and days < 2
    return f"{counted(days * 24, 'hour') if in_hours else counted(days, 'day')} ahead"


@register.filter
def when(time: datetime, words: Vocabulary) -> str:
    return words.when(time)


@register.filter
def against_never(figures: Figures) -> str:
    cost, never = number(figures.cost), number(figures.never_alert_cost)
    if figures.cost == figures.never_alert_cost:
        return f"Costs the same as never alerting: {cost}."
    side = "less" if figures.cost < figures.never_alert_cost else "more"
    text = f"Costs {side} than never alerting: {cost} against {never}."
    if side == "less" and figures.loses:
        return f"{text} But always alerting costs only {number(figures.always_alert_cost)}."
    return text


@register.filter
def whose(figures: Figures) -> str:
    return WHOSE[figures.whose]


@register.filter
def spread(given: Interval | dict[str, float] | None, decimals: int | None = None) -> str:
    """As percentages, unless a number of decimals is given. A job's result has it as a dict."""
    interval = Interval(**given) if isinstance(given, dict) else given
    if not interval or interval.low == interval.high:
        return ""
    if decimals is None:
        return f"{percent(interval.low).removesuffix('%')}–{percent(interval.high)}"
    dash = " to " if interval.low < 0 else "–"
    return f"{number(interval.low, decimals)}{dash}{number(interval.high, decimals)}"


@register.filter
def left_out(counts: LeftOut, words: Vocabulary) -> str:
    reasons = [
        (counts.in_stay, words.diary_row, "in a hospital stay"),
        (counts.too_close, words.diary_row, "closer to an event than the minimum notice"),
        (counts.unknown_outcome, words.diary_row, "too near the end of follow-up to judge"),
        (counts.readings_after_event, "reading", f"taken after an event in its own {words.row}"),
    ]
    return "; ".join(f"{counted(n, noun)} {why}" for n, noun, why in reasons if n) or "nothing"


def summary(figures: Figures, words: Vocabulary) -> str:
    """For a terminal."""
    positives = figures.tp + figures.fn
    return "\n  ".join(
        [
            f"{whose(figures)}: {counted(figures.patients, 'patient')}, "
            f"{counted(figures.rows, words.diary_row)}, {figures.rows_left_out:,} left out",
            headline(figures, words),
            f"Caught before the {words.event}'s own {words.row}: {figures.events_caught_ahead:,}.",
            f"Precision {percent(figures.precision)} ({figures.tp:,} of {figures.alerts:,}), "
            f"recall {percent(figures.recall)} ({figures.tp:,} of {positives:,}).",
            against_never(figures),
            f"A miss costs {number(figures.miss_cost, 2)}, "
            f"and always alerting {number(figures.always_alert_cost)}.",
        ]
    )
