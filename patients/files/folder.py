"""The folder format: patients, diary, events and variables, read and checked as a whole."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from core.errors import Refusal
from patients.clock import Clock
from patients.data import CohortData, Type, VariableInfo, format_number, name_key
from patients.files.numbers import decimal_mark, read_numbers
from patients.files.problems import Column, FilesRefused, Problem, Report
from patients.files.sheets import LARGEST_FILE, Sheet, read_sheet
from patients.files.times import date_order, read_times
from patients.files.variables import LONGEST_NAME, Catalogue, check_names

REQUIRED = {
    "patients": ("patient",),
    "diary": ("patient", "time", "variable", "value"),
    "events": ("patient", "time", "type"),
    "variables": ("variable",),
}
OPTIONAL = {
    "diary": (),
    "events": ("end",),
    "variables": ("label", "type", "group", "unit", "min", "max", "worse"),
}
TIME_COLUMNS = {"patients": ("followup_end",), "diary": ("time",), "events": ("time", "end")}
TABLE_FILE = re.compile(r"[^.~].*\.(csv|tsv)(\.gz)?", re.IGNORECASE)
File = tuple[str, bytes]


@dataclass(frozen=True)
class Options:
    """What settles a file that could be read in two ways."""

    date_order: str | None = None
    decimal: str | None = None


@dataclass(frozen=True)
class Stored:
    """What the cohort holds already."""

    variables: Mapping[str, VariableInfo] = field(default_factory=dict)
    patients: Collection[str] = ()
    event_types: Collection[str] = ()


def read_folder(path: str | Path, step: str = "1d", time_zone: str = "UTC") -> CohortData:
    """A folder's data, for notebooks and benchmarks."""
    return Submission(files_at([Path(path)]), Clock(step, time_zone), Options(), Stored()).data


def files_at(paths: Iterable[Path]) -> list[File]:
    """The given files, and the tables in the given folders."""
    files = []
    for path in paths:
        try:
            inside = sorted(path.iterdir()) if path.is_dir() else None
            for file in [path] if inside is None else inside:
                if inside is None or TABLE_FILE.fullmatch(file.name):
                    with file.open("rb") as stream:
                        files.append((file.name, stream.read(LARGEST_FILE + 1)))
        except OSError as error:
            raise Refusal(f"Cannot read {error.filename}: {error.strerror}.") from None
    return files


class Submission:
    """Reads the files into `data` and `warnings`, or raises `FilesRefused` with every error."""

    def __init__(self, files: list[File], clock: Clock, options: Options, stored: Stored) -> None:
        self.clock, self.options, self.stored = clock, options, stored
        self.report = Report()
        self.catalogue = Catalogue(stored.variables)
        self.given = _by_role(files)
        self.sheets = {role: self._sheet(role) for role in REQUIRED}

        self.catalogue.declare(self.sheets["variables"], options.decimal)
        patients, readings = self._patients(), self._readings()
        if "patients" not in self.given and not stored.patients:
            patients = patients.reindex(pd.Index(readings["patient"].unique(), dtype="str"))
        known = [*stored.patients, *patients.index]
        for role in ("diary", "events"):
            column = self.sheets[role]["patient"]
            check_names(column, "patient")
            column.refuse(
                ~column.cells.isin([*known, ""]),
                lambda code: f"Patient “{code}” is not in the cohort. List them in patients.csv.",
            )
        events = self._events()
        self.report.stop_on_errors()

        readings = readings[readings["number"].notna() | readings["text"].notna()]
        self.empty_values = len(self.sheets["diary"]["value"].cells) - len(readings)
        self.warnings = self.report.warnings
        self.data = CohortData(
            clock,
            {info.name: info for info in self.catalogue.variables.values()},
            patients,
            readings.assign(step=clock.steps_of(readings["time"])).reset_index(drop=True),
            events.assign(step=clock.steps_of(events["time"])).reset_index(drop=True),
        )

    def _sheet(self, role: str) -> Sheet:
        required = REQUIRED[role]
        name, data = self.given.get(role, (f"{role}.csv", ",".join(required).encode()))
        sheet = read_sheet(name, data, required, self.report)
        for key, column in sheet.columns.items():
            if role in OPTIONAL and key not in (*required, *OPTIONAL[role]):
                message = f"Not imported. Columns read: {', '.join(required + OPTIONAL[role])}."
                self.report.warnings.append(Problem(name, None, column.name, message))
        return sheet

    def _patients(self) -> pd.DataFrame:
        sheet = self.sheets["patients"]
        ids = sheet["patient"]
        check_names(ids, "patient")
        rows = pd.DataFrame({key: column.cells for key, column in sheet.columns.items()})
        differing = ids.cells.duplicated() & ~rows.duplicated()
        ids.refuse(differing, lambda code: f"Patient “{code}” is listed twice, differently.")
        attributes = []
        for key, column in sheet.columns.items():
            if len(column.name) > LONGEST_NAME:
                message = f"A heading can be at most {LONGEST_NAME} characters long."
                self.report.errors.append(Problem(sheet.file, None, column.name[:80], message))
            elif key not in ("patient", "followup_end") and (column.cells != "").any():
                attributes.append(
                    (self.catalogue.use(column.name, column, is_attribute=True), column)
                )
        values = self._values(sheet, attributes)
        frame = pd.DataFrame(
            {"followup_end": self._times("patients", "followup_end")["time"], **values}
        )
        frame.index = pd.Index(ids.cells.to_numpy(), dtype="str")
        return frame[~frame.index.duplicated()]

    def _readings(self) -> pd.DataFrame:
        sheet = self.sheets["diary"]
        check_names(sheet["variable"], "variable")
        names = _one_spelling(
            sheet["variable"].cells, (v.name for v in self.catalogue.variables.values())
        )
        columns = []
        for name, cells in sheet["value"].cells.groupby(names):
            column = Column(sheet.file, sheet["value"].name, cells, self.report)
            if (cells != "").any():
                columns.append((self.catalogue.use(name, column, is_attribute=False), column))
        values = self._values(sheet, columns).values()
        numbers = [pd.Series(dtype=float), *(part for part in values if part.dtype == float)]
        texts = [pd.Series(dtype="str"), *(part for part in values if part.dtype != float)]
        return self._times("diary", "time").assign(
            patient=sheet["patient"].cells,
            variable=names,
            number=pd.concat(numbers),
            text=pd.concat(texts),
        )

    def _events(self) -> pd.DataFrame:
        sheet = self.sheets["events"]
        check_names(sheet["type"], "type")
        events = self._times("events", "time").assign(
            patient=sheet["patient"].cells,
            type=_one_spelling(sheet["type"].cells, self.stored.event_types),
            end=self._times("events", "end")["time"],
        )
        sheet["end"].refuse(events["end"] < events["time"], "The event ends before it begins.")
        longest_last = events.sort_values("end", na_position="first", kind="stable")
        return longest_last.drop_duplicates(["patient", "time", "type"], keep="last").sort_index()

    def _values(
        self, sheet: Sheet, columns: list[tuple[VariableInfo, Column]]
    ) -> dict[str, pd.Series]:
        numeric = [column for info, column in columns if info.type is Type.NUMBER]
        mark = decimal_mark(numeric, sheet.separator, self.options.decimal)
        values = {}
        for info, column in columns:
            if info.type is not Type.NUMBER:
                values[info.name] = column.cells.mask(column.cells == "")
                continue
            numbers = read_numbers(column, mark, certain=bool(self.options.decimal), unit=info.unit)
            low, high = map(format_number, info.plausible)
            reason = f"is outside the range of {info.name}, {low} to {high}, and is set aside."
            column.warn(info.is_implausible(numbers), lambda cell, why=reason: f"{cell} {why}")  # type: ignore[misc]
            values[info.name] = numbers
        return values

    def _times(self, role: str, key: str) -> pd.DataFrame:
        """A file's own dates settle their order; failing that, those of the files beside it."""
        own = [self.sheets[role][name] for name in TIME_COLUMNS[role]]
        every = (self.sheets[r][name] for r, names in TIME_COLUMNS.items() for name in names)
        chosen = self.options.date_order
        order = chosen or date_order(own) or date_order(every)
        column = self.sheets[role][key]
        return read_times(column, self.clock, order, chosen=bool(chosen), is_end=key != "time")


def _by_role(files: list[File]) -> dict[str, File]:
    """A file's name says what it holds: `diary.csv`, but also `Diary (2).csv`."""
    given: dict[str, File] = {}
    expected = ", ".join(f"{role}.csv" for role in REQUIRED)
    if not files:
        raise Refusal(f"There is no file to import. Expected {expected}.")
    for name, data in files:
        roles = [role for role in REQUIRED if role in name.lower()]
        if len(roles) != 1:
            raise FilesRefused(Problem(name, None, None, f"Name the file as one of {expected}."))
        if roles[0] in given:
            message = f"{given[roles[0]][0]} holds the {roles[0]} too. Import one after the other."
            raise FilesRefused(Problem(name, None, None, message))
        given[roles[0]] = name, data
    return given


def _one_spelling(names: pd.Series, known: Iterable[str]) -> pd.Series:
    """Each name as it is known already, or else as the file most often spells it."""
    codes, distinct = pd.factorize(names, sort=True)
    spelling = {name_key(name): name for name in known}
    for position in np.argsort(-np.bincount(codes), kind="stable"):
        spelling.setdefault(name_key(distinct[position]), " ".join(distinct[position].split()))
    chosen = pd.array([spelling[name_key(name)] for name in distinct], dtype="str")
    return pd.Series(chosen[codes], index=names.index)
