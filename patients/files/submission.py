"""The one validation: the tables of any format, checked as a whole and made a cohort's data."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from core.errors import Refusal, nearest
from core.threads import Progress
from patients.clock import Clock
from patients.data import TIME, CohortData, Type, VariableInfo, name_key
from patients.files import identities
from patients.files.context import read_context
from patients.files.dating import Calendar, is_blank
from patients.files.formats import Contents
from patients.files.headings import TYPED_VALUE, VALUE, matching
from patients.files.numbers import decimal_mark
from patients.files.options import Options, Role, Stored
from patients.files.outcomes import events_of
from patients.files.packing import File
from patients.files.problems import Column, FilesRefused, Problem, Report, in_order
from patients.files.spellings import lookalikes, loose_key, one_spelling
from patients.files.tables import Table
from patients.files.units import split_heading, standard
from patients.files.values import numbers_in_unit, read_texts, units_in_cells
from patients.files.variables import LONGEST_NAME, check_names

MOST_READINGS = 10_000_000
MOST_VARIABLES = 10_000
DATED = {"patient": "str", "time": TIME, "timed": "bool"}
READING = {**DATED, "variable": "str", "number": "float64", "text": "str"}
SAME_LINE = ["patient", "time", "variable", "number", "text"]
LEAVE_OUT = "Mend the files, or leave out what is faulty (--leave-out)."


@dataclass(eq=False)
class Cells:
    """One variable's cells in one table, and what they come to."""

    table: Table
    name: str
    column: Column
    is_attribute: bool
    units: pd.Series | None = None
    keeps_name: bool = False
    info: VariableInfo | None = None
    values: Any = None

    @property
    def frame(self) -> pd.DataFrame:
        assert self.info
        kind = "number" if self.info.type is Type.NUMBER else "text"
        return pd.DataFrame({"variable": self.info.name, kind: self.values})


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
        cells = [each for table in self._ids for each in (*self._wide(table), *self._long(table))]
        cells = [self._with_units(each) for each in self._named(cells)]
        self._respell(cells)
        self.lookalikes = self._lookalikes(cells)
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

    def _wide(self, table: Table) -> Iterator[Cells]:
        for role in (Role.ATTRIBUTE, Role.READING):
            for whole in table.all(role):
                column = whole.only(self._ids[table].index)
                column = column.only(column.cells != "")
                if role is Role.READING and table.all(Role.VALUE):
                    # A long table repeats it on each line of the entry.
                    entry = [*table.all(Role.TIME, Role.CLOCK), column]
                    same = pd.concat([self._ids[table], *(c.cells for c in entry)], axis="columns")
                    column = column.only(~same.loc[column.cells.index].duplicated())
                names = {name_key(column.name), name_key(split_heading(column.name)[0])}
                is_declared = names & self.catalogue.variables.keys()
                if len(column.cells) or (is_declared and role is Role.ATTRIBUTE):
                    is_attribute, is_exact = role is Role.ATTRIBUTE, table.sheet.is_patients_file
                    yield Cells(table, column.name, column, is_attribute, keeps_name=is_exact)

    def _long(self, table: Table) -> Iterator[Cells]:
        """A second column of values gives each variable a companion, such as “nausea severity”."""
        variable, unit = table.one(Role.VARIABLE), table.one(Role.UNIT)
        values = {column.name: column for column in table.all(Role.VALUE)}
        if not (variable and values):
            return
        check_names(variable, "variable")
        usable = variable.sound & variable.cells.index.isin(self._ids[table].index)
        filled = pd.concat([column.cells != "" for column in values.values()], axis="columns")
        spelled = one_spelling(variable.cells[usable & filled.any(axis="columns")])
        ordered = [*dict.fromkeys([*matching((VALUE[0], *TYPED_VALUE, *VALUE), values), *values])]
        own, unanswered = [ordered[0], *matching(TYPED_VALUE, values)], usable
        for heading in ordered:
            value, is_own = values[heading], heading in own
            given = (unanswered if is_own else usable) & (value.cells != "")
            unanswered = unanswered & ~(given & is_own)
            for name, cells in value.cells[given].groupby(spelled):
                has_unit = is_own or matching((rf"({VALUE[0]})_?\d",), [heading])
                units = unit.cells[cells.index] if unit and has_unit else None
                whole = name if is_own else f"{name} {heading}"
                yield Cells(table, whole, value.holding(cells), False, units, keeps_name=True)

    def _named(self, cells: list[Cells]) -> list[Cells]:
        """“Weight (kg)” is Weight in kg. The folder format keeps it, if there is no Weight."""
        catalogue = self.catalogue
        split = {each: split_heading(each.name) for each in cells}
        in_table = {(c.table, name_key(name), name_key(c.name)) for c, (name, _) in split.items()}
        in_table |= {
            (table, name_key(split_heading(column.name)[0]), key)
            for table in self._ids
            for key, column in table.sheet.columns.items()
            if not table.all(Role.VALUE)
        }
        namesakes = Counter((table, short) for table, short, _ in in_table)
        shortened = set()
        for each in sorted(cells, key=lambda each: each.keeps_name):
            name, unit = split[each]
            if not unit or each.table.is_fixed:
                continue
            if written := catalogue.written_as(each.name):
                each.name = written
                continue
            key, stored = catalogue.key_of(name), catalogue.find(name)
            is_there = stored and stored.is_attribute == each.is_attribute
            is_meant = is_there or key in shortened or (not stored and key in catalogue.variables)
            if namesakes[each.table, name_key(name)] == 1 and (is_meant or not each.keeps_name):
                shortened.add(key)
                units = pd.Series(unit, each.column.cells.index)
                each.name = name
                each.units = units if each.units is None else each.units.replace("", unit)
        return cells

    def _with_units(self, cells: Cells) -> Cells:
        described = cells.table.described.get(cells.name, {})
        kind = self.catalogue.settled_type(cells.name) or described.get("type")
        if cells.units is None and kind in (None, Type.NUMBER):
            cells.column, cells.units = units_in_cells(cells.column, is_number=bool(kind))
        return cells

    def _respell(self, cells: list[Cells]) -> None:
        meant = {name_key(slip): name for slip, name in self.options.same_as.items()}
        names = [info.name for info in self.catalogue.variables.values()]
        names += [each.name for each in cells if name_key(each.name) not in meant]
        for each in cells:
            if name := meant.get(name_key(each.name)):
                if name_key(name) not in map(name_key, names):
                    raise Refusal(f"There is no variable “{name}”.{nearest(name, names)}")
                each.name = name

    def _lookalikes(self, cells: list[Cells]) -> dict[str, str]:
        """Under a second name, readings would be hidden from every rule on the first."""
        catalogue = self.catalogue
        new: dict[str, list[Cells]] = defaultdict(list)
        for each in cells:
            if not catalogue.is_named(each.name):
                new[name_key(each.name)].append(each)
        # The commonest spelling is taken for the right one, and else the shortest.
        ranked = sorted(
            new.values(),
            key=lambda parts: (-sum(len(p.column.cells) for p in parts), len(parts[0].name)),
        )
        first = {" ".join(parts[0].name.split()): parts[0] for parts in ranked}
        known = [*self.stored.aliases, *(info.name for info in catalogue.variables.values())]
        undecided = {}
        for name, spelling in lookalikes(first, known).items():
            if self.options.type_of(name):
                continue
            other = self.stored.aliases.get(spelling, spelling)
            problems = first[name].column.at_first_line(
                f"The variable “{name}” is new, but looks like “{other}”. Say that it is the same "
                "(--same-as NAME=VARIABLE), or give it a type of its own (--type NAME=TYPE)."
            )
            # A hospital's catalogue has many near names, and no rule reads a new variable yet.
            if first[name].table.is_fixed and not catalogue.is_named(other):
                self.report.warnings += problems
            else:
                self.report.blocks += problems
                undecided[name] = other
        return undecided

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
