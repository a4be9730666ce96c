"""Resamples of patients, and how often a rule is learned again from them."""

from collections.abc import Sequence

import numpy as np

from evaluation.splits import draw_folds
from patients.data import Mask
from rules.evaluator import fires
from rules.language.structure import Rule
from rules.learning.problem import Problem

PARTS = 3
ROUNDS = 4
# Near twins share this part of the rows on which either fires.
TWIN_OVERLAP = 0.5


def draw_resamples(problem: Problem, rounds: int = ROUNDS) -> list[Mask]:
    """Two thirds of the patients each. A round of three leaves every patient out once."""
    seeds = np.random.default_rng(problem.seed).integers(2**32, size=ROUNDS)[:rounds]
    folds = [draw_folds(problem.table, problem.patients, PARTS, seed) for seed in seeds.tolist()]
    return [problem.patients & (fold != part) for fold in folds for part in range(PARTS)]


def recurrence(
    rules: Sequence[Rule], resampled: Sequence[Sequence[Rule]], problem: Problem
) -> list[float | None]:
    """For each rule, the share of the resampled rule sets that hold it or a near twin."""
    if not resampled:
        return [None] * len(rules)
    every = {*rules, *(rule for others in resampled for rule in others)}
    fired = {rule: fires(rule, problem.table)[problem.open_rows] for rule in every}

    def are_twins(one: Mask, other: Mask) -> bool:
        return bool(np.count_nonzero(one & other) >= TWIN_OVERLAP * np.count_nonzero(one | other))

    return [
        sum(any(are_twins(fired[rule], fired[other]) for other in others) for others in resampled)
        / len(resampled)
        for rule in rules
    ]
