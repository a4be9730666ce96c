"""The best rules within so many alerts."""

from math import sqrt

import numpy as np

from core.errors import Refusal
from evaluation.figures import Figures, Scorer
from patients.data import format_number
from rules.evaluator import any_fires, fires
from rules.language.structure import Rule
from rules.learning.problem import Prepared, Problem

HALVINGS = 5
# The search goes down to this part of the problem's miss cost.
LOWEST_SHARE = 1 / 32


def refuse_if_overspent(problem: Problem) -> None:
    if problem.budget is None:
        return
    if not problem.budget >= 0:
        raise Refusal("A budget of alerts cannot be below 0.")
    if _spare_alerts(problem) < 0:
        raise Refusal(
            f"The kept rules alone raise {_kept(problem).alerts_per_100_days:.2f} alerts per 100 "
            f"diary days, and the budget is {format_number(problem.budget)}. "
            "Raise the budget, or keep fewer rules."
        )


def within_budget(prepared: Prepared, problem: Problem) -> tuple[list[Rule], float]:
    """The rules, and the miss cost that they were learned at.

    A lower miss cost gives sharper rules, so it is lowered until they fit. Of the sets on the way,
    each cut down to the budget, the cheapest at the problem's own miss cost wins.
    """
    rules = prepared.rules(problem.miss_cost)
    if problem.budget is None:
        return rules, problem.miss_cost
    spare = _spare_alerts(problem)
    if _alerts(rules, problem) <= spare:
        return rules, problem.miss_cost
    found = [(_cut(rules, spare, problem), problem.miss_cost)]
    low, high = LOWEST_SHARE * problem.miss_cost, problem.miss_cost
    for _ in range(HALVINGS):
        middle = sqrt(low * high)
        rules = prepared.rules(middle)
        found.append((_cut(rules, spare, problem), middle))
        low, high = (middle, high) if _alerts(rules, problem) <= spare else (low, middle)
    return min(found, key=lambda one: _cost(one[0], problem))


def _cut(rules: list[Rule], spare: float, problem: Problem) -> list[Rule]:
    """Take the rule that saves most for each alert that it adds, while one fits."""
    taken: list[Rule] = []
    left = problem.open_rows
    while True:
        added = [fires(rule, problem.table) & left for rule in rules]
        precision = [
            problem.labels.positive[rows].mean() if 0 < rows.sum() <= spare else 0 for rows in added
        ]
        if max(precision, default=0) <= 1 / (1 + problem.miss_cost):
            return taken
        best = int(np.argmax(precision))
        taken, left, spare = [*taken, rules[best]], left & ~added[best], spare - added[best].sum()


def _spare_alerts(problem: Problem) -> float:
    assert problem.budget is not None
    kept = _kept(problem)
    return problem.budget * kept.diary_days / 100 + 1e-9 - kept.alerts


def _kept(problem: Problem) -> Figures:
    scorer = Scorer(problem.table, problem.labels, problem.miss_cost, patients=problem.patients)
    return scorer.figures(any_fires(problem.kept, problem.table))


def _alerts(rules: list[Rule], problem: Problem) -> int:
    return int((any_fires(rules, problem.table) & problem.open_rows).sum())


def _cost(rules: list[Rule], problem: Problem) -> float:
    return problem.cost(any_fires([*problem.kept, *rules], problem.table))
