"""Errors whose message is written for the user. No Django here: the numeric code raises them."""

from collections.abc import Iterable
from difflib import get_close_matches


class Refusal(Exception):
    """The request cannot be met as it stands, and the message says why."""

    def details(self) -> dict[str, object]:
        """What a program gets beside the message."""
        return {}


class Conflict(Refusal):
    """Someone else changed the same thing first."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or nothing when there is none."""
    by_folded = {other.casefold(): other for other in known}
    match = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0)
    return f" The nearest is “{by_folded[match[0]]}”." if match else ""
