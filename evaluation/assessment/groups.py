"""The groups of variables that an assessment can consist of, and their values by row."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.errors import Refusal, nearest
from patients.data import Floats, Mask, Type, VariableInfo, fold, name_key
from patients.features import Feature, Kind, derive
from patients.offered import carried_for
from patients.table import Table, Values

MOST_GROUPS = 30
MOST_CATEGORIES = 30


@dataclass(frozen=True)
class Group:
    """A variable with no group can stand as a group of its own, which is not `declared`."""

    name: str
    variables: list[str]
    declared: bool
    is_context: bool = False

    @property
    def by_default(self) -> bool:
        """Nobody is asked about the weather, so dropping it shortens no assessment."""
        return self.declared and not self.is_context


@dataclass(frozen=True)
class Plan:
    """The groups to choose among, those in every assessment, and the names of the rest."""

    optional: list[Group]
    always: list[Group]
    unused: list[str]


def groups_in(table: Table, rows: Mask) -> list[Group]:
    """Of the numbers and categories that some of these rows report. Declared groups come first."""
    members: dict[str, list[VariableInfo]] = {}
    for name, info in sorted(table.variables.items()):
        if info.type is not Type.TEXT and rows[table.values(name).row].any():
            members.setdefault(name_key(info.group or name), []).append(info)
    groups = []
    for infos in members.values():
        declared = next((info.group for info in infos if info.group), "")
        names, is_context = [i.name for i in infos], all(i.is_context for i in infos)
        groups.append(Group(declared or names[0], names, bool(declared), is_context))
    return sorted(groups, key=lambda group: (not group.declared, name_key(group.name)))


def plan(offered: Sequence[Group], wanted: Iterable[str], always: Iterable[str]) -> Plan:
    """With none `wanted`, the choice is among the declared groups of patients' variables."""
    fixed = _named(offered, always)
    among = _named(offered, wanted) or [group for group in offered if group.by_default]
    optional = [group for group in among if group not in fixed]
    if len(optional) < 2:
        found = f"only “{optional[0].name}”" if optional else "none"
        raise Refusal(
            f"Choosing needs at least two groups of variables, and there is {found}. Name more "
            "groups or ungrouped variables, or give the variables groups and make a new study."
        )
    if len(optional) > MOST_GROUPS:
        raise Refusal(f"Choose among at most {MOST_GROUPS} groups, not {len(optional)}.")
    return Plan(optional, fixed, [g.name for g in offered if g not in optional + fixed])


def columns_of(table: Table, group: Group, rows: Mask) -> Iterator[Floats]:
    """A model's inputs for these rows. NaN is unknown. Nothing in them depends on an outcome."""
    for name in group.variables:
        info, now = table.variables[name], table.values(name)
        latest = now
        if not info.is_attribute:
            latest = derive(table, Feature(name, Kind.LAST, carried_for(table.clock)))
        known = table.where(latest.row)
        # 1 when reported in this step, a half when carried forward, and 0 when unknown.
        freshness = (known.astype(float) + table.where(now.row)) / 2
        if info.type is Type.NUMBER:
            values = [_worst(table, latest, info)]
        else:
            values = [np.where(known, each, np.nan) for each in _categories(table, latest, rows)]
        for column in (freshness, *values):
            if np.fmin.reduce(column[rows]) < np.fmax.reduce(column[rows]):
                yield column[rows]


def _named(offered: Sequence[Group], names: Iterable[str]) -> list[Group]:
    known, keys = {name_key(group.name) for group in offered}, set()
    for name in names:
        if name_key(name) not in known:
            hint = nearest(name, (group.name for group in offered))
            raise Refusal(f"No group “{name}” has numbers or categories in this study.{hint}")
        keys.add(name_key(name))
    return [group for group in offered if name_key(group.name) in keys]


def _worst(table: Table, values: Values, info: VariableInfo) -> Floats:
    """Of a row's readings; their mean where neither direction is the worse one."""
    summary = {"high": "max", "low": "min"}.get(info.worse, "mean")
    by_row = pd.Series(values.value, dtype=float).groupby(values.row).agg(summary)
    return np.asarray(by_row.reindex(range(len(table))))


def _categories(table: Table, values: Values, rows: Mask) -> list[Mask]:
    """Where each of the commonest categories holds. Of two, the second would say nothing new."""
    spelling, spellings = pd.factorize(values.value)
    code = pd.factorize(pd.Index([fold(each) for each in spellings]), sort=True)[0][spelling]
    counts = np.bincount(code[rows[values.row]])
    commonest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MOST_CATEGORIES)]
    if len(commonest) == 2:
        commonest = commonest[1:]
    return [table.where(values.row[code == each]) for each in commonest]
