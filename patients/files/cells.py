"""Which variable each cell of a wide or a long table belongs to, and in which unit."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from core.errors import Refusal, nearest
from patients.data import Type, VariableInfo, name_key
from patients.files.formats import Contents
from patients.files.headings import TYPED_VALUE, VALUE, matching
from patients.files.options import Options, Role, Stored
from patients.files.problems import Column, Report
from patients.files.spellings import lookalikes, one_spelling
from patients.files.tables import Table
from patients.files.units import split_heading
from patients.files.values import units_in_cells
from patients.files.variables import Catalogue, check_names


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


def cells_of(ids: dict[Table, pd.Series], catalogue: Catalogue, options: Options) -> list[Cells]:
    """`ids` has each table's patients, by line."""
    cells = [
        each
        for table, own in ids.items()
        for each in (*_wide(table, own, catalogue), *_long(table, own))
    ]
    cells = [_with_units(each, catalogue) for each in _named(cells, ids, catalogue)]
    _respell(cells, catalogue, options)
    return cells


def _wide(table: Table, ids: pd.Series, catalogue: Catalogue) -> Iterator[Cells]:
    for role in (Role.ATTRIBUTE, Role.READING):
        for whole in table.all(role):
            column = whole.only(ids.index)
            column = column.only(column.cells != "")
            if role is Role.READING and table.all(Role.VALUE):
                # A long table repeats it on each line of the entry.
                entry = [*table.all(Role.TIME, Role.CLOCK), column]
                same = pd.concat([ids, *(c.cells for c in entry)], axis="columns")
                column = column.only(~same.loc[column.cells.index].duplicated())
            names = {name_key(column.name), name_key(split_heading(column.name)[0])}
            is_declared = names & catalogue.variables.keys()
            if len(column.cells) or (is_declared and role is Role.ATTRIBUTE):
                is_attribute, is_exact = role is Role.ATTRIBUTE, table.sheet.is_patients_file
                yield Cells(table, column.name, column, is_attribute, keeps_name=is_exact)


def _long(table: Table, ids: pd.Series) -> Iterator[Cells]:
    """A second column of values gives each variable a companion, such as “nausea severity”."""
    variable, unit = table.one(Role.VARIABLE), table.one(Role.UNIT)
    values = {column.name: column for column in table.all(Role.VALUE)}
    if not (variable and values):
        return
    check_names(variable, "variable")
    usable = variable.sound & variable.cells.index.isin(ids.index)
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


def _named(cells: list[Cells], tables: Iterable[Table], catalogue: Catalogue) -> list[Cells]:
    """“Weight (kg)” is Weight in kg. The folder format keeps it, if there is no Weight."""
    split = {each: split_heading(each.name) for each in cells}
    in_table = {(c.table, name_key(name), name_key(c.name)) for c, (name, _) in split.items()}
    in_table |= {
        (table, name_key(split_heading(column.name)[0]), key)
        for table in tables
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


def _with_units(cells: Cells, catalogue: Catalogue) -> Cells:
    described = cells.table.described.get(cells.name, {})
    kind = catalogue.settled_type(cells.name) or described.get("type")
    if cells.units is None and kind in (None, Type.NUMBER):
        cells.column, cells.units = units_in_cells(cells.column, is_number=bool(kind))
    return cells


def _respell(cells: list[Cells], catalogue: Catalogue, options: Options) -> None:
    meant = {name_key(slip): name for slip, name in options.same_as.items()}
    names = [info.name for info in catalogue.variables.values()]
    names += [each.name for each in cells if name_key(each.name) not in meant]
    for each in cells:
        if name := meant.get(name_key(each.name)):
            if name_key(name) not in map(name_key, names):
                raise Refusal(f"There is no variable “{name}”.{nearest(name, names)}")
            each.name = name


def find_lookalikes(
    cells: list[Cells], contents: Contents, stored: Stored, report: Report
) -> dict[str, str]:
    """Under a second name, readings would be hidden from every rule on the first."""
    catalogue, options = contents.catalogue, contents.options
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
    known = [*stored.aliases, *(info.name for info in catalogue.variables.values())]
    undecided = {}
    for name, spelling in lookalikes(first, known).items():
        if options.type_of(name):
            continue
        other = stored.aliases.get(spelling, spelling)
        problems = first[name].column.at_first_line(
            f"The variable “{name}” is new, but looks like “{other}”. Say that it is the same "
            "(--same-as NAME=VARIABLE), or give it a type of its own (--type NAME=TYPE)."
        )
        # A hospital's catalogue has many near names, and no rule reads a new variable yet.
        if first[name].table.is_fixed and not catalogue.is_named(other):
            report.warnings += problems
        else:
            report.blocks += problems
            undecided[name] = other
    return undecided
