"""Models and their rivals on the same folds of patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from core.threads import Progress
from evaluation.comparison.catalogue import MODELS
from evaluation.comparison.inputs import Inputs
from evaluation.comparison.limits import FOLDS, refuse_if_unfit
from evaluation.comparison.standings import (
    Contender,
    Family,
    GroupEffect,
    Round,
    Standing,
    standing,
)
from evaluation.comparison.training import Fitted, Training, in_parallel
from evaluation.figures import Scorer
from evaluation.ranking import Ranking, estimate
from evaluation.splits import stratified_folds
from patients.data import Floats, Mask, name_key


@dataclass(frozen=True, eq=False)
class Rival:
    """Rules or a score. `judge` takes the patients to learn from, and answers for every row."""

    contender: Contender
    judge: Callable[[Mask], Floats | Mask]


class Contest:
    """Cross-validated on the scorer's patients, unless it names others to learn from."""

    def __init__(
        self,
        inputs: Inputs,
        scorer: Scorer,
        seed: int,
        learn_from: Mask | None = None,
        more_outcomes: Sequence[Mask] = (),
    ) -> None:
        refuse_if_unfit(scorer, learn_from)
        self.inputs, self.scorer, self.seed = inputs, scorer, seed
        self.learn_from, self.more_outcomes = learn_from, more_outcomes
        # Of the first repeat: each model's fits, with the rows that each has not seen.
        self.fits: dict[str, list[tuple[Fitted, Mask]]] = {}
        self._trainings: list[Training] = []

    def run(
        self, rivals: list[Rival], models: Sequence[str], repeats: int, progress: Progress
    ) -> list[Standing]:
        """The first rival says yes or no, and sets the alert load."""

        def report(repeat: int, share: float) -> None:
            progress((repeat + share) / repeats, "Fitting, and testing on patients left out.")

        rounds = [self._round(rivals, models, n, partial(report, n)) for n in range(repeats)]
        contenders = [
            *(rival.contender for rival in rivals),
            *(Contender(name, MODELS[name].label, Family.MODEL, "") for name in models),
        ]
        contenders.sort(key=lambda each: list(Family).index(each.family))
        return [standing(contender, rounds, self.scorer) for contender in contenders]

    def group_effects(self, model: str, progress: Progress) -> list[GroupEffect]:
        """After `run`: the model is fitted again without each group, at each fold's setting."""
        offered = self.inputs.offered(self.scorer.patients)
        groups = {name_key(group): group for group in map(self.inputs.group_of, offered)}
        named = sorted(filter(None, groups.values())) if len(groups) > 1 else []

        def ranking(fits: list[tuple[Fitted, Mask]]) -> Ranking:
            return Ranking(self.scorer, self._risk(fits))

        whole = ranking(self.fits[model])

        def effect(group: str) -> GroupEffect:
            refits = []
            for training, (fitted, rows) in zip(self._trainings, self.fits[model], strict=True):
                fixed = replace(MODELS[model], settings=(fitted.setting,))
                refits.append((training.fit(fixed, self.more_outcomes, group), rows))
            less = ranking(refits)
            # Any two fits differ a little, so less than a thousandth is no gain.
            gains = np.round([whole.auroc - less.auroc, whole.auprc - less.auprc], 3)
            return GroupEffect(group, *estimate(gains[0]), *estimate(gains[1]))

        jobs = [partial(effect, group) for group in named]
        return in_parallel(jobs, lambda share: progress(share, "Leaving out each group in turn."))

    def splits(self, repeat: int = 0) -> list[tuple[Mask, Mask]]:
        """For each fold, the patients to learn from and the rows to test on."""
        scorer = self.scorer
        if self.learn_from is not None:
            return [(self.learn_from, scorer.rows)]
        seed = self.seed + repeat
        folds = stratified_folds(scorer.table, scorer.labels, scorer.patients, FOLDS, seed)
        return [(scorer.patients & ~f, scorer.rows & f[scorer.table.patient]) for f in folds]

    def fit(self, model: str, patients: Mask) -> Fitted:
        training = Training(self.inputs, self.scorer.labels, patients, self.seed)
        return training.fit(MODELS[model], self.more_outcomes)

    def _round(
        self,
        rivals: list[Rival],
        models: Sequence[str],
        repeat: int,
        report: Callable[[float], None],
    ) -> Round:
        splits, labels = self.splits(repeat), self.scorer.labels
        folds = [rows for _, rows in splits]
        trainings = in_parallel(
            [partial(Training, self.inputs, labels, p, self.seed) for p, _ in splits],
            lambda share: report(0.05 * share),
        )
        self._trainings = self._trainings or trainings
        fitted = in_parallel(
            [partial(t.fit, MODELS[n], self.more_outcomes) for n in models for t in trainings],
            lambda share: report(0.05 + 0.65 * share),
        )
        judged = in_parallel(
            [partial(rival.judge, patients) for rival in rivals for patients, _ in splits],
            lambda share: report(0.7 + 0.3 * share),
        )
        said: dict[str, Floats | Mask] = {}
        for rival in rivals:
            answers = [judged.pop(0) for _ in folds]
            said[rival.contender.name] = np.select(folds, answers, answers[0].dtype.type(0))
        for name in models:
            fits = [(fitted.pop(0), rows) for rows in folds]
            self.fits.setdefault(name, fits)
            said[name] = self._risk(fits)
        return Round(folds, said, self.seed + repeat)

    def _risk(self, fits: list[tuple[Fitted, Mask]]) -> Floats:
        risk = np.zeros(len(self.scorer.table))
        for fitted, rows in fits:
            risk[rows] = fitted.risk(np.flatnonzero(rows))
        return risk
