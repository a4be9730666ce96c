"""The one evaluator: on which rows of a table a rule holds."""

from collections.abc import Iterable

import numpy as np

from patients.data import Mask
from patients.features import feature_values
from patients.table import Table
from patients.words import TextIndex
from rules.language.structure import Category, Clause, Comparison, Group, Rule, Words


def holds(clause: Clause, table: Table) -> Mask:
    """A clause holds if any reading of the row satisfies it, so never where none is reported."""
    match clause:
        case Comparison(feature, threshold):
            values = feature_values(table, feature)
            return table.where(values.row[threshold.holds(values.value)])
        case Group(needed, clauses):
            return at_least(needed, [holds(member, table) for member in clauses])
        case Category() | Words():
            index = TextIndex.of(table, clause.variable)
            if isinstance(clause, Words):
                matching = index.readings_of(index.containing(clause.phrase))
            else:
                matching = index.readings_of(index.equal_to(clause.value))
            rows = np.delete(index.row, matching) if clause.negated else index.row[matching]
            return table.where(rows)


def at_least(needed: int, members: list[Mask]) -> Mask:
    return np.asarray(np.sum(members, axis=0, dtype=np.int16) >= needed)


def fires(rule: Rule, table: Table) -> Mask:
    fired = np.full(len(table), bool(rule.clauses))
    for clause in rule.clauses:
        fired &= holds(clause, table)
    return fired


def any_fires(rules: Iterable[Rule], table: Table) -> Mask:
    fired = np.zeros(len(table), dtype=bool)
    for rule in rules:
        fired |= fires(rule, table)
    return fired
