"""The one validation: the tables of any format, checked as a whole and made a cohort's data."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from core.errors import Refusal, nearest
from core.threads import Progress
from patients.clock import Clock
from patients.data import TIME, CohortData, Type, name_key
from patients.files import identities
from patients.files.cells import Cells, cells_of, find_lookalikes
from patients.files.context import read_context
from patients.files.dating import Calendar, is_blank
from patients.files.formats import Contents
from patients.files.numbers import decimal_mark
from patients.files.options import Options, Role, Stored
from patients.files.outcomes import events_of
from patients.files.packing import File
from patients.files.problems import Column, FilesRefused, Problem, Report, in_order
from patients.files.spellings import loose_key, one_spelling
from patients.files.tables import Table
from patients.files.units import standard
from patients.files.values import numbers_in_unit, read_texts
from patients.files.variables import LONGEST_NAME

MOST_READINGS = 10_000_000
MOST_VARIABLES = 10_000
DATED = {"patient": "str", "time": TIME, "timed": "bool"}
READING = {**DATED, "variable": "str", "number": "float64", "text": "str"}
SAME_LINE = ["patient", "time", "variable", "number", "text"]
LEAVE_OUT = "Mend the files, or leave out what is faulty (--leave-out)."


class Submission:
    """Reads the files into `data` and `warnings`, or raises `FilesRefused` with every error.

    For a preview, `refuse=False` leaves that to `check`, and `data` lacks what is faulty.
    `lookalikes` has the new variables that may be slips, each with the one that it resembles.
    """

    def __init__(
        self,
        files: list[File],
        clock: Clock,
        options: Options,
        stored: Stored,
        *,
        refuse: bool = True,
        progress: Progress = lambda share, message: None,
    ) -> None:
        self.stored, self.report = stored, Report()
        self.contents = Contents(files, options, stored, self.report, progress)
        self.options, self.catalogue = self.contents.options, self.contents.catalogue
        used = [t for t in self.contents.tables if set(t.roles.values()) != {Role.IGNORE}]
        self.calendar = Calendar(used, clock, self.options, self.report)
        self.empty_values = 0

        progress(0.5, "Checking patients and values.")
        self._ids = self._patients_by_table([t for t in used if not t.all(Role.CONTEXT)])
        cells = cells_of(self._ids, self.catalogue, self.options)
        self.lookalikes = find_lookalikes(cells, self.contents, stored, self.report)
        self._find_variables(cells)
        cells = [each for each in cells if each.info]
        for table, ids in self._ids.items():
            self._read_values(table, [each for each in cells if each.table is table])
            if start := table.one(Role.START):
                self.calendar.note_starts(start.only(ids.index), ids)
        progress(0.7, "Checking dates and events.")
        events = self._events()
        readings = self._readings([each for each in cells if not each.is_attribute])
        patients = self._patients([each for each in cells if each.is_attribute])
        context = read_context(
            [t for t in used if t.all(Role.CONTEXT)], self.calendar, self.catalogue
        )
        self.calendar.check_anchor(stored.is_dated)
        self.data = CohortData(
            clock,
            {info.name: info for info in self.catalogue.variables.values()},
            patients,
            readings.assign(step=clock.steps_of(readings["time"])),
            events.assign(step=clock.steps_of(events["time"])),
            context,
        )
        if skipped := self.report.faulty_lines(lenient=True):
            self.report.skipped["FHIR values and events with a fault"] = skipped
        if refuse:
            self.check()

    @property
    def errors(self) -> list[Problem]:
        return in_order(self.report.blocks + ([] if self.options.leave_out else self.report.faults))

    @property
    def warnings(self) -> list[Problem]:
        left_out = self.report.faults if self.options.leave_out else []
        told = [replace(fault, message=f"Left out. {fault.message}") for fault in left_out]
        return in_order(self.report.warnings + told)

    def check(self) -> None:
        if self.errors:
            raise FilesRefused(*self.errors, advice="" if self.report.blocks else LEAVE_OUT)

    def _patients_by_table(self, tables: list[Table]) -> dict[Table, pd.Series]:
        """With a list of patients, all must be on it or in the cohort. Else a diary brings them."""
        found = {
            table: identities.patients_of(table)
            for table in tables
            if identities.check_roles(table)
        }
        columns = {table: column for table, column in found.items() if column}
        lists = [table for table in columns if table.lists_patients]
        diaries = [t for t in columns if t.is_fixed or t.all(Role.READING, Role.VALUE)]
        bringing = lists + [table for table in diaries if table.is_fixed or not lists]
        known = {*self.stored.patients}
        identities.check_one_spelling({table: columns[table] for table in bringing}, known)
        for table in bringing:
            if not table.lists_patients:
                identities.check_not_respelled(columns[table], self.stored.patients)
            known.update(columns[table].cells[columns[table].sound].unique())
        for table, column in columns.items():
            if table not in bringing and (bringing or known):
                identities.check_known(column, known)
        return {table: column.cells[column.sound] for table, column in columns.items()}

    def _find_variables(self, cells: list[Cells]) -> None:
        together: dict[tuple[str, bool], list[Cells]] = defaultdict(list)
        for each in cells:
            together[self.catalogue.key_of(each.name), each.is_attribute].append(each)
        if (
            len(together) > MOST_VARIABLES
            or sum(len(c.column.cells) for c in cells) > MOST_READINGS
        ):
            limits = f"{MOST_VARIABLES:,} variables and {MOST_READINGS:,} values"
            raise Refusal(
                f"An import can hold at most {limits}. Check the roles, or send it in parts."
            )
        for (_, is_attribute), parts in together.items():
            about = dict(parts[0].table.described.get(parts[0].name, {}))
            units = Counter(
                standard(u)
                for p in parts
                if p.units is not None
                for u in p.units.value_counts().index[:2]
            )
            if commonest := next((unit for unit, _ in units.most_common() if unit), None):
                about.setdefault("unit", commonest[:LONGEST_NAME])
            columns = [part.column for part in parts]
            info = self.catalogue.use(parts[0].name, columns, about, is_attribute=is_attribute)
            for part in parts:
                part.info = info
        names = [info.name for info in self.catalogue.variables.values()] + [c.name for c in cells]
        for name in self.options.types.keys() - self.stored.variables.keys():
            if name_key(name) not in map(name_key, names):
                hint = f"No variable has this name.{nearest(name, names)}"
                self.report.warnings.append(Problem("Types", None, name, hint))

    def _read_values(self, table: Table, cells: list[Cells]) -> None:
        numeric = [each.column for each in cells if each.info and each.info.type is Type.NUMBER]
        chosen = self.options.decimal
        mark = decimal_mark(numeric, table.sheet.separator, chosen)
        for each in cells:
            if (info := each.info) and info.type is Type.NUMBER:
                each.values = numbers_in_unit(
                    info, each.column, each.units, mark, certain=bool(chosen)
                )
            elif info:
                each.values = read_texts(
                    info, each.column, is_yes_no=info.name in self.stored.yes_no
                )
            each.values = each.values.dropna()

    def _events(self) -> pd.DataFrame:
        frames = [
            frame
            for table, ids in self._ids.items()
            for frame in events_of(table, ids, self.calendar, self.options)
        ]
        events = _joined(frames, {**DATED, "type": "str", "end": TIME}).dropna(subset="time")
        events["type"] = one_spelling(events["type"], self.stored.event_types, loose_key)
        longest_last = events.sort_values("end", na_position="first", kind="stable")
        once = longest_last.drop_duplicates(["patient", "time", "type"], keep="last")
        return once.sort_index().reset_index(drop=True)

    def _readings(self, cells: list[Cells]) -> pd.DataFrame:
        """What two files both hold is one reading, as it is when they are sent one by one."""
        frames = [
            self._diary(table, [each for each in cells if each.table is table])
            for table in self._ids
            if table.all(Role.READING, Role.VALUE)
        ]
        if len(frames) > 1:
            numbered = pd.concat(frame.assign(repeat=repeats(frame)) for frame in frames)
            frames = [numbered.drop_duplicates([*SAME_LINE, "repeat"])]
            if doubles := len(numbered) - len(frames[0]):
                self.report.skipped["Readings that another of these files holds too"] = doubles
        return _joined(frames, READING)

    def _diary(self, table: Table, cells: list[Cells]) -> pd.DataFrame:
        ids, nothing = self._ids[table], pd.DataFrame(index=pd.Index([], dtype=int))
        # Only a line with a value needs a date.
        sent = ids[ids.index.isin(nothing.index.append([c.column.cells.index for c in cells]))]
        dated = self.calendar.of_lines(table, table.one(Role.TIME), sent).assign(patient=sent)
        values = pd.concat([nothing, *(each.frame for each in cells)]).sort_index(kind="stable")
        self.empty_values += (
            len(ids) - values.index.append(_faulty(c.column for c in cells)).nunique()
        )
        # A line whose outcome is faulty would pass for one with no event.
        values = values[
            ~values.index.isin(_faulty(table.all(Role.TIME, Role.OUTCOME, Role.OUTCOME_TIME)))
        ]
        lines = dated.loc[values.index]
        frame = values.assign(**{name: lines[name].array for name in DATED})
        return _joined([frame], READING).dropna(subset="time")

    def _patients(self, cells: list[Cells]) -> pd.DataFrame:
        codes = pd.concat(
            [pd.Series(dtype="str"), *(ids.drop_duplicates() for ids in self._ids.values())]
        )
        index = pd.Index(codes.unique(), dtype="str", name=None)
        columns: dict[str, pd.Series] = {"followup_end": pd.Series(index=index, dtype=TIME)}

        def take(name: str, column: Column, values: pd.Series, ids: pd.Series) -> None:
            whose = ids[values.index]
            held = values.groupby(whose).first().reindex(index)
            columns[name] = held = columns[name].fillna(held) if name in columns else held
            column.refuse(
                values.index[values.to_numpy() != held[whose].to_numpy()],
                lambda cell: f"“{cell}” differs from what another line says of this patient.",
            )

        for table, ids in self._ids.items():
            if end := table.one(Role.FOLLOWUP_END) or table.one(Role.OUTCOME_TIME):
                is_span = not table.one(Role.FOLLOWUP_END)
                end = end.only(ids.index[~is_blank(end.cells[ids.index])])
                times = self.calendar.read(end, ids, is_end=True, is_span=is_span)["time"]
                times = times[end.sound].dropna()
                take(
                    "followup_end",
                    end,
                    times.groupby(ids).transform("max") if is_span else times,
                    ids,
                )
        for each in cells:
            if each.info:
                take(each.info.name, each.column, each.values, self._ids[each.table])
        return pd.DataFrame(columns, index)


def repeats(readings: pd.DataFrame) -> pd.Series:
    """Each reading's number among the identical ones."""
    return readings.groupby(SAME_LINE, dropna=False, sort=False).cumcount()


def _faulty(columns: Iterable[Column]) -> pd.Index:
    return pd.Index([], dtype=int).append([each.cells.index[~each.sound] for each in columns])


def _joined(frames: list[pd.DataFrame], types: dict[str, str]) -> pd.DataFrame:
    typed = [
        frame.reindex(columns=list(types)).astype(types) for frame in frames or [pd.DataFrame()]
    ]
    return pd.concat(typed, ignore_index=True)
