"""Learning from start to end: fit, rank the rules, and cross-validate by patient."""

import time
from dataclasses import dataclass, replace
from importlib import import_module
from typing import cast

import numpy as np

from core.errors import Refusal, nearest
from evaluation.splits import draw_folds
from patients.data import Mask
from rules.evaluator import any_fires, fires
from rules.language.structure import Rule
from rules.learning.problem import Learner, Problem, Progress

MOST_FOLDS = 5
# Each fold needs a patient with a positive row, and with two folds a fit sees only half the data.
FEWEST_FOLDS = 3


@dataclass(frozen=True)
class LearnerInfo:
    """`module` has a function `fit`. It is imported on first use, to keep the web process light."""

    label: str
    description: str
    module: str

    def load(self) -> Learner:
        return cast(Learner, import_module(self.module).fit)


LEARNERS: dict[str, LearnerInfo] = {
    "ripper": LearnerInfo(
        "RIPPER",
        "The published method: cost-weighted rules on the day's readings, attributes and words.",
        "rules.learning.ripper",
    ),
    "wittgenstein": LearnerInfo(
        "RIPPER by wittgenstein",
        "A second opinion from an independent library, on a sample of the rows. Slower.",
        "rules.learning.second_opinion",
    ),
}
DEFAULT_LEARNER = "ripper"


@dataclass(frozen=True, eq=False)
class Learned:
    """`rules` are ranked by each one's own cost on the training rows, cheapest first.

    `out_of_fold` runs over the table's rows: where the rules learned without that row's patient
    fire. It is false for patients outside the problem, and `None` when too few have events.
    """

    rules: list[Rule]
    fit_seconds: float
    out_of_fold: Mask | None


def learn(
    problem: Problem,
    learner: str = DEFAULT_LEARNER,
    progress: Progress = lambda share, message: None,
) -> Learned:
    if learner not in LEARNERS:
        raise Refusal(f"There is no learner “{learner}”.{nearest(learner, LEARNERS)}")
    if reason := _nothing_to_learn(problem):
        raise Refusal(reason)
    table = problem.table
    with_events = len(np.unique(table.patient[problem.rows & problem.labels.positive]))
    folds = min(with_events, MOST_FOLDS) if with_events >= FEWEST_FOLDS else 0

    progress(0, "Learning rules from all development patients.")
    fit = LEARNERS[learner].load()
    started = time.perf_counter()
    rules = fit(problem)
    fit_seconds = time.perf_counter() - started

    out_of_fold = np.zeros(len(table), dtype=bool)
    fold = draw_folds(table, problem.patients, max(folds, 1), problem.seed)
    for number in range(folds):
        message = f"Testing on patients left out of learning: part {number + 1} of {folds}."
        progress((number + 1) / (folds + 1), message)
        others = replace(problem, patients=problem.patients & (fold != number))
        if not _nothing_to_learn(others):
            out_of_fold |= any_fires(fit(others), table) & (fold == number)[table.patient]
    ranked = sorted(dict.fromkeys(rules), key=lambda rule: _cost(rule, problem))
    return Learned(ranked, fit_seconds, out_of_fold if folds else None)


def _nothing_to_learn(problem: Problem) -> str:
    positive = problem.labels.positive[problem.rows]
    if not positive.any():
        return (
            "There is nothing to learn from: no development patient has a diary entry within the "
            "horizon before an event. Import events, or choose more patients or a longer horizon."
        )
    if positive.all():
        return (
            "There is nothing to learn from: every diary entry is followed by an event within the "
            "horizon. Choose a shorter horizon, or add patients without events."
        )
    return ""


def _cost(rule: Rule, problem: Problem) -> float:
    fired, positive = fires(rule, problem.table), problem.labels.positive
    false_alarms, missed = fired & ~positive & problem.rows, ~fired & positive & problem.rows
    return float(false_alarms.sum() + problem.miss_cost * missed.sum())
