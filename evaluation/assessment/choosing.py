"""Nested cross-validation by patient: inner folds choose the groups, and outer folds judge them."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from core.errors import Refusal
from core.threads import Progress
from evaluation.assessment.choices import FOLDS, Choices
from evaluation.assessment.classifiers import Model, Predictor, Split, Subset, balanced, predictor
from evaluation.assessment.groups import columns_of
from evaluation.assessment.paired import auroc, paired_auroc, paired_share
from evaluation.assessment.results import Assessment, Chosen, conclude
from evaluation.assessment.search import MOST_FOR_ALL_SUBSETS, every_subset, shortest, step_by_step
from evaluation.figures import Scorer
from evaluation.splits import stratified_folds
from patients.data import Mask

INNER_FOLDS = 5
# Of each class, to train and choose on. The outer folds are judged on all their rows.
MOST_ROWS = 2000
REPORT_SECONDS = 0.5
# Its square still fits into the 32 bits of an input.
LARGEST = 1e18
# The group number of the columns that every subset has.
ALWAYS = -1


def assess(
    scorer: Scorer, choices: Choices, seed: int = 0, progress: Progress = lambda *_: None
) -> Assessment:
    """The shortest assessment for the scorer's patients. No other patient's data has a say."""
    progress(0, "Preparing the variables.")
    search = _Search(scorer, choices, seed)
    everyone, everything = np.ones_like(search.positive), tuple(range(len(search.lengths)))
    shorter, whole = np.zeros((2, len(scorer.table)))
    picks = []
    # The matrices are so small that further threads only wait for each other.
    with threadpool_limits(1):
        doing = "Choosing groups on all development patients."
        overall = search.scores(everyone, partial(progress, 0, doing))
        final = search.shortest(overall)
        for number, test in enumerate(search.folds(everyone, FOLDS)):
            doing = f"Choosing groups in fold {number + 1} of {FOLDS}."
            scores = search.scores(~test, partial(progress, (number + 1) / (FOLDS + 1), doing))
            if search.shortest(scores) == everything != final:
                # All groups are as good as all groups, which must not speak for a shorter set.
                del scores[everything]
            picks.append(search.shortest(scores))
            predict, rows = search.fit(~test, test), np.flatnonzero(scorer.rows)[test]
            shorter[rows], whole[rows] = predict(picks[-1]), predict(everything)
        auc, positive = paired_auroc(scorer, shorter, whole), scorer.labels.positive
        sensitivity = paired_share(scorer, shorter > 0, whole > 0, positive)
        specificity = paired_share(scorer, shorter <= 0, whole <= 0, ~positive)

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
        positive_patients=len(np.unique(search.patient[search.positive])),
        rows=len(search.positive),
        positive_rows=int(search.positive.sum()),
    )


class _Search:
    """Masks here run over the scorer's rows."""

    def __init__(self, scorer: Scorer, choices: Choices, seed: int) -> None:
        self.plan = choices.plan(scorer)
        self.table, self.labels = scorer.table, scorer.labels
        self.seed, self.model = seed, Model(choices.model)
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

    def folds(self, rows: Mask, count: int) -> list[Mask]:
        present = np.bincount(self.patient[rows], minlength=len(self.table.patients)) > 0
        folds = stratified_folds(self.table, self.labels, present, count, self.seed)
        return [rows & patients[self.patient] for patients in folds]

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
        tests = [test for test in self.folds(rows, INNER_FOLDS) if test.any()]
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
