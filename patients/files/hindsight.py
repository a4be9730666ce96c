"""Columns that seem to say how a patient's story ended, which no rule may see beforehand."""

import re

from patients.data import fold
from patients.files import headings
from patients.files.numbers import MISSING, YES_NO, looks_numeric
from patients.files.options import Role, in_words
from patients.files.problems import SAMPLE, Column

MOST_KINDS = 6
CODE = re.compile(r"[012]([.,]0)?")
# As a whole cell, under any heading.
FATE = re.compile(
    r"dead|died|death|deceased|expired|alive|survived|(non.?)?survivor|censored"
    r"|verstorben|gestorben|tot|lebt|lebend"
)
# Anywhere in a cell, under the heading of an outcome.
COURSE = re.compile(
    rf"\b(({FATE.pattern})\b|event|visit|emergency|(re)?admi|hospital|discharg|relaps|recur"
    r"|progress|remission|recover)"
)
ASK = (
    "This looks like an outcome. Rules that saw it beforehand would seem better than they are. "
    f"Give it {in_words(Role.OUTCOME)} or {in_words(Role.IGNORE)}. "
    f"If it was known from the start, give it {in_words(Role.ATTRIBUTE)}."
)


def looks_like_outcome(column: Column, role: Role) -> bool:
    """A diary may well ask for a status of 0 or 1, so there only words such as “died” count."""
    if role not in (Role.ATTRIBUTE, Role.READING):
        return False
    kinds = set(map(fold, column.cells.drop_duplicates().head(SAMPLE)))
    values = kinds - MISSING
    if any(map(FATE.fullmatch, values)) and not any(map(looks_numeric, values)):
        return True
    if role is Role.READING or not values or not _is_named(column, headings.LIKE_OUTCOME):
        return False
    is_grouping = 1 < len(kinds) <= MOST_KINDS and len(kinds) < len(column.cells)
    return (
        all(value in YES_NO or CODE.fullmatch(value) for value in values)
        or any(map(COURSE.search, values))
        or (is_grouping and _is_named(column, (*headings.OUTCOME[:2], headings.NO_EVENT)))
    )


def _is_named(column: Column, patterns: tuple[str, ...]) -> bool:
    return bool(headings.matching(patterns, [column.name]))
