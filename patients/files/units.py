"""Units as people and UCUM write them, and conversion between those of one kind."""

import re

import numpy as np

from patients.data import Floats, fold

SPELLINGS = {
    "°C": "cel c degc celsius",
    "°F": "[degf] f degf fahrenheit",
    "mmHg": "mm[hg]",
    "/min": "1/min bpm beats/min beats/minute breaths/min breaths/minute",
    "%": "percent",
    "kg": "kilogram kilograms",
    "g": "gram grams",
    "mg": "",
    "lb": "[lb_av] lbs pounds",
    "cm": "",
    "m": "",
    "in": "[in_i] inches",
    "g/L": "",
    "g/dL": "",
    "mg/dL": "",
    "mg/L": "",
    "mmol/L": "",
    "µmol/L": "umol/l",
    "years": "year",
}
KNOWN = {fold(each): unit for unit, more in SPELLINGS.items() for each in (unit, *more.split())}
# Each unit's kind, and the factor and offset that lead to the kind's first unit.
SCALES = {
    "°C": ("temperature", 1, 0),
    "°F": ("temperature", 5 / 9, -32),
    "kg": ("mass", 1, 0),
    "g": ("mass", 1e-3, 0),
    "mg": ("mass", 1e-6, 0),
    "lb": ("mass", 0.45359237, 0),
    "cm": ("length", 1, 0),
    "m": ("length", 100, 0),
    "in": ("length", 2.54, 0),
    "g/L": ("concentration", 1, 0),
    "g/dL": ("concentration", 10, 0),
    "mg/dL": ("concentration", 1e-2, 0),
    "mg/L": ("concentration", 1e-3, 0),
    "mmol/L": ("molarity", 1, 0),
    "µmol/L": ("molarity", 1e-3, 0),
}
GLUCOSE = SCALES | {"mmol/L": ("concentration", 0.180156, 0)}
DIGITS = 4
# With no degree sign, 3C is more likely a stage or a ward.
BODY_HEAT = re.compile(r"[34]\d([.,]\d+)? ?C|(9|10)\d([.,]\d+)? ?F")


def standard(unit: str) -> str:
    """One spelling for each known unit. UCUM's remarks in braces, such as {score}, are no unit."""
    bare = re.sub(r"\{[^{}]*\}", "", unit).strip()
    if bare in ("G/L", "G/l"):  # Cells, in billions: no grams.
        return "10*9/L"
    return "" if bare == "1" else KNOWN.get(fold(bare).replace(" ", ""), bare)


def same_unit(one: str, other: str) -> bool:
    return fold(standard(one)) == fold(standard(other))


def split_heading(heading: str) -> tuple[str, str]:
    """“Weight (kg)” is a name and a unit. One letter could be anything, as in “Sex (m)”."""
    match = re.fullmatch(r"(.*\S) ?[(\[]([^()\[\]]{2,}|%)[)\]]", heading)
    if match and standard(match[2]) in SPELLINGS:
        return match[1], standard(match[2])
    return heading, ""


def split_cell(cell: str) -> tuple[str, str]:
    """“38.5 C”, “70kg” and “95%” are a number and a unit. Stage “2c” is not."""
    match = re.fullmatch(r"([-+]?[\d.,]*\d) ?(%|[^\d\s.,]\S+|g|[CF])", cell)
    is_code = match and match[2] in ("C", "F") and not BODY_HEAT.fullmatch(cell)
    if match and standard(match[2]) in SPELLINGS and not is_code:
        return match[1], standard(match[2])
    return cell, ""


def convert(numbers: Floats, unit: str, target: str, variable: str) -> Floats | None:
    """`None` where the units are of different kinds."""
    if same_unit(unit, target):
        return numbers
    scales = GLUCOSE if re.search("glu[ck]ose|blood.sugar", fold(variable)) else SCALES
    old, new = scales.get(standard(unit)), scales.get(standard(target))
    if not old or not new or old[0] != new[0]:
        return None
    # Rounded, so that 100.4 °F is 38 °C and not a hair below it.
    exact = (numbers + old[2]) * old[1] / new[1] - new[2]
    return np.array([float(f"{number:.{DIGITS}g}") for number in exact])
