"""Which variables an import speaks of: those stored, those declared, and those only used."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from patients.data import Type, VariableInfo, fold, name_key
from patients.files.numbers import MISSING, YES_NO, decimal_mark, looks_numeric, read_numbers
from patients.files.problems import Column
from patients.files.sheets import Sheet

LONGEST_NAME = 200
CHOICES = {"type": [kind.value for kind in Type], "worse": ["high", "low", "both"]}
PROSE = frozenset({"note", "notes", "comment", "comments", "diagnosis"})
RESERVED = frozenset({"followup_end"})


class Catalogue:
    """Variables by `name_key`."""

    def __init__(self, stored: Mapping[str, VariableInfo]) -> None:
        self.variables = {name_key(name): info for name, info in stored.items()}
        self._settled = set(self.variables)
        self._untyped: set[str] = set()

    def declare(self, sheet: Sheet, decimal: str | None) -> None:
        """Take in `variables.csv`. An empty cell leaves what is stored."""
        names = sheet["variable"]
        check_names(names, "variable")
        keys = names.cells.map(name_key)
        names.refuse(keys.duplicated(), lambda name: f"“{name}” is described twice.")
        fields = {key: sheet[key].cells for key in ("label", "group", "unit")}
        for key in fields:
            check_names(sheet[key].only(fields[key] != ""), key)
        for key, choices in CHOICES.items():
            cells = sheet[key].cells.str.lower()
            wrong = ~cells.isin([*choices, *MISSING])
            sheet[key].refuse(wrong, f"Choose from {', '.join(choices)}.")
            fields[key] = cells.where(cells.isin(choices), "")
        mark = decimal_mark([sheet["min"], sheet["max"]], sheet.separator, decimal)
        for key in ("min", "max"):
            fields[key] = read_numbers(sheet[key], mark, certain=bool(decimal))

        for line, key in keys.items():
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
                if old.id and was and fold(given.get(field, was)) != fold(was):
                    message = f"“{old.name}” is stored with the {field} {was}, which cannot change."
                    sheet[field].refuse([line], message)
            new = self.variables[key] = replace(old, **given)
            if new.plausible[0] > new.plausible[1]:
                sheet["min"].refuse([line], "The minimum is above the maximum.")

    def use(self, name: str, values: Column, *, is_attribute: bool) -> VariableInfo:
        """The variable that these values belong to, made and typed if it is new."""
        key = name_key(name)
        if key not in self.variables:
            self.variables[key] = VariableInfo(" ".join(name.split()))
            self._untyped.add(key)
        info = self.variables[key]
        if key in RESERVED or (key in self._settled and info.is_attribute != is_attribute):
            message = f"“{name}” cannot be both a column of patients and a variable of the diary."
            values.refuse(values.cells.index[:1], message)
            return info
        if key in self._untyped:
            self._untyped.remove(key)
            info = replace(info, type=_infer_type(key, values))
        self._settled.add(key)
        self.variables[key] = replace(info, is_attribute=is_attribute)
        return self.variables[key]


def check_names(column: Column, what: str) -> None:
    column.refuse(column.cells == "", f"The {what} is missing.")
    too_long = column.cells.str.len() > LONGEST_NAME
    column.refuse(too_long, f"The {what} can be at most {LONGEST_NAME} characters long.")


def _infer_type(key: str, values: Column) -> Type:
    """Mostly numbers makes a number, so that a stray “<5” is reported and not made a category."""
    if key in PROSE:
        return Type.TEXT
    counts = values.cells.value_counts()
    counts = counts[np.array([fold(cell) not in MISSING for cell in counts.index], dtype=bool)]
    numeric = np.array([looks_numeric(cell.split()[0]) for cell in counts.index], dtype=bool)
    whole = np.array([looks_numeric(cell) for cell in counts.index], dtype=bool)
    if whole.any() and 2 * counts[numeric].sum() >= counts.sum():
        return Type.NUMBER
    if counts.empty:
        return Type.CATEGORY if values.cells.str.lower().eq("none").any() else Type.NUMBER
    if all(fold(cell) in YES_NO for cell in counts.index):
        return Type.CATEGORY
    words = np.mean([len(cell.split()) for cell in counts.index])
    return Type.TEXT if words > 3 or (words > 1.5 and len(counts) > 30) else Type.CATEGORY
