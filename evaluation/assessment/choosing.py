"""Nested cross-validation by patient: inner folds choose the groups, and outer folds judge them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from core.errors import Refusal
from core.threads import Progress
from evaluation.assessment.classifiers import Model, Predictor, Split, Subset, balanced, predictor
from evaluation.assessment.groups import Plan, columns_of, groups_in, plan
from evaluation.assessment.paired import Resampler, auroc
from evaluation.assessment.results import Assessment, Chosen, conclude
from evaluation.assessment.search import MOST_FOR_ALL_SUBSETS, every_subset, shortest, step_by_step
from evaluation.figures import Scorer
from evaluation.splits import draw_folds
from patients.data import Integers, Mask

FOLDS, INNER_FOLDS = 10, 5
DEFAULT_MARGIN, LEAST_MARGIN, MOST_MARGIN = 0.02, 0.001, 0.1
# Of each class, to train and choose on. The outer folds are judged on all their rows.
MOST_ROWS = 2000
REPORT_SECONDS = 0.5
# Its square still fits into the 32 bits of an input.
LARGEST = 1e18
# The group number of the columns that every subset has.
ALWAYS = -1


@dataclass(frozen=True)
class Choices:
    """`margin` is the loss of AUC that matters. Subsets within half of it count as tied."""

    model: str = Model.NAIVE_BAYES
    groups: list[str] = field(default_factory=list)
    always: list[str] = field(default_factory=list)
    margin: float = DEFAULT_MARGIN
    stepwise: bool = False

    def plan(self, scorer: Scorer) -> Plan:
        """Refuses whatever cannot be answered on the scorer's patients."""
        if self.model not in list(Model):
            raise Refusal(f"There is no model “{self.model}”. Use one of {', '.join(Model)}.")
        if not LEAST_MARGIN <= self.margin <= MOST_MARGIN:
            raise Refusal(f"The margin must be from {LEAST_MARGIN} to {MOST_MARGIN} of AUC.")
        positive = scorer.labels.positive
        for rows, kind in ((positive, "that an event follows"), (~positive, "that none follows")):
            if (count := len(np.unique(scorer.table.patient[rows & scorer.rows]))) < FOLDS:
                raise Refusal(
                    f"{FOLDS} folds need {FOLDS} development patients with an entry {kind} "
                    f"within the horizon, and the study has {count}."
                )
        return plan(groups_in(scorer.table, scorer.rows), self.groups, self.always)


def assess(
    scorer: Scorer, choices: Choices, seed: int = 0, progress: Progress = lambda *_: None
) -> Assessment:
    """The shortest assessment for the scorer's patients. No other patient's data has a say."""
    progress(0, "Preparing the variables.")
    search = _Search(scorer, choices, seed)
    fold = search.folds(np.ones(len(search.patient), dtype=bool), FOLDS)
    everything = tuple(range(len(search.lengths)))
    shorter, whole, picks = np.zeros(len(fold)), np.zeros(len(fold)), []
    # The matrices are so small that further threads only wait for each other.
    with threadpool_limits(1):
        doing = "Choosing groups on all development patients."
        overall = search.scores(fold >= 0, partial(progress, 0, doing))
        final = search.shortest(overall)
        for number in range(FOLDS):
            test, doing = fold == number, f"Choosing groups in fold {number + 1} of {FOLDS}."
            scores = search.scores(~test, partial(progress, (number + 1) / (FOLDS + 1), doing))
            if search.shortest(scores) == everything != final:
                # All groups are as good as all groups, which must not speak for a shorter set.
                del scores[everything]
            picks.append(search.shortest(scores))
            predict = search.fit(~test, test)
            shorter[test], whole[test] = predict(picks[-1]), predict(everything)
        positive, resampler = search.positive, Resampler(search.positive, search.patient)
        auc = resampler.auroc(shorter, whole)
        sensitivity = resampler.share(shorter > 0, whole > 0, positive)
        specificity = resampler.share(shorter <= 0, whole <= 0, ~positive)

    always, optional = search.plan.always, search.plan.optional
    groups = [Chosen(group.name, group.variables, True, FOLDS) for group in always] + [
        Chosen(group.name, group.variables, False, sum(at in pick for pick in picks))
        for at, group in enumerate(optional)
    ]
    return Assessment(
        selected=[group.name for group in always] + [optional[at].name for at in final],
        auroc=auc.shorter.value,
        auroc_all_groups=auc.all_groups.value,
        conclusion=conclude(auc, choices.margin, is_shorter=final != everything),
        auc=auc,
        sensitivity=sensitivity,
        specificity=specificity,
        groups=sorted(groups, key=lambda group: -group.times),
        unused=search.plan.unused,
        model=search.model,
        margin=choices.margin,
        stepwise=search.stepwise,
        subsets=len(overall),
        folds=FOLDS,
        folds_agreeing=picks.count(final),
        settled=picks.count(final) > FOLDS / 2,
        patients=len(np.unique(search.patient)),
        positive_patients=len(np.unique(search.patient[positive])),
        rows=len(positive),
        positive_rows=int(positive.sum()),
    )


class _Search:
    """Masks here run over the scorer's rows."""

    def __init__(self, scorer: Scorer, choices: Choices, seed: int) -> None:
        self.plan = choices.plan(scorer)
        self.table, self.seed, self.model = scorer.table, seed, Model(choices.model)
        self.tie = choices.margin / 2
        self.lengths = [len(group.variables) for group in self.plan.optional]
        self.stepwise = choices.stepwise or len(self.lengths) > MOST_FOR_ALL_SUBSETS
        self.patient = self.table.patient[scorer.rows]
        self.positive = scorer.labels.positive[scorer.rows]

        numbered = [*enumerate(self.plan.optional), *((ALWAYS, g) for g in self.plan.always)]
        columns = [
            (number, column.clip(-LARGEST, LARGEST).astype(np.float32))
            for number, group in numbered
            for column in columns_of(self.table, group, scorer.rows)
        ]
        if not columns:
            raise Refusal("Every entry has the same values in these groups, so none can predict.")
        self.group = np.array([number for number, _ in columns])
        self.inputs = np.column_stack([column for _, column in columns])

        random, self.sampled = np.random.default_rng(seed), np.zeros_like(self.positive)
        for side in (self.positive, ~self.positive):
            self.sampled[random.permutation(np.flatnonzero(side))[:MOST_ROWS]] = True

    def folds(self, rows: Mask, count: int) -> Integers:
        """Each row's fold. Patients with a positive row are dealt out apart from the others."""
        present, positive = np.zeros((2, len(self.table.patients)), dtype=bool)
        present[self.patient[rows]] = positive[self.patient[rows & self.positive]] = True
        strata = (
            draw_folds(self.table, p, count, self.seed) for p in (positive, present ^ positive)
        )
        return np.asarray(np.maximum(*strata)[self.patient])

    def fit(self, train: Mask, test: Mask) -> Predictor:
        train = train & self.sampled
        positive = self.positive[train]
        if positive.all() or not positive.any():
            raise Refusal("Nearly all entries of one outcome come from a few patients.")
        weight = balanced(positive, self.patient[train])
        split = Split(self.inputs[train], positive, weight, self.inputs[test], self.group)
        predict = predictor(self.model, split, self.seed)
        return lambda subset: predict((*subset, ALWAYS))

    def shortest(self, scores: dict[Subset, float]) -> Subset:
        return shortest(scores, self.tie, self.lengths)

    def scores(self, rows: Mask, report: Callable[[], None]) -> dict[Subset, float]:
        """The AUC of each subset tried, on inner folds of these rows."""
        rows = rows & self.sampled
        fold = self.folds(rows, INNER_FOLDS)
        tests = [rows & (fold == number) for number in range(INNER_FOLDS)]
        predictors = [self.fit(rows & ~test, test) for test in tests]
        positive, due = np.concatenate([self.positive[test] for test in tests]), 0.0

        def score(subset: Subset) -> float:
            nonlocal due
            if time.monotonic() > due:
                report()
                due = time.monotonic() + REPORT_SECONDS
            return auroc(np.concatenate([predict(subset) for predict in predictors]), positive)

        count, empty = len(self.lengths), bool(self.plan.always)
        if self.stepwise:
            return step_by_step(count, score, self.tie, empty=empty)
        return every_subset(count, score, empty=empty)
