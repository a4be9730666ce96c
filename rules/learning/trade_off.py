"""Rules over a range of miss costs, to weigh events caught against the load of alerts."""

from dataclasses import dataclass, replace
from functools import partial

from core.threads import Progress, side_by_side
from patients.data import Mask
from rules.language.structure import Rule
from rules.learning import run
from rules.learning.problem import Problem

FACTORS = (0.25, 0.5, 1, 1.5, 2.5, 4)


@dataclass(frozen=True, eq=False)
class Point:
    """`rules` and `out_of_fold` are as in `Learned`."""

    miss_cost: float
    rules: list[Rule]
    out_of_fold: Mask | None


def trade_off(
    problem: Problem,
    learner: str = run.DEFAULT_LEARNER,
    progress: Progress = lambda share, message: None,
) -> list[Point]:
    """By rising miss cost. Kept rules and bans hold; a budget would cut the curve, and does not."""
    problem = replace(problem, budget=None)
    info, parts = run.checked(problem, learner), run.folds(problem)
    costs = [round(float(factor * problem.miss_cost), 9) for factor in FACTORS]

    def fit(part: Problem) -> list[list[Rule]]:
        return list(map(info.prepare(part).rules, costs))

    final, *by_fold = side_by_side(
        [partial(fit, part) for part in (problem, *parts)],
        lambda share: progress(share, f"Learning rules at {len(costs)} miss costs."),
    )
    return [
        Point(cost, run.ranked(rules, problem), run.out_of_fold(problem, parts, others))
        for cost, rules, *others in zip(costs, final, *by_fold, strict=True)
    ]
