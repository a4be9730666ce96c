"""Learning from start to end: fit, rank the rules, and cross-validate by patient."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import cast

import numpy as np

from core.errors import Refusal, nearest
from core.threads import Progress, side_by_side
from evaluation.splits import draw_folds
from patients.data import Mask
from rules.evaluator import any_fires, fires
from rules.language.structure import Rule
from rules.learning.budget import refuse_if_overspent, within_budget
from rules.learning.problem import Learner, Prepared, Problem
from rules.learning.resamples import draw_resamples, recurrence

MOST_FOLDS = 5
# Each fold needs a patient with a positive row, and with two folds a fit sees only half the data.
FEWEST_FOLDS = 3


@dataclass(frozen=True)
class LearnerInfo:
    """`module` is imported on first use, to keep the web process light.

    It has a function `prepare`, or else a plain `fit`, which is run again for each miss cost and,
    if it is `quick`, for each resample.
    """

    label: str
    description: str
    module: str
    quick: bool = True

    def load(self) -> Learner:
        import_module(self.module)
        return lambda problem: within_budget(self.prepare(problem), problem)[0]

    def prepare(self, problem: Problem) -> Prepared:
        module = import_module(self.module)
        if hasattr(module, "prepare"):
            return cast(Prepared, module.prepare(problem))
        return _Refitted(module.fit, problem, self.quick)


LEARNERS: dict[str, LearnerInfo] = {
    "beam": LearnerInfo(
        "Short rules with history",
        "Up to seven rules of three clauses, which also see changes, windows and recent events.",
        "rules.learning.beam",
    ),
    "ripper": LearnerInfo(
        "RIPPER",
        "The published method: cost-weighted rules on the day's readings, attributes and words.",
        "rules.learning.ripper",
    ),
    "wittgenstein": LearnerInfo(
        "RIPPER by wittgenstein",
        "A second opinion from an independent library, on a sample of the rows. Slower.",
        "rules.learning.second_opinion",
        quick=False,
    ),
}
DEFAULT_LEARNER = "beam"


@dataclass(frozen=True, eq=False)
class Learned:
    """`rules` are the new ones, ranked by each one's own cost on the training rows, cheapest first.

    `out_of_fold` runs over the table's rows: where the kept rules fire, or those learned without
    that row's patient. It is false for patients outside the problem, and `None` when too few have
    events. `recurrence` runs over `rules`: the share of resamples of patients in which the rule or
    a near twin was learned again, or `None` where that was not measured.
    """

    rules: list[Rule]
    fit_seconds: float
    out_of_fold: Mask | None
    recurrence: list[float | None]


def learn(
    problem: Problem,
    learner: str = DEFAULT_LEARNER,
    progress: Progress = lambda share, message: None,
) -> Learned:
    info, parts = checked(problem, learner), folds(problem)

    def final() -> tuple[Prepared, list[Rule], float, float]:
        info.load()
        started = time.perf_counter()
        prepared = info.prepare(problem)
        return prepared, *within_budget(prepared, problem), time.perf_counter() - started

    # The final fit runs alone, so that its time is its own.
    ((prepared, rules, miss_cost, seconds),) = side_by_side(
        [final], lambda _: progress(0, "Learning rules from all development patients.")
    )

    def resample() -> list[list[Rule]]:
        return prepared.resampled(miss_cost) if rules and parts else []

    def fit(part: Problem) -> list[list[Rule]]:
        return [info.load()(part)]

    jobs: list[Callable[[], list[list[Rule]]]] = [resample, *(partial(fit, p) for p in parts)]
    resampled, *by_fold = side_by_side(
        jobs,
        lambda share: progress(0.2 + 0.8 * share, "Testing on patients left out of learning."),
    )
    fired = out_of_fold(problem, parts, [learned for (learned,) in by_fold])
    rules = ranked(rules, problem)
    return Learned(rules, seconds, fired, recurrence(rules, resampled, problem))


def checked(problem: Problem, learner: str) -> LearnerInfo:
    """The learner of that name, unless the problem must be refused."""
    info = learner_named(learner)
    positive = problem.labels.positive[problem.rows]
    if not positive.any():
        raise Refusal(
            "There is nothing to learn from: no development patient has a diary entry within the "
            "horizon before an event. Import events, or choose more patients or a longer horizon."
        )
    if positive.all():
        raise Refusal(
            "There is nothing to learn from: every diary entry is followed by an event within the "
            "horizon. Choose a shorter horizon, or add patients without events."
        )
    refuse_if_overspent(problem)
    return info


def learner_named(name: str) -> LearnerInfo:
    if name not in LEARNERS:
        raise Refusal(f"There is no learner “{name}”.{nearest(name, LEARNERS)}")
    return LEARNERS[name]


def ranked(rules: list[Rule], problem: Problem) -> list[Rule]:
    return sorted(dict.fromkeys(rules), key=lambda rule: problem.cost(fires(rule, problem.table)))


def folds(problem: Problem) -> list[Problem]:
    """The problem without each fold of its patients; none where too few have events."""
    with_events = len(np.unique(problem.table.patient[problem.rows & problem.labels.positive]))
    if with_events < FEWEST_FOLDS:
        return []
    count = min(with_events, MOST_FOLDS)
    fold = draw_folds(problem.table, problem.patients, count, problem.seed)
    return [replace(problem, patients=problem.patients & (fold != n)) for n in range(count)]


def out_of_fold(
    problem: Problem, parts: Sequence[Problem], rules: Sequence[list[Rule]]
) -> Mask | None:
    table = problem.table
    fired = np.zeros(len(table), dtype=bool)
    for part, learned in zip(parts, rules, strict=True):
        unseen = (problem.patients & ~part.patients)[table.patient]
        fired |= any_fires([*problem.kept, *learned], table) & unseen
    return fired if parts else None


@dataclass(frozen=True, eq=False)
class _Refitted:
    fit: Learner
    problem: Problem
    quick: bool

    def rules(self, miss_cost: float) -> list[Rule]:
        return self._fit(self.problem.patients, miss_cost)

    def resampled(self, miss_cost: float) -> list[list[Rule]]:
        resamples = draw_resamples(self.problem) if self.quick else []
        return [self._fit(patients, miss_cost) for patients in resamples]

    def _fit(self, patients: Mask, miss_cost: float) -> list[Rule]:
        problem = replace(self.problem, patients=patients, miss_cost=miss_cost)
        positive = problem.labels.positive[problem.open_rows]
        return self.fit(problem) if positive.any() and not positive.all() else []
