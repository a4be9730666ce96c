"""Choosing a study's patients by their attributes.

A filter maps an attribute to a list of values, or to a range: `{"tumour": ["breast"], "age":
{"min": 60}}`. A patient must meet every part, and one whose attribute is unknown does not.
"""

import math
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from core.errors import Refusal, nearest
from patients.data import CohortData, Type, fold, format_number, name_key

Filter = dict[str, Any]


def choose_patients(data: CohortData, where: Filter) -> CohortData:
    if not isinstance(where, dict):
        raise Refusal('Write the filter like {"tumour": ["breast"], "age": {"min": 60}}.')
    attributes = {name_key(name): v for name, v in data.variables.items() if v.is_attribute}
    chosen = pd.Series(True, data.patients.index)
    for name, wanted in where.items():
        if not (info := attributes.get(name_key(name))):
            raise Refusal(f"Patients have no attribute “{name}”.{nearest(name, attributes)}")
        values = data.patients[info.name]
        if info.type is Type.NUMBER:
            chosen &= values.between(*_range(name, wanted)) & ~info.is_implausible(values)
            continue
        if not isinstance(wanted, list) or not all(isinstance(value, str) for value in wanted):
            raise Refusal(f"Filter {name} by a list of its values.")
        known = data.categories(info.name)
        for value in wanted:
            if fold(value) not in map(fold, known):
                raise Refusal(f"No patient's {name} is “{value}”.{nearest(value, known)}")
        chosen &= values.map(fold, na_action="ignore").isin(list(map(fold, wanted)))
    if not chosen.any():
        raise Refusal(
            "No patient meets the filter." if where else "The cohort has no patients yet."
        )
    return data if chosen.all() else data.only(data.patients.index[chosen])


def parse_filter(conditions: Iterable[str]) -> Filter:
    """From a command line: `tumour=breast`, `age>=60`, `age<=75`."""
    where: Filter = {}
    for condition in conditions:
        try:
            name, sign, value = map(str.strip, re.split("([<>]?=)", condition, maxsplit=1))
            if sign == "=":
                where.setdefault(name, []).append(value)
            else:
                where.setdefault(name, {})["min" if sign == ">=" else "max"] = float(value)
        except (ValueError, TypeError, AttributeError):
            raise Refusal(f"Cannot read “{condition}”. Write tumour=breast or age>=60.") from None
    return where


def describe_filter(where: Filter) -> str:
    parts = []
    for name, wanted in where.items():
        if isinstance(wanted, list):
            parts.append(f"{name} is {' or '.join(wanted)}")
        else:
            ends = {"from": wanted.get("min"), "up to": wanted.get("max")}
            given = (
                f"{word} {format_number(end)}" for word, end in ends.items() if end is not None
            )
            parts.append(" ".join([name, *given]))
    return "Patients whose " + " and ".join(parts) if parts else "All patients"


def _range(name: str, wanted: object) -> tuple[float, float]:
    if (
        not isinstance(wanted, dict)
        or not wanted.keys() <= {"min", "max"}
        or not all(isinstance(end, int | float) and abs(end) < 1e100 for end in wanted.values())
    ):
        raise Refusal(f"{name} is a number. Filter it by a minimum, a maximum or both.")
    return wanted.get("min", -math.inf), wanted.get("max", math.inf)
