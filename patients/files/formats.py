"""Telling the formats apart, and making tables with roles of each."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from core.errors import Refusal, nearest
from core.threads import Progress
from patients.data import name_key
from patients.files import hindsight, redcap
from patients.files.context import context_table
from patients.files.fhir.reader import Reader
from patients.files.fhir.resources import Resource, read_resources
from patients.files.headings import LABEL, PATIENT, matching
from patients.files.options import NO_MAPPING, Options, Role, Stored
from patients.files.packing import ZIP, File, unpack
from patients.files.problems import Column, Report
from patients.files.proposal import Proposal
from patients.files.settings import SETTINGS_FILE
from patients.files.sheets import Sheet, decode, read_csv
from patients.files.tables import Table
from patients.files.variables import FIELDS, Catalogue
from patients.files.weka import is_arff, read_arff
from patients.files.workbooks import read_workbook

# The share of their headings that two tables must have in common to be read the same way.
ALIKE = 0.6


class Contents:
    """The files' `tables`, with the `options` that held: the user's, over a saved mapping's.

    `found` counts lines by file, and FHIR resources by type. The user must give a role to the
    columns that are `undecided`.
    """

    def __init__(
        self,
        files: list[File],
        options: Options,
        stored: Stored,
        report: Report,
        progress: Progress,
    ) -> None:
        self.report = report
        self.found: dict[str, int] = {}
        self._sheets: list[Sheet] = []
        self._described: dict[str, Mapping[str, Mapping[str, Any]]] = {}
        self._resources: list[Resource] = []
        plain = [file for file in unpack(files) if file[0] != SETTINGS_FILE]
        if not plain:
            raise Refusal("There is no file to import. Expected CSV, TSV, xlsx, ARFF or FHIR.")
        for done, (name, data) in enumerate(plain):
            progress(0.5 * done / len(plain), f"Reading file {done + 1} of {len(plain)}.")
            self._open(name, data)
        self.found |= {sheet.file: len(sheet.first.cells) for sheet in self._sheets}

        self.mapping, saved = self._choose_mapping(options, stored)
        self.options = options.over(saved)
        self.catalogue = Catalogue(stored, self.options)
        self.given: dict[str, dict[str, str]] = {}
        self.tables = self._tables(stored)
        self.undecided = [
            c for table in self.tables for c in self._possible_outcomes(table, options)
        ]
        for column in self.undecided:
            self.given[column.file].pop(column.name, None)
            report.blocks.append(column.problem(hindsight.ASK))
        if self._resources:
            reader = Reader(self._resources, self.options, stored, self.catalogue, report)
            self.tables += reader.tables()
            self.found |= reader.found
        headings = [c.name for table in self.tables for c in table.sheet.columns.values()]
        for name in options.columns:
            if name_key(name) not in map(name_key, headings):
                raise Refusal(f"No file has a column “{name}”.{nearest(name, headings)}")

    def _open(self, name: str, data: bytes) -> None:
        if data.startswith(ZIP):
            self._sheets += read_workbook(name, data, self.report)
        elif re.match(r"\s*(\{|\[\s*\{)", text := decode(data, name)):
            self._resources += read_resources(name, text, self.report)
        elif is_arff(text):
            sheet, self._described[name] = read_arff(name, text, self.report)
            self._sheets.append(sheet)
        else:
            self._sheets.append(read_csv(name, text, self.report))

    def _choose_mapping(self, options: Options, stored: Stored) -> tuple[str | None, Options]:
        """The one that the user names, or else the newest that was saved for such files."""
        if options.mapping and options.mapping in stored.mappings:
            return options.mapping, stored.mappings[options.mapping]
        if options.mapping and options.mapping != NO_MAPPING:
            hint = nearest(options.mapping, stored.mappings)
            raise Refusal(f"The cohort has no mapping “{options.mapping}”.{hint}")
        for name, saved in ({} if options.mapping else stored.mappings).items():
            fits = self._fits([set(map(name_key, roles)) for roles in saved.tables.values()])
            if fits and all(fits):
                return name, saved
            if any(fits):  # A date order must not reach a file that it was not chosen for.
                return name, Options(tables=saved.tables, types=saved.types, same_as=saved.same_as)
        return None, Options()

    def _fits(self, known: list[set[str]]) -> list[bool]:
        """For each table, whether it is like one of these."""
        forms = [set(sheet.columns) for sheet in self._sheets if not _as_variables(sheet)]
        if not known:
            return [not forms]
        if any(map(redcap.is_dictionary, self._sheets)):  # Its tables are parts of one file.
            return [any(len(keys & form) >= ALIKE * len(keys) for form in forms for keys in known)]
        return [any(_likeness(form, keys) >= ALIKE for keys in known) for form in forms]

    def _tables(self, stored: Stored) -> list[Table]:
        fields: list[redcap.Field] = []
        sheets = []
        for sheet in self._sheets:
            if redcap.is_dictionary(sheet):
                fields += redcap.read_dictionary(sheet)
            elif redcap.is_setup(sheet):
                self.report.skipped["REDCap's lists of arms and events"] += 1
            elif described := _as_variables(sheet):
                self.catalogue.declare(sheet := described)
                self._name_unread(
                    [c.name for k, c in sheet.columns.items() if k not in FIELDS], sheet
                )
            else:
                sheets.append(sheet)
        tables = []
        for sheet in sheets:
            if redcap.is_export(sheet, fields):
                for table in redcap.instruments(sheet, fields, self.catalogue):
                    given = self._given(table.sheet)
                    # The user's choice of a date replaces the one that was proposed.
                    has_time = Role.TIME in given.values()
                    roles = {
                        k: Role.IGNORE if has_time and r is Role.TIME else r
                        for k, r in table.roles.items()
                    }
                    tables.append(replace(table, roles=roles | given))
            elif context := context_table(sheet, self._given(sheet)):
                tables.append(context)
            else:
                is_alone = len(sheets) == 1 and not stored.patients
                roles = Proposal(sheet, self._given(sheet), self.catalogue, is_alone=is_alone).roles
                tables.append(Table(sheet, roles, self._described.get(sheet.file, {})))
        for table in tables:
            unasked = [c.name for c in table.all(Role.IGNORE) if c.name not in self.given[c.file]]
            self._name_unread(unasked, table.sheet)
        return tables

    def _possible_outcomes(self, table: Table, options: Options) -> Iterator[Column]:
        """A saved mapping settles none: the column may have been empty when it was saved."""
        chosen = self.given[table.sheet.file] if options.tables else options.columns
        settled = set(map(name_key, chosen))
        for key, column in table.sheet.columns.items():
            is_settled = key in settled or self.catalogue.is_named(key)
            if not is_settled and hindsight.looks_like_outcome(column, table.roles[key]):
                yield column

    def _given(self, sheet: Sheet) -> dict[str, Role]:
        """The roles chosen for this file, or for the one most like it."""
        tables = self.options.tables
        likeness = {
            file: _likeness(set(sheet.columns), set(map(name_key, roles)))
            for file, roles in tables.items()
        }
        alike = sorted(
            (file for file in tables if likeness[file] >= ALIKE), key=lambda file: -likeness[file]
        )
        file = sheet.file if sheet.file in tables else next(iter(alike), "")
        chosen = [*tables.get(file, {}).items(), *self.options.columns.items()]
        given = {
            name_key(name): Role(role) for name, role in chosen if name_key(name) in sheet.columns
        }
        self.given[sheet.file] = {sheet[key].name: role for key, role in given.items()}
        return given

    def _name_unread(self, names: list[str], sheet: Sheet) -> None:
        self.report.warnings += [sheet[name_key(name)].problem("Not imported.") for name in names]


def _as_variables(sheet: Sheet) -> Sheet | None:
    """The sheet as `variables.csv`, if it is one, or a list of names with their labels."""
    if "value" in sheet.columns or matching(PATIENT, sheet.columns):
        return None
    if "variable" in sheet.columns:
        return sheet
    if "name" in sheet.columns and len(sheet.columns) == 2:
        for label in matching(LABEL, sheet.columns):
            return replace(sheet, columns={"variable": sheet["name"], "label": sheet[label]})
    return None


def _likeness(one: set[str], other: set[str]) -> float:
    return len(one & other) / len(one | other)
