"""A REDCap export, read with its data dictionary: a table for each instrument."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from core.errors import Refusal
from patients.data import Type, name_key
from patients.files.dating import is_blank
from patients.files.numbers import EITHER, looks_numeric, typed_number
from patients.files.options import Role
from patients.files.problems import Column, stop
from patients.files.sheets import Sheet
from patients.files.tables import Table
from patients.files.units import split_heading
from patients.files.variables import LONGEST_NAME, Catalogue

# The dictionary's headings, as the page and as the API write them.
HEADINGS = {
    "name": ("variable_/_field_name", "field_name"),
    "form": ("form_name",),
    "kind": ("field_type",),
    "label": ("field_label",),
    "choices": ("choices,_calculations,_or_slider_labels", "select_choices_or_calculations"),
    "validation": ("text_validation_type_or_show_slider_number",),
    "min": ("text_validation_min",),
    "max": ("text_validation_max",),
    "identifier": ("identifier?", "identifier"),
}
OWN_COLUMNS = ("redcap_event_name", "redcap_repeat_instrument", "redcap_repeat_instance")
SETUP = ({"arm_num", "name"}, {"arm_num", "unique_event_name"})
YES_NO = "1, yes | 0, no"
TICKED = {"1": "yes", "0": "no"}


@dataclass(frozen=True)
class Field:
    name: str
    form: str
    kind: str
    label: str
    choices: str
    validation: str
    min: str
    max: str
    identifier: str

    @property
    def labels(self) -> dict[str, str]:
        """By code."""
        listed = self.choices if self.kind in ("radio", "dropdown", "checkbox") else ""
        choices = YES_NO if self.kind in ("yesno", "truefalse") else listed
        pairs = (choice.partition(",") for choice in choices.split("|") if choice.strip())
        return {code.strip(): _plain(label) for code, _, label in pairs}

    @property
    def columns(self) -> dict[str, str]:
        """The label of each of its columns, by `name_key`. Each tick box has one."""
        label = _plain(self.label)
        if self.kind != "checkbox":
            return {name_key(self.name): label}
        return {
            name_key(re.sub(r"\W", "_", f"{self.name}___{code}")): f"{label}: {choice}"
            for code, choice in self.labels.items()
        }

    @property
    def is_date(self) -> bool:
        return self.kind == "text" and self.validation.startswith("date")

    @property
    def is_private(self) -> bool:
        contact = self.validation.startswith(("email", "phone", "zip", "ssn", "mrn"))
        contact |= bool(re.search(r"(first|last|contact)_name|address|phone", self.name))
        return contact or bool(self.identifier) or self.kind == "file"


def is_dictionary(sheet: Sheet) -> bool:
    return all(sheet.columns.keys() & HEADINGS[part] for part in ("name", "form", "kind"))


def is_setup(sheet: Sheet) -> bool:
    """REDCap's lists of arms and events say nothing about patients."""
    return any(headings <= sheet.columns.keys() for headings in SETUP)


def read_dictionary(sheet: Sheet) -> list[Field]:
    columns = (
        sheet[next((key for key in keys if key in sheet.columns), "")] for keys in HEADINGS.values()
    )
    return [Field(*cells) for cells in zip(*(column.cells for column in columns), strict=True)]


def is_export(sheet: Sheet, fields: list[Field]) -> bool:
    if fields and name_key(fields[0].name) in sheet.columns:
        return True
    if fields and sheet.first.name == _plain(fields[0].label):
        stop(sheet.file, None, "This export has labels for headings. Export the raw data instead.")
    if sheet.columns.keys() & OWN_COLUMNS:
        stop(sheet.file, None, "This is a REDCap export. Send its data dictionary with it.")
    return False


def instruments(sheet: Sheet, fields: list[Field], catalogue: Catalogue) -> Iterator[Table]:
    ids = sheet[name_key(fields[0].name)]
    exported = {key: field for field in fields[1:] for key in field.columns}
    owners = {key: exported[key] for key in sheet.columns if key in exported}
    for key, column in sheet.columns.items():
        is_own = key.startswith("redcap_") or key.endswith(("_complete", "_timestamp"))
        if key not in owners and column is not ids and not is_own:
            message = "Not imported: the data dictionary does not have this field."
            ids.report.warnings.append(column.problem(message))
    # What is first asked at a later visit was not known from the start, and so is no fixed fact.
    is_first = ~ids.cells.duplicated() & (sheet["redcap_repeat_instance"].cells == "")
    dates = [key for key, field in owners.items() if field.is_date and not field.is_private]
    for form in dict.fromkeys(field.form for field in owners.values()):
        own = {key: field for key, field in owners.items() if field.form == form}
        filled = _filled(sheet, form, own)
        if not filled.any():
            continue
        file, is_fixed_fact = f"{sheet.file}: {form}", is_first[filled].all()
        columns = {name_key(ids.name): ids}
        roles, described = {name_key(ids.name): Role.PATIENT}, {}
        for key, field in own.items():
            columns[key] = column = replace(sheet[key].only(filled), file=file)
            is_attribute = is_fixed_fact and not catalogue.is_in_diary(key)
            roles[key] = Role.ATTRIBUTE if is_attribute else Role.READING
            if field.is_private or field.is_date:
                roles[key] = Role.IGNORE
            else:
                columns[key], described[column.name] = _decoded(column, field, catalogue)
        if Role.READING in roles.values():
            offered = [
                key for key in dates if key in own and (sheet[key].cells[filled] != "").any()
            ]
            others = (name_key(f"{form}_timestamp"), *dates)
            offered = offered or [key for key in others if (sheet[key].cells[filled] != "").all()]
            columns |= {key: sheet[key] for key in offered}
            roles |= dict.fromkeys(offered, Role.TIME if len(offered) == 1 else Role.IGNORE)
        columns = {
            key: replace(c, file=file, cells=c.cells.loc[filled[filled].index])
            for key, c in columns.items()
        }
        yield Table(Sheet(file, sheet.separator, columns), roles, described)


def _filled(sheet: Sheet, form: str, own: dict[str, Field]) -> pd.Series:
    """REDCap writes 0 for each tick box of a form that nobody opened."""
    answers = [
        ~sheet[key].cells.isin(["", "0", "Unchecked"] if field.kind == "checkbox" else [""])
        for key, field in own.items()
    ]
    is_complete = sheet[name_key(f"{form}_complete")].cells.isin(["1", "2", "Complete"])
    return pd.concat([*answers, is_complete], axis="columns").any(axis="columns")


def _decoded(column: Column, field: Field, catalogue: Catalogue) -> tuple[Column, dict[str, Any]]:
    """The column with labels for codes, and what the dictionary says of its variable."""
    label, unit = split_heading(field.columns[name_key(column.name)])
    about: dict[str, Any] = {"label": label[:LONGEST_NAME], "group": field.form[:LONGEST_NAME]}
    if labels := TICKED if field.kind == "checkbox" else field.labels:
        kind = catalogue.settled_type(column.name) or _type_of_choices(labels)
        return _labelled(column, labels, kind), about | {"type": kind}
    if field.kind in ("calc", "slider") or field.validation.startswith(("integer", "number")):
        # REDCap sets off no thousands.
        doubtful = column.cells.str.fullmatch(EITHER.pattern)
        column = column.holding(column.cells.mask(doubtful, column.cells + "0"))
        return column, about | {"type": Type.NUMBER, "unit": unit} | _range(column, field)
    return column, about | ({"type": Type.TEXT} if field.kind == "notes" else {})


def _type_of_choices(labels: dict[str, str]) -> Type:
    """A scale whose labels begin with their codes, as in "2 - moderate", is a number."""
    is_scale = all(
        looks_numeric(code) and re.match(rf"{re.escape(code)}(?![\d.,]|-\d)", text)
        for code, text in labels.items()
    )
    return Type.NUMBER if is_scale else Type.CATEGORY


def _labelled(column: Column, labels: dict[str, str], kind: Type) -> Column:
    """A cell may hold the code, the code as pandas saves it again, or the label."""
    spellings = {"Checked": "1", "Unchecked": "0"} if labels is TICKED else {}
    spellings |= {each: code for code, text in labels.items() for each in (text, f"{code}.0")}
    codes = column.cells.map(spellings | {code: code for code in labels}).astype("str")
    column.refuse(
        codes.isna() & ~is_blank(column.cells),
        lambda cell: f"“{cell}” is not among the field's choices in the data dictionary.",
    )
    return column.holding(
        (codes if kind is Type.NUMBER else codes.map(labels)).fillna("").astype("str")
    )


def _range(column: Column, field: Field) -> dict[str, float]:
    limits = {"min": 0.0, "max": 100.0} if field.kind == "slider" else {}
    for end, text in {"min": field.min, "max": field.max}.items():
        try:
            limits |= {end: typed_number(text)} if text else {}
        except Refusal as refusal:
            message = f"The data dictionary's {end} is not used. {refusal}"
            column.report.warnings.append(column.problem(message))
    return limits


def _plain(label: str) -> str:
    return " ".join(html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", label)).split())
