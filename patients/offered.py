"""The features that rule learners and comparison models are offered."""

from collections.abc import Iterator

from patients.clock import DAY, Clock, Duration
from patients.data import Type, name_key
from patients.features import Feature, Kind, group_members
from patients.table import Table

# A short, a long and a very long window, in steps.
WINDOWS = {"30min": (12, 48, 144), "1h": (6, 24, 72), "1d": (3, 7, 14), "7d": (2, 4, 8)}
# Keeps names, and anything else that points to one person, out of what is learned.
FEWEST_PATIENTS = 5


def windows_of(clock: Clock) -> list[Duration]:
    return [Duration(clock.length.minutes * steps) for steps in WINDOWS[clock.step]]


def carried_for(clock: Clock) -> Duration:
    """How long a model's inputs are carried forward: the whole steps within 15 days."""
    return Duration(15 * DAY // clock.length.minutes * clock.length.minutes)


def offered_features(table: Table) -> Iterator[tuple[Feature, list[str]]]:
    """The numbers on offer, plainest first, each with the variables that it reads."""
    short, long, longest = windows_of(table.clock)
    numbers = [info for _, info in sorted(table.variables.items()) if info.type is Type.NUMBER]
    diary = [info for info in numbers if not info.is_attribute]
    for info in numbers:
        yield Feature(info.name), [info.name]
    for group in {name_key(info.group): info.group for info in diary if info.group}.values():
        if len(members := group_members(table, group)) > 1:
            yield Feature(group, Kind.COUNT), members
            yield Feature(group, Kind.TOTAL), members
    for kind, window in (
        (Kind.CHANGE, None),
        (Kind.MAX, short),
        (Kind.MIN, short),
        (Kind.LAST, longest),
        (Kind.MEAN, long),
    ):
        for info in diary:
            yield Feature(info.name, kind, window), [info.name]
    yield Feature(kind=Kind.DAYS_SINCE_EVENT), []
    for window in (long, longest, Duration(2 * longest.minutes)):
        yield Feature(kind=Kind.EVENTS, window=window), []
