"""Fitting a model to some patients, with all that is learned or tuned kept inside them."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy.special import expit, logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from core.errors import Refusal
from core.threads import side_by_side
from evaluation.comparison.catalogue import WIDE, Model, Setting
from evaluation.comparison.inputs import Input, Inputs, Matrix
from evaluation.labels import Labels
from evaluation.splits import stratified_folds
from patients.data import Floats, Integers, Mask, name_key

T = TypeVar("T")
INNER_FOLDS = 3
MOST_POSITIVES = 4000
# Beyond a few for each positive row, more of the others add time and little else.
OTHERS_PER_POSITIVE, FEWEST_OTHERS = 4, 3000
# In standard deviations. One wild reading, or one rare drug, must not outweigh all else.
FARTHEST = 4
# Where the inner folds find no signal, the ranking is kept and the risk is all but flat.
LEAST_SLOPE = 0.01


def in_parallel(jobs: Sequence[Callable[[], T]], report: Callable[[float], None]) -> list[T]:
    """The libraries' own threads would fight ours for the cores."""

    def alone(job: Callable[[], T]) -> T:
        with threadpool_limits(1, "openmp"):
            return job()

    # A fixed number of passes is part of each model's settings.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # noqa: SIM117
        with threadpool_limits(1, "blas"):
            return side_by_side([partial(alone, job) for job in jobs], report)


def draw_rows(labels: Labels, rows: Mask, seed: int, fewest: int = FEWEST_OTHERS) -> Integers:
    """The positive rows, and a sample of the others."""
    order = np.random.default_rng(seed).permutation(np.flatnonzero(rows & labels.kept))
    hits = order[labels.positive[order]][:MOST_POSITIVES]
    others = order[~labels.positive[order]][: max(OTHERS_PER_POSITIVE * len(hits), fewest)]
    return np.sort(np.concatenate([hits, others]))


@dataclass(frozen=True, eq=False)
class Screen:
    """How to standardise inputs, and the `gap` by which each then differs before an event.

    What is not reported stands at the mean.
    """

    inputs: list[Input]
    gap: Floats
    mean: Matrix
    scale: Matrix

    @classmethod
    def fit(cls, inputs: list[Input], matrix: Matrix, positive: Mask) -> "Screen":
        with np.errstate(invalid="ignore", divide="ignore"):  # Inputs that none of these rows has.
            scaler = StandardScaler().fit(matrix)
        mean = np.nan_to_num(scaler.mean_).astype(np.float32)
        scale = np.nan_to_num(scaler.scale_, nan=np.inf).astype(np.float32)
        standard = cls(inputs, mean, mean, scale).standardise(matrix)
        gap = standard[positive].mean(axis=0) - standard[~positive].mean(axis=0)
        return cls(inputs, gap, mean, scale)

    def best(self, allowed: Mask) -> "Screen":
        order = np.argsort(-np.abs(self.gap), kind="stable")
        best = order[allowed[order]][:WIDE]
        inputs = [self.inputs[at] for at in best]
        return Screen(inputs, self.gap[best], self.mean[best], self.scale[best])

    def standardise(self, matrix: Matrix) -> Matrix:
        standard = np.nan_to_num((matrix - self.mean) / self.scale, copy=False)
        return np.asarray(standard.clip(-FARTHEST, FARTHEST, out=standard))

    def read(self, inputs: Inputs, rows: Integers) -> Matrix:
        return self.standardise(inputs.matrix(self.inputs, rows))


@dataclass(frozen=True, eq=False)
class Member:
    screen: Screen
    width: int
    estimator: Any

    def score(self, standard: Matrix) -> Floats:
        seen = standard[:, : self.width]
        if hasattr(self.estimator, "decision_function"):
            return np.asarray(self.estimator.decision_function(seen), float)
        # The study's own outcome is the last, as is the positive class.
        chance = self.estimator.predict_proba(seen)[:, -1].astype(float)
        return np.asarray(logit(0.001 + 0.998 * chance))


@dataclass(frozen=True, eq=False)
class Fitted:
    """The mean of the inner folds' fits, scaled to the real share of positive rows."""

    inputs: Inputs
    setting: Setting
    members: list[Member]
    slope: float
    intercept: float
    loss: float

    def risk(self, rows: Integers) -> Floats:
        if not len(rows):
            return np.empty(0)
        scores = [each.score(each.screen.read(self.inputs, rows)) for each in self.members]
        return np.asarray(expit(self.slope * np.mean(scores, axis=0) + self.intercept))


class Training:
    """What all models share of one set of patients."""

    def __init__(self, inputs: Inputs, labels: Labels, patients: Mask, seed: int) -> None:
        self.inputs, self.labels, self.seed, table = inputs, labels, seed, inputs.table
        own = patients[table.patient] & labels.kept
        self.rows = draw_rows(labels, own, seed)
        self.positive = positive = labels.positive[self.rows]
        folds = stratified_folds(table, labels, patients, INNER_FOLDS, seed)
        self.tested = [fold[table.patient[self.rows]] for fold in folds]
        if any(len(np.unique(positive[~tested])) < 2 for tested in self.tested):
            raise Refusal("Too few patients have rows both before an event and far from one.")
        kind = positive.astype(int)
        self.stands_for = (np.bincount(labels.positive[own]) / np.bincount(kind))[kind]
        offered = inputs.offered(patients)
        if not offered:
            raise Refusal("No variable differs between rows, so a model has nothing to learn from.")
        matrix = inputs.matrix(offered, self.rows)
        self._screens = [Screen.fit(offered, matrix[~t], positive[~t]) for t in self.tested]
        self._groups = np.array([name_key(inputs.group_of(each)) for each in offered])

    def fit(
        self, model: Model, more_outcomes: Sequence[Mask] = (), without: str | None = None
    ) -> Fitted:
        """At the setting whose risks fit the inner folds' unseen patients best.

        `without` leaves out a group of variables.
        """
        allowed = self._groups != (without and name_key(without))
        screens = [screen.best(allowed) for screen in self._screens]
        seen = [(screen, screen.read(self.inputs, self.rows)) for screen in screens]
        outcome = self.positive
        if more_outcomes and model.takes_several_outcomes:
            outcome = np.column_stack([*(each[self.rows] for each in more_outcomes), outcome])
        fits = (self._fit(model, setting, seen, outcome) for setting in model.settings)
        return min(fits, key=lambda fitted: fitted.loss)

    def _fit(
        self, model: Model, setting: Setting, seen: list[tuple[Screen, Matrix]], outcome: Mask
    ) -> Fitted:
        members, unseen = [], np.zeros(len(self.rows))
        for (screen, standard), tested in zip(seen, self.tested, strict=True):
            rows, kind = self.rows[~tested], self.positive[~tested].astype(int)
            events = np.unique(self.labels.event_end.searchsorted(rows[kind == 1], side="right"))
            estimator = model.make(setting.freedom, len(rows) / (2 * len(events)), self.seed)
            balanced = (len(rows) / (2 * np.bincount(kind)))[kind]
            estimator.fit(standard[~tested, : setting.width], outcome[~tested], balanced)
            members.append(Member(screen, setting.width, estimator))
            unseen[tested] = members[-1].score(standard[tested])
        return Fitted(self.inputs, setting, members, *self._calibrate(unseen))

    def _calibrate(self, score: Floats) -> tuple[float, float, float]:
        """Platt's scaling: its slope, its intercept, and the loss that remains."""
        weight, centre, spread = self.stands_for, score.mean(), score.std() or 1
        standard = (score - centre) / spread
        line = LogisticRegression().fit(standard[:, None], self.positive, weight)
        slope, intercept = line.coef_[0, 0], line.intercept_[0]
        if slope < LEAST_SLOPE:
            slope, intercept = LEAST_SLOPE, logit(np.average(self.positive, weights=weight))
        loss = log_loss(self.positive, expit(slope * standard + intercept), sample_weight=weight)
        return slope / spread, intercept - slope * centre / spread, loss
