"""The evaluator and the scorer, remembered, so that an edit computes only what it changed."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from evaluation.figures import Figures, Scorer
from patients.data import Mask
from patients.table import Table
from rules.evaluator import fires
from rules.language.structure import Clause, Level, Rule, looks_ahead

Conditions = frozenset[tuple[Clause, ...]]


def conditions_of(rules: Iterable[Rule]) -> Conditions:
    """All that decides where the rules fire."""
    return frozenset(rule.clauses for rule in rules if rule.clauses)


def firing(table: Table, rules: Iterable[Rule]) -> Mask:
    return _firing(table, conditions_of(rules))


def figures_of(scorer: Scorer, rules: Iterable[Rule], *, intervals: bool = False) -> Figures:
    return scorer.table.remember(_figures, (scorer, conditions_of(rules), intervals), bytes_a_row=0)


def fresh_figures(scorer: Scorer, rules: Iterable[Rule]) -> Figures:
    """With intervals, and not remembered: for a scorer that serves once."""
    return _figures(scorer.table, (scorer, conditions_of(rules), True))


def workload(scorer: Scorer, rules: list[Rule]) -> dict[Level, int]:
    """Alerts by level, most urgent first. A row counts once, at its most urgent level."""
    open_rows, counts = scorer.rows, {}
    for level in sorted({rule.consequence.level for rule in rules}, key=lambda each: -each.urgency):
        fired = firing(scorer.table, (rule for rule in rules if rule.consequence.level is level))
        counts[level] = int((fired & open_rows).sum())
        open_rows = open_rows & ~fired
    return counts


def _firing(table: Table, conditions: Conditions) -> Mask:
    fired = np.zeros(len(table), dtype=bool)
    for clauses in conditions:
        fired |= table.remember(_fires, clauses, bytes_a_row=1)
    return fired


def _fires(table: Table, clauses: tuple[Clause, ...]) -> Mask:
    return fires(Rule(clauses), table)


def _figures(table: Table, of: tuple[Scorer, Conditions, bool]) -> Figures:
    scorer, conditions, intervals = of
    figures = scorer.figures(_firing(table, conditions), intervals=intervals)
    return replace(figures, upper_bound=any(map(looks_ahead, conditions)))
