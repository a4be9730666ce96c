"""Which variables an import speaks of: those stored, those declared, and those only used."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from patients.data import Type, VariableInfo, fold, name_key
from patients.files.numbers import MISSING, YES_NO, decimal_mark, looks_numeric, read_numbers
from patients.files.options import Options, Stored
from patients.files.problems import Column
from patients.files.sheets import Sheet
from patients.files.units import same_unit, split_heading

LONGEST_NAME = 200
CHOICES = {"type": [kind.value for kind in Type], "worse": ["high", "low", "both"]}
PROSE = frozenset({"note", "notes", "comment", "comments", "diagnosis"})
RESERVED = frozenset({"followup_end"})
FIELDS = ("variable", "label", "type", "group", "unit", "min", "max", "worse", "period")
SUMMARIES = ("total", "totals", "grand total", "sum", "summe", "gesamt", "average", "mean")
# 2,14,17 is a list of ticked answers, and so 2,14 beside it is no decimal.
CODES = re.compile(r"\d{1,2}(,\d{1,2}){2,}")


class Catalogue:
    """Variables by `name_key`."""

    def __init__(self, stored: Stored, options: Options) -> None:
        self.variables = {name_key(name): info for name, info in stored.variables.items()}
        self.options = options
        self._aliases = {alias: name_key(name) for alias, name in stored.aliases.items()}
        self._settled = set(self.variables)
        self._untyped: set[str] = set()

    def key_of(self, name: str) -> str:
        return self._aliases.get(name_key(name), name_key(name))

    def find(self, name: str) -> VariableInfo | None:
        """The stored variable of this name."""
        info = self.variables.get(self.key_of(name))
        return info if info and self.key_of(name) in self._settled else None

    def written_as(self, heading: str) -> str | None:
        """The variable that has this heading for its name, with the unit however spelled."""
        if self.key_of(heading) in self.variables:
            return heading
        name, unit = split_heading(heading)
        for info in self.variables.values() if unit else ():
            other, its_unit = split_heading(info.name)
            if its_unit == unit and name_key(other) == name_key(name):
                return info.name
        return None

    def is_in_diary(self, name: str) -> bool:
        return bool((info := self.find(name)) and info.is_in_diary)

    def is_named(self, name: str) -> bool:
        return self.key_of(name) in self.variables

    def settle(self, info: VariableInfo) -> None:
        self._settled.add(name_key(info.name))
        self.variables[name_key(info.name)] = info

    def settled_type(self, name: str) -> Type | None:
        """As it is stored, chosen or declared."""
        key = self.key_of(name)
        info = None if key in self._untyped else self.variables.get(key)
        chosen = None if self.find(name) else self.options.type_of(name)
        return chosen or (info.type if info else None)

    def declare(self, sheet: Sheet) -> None:
        """Take in `variables.csv`. An empty cell leaves what is stored."""
        names, decimal = sheet["variable"], self.options.decimal
        check_names(names, "variable")
        check_not_a_total(names)
        keys = names.cells.map(name_key)
        names.block(keys.duplicated(), lambda name: f"“{name}” is described twice.")
        fields = {key: sheet[key].cells for key in ("label", "group", "unit")}
        for key in fields:
            check_length(sheet[key], key)
        for key, choices in CHOICES.items():
            cells = sheet[key].cells.map(fold)
            wrong = ~cells.isin([*choices, *MISSING])
            sheet[key].block(wrong, f"Choose from {', '.join(choices)}.")
            fields[key] = cells.where(cells.isin(choices), "")
        periods = sheet["period"].cells
        is_period = periods.str.fullmatch(r"[1-9]\d{0,2}(d|h|min)")
        sheet["period"].block(~is_period & (periods != ""), "Write a period like 1h, 1d or 7d.")
        fields["period"] = periods.where(is_period, "")
        mark = decimal_mark([sheet["min"], sheet["max"]], sheet.separator, decimal)
        for key in ("min", "max"):
            fields[key] = read_numbers(sheet[key], mark, certain=bool(decimal))

        sound = pd.concat([sheet[key].sound for key in FIELDS], axis="columns").all(axis="columns")
        # A spelling that was merged away no longer describes the variable.
        for line, key in keys[sound & ~keys.isin(list(self._aliases))].items():
            cells = {field: column[line] for field, column in fields.items()}
            # A cell that differs from itself is NaN.
            given: dict[str, Any] = {f: v for f, v in cells.items() if v != "" and v == v}
            if "type" in given:
                given["type"] = Type(given["type"])
            if key not in self.variables:
                self.variables[key] = VariableInfo(" ".join(names.cells[line].split()))
                if not given.keys() & {"type", "unit", "min", "max"}:
                    self._untyped.add(key)
            old = self.variables[key]
            for field in ("type", "unit"):
                was = getattr(old, field)
                if old.id and was and not same_unit(given.pop(field, was), was):
                    message = f"“{old.name}” is stored with the {field} {was}, which cannot change."
                    sheet[field].block([line], message)
            if old.id and given.pop("period", old.period) != old.period:
                sheet["period"].block([line], f"The period of “{old.name}” cannot change.")
            new = self.variables[key] = replace(old, **given)
            if new.plausible[0] > new.plausible[1]:
                sheet["min"].block([line], "The minimum is above the maximum.")

    def use(
        self, name: str, values: list[Column], about: Mapping[str, Any], *, is_attribute: bool
    ) -> VariableInfo | None:
        """The variable that these values belong to, made and typed if it is new.

        `about` is what their format says of it.
        """
        key, first = self.key_of(name), values[0]
        info = self.variables.get(key)
        if info and info.is_context:
            first.block(first.cells.index[:1], f"“{name}” is context, and belongs to no patient.")
            return None
        clashes = key in self._settled and info and info.is_attribute != is_attribute
        if clashes or key in RESERVED or (is_attribute and key == "patient"):
            message = f"“{name}” cannot be both a fact about patients and a variable of the diary."
            first.block(first.cells.index[:1], message)
            return None
        if len(name) > LONGEST_NAME:
            first.block(
                first.cells.index[:1], f"A name can be at most {LONGEST_NAME} characters long."
            )
            return None
        chosen = self.options.type_of(name)
        if info and info.id and chosen not in (None, info.type):
            message = f"“{info.name}” is stored with the type {info.type}, which cannot change."
            first.block(first.cells.index[:1], message)
        if not info or key in self._untyped:
            self._untyped.discard(key)
            kind = Type(about.get("type") or _infer_type(key, pd.concat(c.cells for c in values)))
            fields = {f: v for f, v in about.items() if not info or not getattr(info, f)}
            fields["type"] = kind
            info = replace(info or VariableInfo(" ".join(name.split())), **fields)
        if chosen and not info.id:
            info = replace(info, type=chosen)
        self._settled.add(key)
        self.variables[key] = replace(info, is_attribute=is_attribute)
        return self.variables[key]


def check_names(column: Column, what: str) -> None:
    absent = [cell for cell in column.cells.unique() if _names_nothing(cell, what)]
    column.refuse(column.cells.isin(absent), f"The {what} is missing.")
    check_length(column, what)


def check_length(column: Column, what: str) -> None:
    too_long = column.cells.str.len() > LONGEST_NAME
    column.refuse(too_long, f"The {what} can be at most {LONGEST_NAME} characters long.")


def check_not_a_total(column: Column) -> None:
    last = column.holding(column.cells.tail(3))
    last.refuse(
        last.cells.str.rstrip(":").isin(
            [s.title() for s in SUMMARIES] + [s.upper() for s in SUMMARIES]
        ),
        lambda cell: f"“{cell}” looks like a line of sums below the table.",
    )


def _names_nothing(cell: str, what: str) -> bool:
    """As a variable, Na is sodium."""
    return not any(map(str.isalnum, cell)) or (what == "patient" and fold(cell) in MISSING)


def _infer_type(key: str, cells: pd.Series) -> Type:
    """Mostly numbers makes a number, so that a stray “<5” is reported and not made a category."""
    if key in PROSE:
        return Type.TEXT
    counts = cells.value_counts()
    counts = counts[np.array([fold(cell) not in MISSING for cell in counts.index], dtype=bool)]
    if any(map(CODES.fullmatch, counts.index)):
        return Type.TEXT
    starts = [cell.lstrip("<>≤≥= ").partition(" ")[0] for cell in counts.index]
    numeric = np.array([looks_numeric(start) for start in starts], dtype=bool)
    if any(map(looks_numeric, counts.index)) and 2 * counts[numeric].sum() >= counts.sum():
        return Type.NUMBER
    if counts.empty:
        return Type.CATEGORY if cells.str.lower().eq("none").any() else Type.NUMBER
    if all(fold(cell) in YES_NO for cell in counts.index):
        return Type.CATEGORY
    words = np.mean([len(cell.split()) for cell in counts.index])
    return Type.TEXT if words > 3 or (words > 1.5 and len(counts) > 30) else Type.CATEGORY
