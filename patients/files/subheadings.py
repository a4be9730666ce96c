"""A second line of headings. One of units is read, and any other is refused."""

import re
from collections.abc import Sequence

from patients.data import fold
from patients.files.headings import ANCHORS, HINT, PATIENT, UNIT, matching, words
from patients.files.numbers import MISSING, looks_numeric
from patients.files.problems import stop
from patients.files.times import looks_dated
from patients.files.units import SPELLINGS, same_unit, split_heading, standard

ONE_LINE = "Unmerge the cells, and give each column one heading, such as “Blood pressure systolic”."
# How to answer, which is no part of a variable's name.
SCALE = re.compile(r"\d+ ?(-|–|to) ?\d+|y(es)?/no?|ja/nein|score|points|text|number")
UNIT_LIKE = re.compile(r"[^/ ]*/[^/ ]+(/[^/ ]+)?")


def with_units(
    file: str, line: int, headings: list[str], rows: Sequence[list[str]]
) -> list[str] | None:
    """The headings with the units that the first of `rows` gives, or None if it holds data."""
    first, *below = ([cell.strip() for cell in row] + [""] * len(headings) for row in rows)
    anchor = headings.index(next(iter(matching(ANCHORS, headings)), headings[0]))
    label = first[anchor]
    if set(first) <= {"", "-", "–"}:  # No column has a unit.
        return headings
    cells = {at: first[at] for at in range(len(headings)) if fold(first[at]) not in MISSING}
    if any(map(_is_data, cells.values())):
        return None
    if anchor in cells and not matching((*UNIT, *PATIENT), [label]):
        return None
    cells = {at: re.sub(r"^[(\[](.*)[)\]]$", r"\1", c) for at, c in cells.items() if at != anchor}
    cells = {at: cell for at, cell in cells.items() if cell != headings[at].strip()}
    heads = [
        at
        for at in cells
        if not headings[at].strip() or 2 * sum(_is_data(row[at]) for row in below) > len(below)
    ]
    if not heads:
        return None
    joined = [_joined(heading.strip(), cells.get(at, "")) for at, heading in enumerate(headings)]
    for at in cells:
        if joined[at] is None:
            cause = f"The headings seem to take two lines: “{cells[at][:80]}” is no value or unit."
            stop(file, line, f"{cause} {ONE_LINE}")
    return [heading or "" for heading in joined]


def _joined(heading: str, cell: str) -> str | None:
    if not cell or (heading and SCALE.fullmatch(fold(cell))):
        return heading
    if unit := split_heading(heading)[1]:
        return heading if same_unit(unit, cell) else None
    is_unit = standard(cell) in SPELLINGS or UNIT_LIKE.fullmatch(cell)
    is_format = HINT.fullmatch(f"_{words(cell)}")
    return f"{heading} ({cell})" if heading and (is_unit or is_format) else None


def _is_data(cell: str) -> bool:
    return looks_numeric(cell) or looks_dated(cell)
