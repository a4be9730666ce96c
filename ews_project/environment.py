"""Reading environment variables. A slip stops the start, and never picks a default in silence."""

import math
import os
from collections.abc import Collection

ON, OFF = ("on", "true", "yes", "1"), ("off", "false", "no", "0")


def choice(name: str, choices: Collection[str], default: str) -> str:
    """In lower case."""
    if (value := _given(name).lower() or default) not in choices:
        raise SystemExit(f"{name} must be one of {', '.join(choices)}.")
    return value


def switch(name: str) -> bool:
    return choice(name, (*ON, *OFF), "off") in ON


def amount(name: str, default: float, least: float, most: float) -> float:
    try:
        value = float(_given(name) or default)
    except ValueError:
        value = math.nan
    if not least <= value <= most:
        raise SystemExit(f"{name} must be a number from {least} to {most}.")
    return value


def address(name: str, schemes: Collection[str]) -> str:
    """Empty if it is not set. The refusal does not quote it, since it may hold a password."""
    starts = tuple(f"{scheme}://" for scheme in schemes)
    if (value := _given(name)) and not value.startswith(starts):
        raise SystemExit(f"{name} must start with {' or '.join(starts)}")
    return value


def _given(name: str) -> str:
    return os.environ.get(name, "").strip()
